"""`labbook invalidate` and `labbook regrade`."""

from typing import TYPE_CHECKING

import click

from labbook.cli.options import open_notebook, signing_options
from labbook.cli.output import say
from labbook.cli.reading_options import READING, comma_separated, gathered, progress_line, table_option
from labbook.cli.signed import show_signed
from labbook.notebook.message import SigningOptions
from labbook.phrases import count

if TYPE_CHECKING:
    from labbook.tables import Invalidated, Regraded
    from labbook.tables.options import RegradeOptions

_RUNS_SHOWN = 5
_MATCHING = [
    click.option(
        "--on",
        metavar="A,B",
        multiple=True,
        callback=comma_separated,
        help="The columns to match rows on. Default: _row if the file has it, else the key.",
    ),
    click.option(
        "--blanks", type=click.Choice(["keep", "clear"]), help="What a blank cell does to the value in force."
    ),
    click.option("--new-columns", is_flag=True, help="Allow a file that only adds columns."),
]


@click.command()
@table_option()
@click.option("--where", metavar="SQL", required=True, help="Which valid rows. It may query other tables.")
@signing_options
def invalidate(table: str, where: str, signing: SigningOptions, as_json: bool) -> None:
    """Declare that some trials never happened.

    The rows that match now leave the table and wait in invalid.TABLE for a re-run. Rows that are recorded later
    are not affected; for a standing rule, use `labbook table set --invalid-when`.

    \b
    Examples:
      labbook invalidate --table runs --where "error = 'connection reset'" -m "The proxy was down"
      labbook invalidate --table runs --where "task IN (SELECT task FROM broken_tasks)" --dry-run
    """
    show_signed(open_notebook().invalidate(table, where, **signing), as_json, _show_correction)


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=click.Path(allow_dash=True))
@table_option()
@gathered("grading", [*_MATCHING, *READING])
@signing_options
def regrade(
    files: tuple[str, ...], table: str, grading: "RegradeOptions", signing: SigningOptions, as_json: bool
) -> None:
    """Write new grades over recorded rows.

    Each row of FILE must match exactly one recorded row, valid or not, and its other columns are the new values.
    Rows that it does not mention stay as they are.

    \b
    Examples:
      labbook regrade grades.csv --table runs -m "The grader missed valid refunds"
      labbook regrade grades.jsonl --table runs --on model,latency_ms --dry-run
    """
    with progress_line() as grading["progress"]:
        signed = open_notebook().regrade(list(files), table, **grading, **signing)
    show_signed(signed, as_json, _show_regrade)


def _show_correction(report: "Invalidated | Regraded") -> None:
    for line in report.lines():
        say(line)
    runs = report.touches
    say("Partly corrected:", ", ".join(runs) if len(runs) <= _RUNS_SHOWN else count(len(runs), "run"))


def _show_regrade(report: "Regraded") -> None:
    _show_correction(report)
    for remark in report.details.remarks if report.details else ():
        say(remark)
