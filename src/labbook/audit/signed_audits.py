"""The audits in a ledger, and what has happened to their tables since."""

from collections.abc import Callable, Iterator
from hashlib import sha256
from typing import TYPE_CHECKING

from labbook import engine
from labbook.audit import wording
from labbook.audit.results import Audit, RowLabel
from labbook.findings.audit_note import AuditNote, Disagreement
from labbook.ledger import effects
from labbook.ledger.cache import Cache
from labbook.ledger.objects import Objects
from labbook.ledger.record import RULINGS
from labbook.state import State
from labbook.tables.stored import Regrading

if TYPE_CHECKING:
    from labbook.findings import Finding, Findings


class SignedAudits:
    def __init__(
        self, state: State, objects: Objects, cache: Cache, findings: Callable[[], "Findings"]
    ) -> None:
        self._state, self._objects, self._cache, self._findings = state, objects, cache, findings
        self._effects = dict(state.effects(effects.Audit))
        self._notes: dict[str, AuditNote | None] = {}
        self._seen: dict[str, State] = {}

    def audit(self, entry_id: str) -> Audit | None:
        effect = self._effects.get(entry_id)
        if effect is None or not self._objects.current(effect.details or ""):
            return None
        return self._objects.load(effect.details, Audit)

    def rows(self, entry_id: str) -> Iterator[RowLabel]:
        for part in filter(self._objects.current, self._effects[entry_id].parts):
            yield from self._objects.load(part, list[RowLabel])

    def disagreements(self, entry_id: str) -> tuple[Disagreement, ...]:
        rows = self.rows(entry_id) if entry_id in self._effects else ()
        return tuple(
            Disagreement(r.row, r.key, r.grade, r.label or "", r.reason) for r in rows if r.disagrees
        )

    def of_entry(self, entry_id: str) -> AuditNote | None:
        if entry_id not in self._notes:
            audit = self.audit(entry_id)
            self._notes[entry_id] = self._note(entry_id, audit) if audit else None
        return self._notes[entry_id]

    def of_finding(self, finding: "Finding") -> tuple[AuditNote, ...]:
        latest: dict[tuple[str, str], AuditNote] = {}
        for entry_id, effect in self._effects.items():
            stands = effect.table in finding.tables and self._state.entry(entry_id).status == "current"
            if stands and (note := self.of_entry(entry_id)):
                latest[note.table, note.grade.lower()] = note
        if not latest:
            return ()
        used = [finding, *map(self._findings().get, finding.findings)]
        reads = [self._reads(each.definition.sql) for each in used]
        return tuple(
            note
            for (table, grade), note in latest.items()
            if any(r.every_column or grade in r.columns for r in reads if table in r.tables)
        )

    def _reads(self, sql: str) -> engine.Reads:
        name = f"audits/reads/{sha256(sql.encode()).hexdigest()}"
        if (reads := self._cache.load(name, engine.Reads)) is None:
            self._cache.save(name, reads := engine.reads(sql))
        return reads

    def _note(self, entry_id: str, audit: Audit) -> AuditNote:
        state = self._state
        regraded = [
            entry
            for entry, effect in state.effects(effects.Regrade)
            if effect.table == audit.table
            and self._moved(entry, entry_id)
            and self._regrades(effect, audit.grade)
        ]
        changes = {
            "regraded": regraded,
            "invalidated": self._since(entry_id, effects.Invalidate),
            "recorded or withdrawn": self._since(entry_id, effects.Batch)
            + self._since(entry_id, effects.Retire),
        }
        happened = [f"{verb} ({self._names(entries)})" for verb, entries in changes.items() if entries]
        return AuditNote(
            entry=entry_id,
            name=state.name(entry_id),
            date=state.records[entry_id].date,
            since=f"Since this audit, rows have been {' and '.join(happened)}." if happened else "",
            regraded_since=tuple(regraded),
            table=audit.table,
            grade=audit.grade,
            labelled_by=str(audit.labeller),
            summary=wording.summary(audit),
            facts=wording.facts(audit),
            matrix=wording.matrix(audit),
            rubric=audit.rubric,
            quotes=tuple(dict.fromkeys(filter(None, (audit.table, audit.transcript_table)))),
        )

    def _since(self, audit_id: str, kind: type[effects.Batch | effects.RowChange]) -> list[str]:
        table = self._effects[audit_id].table
        acts = self._state.effects(kind)  # type: ignore[type-var]
        return [entry for entry, effect in acts if effect.table == table and self._moved(entry, audit_id)]

    def _moved(self, entry: str, audit_id: str) -> bool:
        """Whether the entry's data counts now and did not for the audit, or the other way round."""
        state = self._state
        if not state.graph.precedes(entry, audit_id):
            return state.data(entry) != "withdrawn"
        rulings = (link for link in state.entry(entry).backlinks if link.type in RULINGS)
        if entry not in state.set_aside and all(state.graph.precedes(r.source, audit_id) for r in rulings):
            return False
        if audit_id not in self._seen:
            self._seen[audit_id] = state.before(audit_id)
        return self._seen[audit_id].data(entry) != state.data(entry)

    def _regrades(self, effect: effects.Regrade, grade: str) -> bool:
        if not self._objects.current(effect.details or ""):
            return True
        changes = self._objects.load(effect.details, Regrading).changes
        return any(change.changed and change.name.lower() == grade.lower() for change in changes)

    def _names(self, entries: list[str]) -> str:
        entries = list(dict.fromkeys(entries))
        return self._state.name(entries[-1]) + (f" and {len(entries) - 1:,} more" if entries[1:] else "")
