"""Printing. Users' text goes through here, so that none of it can drive the terminal."""

import os
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import click
import msgspec

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class Styled(str):
    """Text that is already safe, with colour that `say` must keep."""


def plain(text: object) -> str:
    if isinstance(text, Styled):
        return text
    if type(text) is str and text.isprintable():
        return text
    return _CONTROL.sub(lambda control: control[0].encode("unicode_escape").decode(), str(text))


def styled(text: object, **style: Any) -> Styled:
    return Styled(plain(text) if os.environ.get("NO_COLOR") else click.style(plain(text), **style))


def say(*pieces: object) -> None:
    """One line on standard output, its pieces joined by spaces."""
    click.echo(" ".join(map(plain, pieces)))


def warn(*pieces: object) -> None:
    click.echo(" ".join(map(plain, pieces)), err=True)


def say_columns(rows: Iterable[Sequence[object]], indent: str = "") -> None:
    """Rows aligned in columns. Only the last cell of a row may be styled."""
    columns = [_plain_cells(column) for column in zip(*rows, strict=True)]
    layout = indent + "".join(f"%-{max(map(len, column))}s  " for column in columns[:-1]) + "%s"
    click.echo("".join([f"{(layout % row).rstrip()}\n" for row in zip(*columns, strict=True)]), nl=False)


def _plain_cells(cells: Sequence[Any]) -> Sequence[str]:
    are_plain = set(map(type, cells)) == {str} and "".join(cells).isprintable()
    return cells if are_plain else list(map(plain, cells))


def print_json(value: object) -> None:
    encoded = msgspec.json.encode(value, enc_hook=os.fspath)
    click.echo(msgspec.json.format(encoded, indent=2).decode())


def is_interactive() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()
