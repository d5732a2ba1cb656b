"""Results as CSV: an estimate becomes plain columns, and no cell becomes a formula."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Protocol

from labbook.engine import Column, Result, Row
from labbook.findings.display import cell_text
from labbook.stats import Estimate

_ALWAYS = ("estimate", "low", "high", "level", "n", "units", "missing", "invalid", "method")
FIELDS = (*_ALWAYS, *(f for f in Estimate.__struct_fields__ if f not in (*_ALWAYS, "scale")))
_RANK_COLUMNS = (
    Column("rank_best", "BIGINT"),
    Column("rank_worst", "BIGINT"),
    Column("tied_with_leader", "BOOLEAN"),
)
_BLANK = "[\x00-\x20\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff]"
FORMULA_START = f"^([\t\r\n]|{_BLANK}*[-=+@\uff0d\uff1d\uff0b\uff20])"
PLAIN_NUMBER = r"[-+]?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?"
"""Text is a formula if it starts like one and is not, as a whole, a number. RE2 reads both patterns too."""
_FORMULA, _NUMBER = re.compile(FORMULA_START), re.compile(PLAIN_NUMBER)


class Writable(Protocol):
    def write(self, text: str, /) -> int: ...


def write_csv(file: Writable, columns: Sequence[Column], rows: Iterable[Row]) -> None:
    """Rows are written as they come, so each estimate gets a column for every field that it could have."""
    _write(file, *_flat(columns, rows, [FIELDS if column.is_estimate else None for column in columns]))


def csv_text(result: Result) -> str:
    text = io.StringIO()
    _write(text, *flattened(result))
    return text.getvalue()


def flattened(result: Result) -> tuple[list[str], Iterable[Row]]:
    """A header and plain rows, ranks included. An estimate `r` becomes `r`, `r_low`, `r_high` and so on."""
    columns, rows = result.columns, result.rows
    kept: list[Sequence[str] | None] = [
        [f for f in FIELDS if f in _ALWAYS or any(getattr(row[index], f, None) is not None for row in rows)]
        if column.is_estimate
        else None
        for index, column in enumerate(columns)
    ]
    if result.ranks:
        ranks = ((r.best, r.worst, r.tied_with_leader) if r else (None,) * 3 for r in result.ranks)
        columns, rows = columns + _RANK_COLUMNS, tuple(map(tuple.__add__, rows, ranks))
        kept += [None] * len(_RANK_COLUMNS)
    return _flat(columns, rows, kept)


def safe_cell(value: object) -> object:
    """Text that a spreadsheet would run gets a leading apostrophe. Numbers keep every digit."""
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) and not _NUMBER.fullmatch(value) else value
    return cell_text(value) if isinstance(value, bool | list | tuple | dict) else value


class _LineEnds:
    """The writer quotes a lone CR only if its own line end has one, so it ends lines with CRLF, and this with LF."""

    def __init__(self, file: Writable) -> None:
        self._file = file

    def write(self, line: str) -> int:
        return self._file.write(line[:-2] + "\n")


def _write(file: Writable, header: list[str], rows: Iterable[Row]) -> None:
    csv.writer(_LineEnds(file)).writerows(map(safe_cell, row) for row in chain([header], rows))


def _flat(
    columns: Sequence[Column], rows: Iterable[Row], kept: Sequence[Sequence[str] | None]
) -> tuple[list[str], Iterable[Row]]:
    return _header(columns, kept), (_flat_row(row, kept) for row in rows) if any(kept) else rows


def _header(columns: Sequence[Column], kept: Sequence[Sequence[str] | None]) -> list[str]:
    taken, header = {column.name for column in columns}, []
    for column, fields in zip(columns, kept, strict=True):
        header.append(column.name)
        for field in (fields or ())[1:]:
            name = f"{column.name}_{field}"
            while name in taken:
                name += "_"
            taken.add(name)
            header.append(name)
    return header


def _flat_row(row: Row, kept: Sequence[Sequence[str] | None]) -> Row:
    return tuple(
        value
        for cell, fields in zip(row, kept, strict=True)
        for value in ([getattr(cell, field, None) for field in fields] if fields else [cell])
    )
