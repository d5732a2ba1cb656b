"""The columns that `--set NAME=VALUE` adds to every row."""

import math
from collections.abc import Mapping
from datetime import timedelta
from decimal import Decimal

import msgspec

from labbook.engine.quoting import identifier, literal
from labbook.errors import RefusedError
from labbook.readers import cell_forms as forms
from labbook.readers.column_types import NULL_TYPE, NUMBERS, cast_sql, combine_columns, render
from labbook.readers.job import Column, Job, Piece
from labbook.readers.parts import parquet_sql, write_piece
from labbook.readers.python_rows import builtin
from labbook.readers.shapes import Shapes, TooDeepError, as_number
from labbook.readers.text_columns import TextColumn


def constant_columns(job: Job, values: Mapping[str, object]) -> list[Column]:
    return [
        _from_text(job, name.strip(), str(value))
        if isinstance(value, str) or job.wants_text(name)
        else _from_value(name, value)
        for name, value in values.items()
    ]


def with_defaults(job: Job, name: str, piece: Piece) -> tuple[Piece, set[str]]:
    """Fills the gaps in the input's own columns, and gives the defaults that no row needed."""
    rows, total = parquet_sql(piece.parts), sum(piece.parts.values())
    columns = {column: Column(column, kind, identifier(column)) for column, kind in piece.columns.items()}
    unused = set()
    for default in (constant for constant in job.constants if constant.name.lower() in job.overridden):
        own = columns[job.spelling(default.name)]
        [(filled,)] = job.connection.execute(f"SELECT count({own.sql}) FROM {rows}").fetchall()
        remark = f"Column {own.name} now comes from {name}, and not from the earlier --set"
        if filled == total:
            unused.add(own.name.lower())
        else:
            kind = combine_columns({own.name: default.type}, {own.name: own.type})[own.name]
            values = ", ".join(cast_sql(each.sql, each.type, kind) for each in (own, default))
            columns[own.name] = Column(own.name, kind, f"coalesce({values})")
            remark += f", except where it has no value ({total - filled:,} of {total:,} rows)"
        job.remarks.append(f"{remark}.")
    if unused == job.overridden:
        return piece, unused
    job.constants = []
    size = 4 * sum(path.stat().st_size for path in piece.parts)
    return write_piece(job, name, list(columns.values()), rows, size, piece.locate), unused


def _from_text(job: Job, name: str, text: str) -> Column:
    """Typed as a key's cell would be, so that version=1.10 stays 1.10, unless the table has numbers there."""
    if text.encode(errors="replace").decode() != text:
        raise RefusedError(f"The value that is set for {name} is not UTF-8 text.")
    column = TextColumn(job, name)
    column.is_label = column.is_label or column.stored not in NUMBERS
    column.see([text])
    column.choose(job.options.decimal)
    job.remarks.extend(column.check(lambda _: "--set"))
    if column.form == forms.BLANK:
        return Column(name, NULL_TYPE, f"NULL::{NULL_TYPE}")
    invalid = f"error({literal(f'--set {name}={text} is not a valid {column.form.type}')})"
    return Column(name, column.form.type, column.value_sql(literal(text), job.options.verbatim, invalid))


def _from_value(name: str, value: object) -> Column:
    try:
        value = builtin(value)
        if isinstance(value, Decimal | timedelta):
            value = as_number(value)
        kind = render(next(iter(Shapes().split([value])), NULL_TYPE))
    except (TypeError, ValueError, RecursionError, TooDeepError) as error:
        raise RefusedError(f"The value that is set for {name} cannot be stored: {error}.") from None
    if isinstance(value, dict | list | tuple):
        text = msgspec.json.encode(value).decode()
        return Column(
            name, kind, f"from_json({literal(text)}, {literal(msgspec.json.encode(kind).decode())})"
        )
    is_missing = value is None or (isinstance(value, float) and math.isnan(value))
    return Column(name, kind, f"{literal(None if is_missing else str(value))}::{kind}")
