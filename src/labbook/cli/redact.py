"""`labbook redact`."""

from typing import TYPE_CHECKING, Any

import click

from labbook.cli.options import complete_ref, open_notebook, read_text, signing_options
from labbook.cli.output import is_interactive, say, styled
from labbook.cli.signed import show_signed
from labbook.errors import RefusedError
from labbook.notebook.message import SigningOptions
from labbook.phrases import count

if TYPE_CHECKING:
    from labbook.notebook.redacted import Place, Redacted

_SHOWN = 20
_MAX_TEXT_CHARACTERS = 2_000_000


@click.command()
@click.argument("ref", required=False, shell_complete=complete_ref)
@click.option(
    "--only",
    type=click.Choice(["title", "prose", "attachments", "logs"]),
    multiple=True,
    help="Just this of REF.",
)
@click.option(
    "--attachment", "attachments", metavar="NAME", multiple=True, help="Just this attachment of REF."
)
@click.option("--text", "ask", is_flag=True, help="Ask for a text, unseen, and remove it everywhere.")
@click.option(
    "--text-file",
    type=click.Path(dir_okay=False, allow_dash=True),
    help="Remove each line of this file everywhere; - is standard input.",
)
@click.option("--table", help="Blank cells of this table.")
@click.option("--column", "columns", multiple=True, help="With --table: the column to blank.")
@click.option("--where", metavar="SQL", help="With --table: the rows. The condition is not stored.")
@click.option("--object", "lost", metavar="HASH", help="Sign that a lost object is gone for good.")
@click.option("--settle", is_flag=True, help="Join redactions that merged branches made of one object.")
@signing_options
def redact(signing: SigningOptions, as_json: bool, **given: Any) -> None:
    """Remove a secret for good, and sign that something was removed.

    Name an entry, a text or cells. The reason, given with -m, is published. This cannot be undone, so try
    --dry-run first. Git's history keeps what was committed: change a leaked token in any case.

    \b
    Examples:
      labbook redact --text -m "An API token was pasted into a log"
      labbook redact 2026-10-26 --attachment notes.pdf -m "Personal data"
      labbook redact --table runs --column email --where "task = 7" -m "Consent withdrawn"
    """
    ref, table, columns, where = given["ref"], given["table"], given["columns"], given["where"]
    if given["ask"] and ref:
        raise RefusedError(
            "--text takes no value, which would stay in your shell's history. It asks for the text."
        )
    ways = (ref, given["ask"], given["text_file"], table or columns or where, given["lost"], given["settle"])
    if sum(map(bool, ways)) != 1 or (not ref and (given["only"] or given["attachments"])):
        raise RefusedError(
            "Name one thing to redact: an entry, --text, --text-file, --table, --object or --settle."
        )
    book = open_notebook()
    if ref:
        signed = book.redact_entry(ref, only=given["only"], attachments=given["attachments"], **signing)
    elif given["lost"]:
        signed = book.redact_object(given["lost"], **signing)
    elif given["settle"]:
        signed = book.settle_redactions(**signing)
    elif table and columns and where:
        signed = book.redact_cells(table, columns, where, **signing)
    elif table or columns or where:
        raise RefusedError("Cells need --table, --column and --where. For every row, give --where true.")
    else:
        signed = book.redact_text(_text_to_redact(given["text_file"]), **signing)
    if signed.name or as_json:
        show_signed(signed, as_json, lambda report: _show(report, signed.dry_run))
    else:
        say("The ledger holds none of that, so nothing was signed.")
        _show(signed.report, signed.dry_run)


def _text_to_redact(path: str | None) -> str:
    if path is None and is_interactive():
        return str(click.prompt("Text to redact", hide_input=True, err=True))
    text = read_text(path or "-", _MAX_TEXT_CHARACTERS)
    if len(text) > _MAX_TEXT_CHARACTERS:
        raise RefusedError(f"Give at most {_MAX_TEXT_CHARACTERS:,} characters: only the lines that must go.")
    return text


def _show(report: "Redacted", dry_run: bool) -> None:
    _places("Would remove:" if dry_run else "Removed:", report.removed)
    _places("Would rewrite:" if dry_run else "Rewritten:", report.replaced)
    _places("The same text is also in these; remove it everywhere with --text:", report.remaining)
    _places("These may show it in a form that no search finds; look at them yourself:", report.not_searched)
    if report.signed_names:
        say(
            styled("Signed into records for good, as names of tables or findings:", fg="yellow"),
            ", ".join(report.signed_names),
        )
    if report.files:
        say(
            styled(
                "Files that hold it now:" if dry_run else "These files of yours still hold it:", fg="yellow"
            )
        )
        for path in report.files[:_SHOWN]:
            say(" ", path)
        _more(len(report.files))
    if report.commits:
        say(
            styled("Git's history still holds it,", fg="yellow"),
            f"from {count(len(report.commits), 'commit')} ({', '.join(c[:10] for c in report.commits[:5])}), and so "
            "does every clone and published site. Treat a leaked token as known. docs/trust.md says how to purge git.",
        )
    elif report.removed or report.replaced:
        say("No commit in this repository holds those objects.")
    if not dry_run:
        say("Caches and the built site were deleted. Run `labbook build`, commit, and publish again.")


def _places(heading: str, places: "tuple[Place, ...]") -> None:
    if places:
        say(heading)
    for place in places[:_SHOWN]:
        owners = ", ".join(place.entries[:3]) + " and more" * (len(place.entries) > 3)
        say(f"  {place.role} of {owners} ({place.object[:12]})")
    _more(len(places))


def _more(total: int) -> None:
    if total > _SHOWN:
        say(f"  and {total - _SHOWN:,} more; --json lists them.")
