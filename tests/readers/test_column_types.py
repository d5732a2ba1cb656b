import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from labbook.errors import RefusedError
from labbook.readers import NULL_TYPE, cast_sql, combine_columns


@pytest.mark.parametrize(
    ("one", "other", "combined"),
    [
        ("BIGINT", "DOUBLE", "DOUBLE"),
        ("BOOLEAN", "DOUBLE", "DOUBLE"),
        ("BIGINT", "DECIMAL(38,0)", "DECIMAL(38,0)"),
        ("DATE", "TIMESTAMP", "TIMESTAMP"),
        ("DATE", "VARCHAR", "VARCHAR"),
        (NULL_TYPE, "VARCHAR", "VARCHAR"),
        (f"{NULL_TYPE}[]", "VARCHAR[]", "VARCHAR[]"),
        ("BIGINT[]", "STRUCT(a BIGINT)", "JSON"),
    ],
)
def test_types_widen_in_either_order(one, other, combined):
    assert (
        combine_columns({"x": one}, {"x": other})
        == combine_columns({"x": other}, {"x": one})
        == {"x": combined}
    )


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("BIGINT", "VARCHAR"),
        ("BOOLEAN", "VARCHAR"),
        ("DECIMAL(38,0)", "DOUBLE"),
        ("TIMESTAMP", "TIMESTAMP WITH TIME ZONE"),
        ("DOUBLE", "DOUBLE[]"),
        ("DOUBLE", "JSON"),
    ],
)
def test_types_that_would_lose_something_are_refused_naming_the_column(one, other):
    for stored, added in ((one, other), (other, one)):
        with pytest.raises(RefusedError, match="Column score"):
            combine_columns({"score": stored}, {"score": added})


def test_names_that_differ_in_case_are_one_column():
    combined = combine_columns({"Score": "BIGINT", "a": "DATE"}, {"b": "DATE", "score": "DOUBLE"})
    assert list(combined.items()) == [("Score", "DOUBLE"), ("a", "DATE"), ("b", "DATE")]


def test_a_type_is_never_more_than_a_type():
    with pytest.raises(RefusedError):
        cast_sql("x", "BIGINT", "DOUBLE) FROM secrets --")


@pytest.fixture
def together(reads):
    """Two batches' values of x, each cast to the combined type, put through `expression`."""

    def run(first, second, expression):
        batches = [reads([{"x": first}]), reads([{"x": second}])]
        combined = combine_columns(*(batch.columns for batch in batches))["x"]
        values = []
        for batch in batches:
            cast = cast_sql("x", batch.columns["x"], combined)
            ((value, kind),) = batch.sql(f"SELECT {expression}, typeof(x) FROM (SELECT {cast} AS x FROM t)")
            assert kind == str(batch.connection.sqltype(combined))
            values.append(value)
        return values

    return run


@pytest.mark.parametrize(
    ("first", "second", "expression", "values"),
    [
        ({"a": 1}, {"a": 0.5, "b": "x"}, "x.a", [1, 0.5]),
        ({"a": 1}, {"b": {"c": 2}}, "x.b.c", [None, 2]),
        ({"a": 1}, {"a": "one"}, "x.a", ["1", "one"]),
        ({}, {"a": 1, "b": "x"}, "x.a", [None, 1]),
        ({"k1": 0.5}, {f"k{n}": n for n in range(300)}, "x.k1", [0.5, 1]),
        ([{"a": 1}, None], [{"b": 2}], "x[2] IS NULL AND x[1] IS NOT NULL", [True, True]),
    ],
)
def test_nested_shapes_that_differ_are_queryable_in_both(together, first, second, expression, values):
    assert together(first, second, expression) == values


NESTED = st.recursive(
    st.none() | st.integers(-9, 9) | st.just(0.5),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["a", "A", "b'\"", "key"]), inner)
    ),
    max_leaves=8,
)


def without_nulls(value):
    if isinstance(value, dict):
        return {name: without_nulls(inner) for name, inner in value.items() if inner is not None}
    return [without_nulls(inner) for inner in value] if isinstance(value, list) else value


@settings(max_examples=80)
@given(NESTED, NESTED)
def test_any_two_shapes_combine_without_loss(together, first, second):
    found = together({"v": first}, {"v": second}, "to_json(x)")
    assert [without_nulls(json.loads(text)) for text in found] == without_nulls([{"v": first}, {"v": second}])
