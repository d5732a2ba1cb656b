"""Parquet files and data frames. Their types are brought to the few that batches combine in."""

import os
import re
from collections.abc import Sequence
from typing import Any

from labbook.engine.quoting import identifier, literal
from labbook.errors import RefusedError
from labbook.readers import limits
from labbook.readers.column_types import (
    EXACT_DIGITS,
    NULL_TYPE,
    WHOLE,
    WIDE,
    ListType,
    MapType,
    StructType,
    Type,
    parse,
    render,
)
from labbook.readers.files import File
from labbook.readers.job import Column, Job, Piece
from labbook.readers.parts import check_width, composed_sql, parquet_sql, write_piece
from labbook.readers.python_rows import read_dicts
from labbook.readers.records import too_deep

_INTEGER = re.compile(r"U?(?:TINY|SMALL|BIG|HUGE)INT|U?INTEGER|DECIMAL\(\d+,0\)")
_RENAMED = {
    "ENUM": "VARCHAR",
    "UUID": "VARCHAR",
    "TIMESTAMP_S": "TIMESTAMP",
    "TIMESTAMP_MS": "TIMESTAMP",
    "VARIANT": "JSON",
}
_ENUM = re.compile(r"ENUM\((?:'(?:[^']|'')*'(?:, )?)*\)")
_UNKNOWN_SIZE = 100_000_000


def read_parquet(job: Job, file: File) -> Piece:
    piece = _read(job, file.name, parquet_sql([file.path]), file.size * 4, f"{file.name} row")
    job.check_belongs(file.name, list(piece.columns)[: len(piece.columns) - len(job.constants)])
    return piece


def read_frame(job: Job, frame: Any) -> Piece:
    library = type(frame).__module__.partition(".")[0]
    if hasattr(type(frame), "collect"):
        frame = frame.collect()
    if hasattr(type(frame), "to_frame"):
        frame = frame.to_frame()
    if library == "polars" and hasattr(frame, "write_parquet"):
        # DuckDB refuses the Arrow form that polars gives a column of nulls.
        frame.write_parquet(path := job.new_path(), compression="uncompressed")
        return _read(job, "the table", parquet_sql([path]), path.stat().st_size, "row")
    if library == "pandas":
        frame = frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True)
    names = [str(name) for name in getattr(frame, "column_names", None) or getattr(frame, "columns", ())]
    if len({name.lower() for name in names}) < len(names):
        raise RefusedError(
            "The table has two columns with the same name, which SQL cannot tell apart. Rename one."
        )
    if library == "pandas" and any(dtype.kind == "O" and dtype.name == "object" for dtype in frame.dtypes):
        # DuckDB would type a column of Python objects from a sample of them.
        rows = frame.itertuples(index=False, name=None)
        return read_dicts(job, (dict(zip(names, row, strict=True)) for row in rows))
    view = f"frame_{os.urandom(8).hex()}"
    is_scannable = library in ("pandas", "pyarrow") and hasattr(frame, "shape")
    job.connection.register(view, frame if is_scannable else frame.__arrow_c_stream__())
    try:
        if is_scannable:
            return _read(job, "the table", view, _UNKNOWN_SIZE, "row")
        # A stream can be read only once.
        job.connection.execute(f"CREATE TEMP TABLE {view}_rows AS FROM {view}")
        return _read(job, "the table", f"{view}_rows", _UNKNOWN_SIZE, "row")
    finally:
        job.connection.unregister(view)
        job.connection.execute(f"DROP TABLE IF EXISTS {view}_rows")


def _read(job: Job, name: str, source: str, size: int, label: str) -> Piece:
    described = job.connection.execute(f"DESCRIBE FROM {source}").fetchall()
    check_width(len(described), name)
    types = {column: parse(_ENUM.sub("ENUM", kind)) for column, kind, *_ in described}
    facts = ", ".join(_fact_sql(identifier(column), kind) for column, kind in types.items())
    found = job.connection.execute(f"SELECT {facts} FROM {source}").fetchall()[0]
    columns = [_column(job, *typed, fact) for typed, fact in zip(types.items(), found, strict=True)]
    return write_piece(job, name, columns, source, size, lambda row: f"{label} {row + 1}")


def _fact_sql(value: str, kind: Type) -> str:
    """NULL if the column has no values; else, for whole numbers, the largest magnitude."""
    if isinstance(kind, str) and _INTEGER.fullmatch(kind):
        return f"greatest(max({value})::DOUBLE, -(min({value})::DOUBLE))"
    if kind in ("FLOAT", "DOUBLE"):
        return f"max(0) FILTER (NOT isnan({value}))"
    return f"max(0) FILTER ({value} IS NOT NULL)" if isinstance(kind, str) else "count(*)"


def _column(job: Job, name: str, kind: Type, fact: float | None) -> Column:
    value = identifier(name)
    if fact is None:
        return Column(name, NULL_TYPE, f"NULL::{NULL_TYPE}")
    is_integer = isinstance(kind, str) and bool(_INTEGER.fullmatch(kind))
    if job.wants_text(name) or (is_integer and job.is_key(name) and job.existing_type(name) == "VARCHAR"):
        return Column(name, "VARCHAR", f"{value}::VARCHAR")
    if is_integer:
        whole = WHOLE if fact < 10**EXACT_DIGITS else WIDE if fact < 1e38 else "VARCHAR"
        return Column(name, whole, f"{value}::{whole}")
    stored, sql = _normalised(name, value, kind, 0)
    return Column(
        name, render(stored), composed_sql(sql) if stored == "VARCHAR" and not job.options.verbatim else sql
    )


def _normalised(name: str, value: str, kind: Type, depth: int) -> tuple[Type, str]:
    if depth > limits.NESTING:
        raise too_deep(f"Column {name}")
    item = f"item{depth}"
    match kind:
        case ListType(element):
            inner, sql = _normalised(name, item, element, depth + 1)
            return ListType(inner), value if sql == item else f"list_transform({value}, lambda {item}: {sql})"
        case MapType(element, key):
            inner, sql = _normalised(name, item, element, depth + 1)
            values = f"list_transform(map_values({value}), lambda {item}: {sql})"
            return MapType(inner, key), value if sql == item else f"map(map_keys({value}), {values})"
        case StructType(fields):
            return _normalised_struct(name, value, fields, depth)
        case "DOUBLE":
            return kind, f"CASE WHEN NOT isnan({value}) THEN {value} END"
        case "FLOAT":
            # By way of text, so that 0.1 stays 0.1 and does not become 0.10000000149.
            return "DOUBLE", f"CASE WHEN NOT isnan({value}) THEN {value}::VARCHAR::DOUBLE END"
    if _INTEGER.fullmatch(kind):
        stored = WIDE if kind.startswith(("UBIG", "HUGE", "UHUGE", "DECIMAL")) else WHOLE
    else:
        stored = "DOUBLE" if kind.startswith("DECIMAL") else _RENAMED.get(kind, kind)
    return stored, value if stored == kind else f"{value}::{stored}"


def _normalised_struct(
    name: str, value: str, fields: Sequence[tuple[str, Type]], depth: int
) -> tuple[Type, str]:
    members = {field: f"({value})[{literal(field)}]" for field, _ in fields}
    converted = {field: _normalised(name, members[field], kind, depth + 1) for field, kind in fields}
    stored = StructType(tuple((field, kind) for field, (kind, _) in converted.items()))
    if all(sql == members[field] for field, (_, sql) in converted.items()):
        return stored, value
    packed = ", ".join(f"{identifier(field)} := {sql}" for field, (_, sql) in converted.items())
    return stored, f"CASE WHEN {value} IS NOT NULL THEN struct_pack({packed}) END"
