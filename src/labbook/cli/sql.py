"""`labbook sql`."""

import re
import sys

import click

from labbook import Notebook, RefusedError
from labbook.cli.options import as_of_option, json_option, open_notebook, read_text
from labbook.cli.output import is_interactive
from labbook.cli.results import FORMATS, Format, show_result, show_rows
from labbook.engine.limits import MAX_CHARACTERS

ROWS_ON_A_TERMINAL = 200
ROWS_HELD = 50_000


# A query may start with a comment, which looks like an option.
@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("query", required=False)
@click.option(
    "-f", "--file", type=click.Path(dir_okay=False, allow_dash=True), help="Read the query from a file."
)
@as_of_option
@click.option("--format", type=click.Choice(FORMATS, case_sensitive=False), help="Default: table.")
@click.option("--csv", "as_csv", is_flag=True, help="Short for --format csv.")
@click.option("--markdown", "as_markdown", is_flag=True, help="Short for --format markdown.")
@click.option(
    "-n",
    "--max-rows",
    type=click.IntRange(0),
    metavar="N",
    help=f"Only the first N rows; 0 for all. Default: all, but {ROWS_ON_A_TERMINAL} for a table on a terminal.",
)
@json_option
def sql(
    query: str | None,
    file: str | None,
    as_of: str | None,
    format: Format | None,
    as_csv: bool,
    as_markdown: bool,
    max_rows: int | None,
    as_json: bool,
) -> None:
    """Query the tables and findings. With no query, open a shell.

    A table's name gives its valid, current rows. There are also invalid.TABLE, history.TABLE, findings.NAME,
    ledger.entries and ledger.links. The query may come from standard input, and cannot change the notebook.

    \b
    Examples:
      labbook sql "SELECT model, rate(passed) FROM runs GROUP BY ALL"
      labbook sql "FROM findings.honesty" --as-of 2026-10-26 --csv
      labbook sql -f queries/honesty.sql
    """
    if query and re.fullmatch(r"--?\w\S*", query):
        raise click.NoSuchOption(query)
    chosen = chosen_format(format, csv=as_csv, markdown=as_markdown, json=as_json)
    if query is not None and file:
        raise click.UsageError("Give a query or --file, not both.")
    book = open_notebook()
    if query is None and not file and is_interactive():
        from labbook.cli.sql_shell import Shell

        Shell(book, as_of, chosen, lambda text, format: answer(book, text, as_of, format, max_rows)).run()
        return
    if query and query.endswith(".sql") and len(query.split()) == 1:
        query, file = None, query
    answer(
        book,
        read_text(file or "-", MAX_CHARACTERS) if query in (None, "-") else query or "",
        as_of,
        chosen,
        max_rows,
    )


def chosen_format(format: Format | None, **flags: bool) -> Format:
    chosen = [each for each in FORMATS if each == format or flags.get(each)]
    if len(chosen) > 1:
        raise click.UsageError(f"Choose one format, not {' and '.join(chosen)}.")
    return chosen[0] if chosen else "table"


def answer(book: Notebook, query: str, as_of: str | None, format: Format, max_rows: int | None) -> None:
    if not query.strip():
        raise RefusedError('There is no query. Give one, as in: labbook sql "SELECT count(*) FROM runs"')
    if max_rows is None and format == "table" and sys.stdout.isatty():
        max_rows = ROWS_ON_A_TERMINAL
    may_stream = not max_rows and format in ("csv", "json")
    result = book.query(query, as_of=as_of, max_rows=ROWS_HELD if may_stream else max_rows or None)
    if may_stream and result.truncated:
        show_rows(*book.stream(query, as_of=as_of), format)
    else:
        show_result(result, format)
