"""labbook's side of the benchmark runs on tiny inputs. Each part checks its answers; no time is asserted."""

import sys
from pathlib import Path

import pytest

from benchmarks.speed.bench import Bench, Sizes
from benchmarks.speed.parts import PARTS
from benchmarks.speed.report import Goal, Race, races_table
from benchmarks.speed.timing import FailedError, Sample

TINY = Sizes(
    large_rows=200,
    runs=2,
    batches=3,
    site_entries=16,
    entries=(13,),
    findings=1,
    corrections=6,
    wide_rows=20,
    huge_rows=1_000,
)


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    installed = {"labbook": Path(sys.executable).parent}
    work = tmp_path_factory.mktemp("speed")
    return Bench(work, repeats=1, peers=(), sizes=TINY, installed=installed, warm_up=False)


@pytest.mark.parametrize("part", PARTS)
def test_a_part_gives_a_table_of_times(bench, part):
    first_row = PARTS[part](bench).splitlines()[2]
    assert first_row.split(" | ")[1].split(",")[0].endswith((" ms", " s"))


def test_a_command_that_fails_gets_no_time(bench):
    with pytest.raises(FailedError, match="no notebook"):
        bench.labbook(bench.folder("nothing"), "findings")


@pytest.mark.parametrize(
    ("seconds", "verdict"), [(1, "met, 2.00x faster"), (1.1, "**missed**, 1.82x faster")]
)
def test_a_goal_is_judged_against_the_fastest_peer(seconds, verdict):
    samples = {"labbook": Sample(seconds), "slow": Sample(9), "quick": Sample(2)}
    assert f"{verdict} than quick" in races_table([Race("Work", samples, [Goal(("slow", "quick"), 2)])])
