"""A finding's past, read from the moves that were signed: no earlier state is folded again."""

from collections import defaultdict
from difflib import unified_diff
from functools import cached_property

from msgspec import Struct

from labbook.findings.comparison import labelled, signed_value
from labbook.findings.event import Event, Point, Series
from labbook.findings.finding import Finding
from labbook.findings.move import Move, Value
from labbook.findings.row_keys import identity
from labbook.findings.versions import Versions
from labbook.ledger.objects import Objects
from labbook.state import State


class _Named(Struct, frozen=True):
    finding: str


class History:
    def __init__(self, state: State, objects: Objects, versions: Versions) -> None:
        self._state = state
        self._objects = objects
        self._versions = versions
        self._moves: dict[str, tuple[Move, ...]] = {}

    def signed_moves(self, entry_id: str) -> tuple[Move, ...]:
        """None, too, if they were redacted."""
        if entry_id not in self._moves:
            stored = self._stored(entry_id)
            self._moves[entry_id] = self._objects.load(stored, tuple[Move, ...]) if stored else ()
        return self._moves[entry_id]

    def movers(self, name: str) -> list[str]:
        """The entries that signed a move of this finding, in order."""
        return self._movers.get(name, [])

    def last_corrected(self, name: str) -> str | None:
        """A version that only rewords the finding corrects nothing."""
        return next((e for e in reversed(self.movers(name)) if _corrects(self._move(e, name))), None)

    def events(self, name: str) -> tuple[Event, ...]:
        state, movers = self._state, set(self.movers(name))
        numbers = {entry_id: number for number, entry_id in enumerate(state.versions(name), 1)}
        return tuple(
            self._event(name, entry_id, numbers.get(entry_id), entry_id in movers)
            for entry_id in sorted({*numbers, *movers}, key=state.graph.position)
        )

    def over_time(self, finding: Finding) -> tuple[Series, ...]:
        keys: dict[tuple[bytes, str], dict[str, Value]] = {}
        points: defaultdict[tuple[bytes, str], list[Point]] = defaultdict(list)
        for entry_id in self.movers(finding.name):
            for row in self._move(entry_id, finding.name).rows:
                for change in row.changes:
                    cell = _identity(row.key), change.column
                    keys[cell] = row.key
                    points[cell] += (
                        Point(entry_id, "before", change.before),
                        Point(entry_id, "after", change.after),
                    )
        result = finding.result
        for names in {tuple(key) for key in keys.values()}:
            for today in labelled(result, names) if result and set(names) <= set(result.names) else ():
                key = _identity({name: signed_value(value) for name, value in today.key.items()})
                for column, value in today.cells.items():
                    if (key, column) in points:
                        points[key, column].append(Point(None, "today", signed_value(value)))
        return tuple(Series(keys[cell], cell[1], tuple(series)) for cell, series in points.items())

    def _event(self, name: str, entry_id: str, version: int | None, moved: bool) -> Event:
        entry = self._state.entry(entry_id)
        changed: tuple[str, ...] = ()
        sql_diff = claim_diff = ""
        versions = self._state.versions(name)
        earlier = (
            [v for v in versions[:version] if self._state.graph.precedes(v, entry_id)] if version else []
        )
        if earlier:
            old, new = (self._versions.definition(name, v) for v in (earlier[-1], entry_id))
            changed = self._versions.changes(old, new)
            labels = f"version {versions.index(earlier[-1]) + 1}", f"version {version}"
            sql_diff = _diff(old.sql, new.sql, *labels) if "sql" in changed else ""
            claim_diff = _diff(old.claim or "", new.claim or "", *labels) if "claim" in changed else ""
        return Event(
            entry=entry_id,
            name=entry.name,
            title=entry.title,
            date=entry.date,
            kind="version" if version else "correction",
            withdrawn=entry.data == "withdrawn",
            version=version,
            changed=changed,
            sql_diff=sql_diff,
            claim_diff=claim_diff,
            move=self._move(entry_id, name) if moved else None,
        )

    def _move(self, entry_id: str, name: str) -> Move:
        return next(move for move in self.signed_moves(entry_id) if move.finding == name)

    def _stored(self, entry_id: str) -> str | None:
        stored = self._state.records[entry_id].moves
        return stored if stored and self._objects.current(stored) else None

    @cached_property
    def _movers(self) -> dict[str, list[str]]:
        movers: dict[str, list[str]] = {}
        for entry_id, record in self._state.records.items():
            if record.moves and entry_id not in self._state.set_aside and self._stored(entry_id):
                for move in self._objects.load(record.moves, tuple[_Named, ...]):
                    movers.setdefault(move.finding, []).append(entry_id)
        return movers


def _corrects(move: Move) -> bool:
    before, after = move.before, move.after
    if before is None or after is None or before.waiting:
        return False
    return bool(move.rows_moved) or move.flipped or before.status != after.status


def _identity(key: dict[str, Value]) -> bytes:
    return identity([*key, *key.values()])


def _diff(old: str, new: str, old_label: str, new_label: str) -> str:
    return "\n".join(unified_diff(old.split("\n"), new.split("\n"), old_label, new_label, lineterm=""))
