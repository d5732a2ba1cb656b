import pytest

from labbook.engine.quoting import literal

LONG = 2**53 + 1


@pytest.fixture
def parquet(connection, tmp_path):
    def save(select, name="runs.parquet"):
        connection.execute(f"COPY ({select}) TO {literal(tmp_path / name)} (FORMAT parquet)")
        return tmp_path / name

    return save


def test_many_files_keep_their_order_their_columns_and_their_names(reads, parquet):
    files = [
        parquet("SELECT range AS n, 'a' AS model FROM range(2)", "a.parquet"),
        parquet("SELECT 9::BIGINT AS n, 'x' AS model LIMIT 0", "empty.parquet"),
        parquet("SELECT 2::BIGINT AS n, 'b' AS model", "b.parquet"),
        parquet("SELECT 3.5::DOUBLE AS n, 'c' AS model", "c.parquet"),
        parquet("SELECT 'd' AS model, 4.5::DOUBLE AS n, true AS late", "d.parquet"),
    ]
    read = reads(files)
    assert read.rows == [(0, "a", None), (1, "a", None), (2, "b", None), (3.5, "c", None), (4.5, "d", True)]
    assert [read.reading.locate(row) for row in (1, 2, 4)] == [
        "a.parquet row 2",
        "b.parquet row 1",
        "d.parquet row 1",
    ]


def test_the_damaged_one_of_several_files_is_named(refusal, parquet, saved):
    whole = parquet("SELECT 1 AS n")
    assert refusal([whole, saved(whole.read_bytes()[:-9], "cut.parquet")]).startswith("cut.parquet cannot")


@pytest.mark.parametrize(
    ("shape", "path"),
    [
        ("{{'id': {}, 'count': 1::BIGINT}}", "info.id"),
        ("[{}]", "info[1]"),
        ("MAP {{'a': [{{'id': {}}}]}}", "info['a'][1].id"),
    ],
)
@pytest.mark.parametrize("number", [LONG, -LONG])
def test_a_long_nested_integer_is_not_rounded_when_decimals_join_it(book, parquet, shape, path, number):
    for n, value in enumerate([f"({number})::BIGINT", "0.5::DOUBLE"]):
        book.record(parquet(f"SELECT {n} AS n, {shape.format(value)} AS info"), "runs")
    assert [row[0] for row in book.query(f"SELECT {path} FROM runs ORDER BY n").rows] == [str(number), "0.5"]


def test_only_the_long_field_of_an_object_is_wide(reads, parquet):
    read = reads(parquet(f"SELECT {{'id': {LONG}, 'count': 1::BIGINT}} AS info"))
    assert read.columns == {"info": 'STRUCT("id" DECIMAL(38,0), "count" BIGINT)'}


def test_a_long_nested_integer_from_python_is_not_rounded_either(book):
    book.record([{"n": 0, "info": {"id": LONG}}], "runs")
    book.record([{"n": 1, "info": {"id": 0.5}}], "runs")
    assert [row[0] for row in book.query("SELECT info.id FROM runs ORDER BY n").rows] == [str(LONG), "0.5"]
