"""What the ledger did to each table. It reads no object, and grows with the state that it follows."""

from collections.abc import Collection, Iterator, Mapping
from itertools import islice
from typing import Generic, TypeVar

from msgspec import Struct

from labbook.ledger.effects import Batch, Effect, Invalidate, Regrade, Retire, Rules
from labbook.ledger.record import WITHDRAWING, Record
from labbook.state import Standing, State

E_co = TypeVar("E_co", covariant=True)
RULINGS = (*WITHDRAWING, "reinstates")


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
        self.regrades: list[Act[Regrade]] = []
        self.invalidations: list[Act[Invalidate]] = []
        self.retirements: list[Act[Retire]] = []
        self.rules: list[Act[Rules]] = []
        self.schemas: dict[tuple[str, bool], str] = {}
        """The first entry to use each schema, among batches that count and among those that do not."""
        self.files_in_force: set[str] = set()
        self.stored_rows = 0
        self.has_exhaustive = False
        self.last_entry = ""
        self._first_entries: dict[str, str] = {}

    def add(self, entry: str, effect: Effect, standing: Standing) -> None:
        self.last_entry = entry
        match effect:
            case Batch():
                self.batches.append(Act(entry, effect, standing, len(self.batches)))
                self.schemas.setdefault((effect.schema, standing != "withdrawn"), entry)
                self.stored_rows += sum(effect.rows)
                self.has_exhaustive |= effect.exhaustive
                if effect.updates:
                    self._first_entries[entry] = self.file_of(effect.updates)
                if standing != "withdrawn":
                    self.files_in_force.add(self.file_of(entry))
            case Regrade():
                self.regrades.append(Act(entry, effect, standing, len(self.regrades)))
            case Invalidate():
                self.invalidations.append(Act(entry, effect, standing, len(self.invalidations)))
            case Retire():
                self.retirements.append(Act(entry, effect, standing, len(self.retirements)))
            case Rules():
                self.rules.append(Act(entry, effect, "in force", len(self.rules)))

    def file_of(self, entry: str) -> str:
        """The entry that first recorded the file which this entry recorded or updated."""
        return self._first_entries.get(entry, entry)

    def updates_of(self, files: Collection[str]) -> list[str]:
        """The entries in force that update these files."""
        updates = (act.entry for act in self.batches if act.counts and act.effect.updates)
        return [entry for entry in updates if self.file_of(entry) in files]

    def acts(self) -> Iterator[Act[Effect]]:
        for acts in (self.batches, self.regrades, self.invalidations, self.retirements, self.rules):
            yield from acts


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
            added = list(islice(reversed(records.items()), len(records) - self._seen))[::-1]
            if self._seen and any(link.type in RULINGS for _, record in added for link in record.links):
                self._logs, added = {}, list(records.items())
            for entry, record in added:
                self._add(entry, record)
            self._seen = len(records)
        return self._logs

    def _add(self, entry: str, record: Record) -> None:
        if entry in self.state.set_aside:
            return
        for link in record.links:
            if link.type in RULINGS and not link.keep_data:
                self._rulings.setdefault(link.target, {})[entry] = link.type in WITHDRAWING
        for effect in record.effects:
            if isinstance(effect, Batch | Regrade | Invalidate | Retire | Rules):
                if effect.table not in self._logs:
                    self._logs[effect.table] = TableLog(effect.table, self._rulings)
                standing = self.assumed.get(entry) or self.state.data(entry)
                self._logs[effect.table].add(entry, effect, standing)
