"""All findings at one point of the ledger."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from labbook.engine import Catalog
from labbook.findings import calls, releases
from labbook.findings.causes import Causes
from labbook.findings.comparison import move_between
from labbook.findings.definition import Definition
from labbook.findings.evaluation import Evaluation, Plan
from labbook.findings.event import Event, Series
from labbook.findings.finding import Finding
from labbook.findings.history import History
from labbook.findings.move import Diff, Move
from labbook.findings.pieces import NO_NUMBER, Number, Piece, as_text, is_stale
from labbook.findings.prose import Prose
from labbook.findings.provenance import Provenance
from labbook.findings.release import Release
from labbook.findings.versions import Versions
from labbook.ledger.cache import Cache
from labbook.ledger.objects import Objects
from labbook.ledger.record import Wording
from labbook.state import State

if TYPE_CHECKING:
    from labbook.findings.recompute import Recomputed
    from labbook.tables import TableStore


class Findings:
    """Nothing is evaluated until it is asked for, and nothing twice."""

    def __init__(
        self,
        state: State,
        objects: Objects,
        cache: Cache,
        store: "TableStore",
        drafts: Mapping[str, Definition] | None = None,
    ) -> None:
        self.state = state
        self.versions = Versions(state, objects, cache, drafts or {})
        self._objects = objects
        self.cache = cache
        self._store = store
        self.provenance = Provenance(state, self.versions)
        self._history = History(state, objects, self.versions)
        self._prose = Prose(lambda name: self._evaluation.evaluated(name))

    def with_drafts(self, drafts: Mapping[str, Definition]) -> "Findings":
        """As things would stand if these definitions were signed."""
        return Findings(self.state, self._objects, self.cache, self._store, drafts)

    @property
    def catalog(self) -> Catalog:
        return self._evaluation

    def names(self) -> list[str]:
        return self.versions.names()

    def get(self, name: str) -> Finding:
        finding = self._evaluation.evaluated(name)
        return replace(
            finding,
            title=as_text(self.prose(finding.definition.title)),
            prose=as_text(self.prose(finding.definition.prose)),
            limits=tuple(as_text(self.prose(limit)) for limit in finding.definition.limits),
            timing=self.provenance.timing(finding) if finding.status == "current" else None,
        )

    def all(self) -> list[Finding]:
        self._run_ahead(self.names())
        return [self.get(name) for name in self.names()]

    def rests_on(self, name: str) -> tuple[str, ...]:
        return self.provenance.rests_on(self._evaluation.plan(name).finding)

    def history(self, name: str) -> tuple[Event, ...]:
        return self._history.events(self._evaluation.plan(name).finding.name)

    def over_time(self, name: str) -> tuple[Series, ...]:
        return self._history.over_time(self._evaluation.evaluated(name))

    def last_corrected(self, name: str) -> str | None:
        return self._history.last_corrected(name)

    def signed_moves(self, entry_id: str) -> tuple[Move, ...]:
        return self._history.signed_moves(entry_id)

    def moves_since(self, before: "Findings") -> tuple[Move, ...]:
        """What the one entry that follows `before` moved. A finding whose inputs are the same is not run."""
        return self._moves(before, own_entry=self.state.heads[0])

    def diff_since(self, before: "Findings") -> Diff:
        return self._explained(self._moves(before, own_entry=None), before)

    def prose(self, text: str, frozen: Mapping[str, str] | None = None) -> tuple[Piece, ...]:
        return self._prose.pieces(text, frozen)

    def number(self, call: str) -> Number:
        """Today's value of one call, written without its braces."""
        return self._prose.number(calls.parse(call))

    def freeze(self, text: str, already: Mapping[str, str], *, may_wait: bool = False) -> dict[str, str]:
        return self._prose.freeze(text, already, may_wait=may_wait)

    def thaw_as_text(self, wording: Wording) -> tuple[str, bool]:
        pieces = self.prose(wording.body, wording.numbers)
        return as_text(pieces), is_stale(pieces)

    def quoted_numbers(self) -> dict[str, str]:
        """Each call in the words of any finding, with what it shows."""
        numbers = (number for name in self.names() for number in self._quoted(name))
        return {number.call: number.today for number in numbers if number.today is not None}

    def unresolved(self, name: str) -> tuple[Number, ...]:
        """The calls in a finding's words that give no number today."""
        return tuple(dict.fromkeys(number for number in self._quoted(name) if number.today is None))

    def releases(self) -> list[Release]:
        return releases.listed(self.state, self._objects)

    def released(self, release: Release) -> tuple[Finding, ...]:
        """The findings as the release signed them."""

        def as_signed(text: str) -> str:
            pieces = self.prose(text)
            return "".join(
                p if isinstance(p, str) else release.numbers.get(p.call, NO_NUMBER) for p in pieces
            )

        stored = releases.stored(self.state, self._objects, release.entry)
        findings = (releases.as_finding(each, self.versions) for each in stored)
        return tuple(
            replace(
                finding,
                title=as_signed(finding.definition.title),
                prose=as_signed(finding.definition.prose),
                limits=tuple(map(as_signed, finding.definition.limits)),
            )
            for finding in findings
        )

    def since_release(self, release: Release) -> Diff:
        """How the released findings have moved. Later findings are no part of it."""
        released = self.released(release)
        self._run_ahead([old.name for old in released])
        moves = (move_between(old, self._evaluated(old.name), self.versions) for old in released)
        return self._explained(tuple(filter(None, moves)), release.entry)

    def recompute(self) -> "Recomputed":
        """Derive every signed value again from the rows as of its entry, trusting no cache."""
        from labbook.findings.recompute import Recomputation
        from labbook.tables import TableStore

        with self.cache.blank() as cache:
            store = TableStore(cache)
            return Recomputation(
                self, self._objects, lambda s: Findings(s, self._objects, cache, store)
            ).run()

    @cached_property
    def _evaluation(self) -> Evaluation:
        return Evaluation(self.versions, self._store.at(self.state, self._objects), self.cache)

    def _quoted(self, name: str) -> list[Number]:
        texts = self.versions.standing(name).definition.texts
        return [piece for text in texts for piece in self.prose(text) if isinstance(piece, Number)]

    def _planned(self, name: str) -> Plan | None:
        return self._evaluation.plan(name) if self.versions.exists(name) else None

    def _run_ahead(self, names: list[str]) -> None:
        if existing := list(filter(self.versions.exists, names)):
            self._evaluation.run_ahead(existing)

    def _evaluated(self, name: str) -> Finding | None:
        return self._evaluation.evaluated(name) if self.versions.exists(name) else None

    def _moves(self, before: "Findings", own_entry: str | None) -> tuple[Move, ...]:
        names = sorted({*before.names(), *self.names()})
        affected = [name for name in names if before._planned(name) != self._planned(name)]
        before._run_ahead(affected)
        self._run_ahead(affected)
        moves = (
            move_between(before._evaluated(name), self._evaluated(name), self.versions, own_entry)
            for name in affected
        )
        return tuple(filter(None, moves))

    def _explained(self, moves: tuple[Move, ...], since: "Findings | str") -> Diff:
        """`since` is an earlier or a rival point of the ledger, or an entry of this one."""
        if not moves:
            return Diff((), {}, {})
        if isinstance(since, str):
            precedes = self.state.graph.precedes
            sides = [(self, [entry for entry in self.state.records if not precedes(entry, since)])]
        else:
            pairs = (self, since), (since, self)
            sides = [
                (a, [entry for entry in a.state.records if entry not in b.state.records]) for a, b in pairs
            ]
        causes: dict[str, tuple[str, ...]] = {move.finding: () for move in moves}
        names: dict[str, str] = {}
        for findings, between in sides:
            among = Causes(findings.state, findings.provenance, between)
            for name in filter(findings.versions.exists, causes):
                found = among.of(findings._evaluation.plan(name).finding, findings._history.movers(name))
                causes[name] += found
                names |= {entry: findings.state.name(entry) for entry in found if entry not in names}
        return Diff(moves, causes, names)
