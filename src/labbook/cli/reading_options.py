"""The options of the commands that read rows or state rules, and their progress line."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from typing import Any, TypeVar, cast

import click

from labbook.cli.options import completing
from labbook.cli.output import plain

F = TypeVar("F", bound=Callable[..., Any])
Option = Callable[[Any], Any]
_QUIET_SECONDS = 1.0
_CLEAR_LINE = "\r\x1b[K"

complete_table = completing(lambda book: book._snapshot(numbers=False).tables.table_names())


def table_option(required: bool = True) -> Option:
    return click.option(
        "-t", "--table", metavar="NAME", required=required, shell_complete=complete_table, help="The table."
    )


def _pairs(_: click.Context, __: click.Parameter, given: Sequence[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for pair in given:
        name, equals, value = pair.partition("=")
        if not (equals and name.strip()):
            raise click.BadParameter(f"write {pair!r} as COL=VALUE, as in model=alder")
        if name.strip().lower() in map(str.lower, pairs):
            raise click.BadParameter(f"{name} is set twice")
        pairs[name.strip()] = value
    return pairs


def comma_separated(_: click.Context, __: click.Parameter, given: Sequence[str]) -> str | None:
    """`--key a --key b` is `--key a,b`."""
    return ",".join(given) if given else None


RULES = [
    click.option(
        "--key",
        metavar="A,B",
        multiple=True,
        callback=comma_separated,
        help="The columns that identify a row.",
    ),
    click.option("--outcome", metavar="COL", help="The column that is being measured."),
    click.option("--invalid-when", metavar="SQL", help="Where this is true, the trial never happened."),
    click.option(
        "--unit", metavar="COL", help="Rows that share it, such as repeats of a task, are not independent."
    ),
]
READING = [
    click.option(
        "--set", metavar="COL=VALUE", multiple=True, callback=_pairs, help="Add a column to every row."
    ),
    click.option("--text", metavar="COL", multiple=True, help="Keep this column as text."),
    click.option("--verbatim", is_flag=True, help="Keep spaces and accents exactly as written."),
    click.option("--encoding", metavar="NAME", help="The encoding of a text file."),
    click.option("--delimiter", metavar="CHAR", help="What separates the fields."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option(
        "--header-line", metavar="N", type=click.IntRange(0), help="The line that names the columns."
    ),
    click.option(
        "--skip-line",
        "skip_lines",
        metavar="N",
        type=int,
        multiple=True,
        help="Leave out this line; repeat for more.",
    ),
    click.option("--all-rows", is_flag=True, help="A row that looks like units or totals is data."),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    click.option("--records", metavar="FIELD", help="The field of a JSON object that holds the rows."),
    click.option("--score", metavar="NAME", help="Which of a log's scorers or metrics becomes `score`."),
    click.option("--allow-truncated", is_flag=True, help="Take a log with fewer rows than it claims."),
]


def gathered(name: str, options: Sequence[Option]) -> Callable[[F], F]:
    """Adds the options to a command, which gets them as one dict under `name`."""

    def decorate(command: F) -> F:
        @wraps(command)
        def gather(**arguments: Any) -> Any:
            return command(**{name: {own: arguments.pop(own) for own in names}}, **arguments)

        parameters = gather.__dict__.setdefault("__click_params__", [])
        others = len(parameters)
        for option in reversed(options):
            option(gather)
        names = [parameter.name for parameter in parameters[others:]]
        return cast(F, gather)

    return decorate


@contextmanager
def progress_line() -> Iterator[Callable[[str, float | None], None] | None]:
    """One line on a terminal, for work that has gone on for a while."""
    if not sys.stderr.isatty():
        yield None
        return
    start = time.monotonic()

    def show(doing: str, done: float | None) -> None:
        if time.monotonic() - start > _QUIET_SECONDS:
            share = "" if done is None else f" {done:.0%}"
            click.echo(f"{_CLEAR_LINE}{plain(doing)[:70]}...{share}", err=True, nl=False)

    try:
        yield show
    finally:
        click.echo(_CLEAR_LINE, err=True, nl=False)
