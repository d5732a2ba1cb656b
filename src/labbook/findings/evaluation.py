"""Running each finding on the rows that stand, once for each definition and state of its tables."""

import re
import threading
from collections.abc import Collection, Iterable
from contextlib import suppress
from difflib import get_close_matches
from functools import partial
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from labbook import engine
from labbook.engine import FindingSource, Mode, Result, TableSource
from labbook.errors import CheckFailedError, ContestedError, DamagedError, LabbookError, RefusedError
from labbook.findings.finding import Finding, Status, Verdict
from labbook.findings.row_keys import key_columns
from labbook.findings.versions import Versions, digest
from labbook.ledger.cache import Cache
from labbook.ledger.record import IDENTIFIER
from labbook.threads import cores, together

if TYPE_CHECKING:
    from labbook.tables import Tables

MAX_FINDINGS_READ = 100
KEPT_RESULTS = 2_000
_MOST_AT_ONCE = 4
_RESULTS = "findings/results"
_MAY_SEE_IDS = re.compile(r"\b(_entry|history)\b", re.IGNORECASE)
_VERDICTS: dict[bool | None, Verdict] = {True: "supported", False: "contradicted", None: "inconclusive"}


class _Outcome(Struct, frozen=True):
    result: Result
    verdict: Verdict | None
    keys: tuple[str, ...]


class Plan(Struct, frozen=True):
    finding: Finding
    """As far as is known without running anything."""
    key: str | None = None
    """Covers all that the result depends on. None if there is nothing to run."""


class Evaluation:
    """It is also the engine's Catalog: the tables, and the findings that stand."""

    def __init__(self, versions: Versions, tables: "Tables", cache: Cache) -> None:
        self._versions = versions
        self._tables = tables
        self._cache = cache
        self._plans: dict[str, Plan] = {}
        self._evaluated: dict[str, Finding] = {}
        self._outcomes: dict[str, _Outcome] = {}
        self._planning: list[str] = []
        self._reading_tables = threading.RLock()

    def plan(self, name: str) -> Plan:
        if name not in self._plans:
            if not self._versions.exists(name):
                raise self._unknown(name)
            self._planning.append(name)
            try:
                self._plans[name] = self._plan(self._versions.standing(name))
            finally:
                self._planning.pop()
        return self._plans[name]

    def evaluated(self, name: str) -> Finding:
        """Without its timing, and with nothing filled into its prose."""
        if name not in self._evaluated:
            plan = self.plan(name)
            self._evaluated[name] = self._evaluate(plan.finding, plan.key) if plan.key else plan.finding
        return self._evaluated[name]

    def run_ahead(self, names: Iterable[str]) -> None:
        """Each finding gets one core, so several are run at once. `evaluated` then finds their results.

        One that fails here is left for it to run alone, since the others may have taken the memory.
        """
        waiting = []
        for name in names:
            plan = self.plan(name)
            if plan.key and not plan.finding.findings and not self._load(plan.key):
                waiting.append((plan.finding, plan.key))
        if len(waiting) < 2:
            return

        def attempt(finding: Finding, key: str) -> None:
            with suppress(LabbookError):
                self._run(finding, key)

        # On this thread, where Ctrl-C reaches what a table has to prepare.
        for table in {table for finding, _ in waiting for table in finding.tables}:
            with suppress(LabbookError):
                self.table(table)
        together([partial(attempt, *each) for each in waiting], min(_MOST_AT_ONCE, cores()))

    def folders(self) -> Collection[str]:
        return self._tables.folders()

    def table_names(self) -> Collection[str]:
        with self._reading_tables:
            return self._tables.table_names()

    def table(self, name: str) -> TableSource:
        with self._reading_tables:
            return self._tables.table(name)

    def ledger_view(self, name: str) -> str:
        with self._reading_tables:
            return self._tables.ledger_view(name)

    def finding(self, name: str) -> FindingSource:
        finding = self.evaluated(name.lower())
        if finding.result is None:
            kind = ContestedError if finding.status == "contested" else CheckFailedError
            raise kind(f"findings.{finding.name} has no result. {finding.reason}")
        return FindingSource(finding.name, finding.definition.sql, finding.definition.allow_joins)

    def _plan(self, finding: Finding) -> Plan:
        if not finding.definition.sql and finding.status != "current":
            return Plan(finding)
        try:
            sources = self._versions.sources(finding.definition.sql)
            finding = replace(finding, tables=sources.tables, findings=sources.findings)
            if finding.status != "current":
                return Plan(finding)
            others = [self._plan_within(name) for name in sources.findings]
            finding = replace(
                finding,
                tables=_union(sources.tables, *(other.finding.tables for other in others)),
                findings=_union(sources.findings, *(other.finding.findings for other in others)),
            )
            if len(finding.findings) > MAX_FINDINGS_READ:
                raise RefusedError(
                    f"A finding reads at most {MAX_FINDINGS_READ} others. Read the tables instead."
                )
            if fallen := [other.finding for other in others if other.finding.status != "current"]:
                return Plan(_fallen_with(finding, fallen))
            absent = tuple(table for table in finding.tables if table not in self._tables.table_names())
            # No table could have a name such as 'runs.csv', and the engine says best what is wrong with it.
            if absent and all(map(IDENTIFIER.fullmatch, absent)):
                return Plan(_waiting(finding, absent))
            return Plan(finding, self._key(finding, sources.tables, others))
        except LabbookError as error:
            return Plan(_failed(finding, error) if finding.status == "current" else finding)

    def _plan_within(self, name: str) -> Plan:
        if name in self._planning:
            cycle = " -> ".join([*self._planning[self._planning.index(name) :], name])
            raise RefusedError(f"Findings cannot read each other in a cycle: {cycle}.")
        return self.plan(name)

    def _key(self, finding: Finding, tables: tuple[str, ...], others: list[Plan]) -> str:
        definition = finding.definition
        # Signing changes an entry's id. What cannot see ids keeps the result that it had in the preview.
        of_table = self._tables.digest if _MAY_SEE_IDS.search(definition.sql) else self._tables.rows_digest
        return digest(
            (finding.name, definition.sql, definition.claim, definition.rank, definition.allow_joins),
            [of_table(table) for table in tables],
            [other.key for other in others],
        )

    def _evaluate(self, finding: Finding, key: str) -> Finding:
        others = (self.evaluated(name) for name in finding.findings)
        if fallen := [other for other in others if other.status != "current"]:
            return _fallen_with(finding, fallen)
        try:
            outcome = self._load(key) or self._run(finding, key)
        except LabbookError as error:
            # Never cached: the cause may be a lack of memory or of disk.
            return _failed(finding, error)
        return replace(finding, result=outcome.result, verdict=outcome.verdict, keys=outcome.keys)

    def _load(self, key: str) -> _Outcome | None:
        if key not in self._outcomes and (stored := self._cache.load(f"{_RESULTS}/{key}", bytes)):
            self._outcomes[key] = msgspec.json.decode(stored, type=_Outcome)
        return self._outcomes.get(key)

    def _run(self, finding: Finding, key: str) -> _Outcome:
        definition = finding.definition
        result = engine.run(
            definition.sql,
            self,
            Mode.FINDING,
            name=finding.name,
            allowed_joins=definition.allow_joins,
            rank=definition.rank,
        )
        verdict = _VERDICTS[engine.holds(definition.claim, result)] if definition.claim else None
        # As JSON, which is how results are signed, and which holds integers of any size.
        stored = msgspec.json.encode(_Outcome(result, verdict, key_columns(result)))
        self._cache.save(f"{_RESULTS}/{key}", stored)
        if key.startswith("0"):  # Now and then: pruning looks at every file.
            self._cache.prune(_RESULTS, KEPT_RESULTS)
        self._outcomes[key] = msgspec.json.decode(stored, type=_Outcome)
        return self._outcomes[key]

    def _unknown(self, name: str) -> RefusedError:
        close = get_close_matches(name, self._versions.names(), 1)
        hint = f"Did you mean {close[0]}?" if close else "`labbook findings` lists those that are recorded."
        return RefusedError(f"There is no finding called {name!r}. {hint}")


def _failed(finding: Finding, error: LabbookError) -> Finding:
    if isinstance(error, DamagedError):
        raise error
    return finding.without_result("contested" if isinstance(error, ContestedError) else "broken", str(error))


def _fallen_with(finding: Finding, fallen: list[Finding]) -> Finding:
    """Settling a contest would not mend what is withdrawn or broken, so those come first."""
    cause = min(fallen, key=lambda other: other.status == "contested")
    reason = f"It reads findings.{cause.name}, which is {cause.status}. {cause.reason}"
    status: Status = "broken" if cause.status == "withdrawn" else cause.status
    return finding.without_result(status, reason, cause.because_of)


def _waiting(finding: Finding, tables: tuple[str, ...]) -> Finding:
    reason = f"It waits for {'a table' if len(tables) == 1 else 'tables'} called {' and '.join(tables)}."
    verdict = _VERDICTS[None] if finding.definition.claim else None
    return replace(finding, waiting_for=tables, reason=reason, verdict=verdict)


def _union(*names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(sorted(set().union(*names)))
