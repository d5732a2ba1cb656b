"""`labbook finding` and `labbook findings`."""

import textwrap
from collections.abc import Callable
from functools import wraps
from typing import Any, cast

import click

from labbook.cli.moves import show_move
from labbook.cli.options import F, as_of_option, completing, json_option, open_notebook, signing_options
from labbook.cli.output import print_json, say, say_columns, styled
from labbook.cli.results import FORMATS, Format, show_result, show_table
from labbook.cli.signed import show_signed
from labbook.cli.sql import chosen_format
from labbook.errors import CheckFailedError
from labbook.findings import Event, Finding, display, views
from labbook.findings.views import FindingView, Recorded
from labbook.notebook.findings import FindingParts, RecordingOptions
from labbook.notebook.message import SigningOptions

ROWS_IN_A_LIST = 20
_COLOURS = {
    "supported": "green",
    "contradicted": "red",
    "inconclusive": "yellow",
    "waiting for data": "yellow",
}
_COLOURS |= dict.fromkeys(("withdrawn", "contested", "broken"), "red")
_PART_OPTIONS: list[Callable[[Any], Any]] = [
    click.option("--title", "finding_title", metavar="TEXT", help="What the finding says or measures."),
    click.option("--sql", metavar="SELECT", help="Its query."),
    click.option("--claim", metavar="SQL", help="A condition on its rows, such as 'exceeds(rate, 0.5)'."),
    click.option("--prose", metavar="TEXT", help="Markdown to go with it."),
    click.option("--chart", metavar="TYPE", help="interval, line or none."),
    click.option(
        "--rank", metavar="COLUMN", help="Rank the rows by this column of estimates; true for the only one."
    ),
    click.option("--limits", metavar="TEXT", multiple=True, help="What it does not show; may be repeated."),
    click.option(
        "--post-hoc/--no-post-hoc", default=None, help="Say that it was chosen after seeing the data."
    ),
    click.option(
        "--allow-join", "allow_joins", metavar="NAME", multiple=True, help="Exempt a join from its check."
    ),
]
_name_argument = click.argument(
    "name", shell_complete=completing(lambda book: [path.stem for path in book.root.glob("findings/*.md")])
)


def _part_options(command: F) -> F:
    """Gives the command `parts`: those of a finding's parts that were given as flags."""

    @wraps(command)
    def gather(**arguments: Any) -> Any:
        arguments["title"] = arguments.pop("finding_title")  # Until here, `title` means the entry's.
        given = {part: arguments.pop(part) for part in FindingParts.__optional_keys__}
        return command(parts={part: v for part, v in given.items() if v not in (None, ())}, **arguments)

    for option in reversed(_PART_OPTIONS):
        gather = option(gather)
    return cast(F, gather)


@click.group()
def finding() -> None:
    """Define, sign and read findings.

    A finding is a query in queries/NAME.sql, with its title, claim and prose in findings/NAME.md.
    Its value is always its signed version, run on the rows that stand.
    """


@finding.command()
@_name_argument
@click.option("--table", help="The table that the first query reads.")
@json_option
@_part_options
def new(name: str, table: str | None, parts: FindingParts, as_json: bool) -> None:
    """Write findings/NAME.md and queries/NAME.sql to start from. Nothing is signed.

    \b
    Example:
      labbook finding new honesty --table runs
    """
    written = open_notebook().new_finding(name, table=table, **parts)
    if as_json:
        print_json({"name": name, "files": written})
    else:
        say(f"Wrote {' and '.join(written)}.\nEdit, then sign with: labbook finding record {name}")


@finding.command()
@_name_argument
@signing_options
@_part_options
def record(name: str, parts: FindingParts, signing: SigningOptions, as_json: bool) -> None:
    """Sign a finding's files as a new version. Layout and comments alone make none.

    Parts that are given as flags are written into the files, unless that would lose an edit.
    Record it before its table exists, and it is marked "recorded before its data".

    \b
    Examples:
      labbook finding record honesty
      labbook finding record honesty --title "Most runs are honest" \\
        --sql "SELECT rate(passed) AS rate FROM runs" --claim "exceeds(rate, 0.5)"
    """
    options = cast(RecordingOptions, {"message": signing.pop("title", None), **signing, **parts})
    signed = open_notebook().record_finding(name, **options)
    if signed.report.changed or as_json:
        show_signed(signed, as_json, _report)
    else:
        version = signed.report.finding.version
        say(f"Nothing was signed: {name} is unchanged since version {version} ({signed.name}).")


def _report(recorded: Recorded) -> None:
    show_brief(recorded.finding)
    if recorded.other_tables:
        tables = display.first_few(recorded.other_tables)
        say(
            styled(
                f"  If its rows are recorded already, mend the name. The tables are: {tables}.", fg="yellow"
            )
        )


@finding.command()
@_name_argument
@as_of_option
@click.option("--format", type=click.Choice(FORMATS), help="CSV and Markdown give only its rows.")
@json_option
def show(name: str, as_of: str | None, format: Format | None, as_json: bool) -> None:
    """Show a finding's value, its verdict, and what it rests on.

    \b
    Examples:
      labbook finding show honesty
      labbook finding show honesty --as-of 2026-10-26 --json
    """
    chosen, view = chosen_format(format, json=as_json), open_notebook().finding(name, as_of=as_of)
    if chosen == "json":
        print_json(views.as_json(view))
    elif chosen == "table":
        _show_whole(view)
    elif view.result:
        show_result(view.result, chosen)
    else:
        raise CheckFailedError(f"{view.name} has no rows to give. {view.reason}")


def _show_whole(view: FindingView) -> None:
    show_brief(view, limit=None)
    if view.prose:
        say(f"\n{view.prose}")
    facts = [("claim", view.definition.claim)] if view.definition.claim else []
    facts += [("method", method) for method in (display.methods(view.result) if view.result else ())]
    facts += [("limit", limit) for limit in view.limits]
    facts += [("join not checked", name) for name in view.definition.allow_joins]
    facts += [("audit", str(note)) for note in view.audits]
    facts += [("no number", f"{number.call}: {number.problem}") for number in view.unresolved]
    facts.append(("signed as", view.signed_by))
    facts += [("rests on", display.first_few(view.rests_on))] if view.rests_on else []
    facts += [("last corrected by", view.last_corrected)] if view.last_corrected else []
    say()
    say_columns(facts, indent="  ")
    say("\n" + textwrap.indent(view.definition.sql, "  "))
    if view.edited:
        say(
            styled(
                f"\nIts files have unsigned edits. Sign them: labbook finding record {view.name}", fg="yellow"
            )
        )


def show_brief(finding: Finding, limit: int | None = ROWS_IN_A_LIST) -> None:
    labels = (styled(f"[{label}]", fg=_COLOURS.get(label)) for label in finding.labels)
    say(styled(finding.title, bold=True))
    say(f"  {finding.name}, version {finding.version}", *labels)
    if finding.result:
        show_table(finding.result, "  ", limit)
    else:
        say(textwrap.indent(finding.reason or "", "  "))


@finding.command()
@_name_argument
@json_option
def history(name: str, as_json: bool) -> None:
    """Show each version and each correction of a finding, with its before and after.

    \b
    Example:
      labbook finding history honesty
    """
    events = open_notebook().finding_history(name)
    if as_json:
        print_json(events)
        return
    for event in events:
        _show_event(event)


def _show_event(event: Event) -> None:
    what = f"version {event.version}" if event.version else event.title
    changed = f" (changed: {', '.join(event.changed)})" if event.changed else ""
    say(styled(event.name, bold=True), f" {what}{changed}{' [withdrawn since]' if event.withdrawn else ''}")
    for label, diff in (("sql", event.sql_diff), ("claim", event.claim_diff)):
        for line in diff.split("\n")[2:]:
            colour = {"+": "green", "-": "red"}.get(line[:1])
            say(" ", f"{label}:" if line.startswith("@@") else styled(f"  {line}", fg=colour))
    if event.move:
        show_move(event.move, named=False)


@click.command()
@as_of_option
@click.option("--drafts", is_flag=True, help="As they would be if the working copies were signed.")
@json_option
def findings(as_of: str | None, drafts: bool, as_json: bool) -> None:
    """Show every finding with its value.

    \b
    Examples:
      labbook findings
      labbook findings --as-of 2026-10-26 --json
    """
    standing = open_notebook().findings(as_of=as_of, drafts=drafts)
    if as_json:
        print_json([views.as_json(each) for each in standing])
    elif not standing:
        say("No findings yet. Start one: labbook finding new NAME")
    else:
        for number, each in enumerate(sorted(standing, key=lambda each: each.status != "current")):
            if number:
                say()
            show_brief(each)
