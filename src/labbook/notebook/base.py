"""What every operation stands on: a verified snapshot to read, and a draft to sign."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from labbook.ledger.cache import Cache
from labbook.ledger.chain import Chain
from labbook.ledger.folder import Ledger
from labbook.notebook.draft import Draft
from labbook.notebook.message import Message
from labbook.notebook.snapshot import Snapshot
from labbook.state import Entry, State, refs

if TYPE_CHECKING:
    from labbook.ledger.keys import Signer
    from labbook.tables import TableStore

Chooser = Callable[[str, list[Entry]], Entry]


class NotebookBase:
    def __init__(self, root: Path, *, key: Path | None = None, choose: Chooser | None = None) -> None:
        self.root = root
        self._key_path = key
        self._choose = choose
        self._cache = Cache(root)
        self._folded: tuple[Chain, Snapshot] | None = None

    def __repr__(self) -> str:
        return f"labbook.open({str(self.root)!r})"

    def _snapshot(self, as_of: str | None = None, *, numbers: bool = True) -> Snapshot:
        """Verified as of this call. Only a caller that shows no `numbers` may leave unread objects unchecked."""
        self._ledger.refresh(objects=numbers)
        snapshot = self._current()
        if as_of is None:
            return snapshot
        return snapshot.at(snapshot.state.as_of(self._resolve(snapshot.state, str(as_of))))

    @contextmanager
    def _draft(self, message: Message) -> Iterator[Draft]:
        """Holds the ledger's lock, so what is checked against `draft.before` still holds when it is signed."""
        with self._ledger.lock(), Draft(self, message) as draft:
            self._ledger.catch_up()
            yield draft

    def _resolve(self, state: State, ref: str) -> str:
        try:
            return refs.resolve(state, str(ref))
        except refs.AmbiguousRefError as ambiguous:
            if self._choose is None:
                raise
            return self._choose(ref, ambiguous.candidates).id

    def _current(self) -> Snapshot:
        """The snapshot of the ledger as it was last read."""
        chain = self._ledger.chain
        if self._folded is None or self._folded[0] is not chain:
            state = State(chain.records, self._ledger.labels, chain.members.set_aside)
            self._folded = chain, Snapshot(state, self._ledger.objects, self._cache, lambda: self._store)
        return self._folded[1]

    def _appended(self, record_id: str) -> None:
        """Fold in our own record alone, so that the ten-thousandth costs what the first did."""
        if self._folded and self._folded[0] is self._ledger.chain:
            chain, snapshot = self._folded
            snapshot.state.add({record_id: chain.records[record_id]})
            self._folded = chain, snapshot.at(snapshot.state)

    @cached_property
    def _ledger(self) -> Ledger:
        return Ledger(self.root, self._cache)

    @cached_property
    def _signer(self) -> "Signer":
        from labbook.ledger.keys import load_signer

        return load_signer(self._key_path)

    @cached_property
    def _store(self) -> "TableStore":
        from labbook.tables import TableStore

        return TableStore(self._cache)
