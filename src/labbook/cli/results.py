"""Printing a query's result, in each format."""

import sys
from collections.abc import Iterable, Sequence
from typing import Literal, get_args

import msgspec

from labbook.cli.output import Styled, plain, say, styled, warn
from labbook.engine import Column, Result, Row
from labbook.findings import display
from labbook.phrases import cut

Format = Literal["table", "csv", "json", "markdown"]
FORMATS: tuple[Format, ...] = get_args(Format)
WIDEST_CELL = 100


def one_line(text: str) -> str:
    return plain(text).replace("\n", "\\n").replace("\t", "\\t")


def show_result(result: Result, format: Format) -> None:
    if format == "table":
        show_table(result)
        return
    if format == "markdown":
        from labbook.findings import markdown

        sys.stdout.write(markdown.table(result))
        return
    if format == "csv":
        from labbook.findings.spreadsheet import csv_text

        _Output().write(csv_text(result))
    else:
        _write_json(result.columns, result.rows)
    for note in display.notes(result):
        warn(note)


def show_rows(columns: Sequence[Column], rows: Iterable[Row], format: Format) -> None:
    """CSV or JSON, a row at a time."""
    from labbook.findings.spreadsheet import write_csv

    if format == "csv":
        write_csv(_Output(), columns, rows)
    else:
        _write_json(columns, rows)


def show_table(result: Result, indent: str = "", limit: int | None = None) -> None:
    """Long cells are cut short on a terminal only."""
    grid, widest = display.grid(result, limit), WIDEST_CELL if sys.stdout.isatty() else sys.maxsize
    cells = [[cut(one_line(cell), widest) for cell in row] for row in (grid.header, *grid.rows)]
    header, *lines = display.aligned(cells, grid.numeric)
    say(Styled(indent + styled(header, bold=True)))
    say(Styled("\n".join(indent + line for line in lines or ["(no rows)"])))
    for note in grid.notes:
        say(styled(indent + note, dim=True))


class _Output:
    """A file or a pipe gets the text exactly; a terminal gets it without control characters."""

    def __init__(self) -> None:
        self._to_terminal = sys.stdout.isatty()

    def write(self, text: str) -> int:
        return sys.stdout.write(plain(text) if self._to_terminal else text)


def _write_json(columns: Sequence[Column], rows: Iterable[Row]) -> None:
    names, output, opening = [column.name for column in columns], _Output(), "["
    for row in rows:
        output.write(f"{opening}\n  {msgspec.json.encode(dict(zip(names, row, strict=True))).decode()}")
        opening = ","
    output.write("[]\n" if opening == "[" else "\n]\n")
