"""Deriving every signed value again: each entry's moves, its frozen numbers, and each release."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec import Struct

from labbook.engine import same_value
from labbook.findings import releases
from labbook.findings.pieces import Number
from labbook.findings.releases import Released
from labbook.ledger.effects import Amend, Batch, Redact, Release, Revoke, RowChange, Rules, Version
from labbook.ledger.folder import read_wording
from labbook.ledger.objects import Objects
from labbook.ledger.problems import Problem, record_path
from labbook.ledger.record import Record
from labbook.state import State
from labbook.state.corrections import corrects

if TYPE_CHECKING:
    from labbook.findings.findings import Findings

_REPAIR = "Ask its signer how it was made, and overturn or amend the entry."


class Recomputed(Struct, frozen=True):
    checked: int
    """How many signed values were derived again and found right."""
    problems: tuple[Problem, ...]
    unchecked: tuple[Problem, ...]
    """Values whose rows have since been redacted or set aside. They are neither confirmed nor suspect."""


class _Check(Struct, frozen=True):
    findings: tuple[str, ...]
    """Those that the signed value came from."""
    fault: str | None


class Recomputation:
    def __init__(self, today: "Findings", objects: Objects, at: Callable[[State], "Findings"]) -> None:
        self._today = today
        self._state = today.state
        self._objects = objects
        self._at = at
        self._last: tuple[tuple[str, ...], Findings] | None = None

    def run(self) -> Recomputed:
        checked, problems, unchecked = 0, [], []
        for entry_id, record in self._state.records.items():
            if entry_id in self._state.set_aside:
                continue
            path, name = record_path(entry_id), self._state.name(entry_id)
            for what in self._redacted_values(record):
                unchecked.append(Problem("unchecked", path, f"{what} of {name}: redacted", "Nothing to do."))
            for check in self._checks(entry_id, record):
                if check.fault is None:
                    checked += 1
                elif excuse := self._excuse(entry_id, check.findings):
                    cause = f"{name}: {check.fault}, but {excuse}, so it cannot be checked"
                    unchecked.append(Problem("unchecked", path, cause, "Nothing to do."))
                else:
                    problems.append(Problem("recomputed", path, f"{name}: {check.fault}", _REPAIR))
        return Recomputed(checked, tuple(problems), tuple(unchecked))

    def _checks(self, entry_id: str, record: Record) -> Iterator[_Check]:
        if (record.moves or self._owes_moves(entry_id, record)) and not self._is_gone(record.moves):
            yield from self._moves(entry_id, record)
        yield from self._numbers(entry_id, record)
        if entry_id in self._releases:
            yield from self._release(entry_id, record)

    def _owes_moves(self, entry_id: str, record: Record) -> bool:
        """A correction that signed no moves says that nothing moved, which is checked too."""
        state = self._state
        follows_a_version = any(
            state.graph.precedes(version, entry_id) for version, _ in state.effects(Version)
        )
        return follows_a_version and corrects(state, record)

    def _moves(self, entry_id: str, record: Record) -> Iterator[_Check]:
        before = self._as_of(*record.parents)
        derived = {move.finding: move for move in self._as_of(entry_id).moves_since(before)}
        signed = {move.finding: move for move in self._today.signed_moves(entry_id)}
        for name in sorted(signed | derived):
            fault = None
            if name not in signed:
                fault = f"it moved {name}, and signed no before and after of it"
            elif not same_value(signed[name], derived.get(name)):
                fault = f"the before and after that it signed for {name} is not what the rows give"
            yield _Check((name,), fault)

    def _numbers(self, entry_id: str, record: Record) -> Iterator[_Check]:
        wording = read_wording(self._objects, record)
        if not wording.numbers:
            return
        # An amendment carries the earlier wordings' numbers over, and each is checked where it was frozen.
        earlier = (read_wording(self._objects, other) for other in self._amended(entry_id, record))
        carried = {pair for other in earlier for pair in other.numbers.items()}
        fresh = {call: shown for call, shown in wording.numbers.items() if (call, shown) not in carried}
        if not fresh:
            return
        pieces = self._as_of(entry_id).prose(wording.body, fresh)
        for number in dict.fromkeys(piece for piece in pieces if isinstance(piece, Number)):
            fault = (
                f"it froze {number.call} as {number.frozen}, and the rows give {number.today or 'no number'}"
            )
            yield _Check((number.finding,), fault if number.stale else None)

    def _release(self, entry_id: str, record: Record) -> Iterator[_Check]:
        then = self._as_of(entry_id)
        signed = {each.name: each for each in releases.stored(self._state, self._objects, entry_id)}
        lost_parts = any(self._is_gone(part) for effect in record.effects for part in effect.parts)
        for name in sorted({*signed, *(() if lost_parts else then.names())}):
            derived = Released.of(then.get(name)) if then.versions.exists(name) else None
            same = same_value(signed.get(name), derived)
            yield _Check((name,), None if same else f"what it released for {name} is not what the rows give")
        if not any(self._is_gone(effect.details) for effect in record.effects):
            release = next(each for each in self._today.releases() if each.entry == entry_id)
            same = release.numbers == then.quoted_numbers() and release.findings == tuple(then.names())
            fault = "the numbers in its findings' words are not what the rows give"
            yield _Check(tuple(then.names()), None if same else fault)

    def _excuse(self, entry_id: str, names: tuple[str, ...]) -> str | None:
        """Why the rows that its signer saw can no longer be had. Only what these findings read is an excuse."""
        state, record = self._state, self._state.records[entry_id]
        if not state.set_aside and not self._objects.tombstones:
            return None
        if any(isinstance(effect, Redact | Revoke) for effect in record.effects):
            return "its before rests on what it removed"
        if self._any_redacted(
            [*record.objects(), *(other.text for other in self._amended(entry_id, record))]
        ):
            return "part of it was redacted"
        sides = self._as_of(*record.parents), self._as_of(entry_id)
        read = [then.get(name) for then in sides for name in names if then.versions.exists(name)]
        tables = {table for finding in read for table in finding.tables}
        findings = {*names, *(other for finding in read for other in finding.findings)}
        for other_id, other in sides[0].state.records.items():
            if not self._today.provenance.touches(other_id, tables, findings):
                continue
            if other_id in state.set_aside:
                return f"{state.name(other_id)} was set aside when its key was revoked"
            feeding = (e for e in other.effects if isinstance(e, Batch | RowChange | Rules | Version))
            if self._any_redacted(name for effect in feeding for name in effect.objects()):
                return f"part of {state.name(other_id)} was redacted"
        return None

    def _amended(self, entry_id: str, record: Record) -> list[Record]:
        """The earlier wordings of the entry that this record amends, if it does."""
        state = self._state
        targets = (effect.target for effect in record.effects if isinstance(effect, Amend))
        wordings = (wording for target in targets for wording in state.wordings(target))
        return [state.records[wording] for wording in wordings if state.graph.precedes(wording, entry_id)]

    def _any_redacted(self, names: Iterable[str]) -> bool:
        return any(self._objects.current(name) != name for name in names)

    def _redacted_values(self, record: Record) -> Iterator[str]:
        if self._is_gone(record.moves):
            yield "the before and after"
        if self._is_gone(record.text) and self._state.effects(Version):
            yield "any numbers in the prose"
        releasing = (effect for effect in record.effects if isinstance(effect, Release))
        if any(self._is_gone(name) for effect in releasing for name in effect.objects()):
            yield "some findings"

    def _is_gone(self, name: str | None) -> bool:
        return name is not None and self._objects.current(name) is None

    def _as_of(self, *heads: str) -> "Findings":
        """One entry's after is often the next one's before."""
        if self._last is None or self._last[0] != heads:
            self._last = heads, self._at(self._state.as_of(*heads))
        return self._last[1]

    @cached_property
    def _releases(self) -> set[str]:
        return {entry_id for entry_id, _ in self._state.effects(Release)}
