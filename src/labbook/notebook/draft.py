"""An entry on its way into the ledger. Nothing reaches the notebook until `sign`."""

import os
from contextlib import ExitStack, suppress
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import msgspec
from msgspec.structs import replace

from labbook.errors import RefusedError
from labbook.ledger import files
from labbook.ledger import record as records
from labbook.ledger.effects import Batch, Effect, Join, Recover
from labbook.ledger.labels import Label
from labbook.ledger.objects import MAX_OBJECT_BYTES
from labbook.ledger.record import LISTED_KINDS, Kind, Link, LinkType, Record, Wording, now
from labbook.notebook import entry_copies
from labbook.notebook.links import make_links
from labbook.notebook.message import MAX_TITLE_CHARACTERS, Message
from labbook.notebook.signed import ResolvedLink, Signed
from labbook.notebook.signers import must_join, own_profile
from labbook.notebook.snapshot import Snapshot
from labbook.state.corrections import corrects
from labbook.state.names import name_for

if TYPE_CHECKING:
    from labbook.findings import Move
    from labbook.notebook.base import NotebookBase

R = TypeVar("R")


class Draft(ExitStack):
    """Put objects, add to `effects`, then `sign`."""

    def __init__(self, book: "NotebookBase", message: Message) -> None:
        super().__init__()
        self.message = message
        self.effects: list[Effect] = []
        self.staged: dict[str, bytes | Path] = {}
        self.moves: tuple[Move, ...] | None = None
        """Worked out by `sign` for a correction. A revocation or redaction sets its own."""
        self._book = book

    @cached_property
    def before(self) -> Snapshot:
        """The notebook without this entry. Objects are checked as they are read."""
        return self._book._current()

    @cached_property
    def targets(self) -> list[tuple[LinkType, str]]:
        """The message's links, each with the id that its REF names."""
        return [(type, self._book._resolve(self.before.state, ref)) for type, ref in self.message.links]

    @cached_property
    def scratch(self) -> Path:
        """A folder that lasts as long as the draft."""
        return self.enter_context(self._book._cache.scratch())

    def put(self, content: bytes | Path) -> str:
        """Stage an object and give its name. A file must stay as it is until the draft is signed."""
        size = len(content) if isinstance(content, bytes) else content.stat().st_size
        if size > MAX_OBJECT_BYTES:
            raise RefusedError(
                f"This entry would store {size:,} bytes in one file; the limit is {MAX_OBJECT_BYTES:,}."
            )
        name = sha256(content).hexdigest() if isinstance(content, bytes) else files.hash_file(content)
        if name in self._book._ledger.objects.tombstones:
            raise RefusedError("This entry holds content that was redacted. Take it out and try again.")
        self.staged[name] = content
        return name

    def put_json(self, value: object) -> str:
        return self.put(msgspec.json.encode(value))

    def preview(self) -> Snapshot:
        """The notebook as it would be with the links and effects so far."""
        wording = Wording(f"{self.message.date}-draft", "Draft")
        return self._with(self._record("correction", wording, self._links(), ()), wording)

    def sign(self, kind: Kind, default_title: str, report: R) -> Signed[R]:
        """Freeze the prose's numbers, work out what moves, and append. A dry run stops short of the last."""
        message = self.message
        title = message.title or default_title[:MAX_TITLE_CHARACTERS]
        wording = Wording(
            name=self._unused_name(name_for(message.date, title, kind)),
            title=title,
            body=message.body or "",
            attachments=tuple(path.name for path in message.attach),
            drafted_by=message.drafted_by,
        )
        return self.sign_wording(kind, wording, self.put_attachments(), report)

    def put_attachments(self) -> tuple[str, ...]:
        # Copied first: the user's file could change between being hashed and being stored.
        names = []
        for number, path in enumerate(self.message.attach):
            copy = self.scratch / f"attachment-{number}"
            copy.write_bytes(path.read_bytes())
            names.append(self.put(copy))
        return tuple(names)

    def sign_wording(
        self, kind: Kind, wording: Wording, attachments: tuple[str, ...], report: R
    ) -> Signed[R]:
        book, links = self._book, self._links()
        if links and kind not in LISTED_KINDS:
            raise RefusedError("This command takes no links. Sign them in an entry: `labbook entry new`.")
        signer = book._signer
        recovering = any(isinstance(effect, Recover) for effect in self.effects)
        if not recovering and must_join(book._ledger.chain.members, signer.key):
            self.effects.insert(0, Join(details=self.put_json(own_profile(book.root))))
        record = self._record(kind, wording, links, attachments)
        needs_review: tuple[str, ...] = ()
        is_correction = corrects(self.before.state, record)
        quotes_numbers = "finding" in wording.body and "{{" in wording.body
        if is_correction or quotes_numbers:
            book._ledger.refresh(objects=True)
            after = self._with(record, wording)
            if is_correction:
                self.moves, needs_review = self._consequences(after)
            if quotes_numbers:
                wording = replace(wording, numbers=after.findings.freeze(wording.body, wording.numbers))
                record = replace(record, text=self.put_json(wording))
        if self.moves:
            record = replace(record, moves=self.put_json(self.moves))
        state = self.before.state
        resolved = tuple(
            ResolvedLink(link.type, link.target, state.name(link.target), link.keep_data) for link in links
        )
        return Signed(
            id=None if self.message.dry_run else self._append(record, wording),
            name=wording.name,
            kind=kind,
            title=wording.title,
            date=record.date,
            links=resolved,
            moves=self.moves,
            needs_review=needs_review,
            dry_run=self.message.dry_run,
            report=report,
        )

    def _links(self) -> tuple[Link, ...]:
        return make_links(self.before.state, self.targets, self.effects, self.message.keep_data)

    def _consequences(self, after: Snapshot) -> "tuple[tuple[Move, ...], tuple[str, ...]]":
        before = self.before
        moves: tuple[Move, ...] = ()
        if after.state.effects(Batch):
            after.tables.check_change(before.tables)
        if after.state.finding_names():
            moves = after.findings.moves_since(before.findings)
        flagged = {entry.id for entry in before.state.needing_attention() if entry.needs_review}
        newly = (e.name for e in after.state.needing_attention() if e.needs_review and e.id not in flagged)
        return moves, tuple(newly)

    def _record(
        self, kind: Kind, wording: Wording, links: tuple[Link, ...], attachments: tuple[str, ...]
    ) -> Record:
        return Record(
            format=records.FORMAT,
            notebook=self._book._ledger.chain.notebook,
            parents=self.before.state.heads,
            nonce=os.urandom(16).hex(),
            signer=self._book._signer.key,
            kind=kind,
            date=self.message.date,
            recorded_at=now(),
            text=self.put_json(wording),
            attachments=attachments,
            links=links,
            effects=tuple(self.effects),
        )

    def _with(self, record: Record, wording: Wording) -> Snapshot:
        for name, content in self.staged.items():
            if isinstance(content, bytes):
                self.staged[name] = path = self.scratch / name
                path.write_bytes(content)
        staged = {name: path for name, path in self.staged.items() if isinstance(path, Path)}
        record_id = records.record_id(records.encode(record))
        state = self.before.state.plus(record_id, record, Label.of(wording))
        return self.before.at(state, self.before.objects.with_staged(staged))

    def _unused_name(self, name: str) -> str:
        named = self.before.state.named
        if not named(name):
            return name
        # Doubling, then halving: ten thousand runs with one title must not cost ten thousand look-ups.
        taken, free = 1, 2
        while named(f"{name}-{free}"):
            taken, free = free, free * 2
        while free - taken > 1:
            middle = (taken + free) // 2
            taken, free = (middle, free) if named(f"{name}-{middle}") else (taken, middle)
        return f"{name}-{free}"

    def _append(self, record: Record, wording: Wording) -> str:
        book, payload = self._book, records.encode(record)
        records.check_fields(record)
        if len(payload) > records.MAX_RECORD_BYTES - 1000:
            raise RefusedError("This entry touches too many others for one record. Split it in two.")
        objects = {name: self.staged[name] for name in record.objects() if name in self.staged}
        record_id = book._ledger.append(record, book._signer.sign(payload), objects, wording)
        book._appended(record_id)
        if record.kind in LISTED_KINDS:
            with suppress(OSError):  # The entry is signed; `status --restore` can write its copy later.
                entry_copies.write(book.root, book._current().state, record_id, wording)
        return record_id
