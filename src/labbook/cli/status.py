"""`labbook status`."""

from collections.abc import Sequence

import click

from labbook.cli.options import LEDGER, json_option, open_notebook
from labbook.cli.output import print_json, say, say_columns, styled
from labbook.notebook.status import Concern, Reruns
from labbook.phrases import count

_CONCERNS_SHOWN = 20
_TRIALS_SHOWN = 5


@click.command()
@click.option("--restore", is_flag=True, help="Write the working copies that are missing.")
@json_option
def status(restore: bool, as_json: bool) -> None:
    """Show what waits: unsigned edits, reviews, contests and re-runs.

    \b
    Example:
      labbook status
    """
    found = open_notebook(looks_at=(*LEDGER, "entries")).status(restore=restore)
    if as_json:
        print_json(found)
        return
    sizes = (
        count(found.entries, "entry", "entries"),
        count(found.tables, "table"),
        count(found.findings, "finding"),
    )
    say(", ".join(sizes) + ".")
    for path in found.restored:
        say("Restored", path)
    _show_concerns("Working copies that differ from what is signed", found.unsigned)
    _show_concerns("To look at", found.unsettled)
    _show_lines("Contested tables", found.contests)
    _show_lines("Waiting for a re-run", [line for reruns in found.reruns for line in _rerun_lines(reruns)])
    _show_lines("Runs", found.runs)
    if not (found.unsigned or found.unsettled or found.contests or found.reruns or found.runs):
        say("Nothing waits.")


def _show_concerns(heading: str, concerns: Sequence[Concern]) -> None:
    if concerns:
        say(styled(f"\n{heading}:", bold=True))
        say_columns(((c.subject, c.state, c.advice) for c in concerns[:_CONCERNS_SHOWN]), indent="  ")
    if len(concerns) > _CONCERNS_SHOWN:
        say(f"  and {len(concerns) - _CONCERNS_SHOWN:,} more; --json lists them all.")


def _show_lines(heading: str, lines: Sequence[object]) -> None:
    if lines:
        say(styled(f"\n{heading}:", bold=True))
    for line in lines:
        say(" ", str(line).replace("\n", "\n  "))


def _rerun_lines(reruns: Reruns) -> list[str]:
    query = f'labbook sql "FROM invalid.{reruns.table}"'
    heading = f"{reruns.table}: {count(reruns.invalid, 'invalid trial')}. See all: {query}"
    trials = (", ".join(f"{column} = {value}" for column, value in key.items()) for key in reruns.examples)
    return [heading, *(f"  {trial}" for trial in list(trials)[:_TRIALS_SHOWN])]
