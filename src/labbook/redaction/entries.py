"""Redacting what was written for one entry, in every wording that it has had."""

from collections.abc import Collection
from typing import Literal, get_args

import msgspec
from msgspec.structs import replace

from labbook.errors import RefusedError
from labbook.ledger.effects import Amend, Receipt
from labbook.ledger.folder import read_wording
from labbook.ledger.objects import Objects
from labbook.ledger.record import Wording
from labbook.redaction.holdings import Replacements, roles
from labbook.redaction.names import redacted_name
from labbook.redaction.secret import PLAIN_MARKER
from labbook.state import State

Piece = Literal["title", "prose", "attachments", "logs"]
PIECES: tuple[Piece, ...] = get_args(Piece)


class EntryRedaction:
    def __init__(
        self,
        state: State,
        objects: Objects,
        entry_id: str,
        pieces: Collection[Piece],
        attachments: Collection[str],
    ) -> None:
        self.entry_id = entry_id
        self.pieces = pieces
        self.replacements: Replacements = {}
        self.removed_texts: list[str] = []
        self.names: dict[str, str] = {}
        self._objects = objects
        # Not `state.wordings`, which leaves out amendments that are set aside.
        amending = Amend(target=entry_id)
        own = (entry_id, *(i for i, record in state.records.items() if amending in record.effects))
        attached: set[str] = set()
        for record in map(state.records.__getitem__, own):
            wording = read_wording(objects, record)
            self._reword(record.text, wording)
            attached.update(wording.attachments)
            for file_name, name in zip(wording.attachments, record.attachments, strict=False):
                if "attachments" in pieces or file_name in attachments:
                    self._remove(name)
        if unknown := sorted(set(attachments) - attached):
            has = f"It has: {', '.join(sorted(attached))}." if attached else "It has none."
            raise RefusedError(f"{state.name(entry_id)} has no attachment {unknown[0]}. {has}")
        entry = state.records[entry_id]
        launches = [state.records[effect.launch] for effect in entry.effects if isinstance(effect, Receipt)]
        for launch in launches:  # Its title repeats the run's.
            self._reword(launch.text, read_wording(objects, launch))
        if "logs" in pieces:
            for record in (entry, *launches):
                for name, role in roles(record):
                    if role in ("log", "labels"):
                        self._remove(name)

    def reworded(self, wording: Wording) -> Wording:
        if "title" in self.pieces:
            wording = replace(wording, name=redacted_name(wording.name), title=PLAIN_MARKER)
        if "prose" in self.pieces and wording.body:
            wording = replace(wording, body=PLAIN_MARKER, numbers={})
        if "attachments" in self.pieces:
            numbers = range(1, len(wording.attachments) + 1)
            wording = replace(wording, attachments=tuple(f"redacted-{number}" for number in numbers))
        return wording

    def _reword(self, name: str, old: Wording) -> None:
        new, current = self.reworded(old), self._objects.current(name)
        if current and new != old:
            self.replacements[current] = msgspec.json.encode(new)
            self.removed_texts += (
                was for was, now in ((old.title, new.title), (old.body, new.body)) if was != now
            )
            if new.name != old.name:
                self.names[old.name] = new.name

    def _remove(self, name: str) -> None:
        if current := self._objects.current(name):
            self.replacements[current] = None
            self.removed_texts.append(self._objects.read(current).decode(errors="replace"))
