"""`labbook record`."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from labbook.cli.options import complete_ref, open_notebook, signing_options
from labbook.cli.output import say, say_columns
from labbook.cli.reading_options import READING, RULES, F, gathered, progress_line, table_option
from labbook.cli.signed import show_signed
from labbook.notebook.message import SigningOptions
from labbook.phrases import count, cut

if TYPE_CHECKING:
    from labbook.tables.options import RecordOptions
    from labbook.tables.recording import RecordReport

_COLUMNS_SHOWN = 60
_TYPE_CHARACTERS = 70
_NOTE_CHARACTERS = 200
_COUNTING = [
    click.option(
        "--update", metavar="REF", shell_complete=complete_ref, help="This is REF's file, grown or edited."
    ),
    click.option("--append", is_flag=True, help="Rows that repeat earlier ones really are new trials."),
    click.option("--exhaustive", is_flag=True, help="The rows are a whole population, not a sample."),
]


def record_options_with(required: bool) -> Callable[[F], F]:
    """Gives a command `table`, and the other options of `record` as `recording`."""

    def decorate(command: F) -> F:
        with_table: F = table_option(required)(gathered("recording", [*RULES, *_COUNTING, *READING])(command))
        return with_table

    return decorate


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=click.Path(allow_dash=True))
@record_options_with(required=True)
@signing_options
def record(
    files: tuple[str, ...], table: str, recording: "RecordOptions", signing: SigningOptions, as_json: bool
) -> None:
    """Record result files as rows of a table.

    FILE is CSV, TSV, JSON, JSONL, Parquet, xlsx, an Inspect log or lm-evaluation-harness output, compressed or
    not; a folder or a glob of those; or - for standard input. The first record creates the table and may state
    its rules.

    \b
    Examples:
      labbook record runs.csv --table runs --key model,task,epoch --outcome passed --unit task
      labbook record alder.jsonl --table runs --set model=alder
      labbook record runs.csv --table runs --update 2026-10-26
      labbook record fixed.csv --table runs --overturns 2026-10-26 -m "The grader was wrong"
    """
    with progress_line() as recording["progress"]:
        signed = open_notebook().record(list(files), table, **recording, **signing)
    show_signed(signed, as_json, show_recorded)


def show_recorded(report: "RecordReport") -> None:
    first, *rest = report.batch.lines()
    say(first)
    show_columns(report.columns)
    for line in rest:
        say(line)
    if report.new_rules:
        say(f"Rules: {report.new_rules}")
    if report.invalid:
        say(f"Invalid, and left out of {report.table}: {count(report.invalid, 'row')}.")
    origin = report.batch.origin
    if origin.note:
        say("Note:", cut(" ".join(origin.note.split()), _NOTE_CHARACTERS))
    for remark in origin.remarks:
        say(remark)


def show_columns(columns: dict[str, str], most: int | None = _COLUMNS_SHOWN) -> None:
    shown = list(columns.items())[:most]
    types = (
        (name, "no values yet" if kind == '"NULL"' else cut(kind, _TYPE_CHARACTERS)) for name, kind in shown
    )
    say_columns(types, indent="  ")
    if len(columns) > len(shown):
        say(f"  and {count(len(columns) - len(shown), 'more column')}")
