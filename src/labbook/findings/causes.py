"""Which of the entries between two points of the ledger moved a finding."""

from collections import defaultdict
from collections.abc import Iterable

from labbook.findings.finding import Finding
from labbook.findings.provenance import Provenance
from labbook.ledger.effects import Redact, Revoke
from labbook.state import State
from labbook.state.corrections import corrects


class Causes:
    """Each entry is looked at once, however many findings are asked about."""

    def __init__(self, state: State, provenance: Provenance, between: Iterable[str]) -> None:
        self._state = state
        self._entries = {e for e in between if state.records[e].effects or state.records[e].links}
        self._removals: set[str] = set()
        self._corrections: set[str] = set()
        self._by_table: defaultdict[str, set[str]] = defaultdict(set)
        self._by_finding: defaultdict[str, set[str]] = defaultdict(set)
        for entry_id in self._entries:
            record = state.records[entry_id]
            if any(isinstance(effect, Redact | Revoke) for effect in record.effects):
                self._removals.add(entry_id)
            tables, findings = provenance.touched(entry_id)
            for table in tables:
                self._by_table[table].add(entry_id)
            for name in findings:
                self._by_finding[name].add(entry_id)
            if (tables or findings) and corrects(state, record):
                self._corrections.add(entry_id)

    def of(self, finding: Finding, movers: Iterable[str]) -> tuple[str, ...]:
        """In ledger order. `movers` are the entries that signed a move of it."""
        graph, versions = self._state.graph, self._state.versions(finding.name)
        touching = set[str]().union(
            *(self._by_table[table] for table in finding.tables),
            *(self._by_finding[name] for name in (finding.name, *finding.findings)),
        )
        # A correction that knew the finding, and signed no move of it, did not move it.
        knew_it = {c for c in touching & self._corrections if any(graph.precedes(v, c) for v in versions)}
        found = (touching - knew_it) | self._removals | self._entries.intersection(movers)
        return tuple(sorted(found, key=graph.position))
