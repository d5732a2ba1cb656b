"""Parquet files and data frames. Their types are brought to the few that batches combine in."""

import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import groupby
from typing import Any

import duckdb

from labbook.engine.connection import refusing
from labbook.engine.quoting import identifier, literal, packaged_sql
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
from labbook.readers.files import File, several
from labbook.readers.job import Column, Job, Piece, Places
from labbook.readers.parts import check_width, composed_sql, files_sql, parquet_sql, write_piece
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

Inside = tuple[str | None, ...]
"""The way to a nested value: the names of fields, and None for the items of a list or map."""


def read_parquet_files(job: Job, files: Sequence[File]) -> Iterator[Piece]:
    """Neighbours with the same columns are read at once, since each query has its price."""
    layouts = _layouts(job, files)
    for _, run in groupby(files, key=lambda file: layouts[file][1]):
        alike, places = list(run), Places()
        for file in alike:
            places.add(f"{file.name} row", 1, layouts[file][0])
        source, name = parquet_sql(file.path for file in alike), several(alike)
        with refusing(f"{name} cannot be read"):
            size = 4 * sum(file.size for file in alike)
            piece = _read(job, name, source, size, places.locate, file=alike[0].name)
        yield piece


def _layouts(job: Job, files: Sequence[File]) -> dict[File, tuple[int, str]]:
    query = packaged_sql("labbook.readers", "parquet_layouts", files=files_sql(file.path for file in files))
    with refusing(f"{several(files)} cannot be read"):
        try:
            found = {path: (rows, layout) for path, rows, layout in job.connection.execute(query).fetchall()}
        except duckdb.Error:
            # One at a time, to name the file that is damaged.
            for file in files if len(files) > 1 else ():
                _layouts(job, [file])
            raise
    return {file: found[str(file.path)] for file in files}


def read_frame(job: Job, frame: Any) -> Piece:
    library = type(frame).__module__.partition(".")[0]
    if hasattr(type(frame), "collect"):  # A lazy frame.
        frame = frame.collect()
    if hasattr(type(frame), "to_frame"):  # A series.
        frame = frame.to_frame()
    if library == "polars" and hasattr(frame, "write_parquet"):
        # DuckDB refuses the Arrow form that polars gives a column of nulls.
        frame.write_parquet(path := job.new_path(), compression="uncompressed")
        return _read(job, "the table", parquet_sql([path]), path.stat().st_size)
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
            return _read(job, "the table", view, _UNKNOWN_SIZE)
        # A stream can be read only once.
        job.connection.execute(f"CREATE TEMP TABLE {view}_rows AS FROM {view}")
        return _read(job, "the table", f"{view}_rows", _UNKNOWN_SIZE)
    finally:
        job.connection.unregister(view)
        job.connection.execute(f"DROP TABLE IF EXISTS {view}_rows")


def _numbered(row: int) -> str:
    return f"row {row + 1}"


def _read(
    job: Job, name: str, source: str, size: int, locate: Callable[[int], str] = _numbered, file: str = ""
) -> Piece:
    described = job.connection.execute(f"DESCRIBE FROM {source}").fetchall()
    check_width(len(described), name)
    types = {column: parse(_ENUM.sub("ENUM", kind)) for column, kind, *_ in described}
    if file:
        job.check_belongs(file, types)
    facts = ", ".join(_fact_sql(identifier(column), kind) for column, kind in types.items())
    found = job.connection.execute(f"SELECT {facts} FROM {source}").fetchall()[0]
    columns = [_column(job, *typed, fact) for typed, fact in zip(types.items(), found, strict=True)]
    return write_piece(job, name, columns, source, size, locate)


def _fact_sql(value: str, kind: Type) -> str:
    """NULL if the column has no values; else, for whole numbers, the largest magnitude; if nested, one for each."""
    if not isinstance(kind, str):
        return f"[{', '.join(['count(*)', *(f'max({sql})' for _, sql in _magnitudes(value, kind))])}]"
    if _INTEGER.fullmatch(kind):
        return f"greatest(max({value})::DOUBLE, -(min({value})::DOUBLE))"
    if kind in ("FLOAT", "DOUBLE"):
        return f"max(0) FILTER (NOT isnan({value}))"
    return f"max(0) FILTER ({value} IS NOT NULL)"


def _magnitudes(value: str, kind: Type, inside: Inside = ()) -> Iterator[tuple[Inside, str]]:
    """Each BIGINT inside a value, with SQL for how large it gets in one row."""
    item = f"item{len(inside)}"
    match kind:
        case _ if len(inside) > limits.NESTING:
            return
        case ListType(element) | MapType(element):
            items = value if isinstance(kind, ListType) else f"map_values({value})"
            for found, largest in _magnitudes(item, element, (*inside, None)):
                yield found, f"list_max(list_transform({items}, lambda {item}: {largest}))"
        case StructType(fields):
            for field, inner in fields:
                yield from _magnitudes(f"({value})[{literal(field)}]", inner, (*inside, field))
        case "BIGINT":
            yield inside, f"abs({value}::DOUBLE)"


def _column(job: Job, name: str, kind: Type, fact: Any) -> Column:
    value = identifier(name)
    if fact is None:
        return Column(name, NULL_TYPE, f"NULL::{NULL_TYPE}")
    is_integer = isinstance(kind, str) and bool(_INTEGER.fullmatch(kind))
    if job.wants_text(name) or (is_integer and job.is_key(name) and job.existing_type(name) == "VARCHAR"):
        return Column(name, "VARCHAR", f"{value}::VARCHAR")
    if is_integer:
        whole = WHOLE if fact < 10**EXACT_DIGITS else WIDE if fact < 1e38 else "VARCHAR"
        return Column(name, whole, f"{value}::{whole}")
    largest = (
        {} if isinstance(kind, str) else dict(zip(dict(_magnitudes(value, kind)), fact[1:], strict=True))
    )
    wide = {inside for inside, most in largest.items() if (most or 0) >= 10**EXACT_DIGITS}
    stored, sql = _normalised(name, value, kind, (), wide)
    return Column(
        name, render(stored), composed_sql(sql) if stored == "VARCHAR" and not job.options.verbatim else sql
    )


def _normalised(
    name: str, value: str, kind: Type, inside: Inside, wide: Collection[Inside]
) -> tuple[Type, str]:
    """`wide` is where whole numbers are so long that they must never be widened to DOUBLE."""
    if len(inside) > limits.NESTING:
        raise too_deep(f"Column {name}")
    item = f"item{len(inside)}"
    match kind:
        case ListType(element):
            inner, sql = _normalised(name, item, element, (*inside, None), wide)
            return ListType(inner), value if sql == item else f"list_transform({value}, lambda {item}: {sql})"
        case MapType(element, key):
            inner, sql = _normalised(name, item, element, (*inside, None), wide)
            values = f"list_transform(map_values({value}), lambda {item}: {sql})"
            return MapType(inner, key), value if sql == item else f"map(map_keys({value}), {values})"
        case StructType(fields):
            return _normalised_struct(name, value, fields, inside, wide)
        case "DOUBLE":
            return kind, f"CASE WHEN NOT isnan({value}) THEN {value} END"
        case "FLOAT":
            # By way of text, so that 0.1 stays 0.1 and does not become 0.10000000149.
            return "DOUBLE", f"CASE WHEN NOT isnan({value}) THEN {value}::VARCHAR::DOUBLE END"
    if _INTEGER.fullmatch(kind):
        stored = WIDE if inside in wide or kind.startswith(("UBIG", "HUGE", "UHUGE", "DECIMAL")) else WHOLE
    else:
        stored = "DOUBLE" if kind.startswith("DECIMAL") else _RENAMED.get(kind, kind)
    return stored, value if stored == kind else f"{value}::{stored}"


def _normalised_struct(
    name: str, value: str, fields: Sequence[tuple[str, Type]], inside: Inside, wide: Collection[Inside]
) -> tuple[Type, str]:
    members = {field: f"({value})[{literal(field)}]" for field, _ in fields}
    converted = {
        field: _normalised(name, members[field], kind, (*inside, field), wide) for field, kind in fields
    }
    stored = StructType(tuple((field, kind) for field, (kind, _) in converted.items()))
    if all(sql == members[field] for field, (_, sql) in converted.items()):
        return stored, value
    packed = ", ".join(f"{identifier(field)} := {sql}" for field, (_, sql) in converted.items())
    return stored, f"CASE WHEN {value} IS NOT NULL THEN struct_pack({packed}) END"
