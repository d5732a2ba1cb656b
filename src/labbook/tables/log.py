"""What the ledger did to each table. It reads no object, and grows with the state that it follows."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain, filterfalse, islice
from typing import Any, Generic, TypeVar

from msgspec import Struct

from labbook.ledger.effects import Batch, Effect, Invalidate, Regrade, Retire, Rules
from labbook.ledger.record import RULINGS, WITHDRAWING
from labbook.state import Standing, State

E_co = TypeVar("E_co", covariant=True)
TableEffect = Batch | Regrade | Invalidate | Retire | Rules


class Act(Struct, Generic[E_co], frozen=True, gc=False):
    entry: str
    effect: E_co
    standing: Standing
    place: int
    """Its position among the table's effects of the same type."""

    @property
    def counts(self) -> bool:
        """What is contested counts here, so that checks see it. No reader is given a contested table."""
        return self.standing != "withdrawn"


class TableLog:
    """Each list is in ledger order, withdrawn effects included."""

    def __init__(self, name: str, rulings: Mapping[str, Mapping[str, bool]]) -> None:
        self.name = name
        self.rulings = rulings
        """For an entry, those that withdrew its data (True) or reinstated it (False)."""
        self.batches: list[Act[Batch]] = []
        self.counting: list[Act[Batch]] = []
        """The batches that are not withdrawn."""
        self.updates: list[Act[Batch]] = []
        """The batches that update a file."""
        self.regrades: list[Act[Regrade]] = []
        self.invalidations: list[Act[Invalidate]] = []
        self.retirements: list[Act[Retire]] = []
        self.rules: list[Act[Rules]] = []
        self.schemas: dict[tuple[str, bool], str] = {}
        """The first entry to use each schema, among batches that count and among those that do not."""
        self.files_in_force: set[str] = set()
        self.stored_rows = 0
        self.counting_rows = 0
        self.has_exhaustive = False
        self.last_entry = ""
        self._first_entries: dict[str, str] = {}
        self._others: dict[type, list[Any]] = {
            Regrade: self.regrades,
            Invalidate: self.invalidations,
            Retire: self.retirements,
            Rules: self.rules,
        }

    def add(self, entry: str, effect: TableEffect, standing: Standing) -> None:
        self.last_entry = entry
        if type(effect) is not Batch:
            acts = self._others[type(effect)]
            acts.append(Act(entry, effect, "in force" if type(effect) is Rules else standing, len(acts)))
            return
        act = Act(entry, effect, standing, len(self.batches))
        rows, counts = sum(effect.rows), standing != "withdrawn"
        self.batches.append(act)
        self.schemas.setdefault((effect.schema, counts), entry)
        self.stored_rows += rows
        self.has_exhaustive |= effect.exhaustive
        file = entry
        if effect.updates:
            file = self._first_entries[entry] = self.file_of(effect.updates)
            self.updates.append(act)
        if counts:
            self.counting.append(act)
            self.counting_rows += rows
            self.files_in_force.add(file)

    def file_of(self, entry: str) -> str:
        """The entry that first recorded the file which this entry recorded or updated."""
        return self._first_entries.get(entry, entry)

    def updates_of(self, files: Collection[str]) -> list[str]:
        """The entries in force that update these files."""
        return [act.entry for act in self.updates if act.counts and self.file_of(act.entry) in files]

    def acts(self) -> Iterator[Act[Effect]]:
        return chain(self.batches, *self._others.values())


class Logs:
    def __init__(self, state: State, assumed: Mapping[str, Standing] | None = None) -> None:
        """`assumed` overrides how some entries stand, as the links of an unsigned entry would."""
        self.state = state
        self.assumed = assumed or {}
        self._logs: dict[str, TableLog] = {}
        self._rulings: dict[str, dict[str, bool]] = {}
        self._seen = 0

    def current(self) -> Mapping[str, TableLog]:
        records = self.state.records
        if len(records) > self._seen:
            added = list(islice(reversed(records), len(records) - self._seen))[::-1]
            if self._seen and any(link.type in RULINGS for entry in added for link in records[entry].links):
                self._logs, added = {}, list(records)
            self._add(added)
            self._seen = len(records)
        return self._logs

    def _add(self, entries: Iterable[str]) -> None:
        state, logs = self.state, self._logs
        for entry in filterfalse(state.set_aside.__contains__, entries):
            record = state.records[entry]
            for link in record.links:
                if link.type in RULINGS and not link.keep_data:
                    self._rulings.setdefault(link.target, {})[entry] = link.type in WITHDRAWING
            for effect in record.effects:
                if isinstance(effect, TableEffect):
                    if effect.table not in logs:
                        logs[effect.table] = TableLog(effect.table, self._rulings)
                    logs[effect.table].add(entry, effect, self.assumed.get(entry) or state.data(entry))
