"""labbook's side of the benchmark runs on tiny inputs. Each part checks its answers; no time is asserted."""

import inspect
import re
import sys
from pathlib import Path

import click
import pytest

import labbook
from benchmarks.speed.bench import Bench, Sizes
from benchmarks.speed.calls import NOT_TIMED
from benchmarks.speed.long_notebooks import Command
from benchmarks.speed.parts import PARTS
from benchmarks.speed.report import Goal, Race, races_table
from benchmarks.speed.timing import FailedError, Sample
from labbook.cli.root import labbook as root_command
from labbook.mcp import reading, writing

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


def commands(group=root_command):
    for name in group.list_commands(click.Context(group)):
        command = group.get_command(click.Context(group), name)
        yield from (
            (f"{name} {each}" for each in commands(command)) if isinstance(command, click.Group) else [name]
        )


def timed_in(table):
    """What each row that has a time names, without its options."""
    return set(re.findall(r"^\| `([a-z_]+(?: [a-z]+)?).* \| [\d.]+ m?s \|", table, re.MULTILINE))


def test_every_command_is_timed(bench, program):
    for name in ("openssl", "ssh-keygen"):
        program(name)
    timed = timed_in(PARTS["commands"](bench)) | timed_in(PARTS["slow"](bench))
    timed |= {name.removesuffix(" csv") for name in timed}
    assert set(commands()) - timed == {"mcp"}  # It is timed with its tools.


def test_every_tool_is_timed_and_every_method_too_unless_a_reason_is_given(bench):
    python, mcp, _ = PARTS["calls"](bench).split("\n\n")
    assert timed_in(mcp) == {"mcp", *(tool.tool_name for tool in (*reading.TOOLS, *writing.TOOLS))}
    methods = [name for name, _ in inspect.getmembers(labbook.Notebook, inspect.isfunction) if name[0] != "_"]
    assert sorted([*timed_in(python), *(name for names in NOT_TIMED.values() for name in names)]) == methods


@pytest.mark.parametrize("part", sorted(PARTS.keys() - {"commands", "slow", "calls"}))
def test_a_part_gives_a_table_of_times(bench, part):
    first_row = PARTS[part](bench).splitlines()[2]
    assert first_row.split(" | ")[1].split(",")[0].endswith((" ms", " s"))


def test_a_command_that_fails_gets_no_time(bench):
    with pytest.raises(FailedError, match="no notebook"):
        bench.labbook(bench.folder("nothing"), "findings")


@pytest.mark.parametrize("wrong", [{"says": "7 entries"}, {"says": "0 entries", "check": "test -e absent"}])
def test_a_wrong_answer_gets_no_time(bench, wrong):
    with pytest.raises(FailedError, match=r"did not say|exited with 1"):
        Command("`status`", "status", **wrong).attempt(bench, bench.notebook("book"), 0)


def test_a_verdict_says_in_how_many_goes_the_goal_was_met():
    samples = {"labbook": Sample(1, goes=(1, 1, 3)), "peer": Sample(2, goes=(2, 2, 2))}
    assert "met in 2 of 3 goes" in races_table([Race("Work", samples, [Goal(("peer",), 2)])])


@pytest.mark.parametrize(
    ("seconds", "verdict"), [(1, "met, 2.00x faster"), (1.1, "**missed**, 1.82x faster")]
)
def test_a_goal_is_judged_against_the_fastest_peer(seconds, verdict):
    samples = {"labbook": Sample(seconds), "slow": Sample(9), "quick": Sample(2)}
    assert f"{verdict} than quick" in races_table([Race("Work", samples, [Goal(("slow", "quick"), 2)])])
