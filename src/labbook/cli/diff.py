"""`labbook diff`."""

import sys

import click

from labbook.cli.moves import show_move
from labbook.cli.options import complete_ref, json_option, open_notebook
from labbook.cli.output import print_json, say
from labbook.cli.results import Format
from labbook.cli.sql import chosen_format
from labbook.findings import Diff, display
from labbook.findings.views import diff_as_json


@click.command()
@click.argument("earlier", metavar="REF", shell_complete=complete_ref)
@click.argument("later", metavar="[REF]", required=False, shell_complete=complete_ref)
@click.option("--format", type=click.Choice(["text", "json", "markdown"]), help="Default: text.")
@click.option("--markdown", "as_markdown", is_flag=True, help="Short for --format markdown.")
@click.option("--exit-code", is_flag=True, help="Exit with 1 if anything moved.")
@json_option
def diff(
    earlier: str, later: str | None, format: str | None, as_markdown: bool, exit_code: bool, as_json: bool
) -> int:
    """Show which numbers and verdicts moved, and what moved them.

    It compares the findings just after one entry with those just after another, or with today's.

    \b
    Examples:
      labbook diff 2026-10-26
      labbook diff 2026-10-26 2026-11-02 --markdown > comment.md
    """
    named: dict[str | None, Format] = {"text": "table", "json": "json", "markdown": "markdown"}
    chosen = chosen_format(named.get(format), markdown=as_markdown, json=as_json)
    moved = open_notebook().diff(earlier, later)
    if chosen == "json":
        print_json(diff_as_json(moved))
    elif chosen == "markdown":
        from labbook.findings import markdown

        sys.stdout.write(markdown.diff(moved))
    else:
        show_diff(moved)
    return int(exit_code and bool(moved.moves))


def show_diff(moved: Diff) -> None:
    for move in moved.moves:
        show_move(move, limit=None)
        if causes := [moved.names[entry] for entry in moved.causes[move.finding]]:
            say(f"  Moved by {display.first_few(causes)}.")
    if not moved.moves:
        say("No finding moved.")
