"""Which version of a finding stands, and whether two versions say the same."""

from collections.abc import Mapping
from hashlib import sha256

import msgspec
from msgspec import Struct
from msgspec.structs import fields

from labbook import engine
from labbook.errors import RefusedError
from labbook.findings.definition import Definition
from labbook.findings.finding import Finding
from labbook.ledger.cache import Cache
from labbook.ledger.effects import Version
from labbook.ledger.objects import Objects
from labbook.state import State

REDACTED = Definition(title="(redacted)", sql="")


class Sources(Struct, frozen=True):
    """What a query's own text names."""

    tables: tuple[str, ...]
    findings: tuple[str, ...]


class Versions:
    def __init__(
        self, state: State, objects: Objects, cache: Cache, drafts: Mapping[str, Definition]
    ) -> None:
        self.drafts = drafts
        self._state = state
        self._objects = objects
        self._cache = cache
        self._definitions: dict[tuple[str, str], Definition] = {}

    def names(self) -> list[str]:
        return sorted({*self._state.finding_names(), *self.drafts})

    def exists(self, name: str) -> bool:
        return name in self.drafts or bool(self._state.versions(name))

    def definition(self, name: str, entry_id: str) -> Definition:
        """What the entry signed, even if it has been set aside since: a release may still name it."""
        if (name, entry_id) not in self._definitions:
            record = self._state.records.get(entry_id)
            effects = record.effects if record else ()
            stored = next((e.details for e in effects if isinstance(e, Version) and e.finding == name), None)
            is_there = stored is not None and self._objects.current(stored) is not None
            self._definitions[name, entry_id] = (
                self._objects.load(stored, Definition) if is_there else REDACTED
            )
        return self._definitions[name, entry_id]

    def signed(self, name: str) -> list[Definition]:
        return [self.definition(name, entry_id) for entry_id in self._state.versions(name)]

    def standing(self, name: str) -> Finding:
        """The finding as far as the ledger's structure decides, before any query runs."""
        state, versions = self._state, self._state.versions(name)
        if name in self.drafts:
            draft = self.drafts[name]
            return Finding(
                name=name, version=len(versions) + 1, entry=None, status="current", definition=draft
            )
        newest = state.newest_versions(name)
        entry_id = (newest or versions)[-1]
        definition = self.definition(name, entry_id)
        finding = Finding(
            name=name,
            version=versions.index(entry_id) + 1,
            entry=entry_id,
            status="current",
            definition=definition,
        )
        settle = f"`labbook finding record {name}`"
        if not newest:
            because_of = state.entry(entry_id).withdrawn_by
            reason = f"It was withdrawn by {self._listed(because_of)}."
            return finding.without_result("withdrawn", reason, because_of)
        if any(self.changes(self.definition(name, other), definition) for other in newest[:-1]):
            reason = (
                f"Merged branches each signed a version: {self._listed(newest)}. Settle it with {settle}."
            )
            return finding.without_result("contested", reason, tuple(newest))
        if all(state.data(version) == "contested" for version in newest):
            reason = (
                f"Merged branches both withdrew and reinstated {state.name(entry_id)}. "
                "Settle it with an entry that overturns or reinstates it."
            )
            return finding.without_result("contested", reason, state.entry(entry_id).withdrawn_by)
        if definition is REDACTED:
            return finding.without_result(
                "broken", f"Its definition was redacted. Sign another with {settle}."
            )
        return finding

    def sources(self, sql: str) -> Sources:
        item = f"findings/sources/{digest(sql)}"
        sources = self._cache.load(item, Sources)
        if sources is None:
            reads = engine.reads(sql)
            sources = Sources(_lowered(reads.tables), _lowered(reads.findings))
            self._cache.save(item, sources)
        return sources

    def changes(self, old: Definition, new: Definition) -> tuple[str, ...]:
        """The parts that differ by more than the layout and comments of their SQL."""
        differing = (f.name for f in fields(Definition) if getattr(old, f.name) != getattr(new, f.name))
        return tuple(
            part
            for part in differing
            if part not in ("sql", "claim") or not self.same_sql(getattr(old, part), getattr(new, part))
        )

    def same_sql(self, a: str | None, b: str | None) -> bool:
        if a == b or not a or not b:
            return a == b
        item = f"findings/same/{digest(sorted((a, b)))}"
        same = self._cache.load(item, bool)
        if same is None:
            try:
                same = engine.fingerprint(a) == engine.fingerprint(b)
            except RefusedError:
                same = False
            self._cache.save(item, same)
        return same

    def _listed(self, entry_ids: tuple[str, ...] | list[str]) -> str:
        return " and ".join(map(self._state.name, entry_ids))


def digest(*parts: object) -> str:
    return sha256(msgspec.json.encode(parts)).hexdigest()


def _lowered(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(sorted({name.lower() for name in names}))
