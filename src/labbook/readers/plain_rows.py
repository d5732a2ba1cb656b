"""Writes a few rows of numbers and text straight to Parquet. A DuckDB statement takes ten times as long.

It takes only values that DuckDB would store as they are, so the way that rows came makes no difference to them.
"""

import io
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from types import NoneType
from typing import Any

from arro3.core import Array, DataType, Field, Schema, Table
from arro3.io import read_json, write_parquet

from labbook.readers import limits
from labbook.readers.column_types import NULL_TYPE, WHOLE
from labbook.readers.job import Column, Job, Piece
from labbook.readers.parts import LABEL_BYTES, checked_constants

# Each column type with its Arrow type, and the classes of value that it takes as they are.
_PLAIN: dict[str, tuple[DataType, set[type]]] = {
    "BOOLEAN": (DataType.bool(), {NoneType, bool}),
    WHOLE: (DataType.int64(), {NoneType, int}),
    "DOUBLE": (DataType.float64(), {NoneType, float, int}),
    "VARCHAR": (DataType.string(), {NoneType, str}),
    NULL_TYPE: (DataType.null(), {NoneType}),
}


def write_plain(
    job: Job,
    name: str,
    columns: Sequence[Column],
    rows: Sequence[Mapping[str, Any]],
    locate: Callable[[int], str],
) -> Piece | None:
    """As `write_piece`, or None if any value is not plain or one part is not enough."""
    cells = {column.name: [row.get(column.name) for row in rows] for column in columns}
    if not all(_are_plain(column.type, cells[column.name]) for column in columns):
        return None
    if constants := checked_constants(job, name, columns):
        if not all(constant.type in _PLAIN for constant in constants):
            return None
        [values] = job.connection.execute(f"SELECT {', '.join(each.sql for each in constants)}").fetchall()
        cells |= {each.name: [value] * len(rows) for each, value in zip(constants, values, strict=True)}
    types = {job.spelling(column.name): column.type for column in (*columns, *constants)}
    stored = {
        column: _doubles(values) if kind == "DOUBLE" else values
        for (column, kind), values in zip(types.items(), cells.values(), strict=True)
    }
    content = io.BytesIO()
    write_parquet(
        Table.from_pydict({column: _array(kind, stored[column]) for column, kind in types.items()}),
        content,
        compression="zstd(3)",
        dictionary_enabled=False,
        skip_arrow_metadata=True,
    )
    if content.tell() >= limits.PART_BYTES:
        return None
    (path := job.new_path(".parquet")).write_bytes(content.getvalue())
    return Piece({path: len(rows)}, types, locate, stored)


def _are_plain(kind: str, values: Sequence[Any]) -> bool:
    if kind not in _PLAIN or not _PLAIN[kind][1].issuperset(map(type, values)):
        return False
    return kind != "VARCHAR" or all(map(_is_composed, filter(None, values)))


def _is_composed(text: str) -> bool:
    # A character that Python does not know is not printable, and DuckDB might know how it composes.
    return (
        text.isascii()
        or len(text) > LABEL_BYTES
        or (text.isprintable() and unicodedata.is_normalized("NFC", text))
    )


def _array(kind: str, values: list[Any]) -> Array:
    if kind != NULL_TYPE:
        return Array(values, _PLAIN[kind][0])
    # arro3 can read a column of this type, but cannot construct one.
    nothing = read_json(io.BytesIO(b"{}\n" * len(values)), Schema([Field("none", DataType.null())]))
    return nothing.read_all()["none"].combine_chunks()


def _doubles(values: Sequence[Any]) -> list[float | None]:
    """NaN is how Python spells a missing number."""
    return [None if value is None or value != value else float(value) for value in values]
