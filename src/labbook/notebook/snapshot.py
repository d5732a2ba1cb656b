"""The notebook at one point of its ledger."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from labbook.ledger.cache import Cache
from labbook.ledger.objects import Objects
from labbook.state import State

if TYPE_CHECKING:
    from labbook.findings import Findings
    from labbook.tables import Tables, TableStore


class Snapshot:
    """Layers are loaded when first used, so that a command pays only for what it reads."""

    def __init__(
        self, state: State, objects: Objects, cache: Cache, store: Callable[[], "TableStore"]
    ) -> None:
        self.state = state
        self.objects = objects
        self.cache = cache
        self._store = store

    def at(self, state: State, objects: Objects | None = None) -> "Snapshot":
        return Snapshot(state, objects or self.objects, self.cache, self._store)

    @cached_property
    def tables(self) -> "Tables":
        return self._store().at(self.state, self.objects)

    @cached_property
    def findings(self) -> "Findings":
        from labbook.findings import Findings

        return Findings(self.state, self.objects, self.cache, self._store())
