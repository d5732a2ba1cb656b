import collections
import dataclasses
import datetime
import subprocess
import sys
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

NAN = float("nan")
COLUMNS = {"model": ["a", "b", None], "score": [1.0, NAN, 0.0], "n": [1, 2, 3], "none": [None] * 3}
DICTS = [dict(zip(COLUMNS, row, strict=True)) for row in zip(*COLUMNS.values(), strict=True)]


@pytest.mark.parametrize(
    "make",
    [
        lambda: DICTS,
        lambda: COLUMNS,
        lambda: iter(DICTS),
        lambda: [DICTS[:1], pa.Table.from_pylist(DICTS[1:])],
        lambda: pd.DataFrame(COLUMNS),
        lambda: pd.DataFrame(COLUMNS).astype({"none": float, "model": "category", "n": "int8"}),
        lambda: pd.DataFrame(COLUMNS).set_index("model"),
        lambda: pl.DataFrame(COLUMNS),
        lambda: pl.LazyFrame(COLUMNS),
        lambda: pa.table(COLUMNS),
        lambda: pa.table(COLUMNS).to_batches()[0],
        lambda: pa.table(COLUMNS).to_reader(),
        lambda: duckdb.connect().from_arrow(pa.table(COLUMNS)),
    ],
)
def test_every_kind_of_table_gives_the_same_rows_and_types(reads, make):
    read = reads(make())
    assert read.columns == {"model": "VARCHAR", "score": "DOUBLE", "n": "BIGINT", "none": '"NULL"'}
    assert read.rows == [("a", 1.0, 1, None), ("b", None, 2, None), (None, 0.0, 3, None)]


def test_values_of_other_libraries_are_stored_as_what_they_stand_for(reads, tmp_path):
    moment = datetime.datetime(2026, 4, 3, 10, 30)
    pairs = [
        (np.float32(0.5), 0.5),
        (np.float64("inf"), float("inf")),
        (np.int64(3), 3),
        (np.bool_(True), True),
        (np.array([1, 2]), [1, 2]),
        (np.datetime64(moment, "ns"), moment),
        (pd.Timestamp(moment), moment),
        (pd.NA, None),
        (pd.NaT, None),
        (Decimal("0.25"), 0.25),
        (Decimal("NaN"), None),
        ((1, 2), [1, 2]),
        (tmp_path, str(tmp_path)),
        (moment.date(), moment.date()),
        (moment.replace(tzinfo=datetime.UTC), moment.replace(tzinfo=datetime.UTC)),
        (datetime.timedelta(seconds=90), 90.0),
    ]
    row = {f"c{n}": given for n, (given, _) in enumerate(pairs)}
    assert reads(row).rows == [tuple(stored for _, stored in pairs)]


def test_dataclasses_and_named_tuples_are_rows(reads):
    trial = dataclasses.make_dataclass("Trial", ["n"])
    assert reads([trial(1), collections.namedtuple("Trial", "n")(2)]).rows == [(1,), (2,)]


def test_a_row_that_cannot_be_stored_is_refused_by_number(refusal):
    loop = {}
    loop["self"] = loop
    assert "Row 2 cannot be stored: it holds a function" in refusal([{"a": 1}, {"a": lambda: 1}])
    assert "Row 1 is a int" in refusal([7])
    assert "levels deep" in refusal([loop])
    assert "no rows" in refusal([])


def test_a_pandas_column_of_objects_is_typed_by_all_its_values(reads):
    frame = pd.DataFrame({"score": pd.Series([1] * 5000 + [0.4], dtype=object)})
    assert reads(frame).one("sum(score)") == pytest.approx(5000.4)


def test_parquet_types_are_brought_to_those_that_combine(reads, tmp_path):
    table = {
        "small": pa.array([0.1], pa.float32()),
        "seed": pa.array([2**64 - 1], pa.uint64()),
        "inner": pa.array(
            [{"x": [NAN, 1.0], "n": 1}], pa.struct({"x": pa.list_(pa.float64()), "n": pa.int8()})
        ),
        "price": [Decimal("1.25")],
    }
    pq.write_table(pa.table(table), tmp_path / "a.parquet")
    read = reads(tmp_path / "a.parquet", set_columns={"run": "7"})
    assert read.rows == [(0.1, Decimal(2**64 - 1), {"x": [None, 1.0], "n": 1}, 1.25, 7)]


def test_nan_in_a_parquet_file_is_missing_whatever_its_statistics_say(reads, tmp_path):
    pq.write_table(pa.table(COLUMNS), tmp_path / "a.parquet")
    assert reads(tmp_path / "a.parquet").one("avg(score), count(score)") == (0.5, 2)


def test_dicts_and_files_are_read_without_importing_a_frame_library(saved, tmp_path):
    script = (
        "import sys, pathlib; from labbook.readers import read; assert 'duckdb' not in sys.modules;"
        "from labbook.engine.connection import connect;"
        "read([{'x': 1}, *sys.argv[2:]], connect(), pathlib.Path(sys.argv[1]), set_columns={'a': '1'});"
        "print(sorted({'pandas', 'pyarrow', 'numpy', 'polars'} & set(sys.modules)))"
    )
    command = [sys.executable, "-c", script, tmp_path, saved("x\n1\n"), saved('{"x": 2}', "a.json")]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "[]\n"
