"""`labbook audit`."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import click
from msgspec.structs import asdict

from labbook.audit.claude import DEFAULT_MODEL, MAX_CONCURRENCY, Claude, Sending
from labbook.audit.request import MAX_RUBRIC_CHARACTERS, AuditOptions
from labbook.audit.sampling import DEFAULT_SAMPLE
from labbook.cli.audit_prompts import ask_person
from labbook.cli.audit_report import show_audited
from labbook.cli.options import complete_ref, open_notebook, read_text, signing_options
from labbook.cli.output import is_interactive, print_json, say, warn
from labbook.cli.reading_options import READING, comma_separated, gathered, progress_line, table_option
from labbook.cli.signed import show_signed
from labbook.errors import RefusedError
from labbook.notebook import Notebook
from labbook.notebook.message import SigningOptions

if TYPE_CHECKING:
    from labbook.tables.options import ReadOptions

_DEFAULTS = Claude()
_CLAUDE = [
    click.option("--model", metavar="ID", help=f"Which Claude. Default: {DEFAULT_MODEL}."),
    click.option("--base-url", metavar="URL", help="Another server that speaks the Messages API."),
    click.option(
        "--concurrency",
        metavar="N",
        type=click.IntRange(1, MAX_CONCURRENCY),
        default=_DEFAULTS.concurrency,
        show_default=True,
        help="Requests at a time.",
    ),
    click.option(
        "--max-characters",
        metavar="N",
        type=click.IntRange(1),
        default=_DEFAULTS.max_characters,
        show_default=True,
        help="Report a longer transcript, and do not send it.",
    ),
]
_WHAT = [
    click.option("--grade", metavar="COL", help="The column to audit. Default: the table's outcome."),
    click.option(
        "--transcript",
        metavar="COL",
        multiple=True,
        callback=comma_separated,
        help="What the labeller reads.",
    ),
    click.option("--transcript-table", metavar="NAME", help="The table with the transcripts, if another."),
    click.option(
        "--on",
        metavar="A,B",
        multiple=True,
        callback=comma_separated,
        help="The columns that join that table, or the ground truth. Default: the key.",
    ),
    click.option("--rubric", metavar="TEXT|FILE", help="What deserves each grade."),
    click.option(
        "--sample",
        metavar="N",
        type=click.IntRange(1),
        help=f"Rows to draw. Default: {DEFAULT_SAMPLE}, or all with --truth.",
    ),
    click.option("--seed", metavar="N", type=int, default=0, help="Draws another sample."),
    click.option("--pass", "passing", metavar="VALUE", multiple=True, help="A grade that counts as a pass."),
    click.option("--label", "labels", metavar="VALUE", multiple=True, help="Offer a grade that no row has."),
    click.option(
        "--truth", metavar="FILE", type=click.Path(allow_dash=True), help="Label from ground truth."
    ),
    click.option("--truth-column", metavar="COL", help="Its column. Default: the grade's name, or `label`."),
    click.option(
        "--again", type=click.Choice(["unlabelled", "all"]), help="Ask again where an answer was kept."
    ),
    click.option(
        "--out", metavar="FILE", type=click.Path(), help="The file for review. Default: in audits/."
    ),
]


def ask_to_send(yes: bool) -> Callable[[Sending], bool]:
    def ask(sending: Sending) -> bool:
        warn(sending)
        if not (yes or is_interactive()):
            raise RefusedError("Nothing was sent. There is no terminal to ask in, so agree with --yes.")
        if not (yes or click.confirm("Send it?", err=True)):
            raise RefusedError("Nothing was sent.")
        return True

    return ask


@click.command()
@table_option(required=False)
@gathered("what", _WHAT)
@click.option("--all", "every_row", is_flag=True, help="Read every row.")
@click.option("--claude", "by_claude", is_flag=True, help="Have Claude label, with ANTHROPIC_API_KEY.")
@click.option("-y", "--yes", is_flag=True, help="Send to Claude without asking first.")
@gathered("claude", _CLAUDE)
@click.option("--show", metavar="REF", shell_complete=complete_ref, help="Show an earlier audit instead.")
@gathered("reading", READING)
@signing_options
def audit(
    table: str | None,
    what: AuditOptions,
    every_row: bool,
    by_claude: bool,
    yes: bool,
    claude: dict[str, Any],
    show: str | None,
    reading: "ReadOptions",
    signing: SigningOptions,
    as_json: bool,
) -> None:
    """Check a grader by reading the transcripts behind its grades.

    Rows are drawn evenly from each grade and labelled blind to it: by you in the terminal, from a file of ground
    truth, or by Claude. The entry holds the confusion matrix and the error rates. No grade changes: the
    disagreements go to a file for you to review and give to `labbook regrade`. Run an interrupted audit again to
    go on where it stopped.

    \b
    Examples:
      labbook audit --table runs --transcript messages --rubric rubric.md --sample 40
      labbook audit --table runs --truth truth.csv --on model,task
      labbook audit --table runs --transcript-table logs --transcript text --rubric rubric.md --claude
      labbook audit --show last
    """
    book = open_notebook()
    if show:
        _show_earlier(book, show, None if signing["dry_run"] else what["out"], as_json)
        return
    if not table:
        raise click.UsageError("Name the table to audit with --table.")
    if every_row and what["sample"]:
        raise click.UsageError("Give --sample or --all, not both.")
    if by_claude and what["truth"]:
        raise click.UsageError("Give --claude or --truth, not both.")
    if (claude["model"] or claude["base_url"]) and not by_claude:
        raise click.UsageError("--model and --base-url go with --claude.")
    what.update({"rubric": _rubric(what["rubric"]), "sample": "all" if every_row else what["sample"]})
    with progress_line() as progress:
        if by_claude:
            what["claude"] = Claude(consent=ask_to_send(yes), progress=_counting(progress), **claude)
        elif what["truth"] is None:
            what["ask"] = ask_person
        try:
            signed = book.audit(table, **cast(dict[str, Any], what), reading=reading, **signing)
        except (KeyboardInterrupt, click.Abort):
            if what["truth"] is None:
                warn("\nNothing was signed. The labels so far are kept; run the same command to go on.")
            raise
    show_signed(signed, as_json, lambda report: show_audited(report, None))


def _show_earlier(book: Notebook, ref: str, out: str | os.PathLike[str] | None, as_json: bool) -> None:
    entry = book.entry(ref).entry
    report, note = book.signed_audit(entry.id, out=out), book.audit_note(entry.id)
    if as_json:
        print_json(
            {"id": entry.id, "name": entry.name, "status": entry.status, "note": note} | asdict(report)
        )
    else:
        say(entry.name, *(f"[{flag}]" for flag in entry.flags))
        show_audited(report, note)


def _counting(progress: Callable[[str, float | None], None] | None) -> Callable[[int, int], None]:
    def show(done: int, total: int) -> None:
        if progress:
            progress(f"Claude has read {done:,} of {total:,}", done / total)
        elif done * 10 // total > (done - 1) * 10 // total:  # A log gets a line for each tenth.
            warn(f"Claude has read {done:,} of {total:,}.")

    return show


def _rubric(given: str | None) -> str | None:
    if given and os.path.isfile(given):  # noqa: PTH113 (Path.is_file raises on a long text.)
        return read_text(given, MAX_RUBRIC_CHARACTERS)
    if (
        given
        and (given.endswith((".md", ".txt")) or len(given.split()) == 1)
        and Path(given).suffix[1:].isalnum()
    ):
        raise RefusedError(
            f"There is no file {given}. Give --rubric a file that exists, or the rubric itself."
        )
    return given
