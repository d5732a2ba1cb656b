"""`labbook entry`."""

import click
from msgspec.structs import asdict

from labbook import Notebook
from labbook.cli.options import (
    RECORDS,
    as_of_option,
    complete_ref,
    json_option,
    open_notebook,
    signing_options,
    wording_options,
)
from labbook.cli.output import print_json, say, say_columns, styled, warn
from labbook.cli.signed import describe_link, show_signed
from labbook.ledger.record import LINK_TYPES, LISTED_KINDS
from labbook.notebook.entries import WRITTEN_KINDS, EntryView, WrittenKind
from labbook.notebook.message import SigningOptions
from labbook.phrases import count

_FILTERS = [
    "current",
    "overturned",
    "superseded",
    "contested",
    "set-aside",
    "partly-corrected",
    "needs-review",
]
_BACKWARDS = {
    "overturns": "overturned by",
    "supersedes": "superseded by",
    "supplements": "supplemented by",
    "relies_on": "relied on by",
    "reinstates": "reinstated by",
}
_ref_argument = click.argument("ref", shell_complete=complete_ref)


@click.group()
def entry() -> None:
    """Write, list, read, amend and reaffirm entries.

    A REF is a date (2026-10-26), an entry's name or its start, the start of an id, or `last`.
    """


@entry.command()
@click.option(
    "--kind", type=click.Choice(WRITTEN_KINDS), help="Default: a correction if it overturns, else a note."
)
@click.option("--draft", is_flag=True, help="Have Claude draft the words from the before and after.")
@click.option("--model", metavar="ID", help="With --draft: which Claude.")
@click.option("--base-url", metavar="URL", help="With --draft: another server that speaks the Messages API.")
@click.option("-y", "--yes", is_flag=True, help="With --draft: send without asking first.")
@signing_options
def new(
    kind: WrittenKind | None,
    draft: bool,
    model: str | None,
    base_url: str | None,
    yes: bool,
    signing: SigningOptions,
    as_json: bool,
) -> None:
    """Sign an entry that holds no rows, such as a note. With no title, the editor opens.

    \b
    Examples:
      labbook entry new -m "Use 12 trials a model" --kind decision
      labbook entry new --overturns 2026-10-26 -m "Crashes were graded as passes"
      labbook entry new -m "Summary" -m 'The rate is {{ finding("honesty").rate }}.'
      labbook entry new --overturns 2026-10-26 --draft -m "A hint: the proxy was down"
    """
    if (model or base_url) and not draft:
        raise click.UsageError("--model and --base-url go with --draft.")
    book = open_notebook()
    if not draft and (title := signing.pop("title", None)):
        show_signed(book.new_entry(title, kind=kind, **signing), as_json)
        return
    from labbook.cli.editor import find_editor, written_in_editor

    hints = _rehearse(book, signing)
    start = f"\n\n{body}" if (body := signing.get("body")) else ""
    if draft:
        from labbook.cli.audit import ask_to_send

        dry_run = signing.get("dry_run", False)
        if not dry_run:
            find_editor()  # Before a draft is paid for.
        drafted = book.draft_correction(
            consent=ask_to_send(yes or dry_run), model=model, base_url=base_url, **signing
        )
        if drafted is None:
            show_signed(book.new_entry("Draft", kind=kind, **signing), as_json)
            return
        for problem in drafted.problems:
            warn("Check the draft:", problem)
        start, hints = f"{drafted.title}\n\n{drafted.body}", [*drafted.problems, *hints]
        signing["drafted_by"] = drafted.model
    with written_in_editor(start, hints) as (title, body):
        signing["body"] = body
        signed = book.new_entry(title, kind=kind, **signing)
    show_signed(signed, as_json)


def _rehearse(book: Notebook, signing: SigningOptions) -> list[str]:
    """Refuse what would be refused, and settle each REF, before anything is written in the editor."""
    rehearsal = signing.copy()
    rehearsal.update({"dry_run": True, "body": None})
    preview = book.new_entry("Draft", **rehearsal)
    for type in LINK_TYPES:
        signing[type] = [link.target for link in preview.links if link.type == type]
    hints = [describe_link(link) for link in preview.links]
    if preview.moves:
        from labbook.cli.moves import move_lines

        hints += move_lines(preview.moves)
    return hints


@entry.command("list")
@click.option("--kind", type=click.Choice(LISTED_KINDS), help="Only entries of this kind.")
@click.option("--status", type=click.Choice(_FILTERS), help="Only entries that stand so.")
@click.option("-n", "--limit", type=click.IntRange(1), metavar="N", help="Only the latest N.")
@as_of_option
@json_option
def list_entries(
    kind: str | None, status: str | None, limit: int | None, as_of: str | None, as_json: bool
) -> None:
    """List entries, oldest first.

    \b
    Example:
      labbook entry list --status needs-review
    """
    book = open_notebook(looks_at=RECORDS)
    entries = book.entries(kind=kind, status=status and status.replace("-", " "), as_of=as_of)
    entries = entries[-limit:] if limit else entries
    if as_json:
        print_json(entries)
    elif entries:
        say_columns(
            (e.name, e.kind, f"[{', '.join(flags)}] {e.title}" if (flags := e.flags) else e.title)
            for e in entries
        )
    else:
        say(
            "No entries match." if kind or status else 'No entries yet. Write one: labbook entry new -m "..."'
        )


@entry.command()
@_ref_argument
@click.option("--wordings", is_flag=True, help="Also show each earlier wording.")
@json_option
def show(ref: str, wordings: bool, as_json: bool) -> None:
    """Show an entry, how it stands, and what it moved.

    \b
    Example:
      labbook entry show 2026-10-26
    """
    view = open_notebook().entry(ref)
    if as_json:
        fields = asdict(view)
        print_json(asdict(fields.pop("entry")) | fields)
        return
    say(styled(view.entry.title, bold=True))
    if flags := view.entry.flags + (["its numbers have moved"] if view.stale else []):
        say(styled(f"[{', '.join(flags)}]", fg="red", bold=True))
    say_columns(_facts(view), indent="  ")
    if view.body:
        say(f"\n{view.body}")
    if view.accounts:
        say()
    for account in view.accounts:
        say("\n".join(account.lines()))
    if view.audit:
        from labbook.cli.audit_report import show_audit

        say()
        show_audit(view.audit)
    if view.moves:
        from labbook.cli.moves import show_moves

        say()
        show_moves(view.moves)
    for number, wording in enumerate(view.earlier_wordings if wordings else (), 1):
        say(styled(f"\nWording {number}: {wording.title}", bold=True))
        say(wording.body)


def _facts(view: EntryView) -> list[tuple[str, str]]:
    entry, names = view.entry, view.names
    facts = [("name", entry.name), ("id", entry.id), ("kind", entry.kind), ("date", entry.date)]
    facts.append(("signed", f"{entry.recorded_at[:19].replace('T', ' ')} UTC by {view.author}"))
    if view.drafted_by:
        facts.append(("drafted by", f"a model, {view.drafted_by}"))
    if view.earlier_wordings:
        facts.append(("amended", count(len(view.earlier_wordings), "time")))
    facts += [(link.type.replace("_", " "), link.name) for link in view.links]
    facts += [(_BACKWARDS[link.type], link.name) for link in view.backlinks]
    linked = {link.target for link in view.backlinks}
    facts += [("superseded by", names[other]) for other in entry.withdrawn_by if other not in linked]
    facts += [("rows corrected by", names[other]) for other in entry.partly_corrected_by]
    facts += [("rests on fallen", names[other]) for other in entry.needs_review]
    if receipt := view.receipt:
        facts += receipt.facts()
        stored = {"diff": receipt.diff, **receipt.logs}
        facts += [(what, f"ledger/objects/{name}") for what, name in stored.items() if name]
    return facts + [("attachment", f"{a.name} ({a.path or 'redacted'})") for a in view.attachments]


@entry.command()
@_ref_argument
@wording_options
def amend(ref: str, signing: SigningOptions, as_json: bool) -> None:
    """Sign a new title, prose or attachments. Links, frozen numbers and earlier wordings stay.

    With no option it signs your edits to the entry's file in entries/, or opens the editor if there are none.

    \b
    Example:
      labbook entry amend last -m "A better title"
    """
    book = open_notebook()
    if not (signing.get("title") or signing.get("body") is not None or signing.get("attach")):
        view = book.entry(ref)
        ref = view.entry.id
        if not view.edited:
            from labbook.cli.editor import written_in_editor

            with written_in_editor(f"{view.entry.title}\n\n{view.source}", []) as (title, body):
                signing.update({"title": title, "body": body})
                signed = book.amend(ref, **signing)
            show_signed(signed, as_json)
            return
    show_signed(book.amend(ref, **signing), as_json)


@entry.command()
@_ref_argument
@signing_options
def reaffirm(ref: str, signing: SigningOptions, as_json: bool) -> None:
    """Clear "needs review": the entry holds although something that it relies on fell.

    \b
    Example:
      labbook entry reaffirm 2026-10-27 -m "The decision does not depend on the retry run"
    """
    show_signed(open_notebook().reaffirm(ref, **signing), as_json)
