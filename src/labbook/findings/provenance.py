"""The entries behind a finding's value, and whether the finding came before them."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property

from labbook.findings.finding import Finding, Timing
from labbook.findings.versions import Versions
from labbook.ledger.effects import Batch, Effect, Invalidate, Regrade, Retire, Rules, Version
from labbook.ledger.record import WITHDRAWING
from labbook.state import State

_TableEffect = Batch | Invalidate | Regrade | Retire | Rules


class Provenance:
    def __init__(self, state: State, versions: Versions) -> None:
        self._state = state
        self._versions = versions
        self._earliest: dict[str, list[str]] = {}
        self._touched: dict[str, tuple[set[str], set[str]]] = {}
        self._in_force: dict[str, list[str]] = {}

    def timing(self, finding: Finding) -> Timing:
        """A finding that it reads could be rewritten after the data too, so each of those must also come first."""
        if finding.definition.post_hoc or not finding.tables:
            return "post hoc"
        batches = [batch for table in finding.tables for batch in self._earliest_batches(table)]
        others = (self._versions.standing(name) for name in finding.findings if self._versions.exists(name))
        early = self._precedes(finding, batches, with_claim=True) and all(
            self._precedes(other, batches, with_claim=False) for other in others
        )
        return "recorded before its data" if early else "post hoc"

    def rests_on(self, finding: Finding) -> tuple[str, ...]:
        """The batches, corrections and rules in force in its tables, and the versions that it reads."""
        entries = {entry for table in finding.tables for entry in self._entries_in_force(table)}
        entries.update(entry for name in finding.findings for entry in self._state.newest_versions(name))
        return tuple(sorted(entries, key=self._state.graph.position))

    def touches(self, entry_id: str, tables: Collection[str], findings: Collection[str]) -> bool:
        its_tables, its_findings = self.touched(entry_id)
        return not (its_tables.isdisjoint(tables) and its_findings.isdisjoint(findings))

    def touched(self, entry_id: str) -> tuple[set[str], set[str]]:
        """The tables and the findings that the entry changes, itself or by withdrawing or reinstating another."""
        if entry_id not in self._touched:
            effects = list(self._effects_of(entry_id))
            self._touched[entry_id] = (
                {effect.table for effect in effects if isinstance(effect, _TableEffect)},
                {effect.finding for effect in effects if isinstance(effect, Version)},
            )
        return self._touched[entry_id]

    def _effects_of(self, entry_id: str) -> Iterator[Effect]:
        record = self._state.records[entry_id]
        yield from record.effects
        for link in record.links:
            if link.type == "reinstates" or (link.type in WITHDRAWING and not link.keep_data):
                yield from self._state.records[link.target].effects

    def _precedes(self, finding: Finding, batches: list[str], *, with_claim: bool) -> bool:
        if not batches:
            return True
        state, now, same = self._state, finding.definition, self._versions.same_sql
        early = (v for v in state.versions(finding.name) if all(state.graph.precedes(v, b) for b in batches))
        definitions = (self._versions.definition(finding.name, version) for version in early)
        return any(same(d.sql, now.sql) and (not with_claim or same(d.claim, now.claim)) for d in definitions)

    def _earliest_batches(self, table: str) -> list[str]:
        """What precedes these precedes all of the table's batches, withdrawn ones included."""
        if table not in self._earliest:
            earliest = self._earliest[table] = []
            precedes = self._state.graph.precedes
            for entry_id, batch in self._state.effects(Batch):
                if batch.table == table and not any(precedes(first, entry_id) for first in earliest):
                    earliest.append(entry_id)
        return self._earliest[table]

    def _entries_in_force(self, table: str) -> list[str]:
        if table not in self._in_force:
            state = self._state
            rules = state.graph.latest(
                entry for entry, effect in state.effects(Rules) if effect.table == table
            )
            self._in_force[table] = rules + [e for e in self._by_table[table] if state.data(e) != "withdrawn"]
        return self._in_force[table]

    @cached_property
    def _by_table(self) -> defaultdict[str, list[str]]:
        state, by_table = self._state, defaultdict(list)
        changes = (*state.effects(Invalidate), *state.effects(Regrade), *state.effects(Retire))
        for entry_id, batch in state.effects(Batch):
            by_table[batch.table].append(entry_id)
        for entry_id, change in changes:
            by_table[change.table].append(entry_id)
        return by_table
