"""Writing and reading entries."""

from typing import TYPE_CHECKING, Literal, Unpack, get_args

from msgspec import Struct
from msgspec.structs import replace

from labbook.errors import RefusedError
from labbook.ledger.effects import Amend, Audit, Reaffirm, Receipt
from labbook.ledger.folder import read_wording
from labbook.ledger.members import member_name
from labbook.ledger.record import LISTED_KINDS, Wording
from labbook.notebook import entry_copies
from labbook.notebook.audits import audits_in
from labbook.notebook.base import NotebookBase
from labbook.notebook.message import Message, SigningOptions
from labbook.notebook.signed import ResolvedLink, Signed
from labbook.notebook.snapshot import Snapshot
from labbook.state import Entry, State

if TYPE_CHECKING:
    from labbook.findings import Move
    from labbook.findings.audit_note import AuditNote
    from labbook.receipts import RunReceipt
    from labbook.tables.accounts import Account

WrittenKind = Literal["note", "decision", "plan", "correction", "run"]
WRITTEN_KINDS: tuple[WrittenKind, ...] = get_args(WrittenKind)


class Attachment(Struct, frozen=True):
    name: str
    path: str | None
    """Relative to the notebook; None if it was redacted."""


class EntryView(Struct, frozen=True, kw_only=True):
    """An entry with its words, and with names for the entries around it."""

    entry: Entry
    author: str
    source: str
    """The prose as it was written."""
    body: str
    """The prose with its frozen numbers, and today's beside any that has moved."""
    stale: bool
    edited: bool
    """Whether its working copy has edits that are not signed."""
    drafted_by: str | None
    attachments: tuple[Attachment, ...]
    links: tuple[ResolvedLink, ...]
    backlinks: tuple[ResolvedLink, ...]
    names: dict[str, str]
    """By id, for each entry that `entry` mentions."""
    moves: "tuple[Move, ...]"
    accounts: "tuple[Account, ...]"
    """What it did to tables."""
    receipt: "RunReceipt | None"
    audit: "AuditNote | None"
    earlier_wordings: tuple[Wording, ...]


class EntryOperations(NotebookBase):
    def new_entry(
        self, title: str, /, *, kind: WrittenKind | None = None, **options: Unpack[SigningOptions]
    ) -> Signed[None]:
        """Sign a note, or with `overturns` or `reinstates` a correction, unless `kind` says otherwise."""
        message = Message.of({**options, "title": title})
        if kind is not None and kind not in WRITTEN_KINDS:
            raise RefusedError(f"{kind!r} is not a kind of entry. Choose from {', '.join(WRITTEN_KINDS)}.")
        if not message.title:
            raise RefusedError('An entry needs a title. Give one with -m "...".')
        corrects = any(type in ("overturns", "reinstates") for type, _ in message.links)
        with self._draft(message) as draft:
            return draft.sign(kind or ("correction" if corrects else "note"), message.title, None)

    def entries(
        self, *, kind: str | None = None, status: str | None = None, as_of: str | None = None
    ) -> list[Entry]:
        """Oldest first. `status` is a status or a flag, such as "overturned" or "needs review"."""
        return [
            entry
            for entry in self._snapshot(as_of, numbers=False).state.entries()
            if kind in (None, entry.kind) and (status in (None, entry.status) or status in entry.flags)
        ]

    def entry(self, ref: str) -> EntryView:
        from labbook.receipts import receipt_of

        snapshot = self._snapshot()
        state = snapshot.state
        entry = state.entry(self._resolve(state, ref))
        *earlier, wording = (read_wording(snapshot.objects, state.records[w]) for w in entry.wordings)
        body, stale = wording.body, False
        if wording.numbers:
            body, stale = snapshot.findings.thaw_as_text(wording)
        links = tuple(ResolvedLink(k.type, k.target, state.name(k.target), k.keep_data) for k in entry.links)
        backlinks = tuple(
            ResolvedLink(k.type, k.source, state.name(k.source), k.keep_data) for k in entry.backlinks
        )
        mentioned = (*entry.withdrawn_by, *entry.partly_corrected_by, *entry.needs_review)
        effects = set(map(type, state.records[entry.id].effects))
        return EntryView(
            entry=entry,
            author=self._author(snapshot, entry.signer),
            source=wording.body,
            body=body,
            stale=stale,
            edited=entry_copies.is_edited(entry_copies.path_of(self.root, state, entry.id), wording),
            drafted_by=wording.drafted_by,
            attachments=_attachments(snapshot, wording, state.records[entry.wordings[-1]].attachments),
            links=links,
            backlinks=backlinks,
            names={entry_id: state.name(entry_id) for entry_id in mentioned},
            moves=snapshot.findings.signed_moves(entry.id) if state.records[entry.id].moves else (),
            accounts=tuple(snapshot.tables.accounts(entry.id)) if effects else (),
            receipt=receipt_of(state, snapshot.objects, entry.id) if Receipt in effects else None,
            audit=audits_in(snapshot).of_entry(entry.id) if Audit in effects else None,
            earlier_wordings=tuple(earlier),
        )

    def founding_entry(self) -> Entry:
        """The first record, which names the founder and holds the notebook's title."""
        state = self._snapshot(numbers=False).state
        return state.entry(next(iter(state.records)))

    def amend(self, ref: str, **options: Unpack[SigningOptions]) -> Signed[None]:
        """Sign a new title, prose or attachments. Given neither title nor prose, it signs the working copy."""
        message = Message.of(options)
        if message.links or options.get("date"):
            raise RefusedError(
                "An amendment changes only the title, prose and attachments. "
                "For another link or date, sign a new entry with --supersedes."
            )
        with self._draft(message) as draft:
            state = draft.before.state
            entry = self._listed_entry(state, ref)
            latest = state.records[entry.wordings[-1]]
            old = read_wording(draft.before.objects, latest)
            copy = entry_copies.path_of(self.root, state, entry.id)
            edited = entry_copies.is_edited(copy, old)
            if edited and message.title is None and message.body is None:
                words = entry_copies.read(copy)
                message, edited = Message.of({"title": words.title, "body": words.body}), False
            elif edited and entry.wording_contested:
                rivals = (read_wording(draft.before.objects, state.records[w]) for w in entry.wordings)
                edited = not entry_copies.is_merged_from(copy, rivals)
            attachments = dict(zip(old.attachments, latest.attachments, strict=False))
            attachments |= zip(
                (path.name for path in draft.message.attach), draft.put_attachments(), strict=True
            )
            new = replace(
                old,
                title=message.title or old.title,
                body=old.body if message.body is None else message.body,
                attachments=tuple(attachments),
                drafted_by=draft.message.drafted_by or old.drafted_by,
            )
            if (
                new == old
                and tuple(attachments.values()) == latest.attachments
                and not entry.wording_contested
            ):
                raise RefusedError(
                    f"Nothing in {entry.name} would change. Edit entries/{copy.name}, or give -m."
                )
            draft.effects.append(Amend(target=entry.id))
            signed = draft.sign_wording("amendment", new, tuple(attachments.values()), None)
            if not signed.dry_run and not (edited and entry_copies.is_edited(copy, new)):
                entry_copies.write(self.root, self._current().state, entry.id, new)
            return replace(signed, name=entry.name)

    def reaffirm(self, ref: str, **options: Unpack[SigningOptions]) -> Signed[None]:
        """Say that an entry still holds, although something that it relies on has fallen."""
        with self._draft(Message.of(options)) as draft:
            entry = self._listed_entry(draft.before.state, ref)
            if not entry.needs_review:
                raise RefusedError(
                    f"{entry.name} does not need review. `labbook status` lists those that do."
                )
            draft.effects.append(Reaffirm(target=entry.id))
            return draft.sign("reaffirmation", f"Reaffirm {entry.id[:8]}", None)

    def _listed_entry(self, state: State, ref: str) -> Entry:
        entry = state.entry(self._resolve(state, ref))
        if entry.kind not in LISTED_KINDS:
            raise RefusedError(f"{entry.name} is a record of kind '{entry.kind}'. Name an entry instead.")
        return entry

    def _author(self, snapshot: Snapshot, key: str) -> str:
        return member_name(self._ledger.chain.members, snapshot.state.records, snapshot.objects, key)


def _attachments(snapshot: Snapshot, wording: Wording, objects: tuple[str, ...]) -> tuple[Attachment, ...]:
    stored = map(snapshot.objects.current, objects)
    return tuple(
        Attachment(name, current and f"ledger/objects/{current}")
        for name, current in zip(wording.attachments, stored, strict=False)
    )
