"""What stands after a set of records, whatever order they arrived in."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from operator import attrgetter
from typing import Any, TypeVar

from msgspec.structs import replace

from labbook.ledger.effects import Amend, Batch, Effect, Reaffirm, RowChange, Version
from labbook.ledger.graph import Graph
from labbook.ledger.labels import Label
from labbook.ledger.record import LISTED_KINDS, WITHDRAWING, Link, Record
from labbook.state.entry import Backlink, Entry, Standing, Status
from labbook.state.names import Owners

E = TypeVar("E", bound=Effect)


class State:
    def __init__(
        self, records: Mapping[str, Record], labels: Mapping[str, Label], set_aside: frozenset[str]
    ) -> None:
        """`records` come parents first."""
        self.records: dict[str, Record] = {}
        self.graph = Graph()
        self.set_aside = set_aside
        self._labels = labels
        self._effects: defaultdict[type, list[tuple[str, Any]]] = defaultdict(list)
        self._backlinks: dict[str, list[Backlink]] = {}
        self._amendments: dict[str, list[str]] = {}
        self._reaffirmations: dict[str, list[str]] = {}
        self._corrections: dict[str, list[str]] = {}
        self._versions: dict[str, list[str]] = {}
        self._relying: dict[str, None] = {}
        self.add(records)

    def add(self, records: Mapping[str, Record]) -> None:
        self.records.update(records)
        self.graph.add_all(records)
        if "_owners" in self.__dict__:
            self._owners.add(records)
        if any(record.links or record.effects for record in records.values()):
            for outdated in ("_unreviewed", "_affected"):
                self.__dict__.pop(outdated, None)
        effects, set_aside = self._effects, self.set_aside
        for record_id, record in records.items():
            if set_aside and record_id in set_aside:
                continue
            for link in record.links:
                self._add_link(record_id, link)
            for effect in record.effects:
                effects[type(effect)].append((record_id, effect))
                if type(effect) is not Batch:  # The commonest by far, and it names no other entry here.
                    self._add_effect(record_id, effect)

    def _add_link(self, record_id: str, link: Link) -> None:
        self._backlinks.setdefault(link.target, []).append(Backlink(link.type, record_id, link.keep_data))
        if link.type == "relies_on":
            self._relying[record_id] = None

    def _add_effect(self, record_id: str, effect: Effect) -> None:
        match effect:
            case Amend():
                self._amendments.setdefault(effect.target, []).append(record_id)
            case Reaffirm():
                self._reaffirmations.setdefault(effect.target, []).append(record_id)
            case Version():
                self._versions.setdefault(effect.finding, []).append(record_id)
            case RowChange():
                for touched in effect.touches:
                    self._corrections.setdefault(touched, []).append(record_id)

    def as_of(self, *heads: str) -> "State":
        """Those records and their ancestors."""
        precedes = self.graph.precedes
        reached = {record_id for head in heads for record_id in self.records if precedes(record_id, head)}
        reached.update(heads)
        kept = {record_id: record for record_id, record in self.records.items() if record_id in reached}
        return State(kept, self._labels, self.set_aside)

    def before(self, record_id: str) -> "State":
        """What the record's signer saw."""
        return self.as_of(*self.records[record_id].parents)

    def plus(self, record_id: str, record: Record, label: Label) -> "State":
        """What would stand if the record were signed."""
        return State(self.records | {record_id: record}, {**self._labels, record_id: label}, self.set_aside)

    @property
    def heads(self) -> tuple[str, ...]:
        return tuple(sorted(self.graph.heads))

    def effects(self, type: type[E]) -> list[tuple[str, E]]:
        """Each effect of exactly that type with its record's id, in order, withdrawn or not. Do not change it."""
        return self._effects.get(type, [])

    def data(self, entry_id: str) -> Standing:
        """How the entry's rows, corrected cells or finding version stand."""
        if entry_id not in self._backlinks:
            return "withdrawn" if entry_id in self.set_aside else "in force"
        return "withdrawn" if entry_id in self.set_aside else _standing(self._rulings(entry_id, data=True))

    def finding_names(self) -> list[str]:
        return sorted(self._versions)

    def versions(self, finding: str) -> list[str]:
        return self._versions.get(finding, [])

    def newest_versions(self, finding: str) -> list[str]:
        """None if the finding is withdrawn, and several if branches each signed one."""
        return [v for v in self.graph.latest(self.versions(finding)) if self.data(v) != "withdrawn"]

    def listed(self) -> list[str]:
        """The ids of the entries that users see, in ledger order."""
        return [record_id for record_id, record in self.records.items() if record.kind in LISTED_KINDS]

    def entries(self) -> list[Entry]:
        """The entries that users see, by date and then in ledger order."""
        return sorted(map(self.entry, self.listed()), key=attrgetter("date"))

    def named(self, name: str) -> list[str]:
        return self._owners.of(name)

    def name(self, entry_id: str) -> str:
        """An entry that shares its name goes by its address."""
        name = self._labels[entry_id].name
        is_its_own = name not in self._owners.shared and self.records[entry_id].kind != "amendment"
        return name if name and is_its_own else self.address(entry_id)

    def address(self, entry_id: str) -> str:
        return f"{self._labels[entry_id].name or self.records[entry_id].date}-{entry_id[:8]}"

    def quoting_numbers(self) -> list[str]:
        """The listed entries whose latest wording has frozen numbers, in ledger order."""
        wordings = {record_id for record_id, label in self._labels.items() if label.quotes_numbers}
        latest = self.latest_wordings() if wordings else {}
        return [entry_id for entry_id, wording in latest.items() if wording in wordings]

    def latest_wordings(self) -> dict[str, str]:
        """For each listed entry, the record whose wording is shown."""
        latest = {entry_id: entry_id for entry_id in self.listed()}
        return latest | {e: amendments[-1] for e, amendments in self._amendments.items() if e in latest}

    def wordings(self, entry_id: str) -> tuple[str, ...]:
        return (entry_id, *self._amendments.get(entry_id, ()))

    def needing_attention(self) -> list[Entry]:
        """Entries that need review, are contested or are set aside."""
        candidates = {
            *(entry_id for entry_id, falls in self._unreviewed.items() if falls),
            *(e for e, links in self._backlinks.items() if any(link.type != "relies_on" for link in links)),
            *self._amendments,
            *self.set_aside,
        } & self.records.keys()
        return [
            entry
            for entry in map(self.entry, sorted(candidates, key=self.graph.position))
            if entry.needs_review
            or entry.wording_contested
            or entry.status in ("contested", "set aside")
            or entry.data == "contested"
        ]

    def entry(self, entry_id: str) -> Entry:
        record = self.records[entry_id]
        as_signed = Entry(
            id=entry_id,
            name=self.name(entry_id),
            address=self.address(entry_id),
            kind=record.kind,
            title=self._labels[entry_id].title,
            date=record.date,
            recorded_at=record.recorded_at,
            signer=record.signer,
            links=record.links,
            wordings=(entry_id,),
        )
        return self._as_it_stands(as_signed) if entry_id in self._affected else as_signed

    def _as_it_stands(self, entry: Entry) -> Entry:
        wordings = self.wordings(entry.id)
        status, withdrawn_by = self._status(entry.id)
        contested = len(wordings) > 2 and len({self.records[w].text for w in self.graph.latest(wordings)}) > 1
        corrections = dict.fromkeys(self._corrections.get(entry.id, ()))
        unreviewed = self._unreviewed.get(entry.id) if status == "current" else None
        return replace(
            entry,
            title=self._labels[wordings[-1]].title,
            status=status,
            data=self.data(entry.id),
            backlinks=tuple(self._backlinks.get(entry.id, ())),
            withdrawn_by=withdrawn_by,
            partly_corrected_by=tuple([c for c in corrections if self.data(c) != "withdrawn"]),
            needs_review=tuple(dict.fromkeys(unreviewed.values())) if unreviewed else (),
            wordings=wordings,
            wording_contested=contested,
        )

    @cached_property
    def _affected(self) -> set[str]:
        """The entries that may stand otherwise than when they were signed."""
        unreviewed = (entry_id for entry_id, falls in self._unreviewed.items() if falls)
        return set(unreviewed).union(
            self._backlinks, self._amendments, self._corrections, self.set_aside, *self._versions.values()
        )

    @cached_property
    def _owners(self) -> Owners:
        return Owners(self.records, self._labels)

    def _rulings(self, entry_id: str, *, data: bool) -> list[Backlink]:
        """The causally latest withdrawals and reinstatements. One that keeps the data says nothing of it."""
        rulings = [
            link
            for link in self._backlinks.get(entry_id, ())
            if link.type == "reinstates" or (link.type in WITHDRAWING and not (data and link.keep_data))
        ]
        if len(rulings) < 2:
            return rulings
        latest = self.graph.latest(link.source for link in rulings)
        return [link for link in rulings if link.source in latest]

    def _status(self, entry_id: str) -> tuple[Status, tuple[str, ...]]:
        if entry_id in self.set_aside:
            return "set aside", ()
        rulings = self._rulings(entry_id, data=False) if entry_id in self._backlinks else []
        withdrawals = tuple(link.source for link in rulings if link.type in WITHDRAWING) if rulings else ()
        if withdrawals and _standing(rulings) == "contested":
            return "contested", withdrawals
        if withdrawals:
            blamed = any(link.type == "overturns" for link in rulings)
            return "overturned" if blamed else "superseded", withdrawals
        for effect in self.records[entry_id].effects:
            if type(effect) is Version:
                later = (v for v in self._versions[effect.finding] if self.graph.precedes(entry_id, v))
                if successor := next(later, None):
                    return "superseded", (successor,)
        return "current", ()

    @cached_property
    def _unreviewed(self) -> dict[str, dict[tuple[str, str], str]]:
        """For each relying entry, the falls (what fell, by which record) that no reaffirmation has seen."""
        unreviewed: dict[str, dict[tuple[str, str], str]] = {}
        for entry_id in self._relying:
            falls: dict[tuple[str, str], str] = {}
            for link in self.records[entry_id].links:
                if link.type == "relies_on":
                    status, causes = self._status(link.target)
                    causes = (link.target,) if status == "set aside" else causes
                    falls |= {(link.target, cause): link.target for cause in causes}
                    falls |= unreviewed.get(link.target, {})
            reviews = self._reaffirmations.get(entry_id, ())
            unreviewed[entry_id] = {
                fall: fallen
                for fall, fallen in falls.items()
                if not any(self.graph.precedes(fall[1], review) for review in reviews)
            }
        return unreviewed


def _standing(rulings: list[Backlink]) -> Standing:
    withdrawn = {link.type in WITHDRAWING for link in rulings}
    return "contested" if len(withdrawn) == 2 else "withdrawn" if True in withdrawn else "in force"
