"""`labbook table`."""

from typing import TYPE_CHECKING

import click

from labbook.cli.options import as_of_option, json_option, open_notebook, signing_options
from labbook.cli.output import print_json, say, say_columns, styled
from labbook.cli.reading_options import RULES, complete_table, gathered
from labbook.cli.record import show_columns
from labbook.cli.signed import show_signed
from labbook.notebook.message import SigningOptions
from labbook.phrases import count

if TYPE_CHECKING:
    from labbook.tables import Counts, Ruled, TableSummary
    from labbook.tables.rules import RuleOptions

_ENTRIES_SHOWN = 20
_name_argument = click.argument("name", shell_complete=complete_table)


@click.group()
def table() -> None:
    """List and show result tables, and change their rules."""


@table.command("list")
@as_of_option
@json_option
def list_tables(as_of: str | None, as_json: bool) -> None:
    """List the tables with their numbers of rows.

    \b
    Example:
      labbook table list
    """
    summaries = open_notebook().tables(as_of=as_of)
    if as_json:
        print_json(summaries)
    elif not summaries:
        say("No tables yet. `labbook record FILE --table NAME` makes one.")
    else:
        say_columns((each.name, _size(each), each.rules) for each in summaries)


@table.command()
@_name_argument
@as_of_option
@json_option
def show(name: str, as_of: str | None, as_json: bool) -> None:
    """Show a table's columns, rules and entries, what waits for a re-run, and any contests.

    \b
    Example:
      labbook table show runs
    """
    summary = open_notebook().table(name, as_of=as_of)
    if as_json:
        print_json(summary)
        return
    say(styled(summary.name, bold=True), _size(summary))
    say("Rules:", summary.rules)
    say("Columns:")
    show_columns(summary.columns, most=None)
    entries = summary.entries
    is_long = len(entries) > _ENTRIES_SHOWN
    say(f"Entries (the last {_ENTRIES_SHOWN} of {len(entries):,}):" if is_long else "Entries:")
    say_columns(
        ((entry.name, ", ".join(entry.did), entry.standing) for entry in entries[-_ENTRIES_SHOWN:]),
        indent="  ",
    )
    if summary.counts:
        _show_counts(summary.name, summary.counts)
    for contest in summary.contests:
        say(styled("Contested:", fg="red"), contest.problem, "Any one of these settles it:")
        for command in contest.commands:
            say(" ", command)


@table.command("set")
@_name_argument
@gathered("rules", RULES)
@signing_options
def set_rules(name: str, rules: "RuleOptions", signing: SigningOptions, as_json: bool) -> None:
    """Change a table's rules for all its rows. Rules that are not given stay; '' removes one.

    \b
    Examples:
      labbook table set runs --invalid-when "error = 'net'" -m "Dropped connections are not failures"
      labbook table set runs --key model,task,epoch --unit task
      labbook table set runs --unit ''
    """
    show_signed(open_notebook().set_rules(name, **rules, **signing), as_json, _show_rules)


def _size(summary: "TableSummary") -> str:
    if not summary.counts:
        return "contested"
    invalid = f", {summary.counts.invalid:,} invalid" if summary.counts.invalid else ""
    return count(summary.counts.valid, "valid row") + invalid


def _show_counts(name: str, counts: "Counts") -> None:
    if counts.regraded:
        say(f"Regraded: {count(counts.regraded, 'row')}.")
    past = {"settled by a re-run": counts.settled, "retired": counts.retired, "withdrawn": counts.withdrawn}
    if any(past.values()):
        say(
            f"Only in history.{name}:",
            ", ".join(f"{rows:,} {why}" for why, rows in past.items() if rows) + ".",
        )
    if counts.invalid and not counts.waiting:
        say(f'To see the invalid trials: labbook sql "FROM invalid.{name}"')
    elif counts.invalid:
        say(f"Waiting for a re-run (invalid.{name}):")
        for key in counts.waiting:
            say(" ", ", ".join(f"{column}={value}" for column, value in key.items()))
        if counts.invalid > len(counts.waiting):
            say(f"  and {counts.invalid - len(counts.waiting):,} more")


def _show_rules(report: "Ruled") -> None:
    for line in report.lines():
        say(line)
