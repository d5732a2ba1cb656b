"""A few plain rows are written without DuckDB, and must be stored just as it would store them."""

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from labbook.errors import RefusedError
from labbook.readers import records

TEXTS = st.text(max_size=4) | st.sampled_from(
    [
        "",
        "NA",
        " a ",
        "1",
        "2026-10-26",
        "é",
        "e\u0301",
        "e\u0301" * 90,
        "e\u0301" * 120,
        "a\0b",
        "\ud83d",
        "x\ny",
    ]
)
WHOLES = st.integers(-3, 3) | st.sampled_from([10**15 - 1, 10**15, 2**63, 10**21])
KINDS = [st.booleans(), WHOLES, st.floats(), st.floats() | WHOLES, TEXTS, TEXTS | WHOLES | st.booleans()]
SET = st.sampled_from(
    ["a", "1.10", "7", "nan", "-nan", "inf", "", "e\u0301", "2026-10-26", 2, 0.5, True, None, [1]]
)


@st.composite
def batches(draw):
    names = draw(
        st.lists(st.sampled_from(["a", "B", "c d", 'q"', " e"]), min_size=1, max_size=3, unique=True)
    )
    fields = {name: st.none() | draw(st.sampled_from(KINDS)) for name in names}
    first = {names[0]: fields.pop(names[0])}
    return draw(st.lists(st.fixed_dictionaries(first, optional=fields), min_size=1, max_size=4))


@settings(max_examples=150)
@given(
    batches(),
    st.dictionaries(st.sampled_from(["s", "b"]), SET, max_size=1),
    st.dictionaries(
        st.sampled_from(["A", "b"]), st.sampled_from(["BIGINT", "DOUBLE", "VARCHAR", "DATE", "JSON"])
    ),
)
@example(
    [{"a": -0.0}, {"a": 5e-324}, {"a": 1.7976931348623157e308}, {"a": 10**21}, {"a": float("nan")}], {}, {}
)
def test_the_rows_are_stored_as_duckdb_stores_them(reads, rows, constants, existing):
    def outcome():
        try:
            read = reads(rows, set_columns=constants, existing=existing)
        except RefusedError as refusal:
            return str(refusal)
        if read.reading.cells:
            assert list(zip(*read.reading.cells.values(), strict=True)) == read.rows
        return list(read.columns.items()), repr(read.rows), read.remarks

    direct = outcome()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(records, "_HELD_BYTES", 0)
        assert direct == outcome()


def test_a_harness_s_usual_rows_are_plain(reads):
    rows = [{"task": 1, "passed": True, "cost": 2, "error": None}, {"task": 2, "cost": 0.5, "answer": "café"}]
    assert reads(rows, set_columns={"model": "small"}).reading.cells == {
        "task": [1, 2],
        "passed": [True, None],
        "cost": [2.0, 0.5],
        "error": [None, None],
        "answer": [None, "café"],
        "model": ["small", "small"],
    }
