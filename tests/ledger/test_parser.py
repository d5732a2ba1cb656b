import json
import random
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from labbook.ledger.graph import Graph, in_order
from tests.ledger import fuzz_records
from tests.ledger.fuzz_records import FIRST, SEEDS, check

ODD_VALUES = (
    None,
    True,
    -1,
    2**70,
    1e999,
    "",
    "../x",
    "\ud800",
    "A" * 64,
    "9999-99-99",
    [],
    {},
    [[]],
    {"type": "x"},
)


def test_whole_records_are_accepted():
    assert [check(seed) for seed in SEEDS] == [1] * len(SEEDS)


def test_changed_bytes_are_accepted_or_refused_cleanly(scale):
    generator, refused = random.Random(5), 0
    for _ in range(count := scale(2_000, 200_000)):
        data = bytearray(generator.choice(SEEDS))
        start = generator.randrange(len(data))
        data[start : start + generator.choice((0, 1, 1, 30))] = generator.randbytes(
            generator.choice((0, 1, 1, 5))
        )
        refused += not check(bytes(data))
    assert count / 2 < refused < count


def test_a_signed_record_with_any_field_of_the_wrong_kind_is_refused_cleanly():
    refused = 0
    for seed in SEEDS:
        fields = json.loads(seed)
        for holder in (fields, *fields["effects"], *fields.get("links", ())):
            for name, right in holder.items():
                for holder[name] in ODD_VALUES:
                    refused += not check(json.dumps(fields, indent=2).encode() + b"\n")
                holder[name] = right
    assert refused > 1_000


@pytest.mark.parametrize(
    "data",
    [
        b"[" * 100_000,
        b'{"x":' * 100_000,
        SEEDS[0].replace(b'"kind"', b'"kind": "note",\n  "kind"'),
        SEEDS[0] + b" ",
    ],
    ids=["deep list", "deep object", "repeated key", "trailing space"],
)
def test_depth_and_second_spellings_are_refused(data):
    assert check(data) == 0


def test_atheris_finds_only_clean_refusals(scale, tmp_path):
    pytest.importorskip("atheris")
    command = [sys.executable, fuzz_records.__file__, "-seed=1", f"-runs={scale(3_000, 1_000_000)}"]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", cwd=tmp_path)
    assert done.returncode == 0, done.stderr[-2000:]


@given(st.lists(st.tuples(st.sets(st.integers(0, 30), max_size=3), st.integers(0, 9)), max_size=25))
def test_ancestry_agrees_with_walking_the_parents_whatever_the_clocks(shape):
    found, ancestors = {}, {}
    for number, (picks, clock) in enumerate(shape):
        parents = tuple({str(pick % number) for pick in picks if number})
        found[str(number)] = replace(FIRST, parents=parents, recorded_at=str(clock))
        ancestors[str(number)] = set(parents).union(*(ancestors[parent] for parent in parents))
    graph, order = Graph(), in_order(found)
    assert order == in_order(dict(reversed(found.items())))
    for some in (order[: len(order) // 2], order[len(order) // 2 :]):
        graph.add_all({record_id: found[record_id] for record_id in some})
    assert {later: {each for each in found if graph.precedes(each, later)} for later in found} == ancestors
    assert set(graph.latest(found)) == graph.heads == found.keys() - set().union(*ancestors.values())
