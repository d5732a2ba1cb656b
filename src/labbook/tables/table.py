"""One table's rules and columns as they stand. Nothing here reads a row."""

from collections.abc import Collection, Iterable
from contextlib import nullcontext, suppress
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from labbook.engine.quoting import spelled
from labbook.errors import RefusedError
from labbook.ledger.effects import Batch, Effect, Regrade, RowChange
from labbook.ledger.objects import Objects, RedactedError
from labbook.readers import NULL_TYPE, combine_columns
from labbook.readers.column_types import parse, render
from labbook.state import State
from labbook.tables.log import Act, TableLog
from labbook.tables.store import TableStore, digest_of
from labbook.tables.stored import Columns, Regrading, Schema, TableRules

T = TypeVar("T")


class Table:
    def __init__(self, log: TableLog, state: State, objects: Objects, store: TableStore) -> None:
        self.name = log.name
        self.log = log
        self.state = state
        self.objects = objects
        self.store = store

    @cached_property
    def digest(self) -> str:
        return digest_of((self.rows_digest, self.log.last_entry))

    @cached_property
    def rows_digest(self) -> str:
        """Leaves out the id of the last entry, which signing changes, so that a preview's results stay good."""
        acts, last = list(self.log.acts()), self.log.last_entry
        record = self.state.records.get(last)
        substance = record and (record.parents, record.nonce, record.links, record.effects)
        # An entry's id covers its effects and its ancestry, so only standings and redactions are left to add.
        standings = [(act.entry if act.entry != last else None, act.standing) for act in acts]
        return digest_of((self.name, standings, substance, self.redactions(acts)))

    def bears_on_validity(self, regrade: Act[Regrade]) -> bool:
        """False only if neither the key nor the invalid-when rule can read a column that it writes."""
        details = self.load_unless_redacted(regrade.effect.details, Regrading)
        # By the text, since parsing needs DuckDB. `*` and COLUMNS() read any column, and SQL doubles a quote.
        rules = " ".join((*self.rules.key, self.rules.invalid_when or "")).lower()
        return (
            details is None
            or "columns" in rules
            or "*" in rules
            or any('"' in name or name.lower() in rules for name in details.columns)
        )

    def redactions(self, acts: Iterable[Act[Effect | RowChange]]) -> list[tuple[str, str | None]]:
        objects = self.objects
        if not objects.tombstones:
            return []
        named = (name for act in acts for name in act.effect.objects())
        return [(name, objects.current(name)) for name in named if name in objects.tombstones]

    def is_rewritten(self, act: Act[Batch]) -> bool:
        """Whether a redaction changed its rows."""
        return any(part in self.objects.tombstones for part in act.effect.parts)

    @cached_property
    def has_rewritten_rows(self) -> bool:
        return bool(self.objects.tombstones) and any(map(self.is_rewritten, self.log.counting))

    def paths(self, acts: Iterable[Act[Batch | RowChange]]) -> list[Path]:
        """Their parts, in order."""
        paths: list[Path] = []
        for act in acts:
            try:
                paths += map(self.objects.path, act.effect.parts)
            except RedactedError as error:
                name = self.state.name(act.entry)
                raise RedactedError(
                    f"Table {self.name} needs what {name} stored, and {error} To go on without that entry: "
                    f"`labbook entry new --overturns {name} -m 'Its rows are gone'`."
                ) from None
        return paths

    def load(self, name: str | None, type: type[T]) -> T:
        key = (self.objects.current(name or ""), type)
        if key not in self.store.memory:
            self.store.memory[key] = self.objects.load(name, type)
        loaded: T = self.store.memory[key]
        return loaded

    def load_unless_redacted(self, name: str | None, type: type[T]) -> T | None:
        return self.load(name, type) if name and self.objects.current(name) else None

    @cached_property
    def rival_rules(self) -> dict[TableRules, str]:
        """The newest versions, each with an entry that states it. More than one is a contest."""
        acts = {act.entry: act.effect for act in self.log.rules}
        return {self.load(acts[entry].details, TableRules): entry for entry in self.state.graph.latest(acts)}

    @cached_property
    def rules(self) -> TableRules:
        return next(reversed(self.rival_rules), TableRules())

    def schema(self, name: str) -> Columns:
        return _checked(self.load(name, Schema).columns)

    def regraded_columns(self, regrade: Act[Regrade]) -> Columns:
        return _checked(self.load(regrade.effect.details, Regrading).columns)

    @cached_property
    def regrades(self) -> list[Act[Regrade]]:
        """A regrade of files that are all withdrawn has fallen with them, and its columns bind nothing."""
        log = self.log
        return [
            replace(act, standing="withdrawn")
            if log.files_in_force.isdisjoint(map(log.file_of, act.effect.touches))
            else act
            for act in log.regrades
        ]

    @cached_property
    def regraded(self) -> set[str]:
        """The columns that a regrade in force writes, in lower case."""
        return {name.lower() for act in self.regrades if act.counts for name in self.regraded_columns(act)}

    def contributions(self, counting: bool) -> list[tuple[str, Columns]]:
        """Entries with the columns that they bring, among effects that count or among those that do not."""
        found = []
        # What was withdrawn can be done without, and withdrawing is the way past a redacted object.
        with_redacted = nullcontext() if counting else suppress(RedactedError)
        for (schema, counts), entry in self.log.schemas.items():
            if counts == counting:
                with with_redacted:
                    found.append((entry, self.schema(schema)))
        for act in self.regrades:
            if act.counts == counting:
                with with_redacted:
                    found.append((act.entry, self.regraded_columns(act)))
        return found

    @cached_property
    def columns_in_force(self) -> Columns:
        """Raises RefusedError if types disagree."""
        columns: Columns = {}
        for _, added in self.contributions(counting=True):
            columns = combine_columns(columns, added)
        return columns

    @cached_property
    def columns_ever(self) -> Columns:
        """With those of withdrawn entries. Where types disagree, the column is text."""
        columns: Columns = {}
        for _, added in (*self.contributions(counting=True), *self.contributions(counting=False)):
            try:
                columns = combine_columns(columns, added)
            except RefusedError:
                for name, kind in added.items():
                    try:
                        columns = combine_columns(columns, {name: kind})
                    except RefusedError:
                        columns[spelled(name, columns) or name] = "VARCHAR"
        return columns

    @cached_property
    def columns_for_rules(self) -> Columns:
        """A rule outlives the batch that brought its column, which is then empty."""
        named = dict.fromkeys(filter(None, (*self.rules.key, self.rules.outcome, self.rules.unit)), NULL_TYPE)
        return with_missing(with_missing(self.columns_in_force, self.columns_ever), named)

    def columns_with(self, added: Columns) -> Columns:
        """`columns_for_rules` once these have come. What was withdrawn binds no type and no spelling."""
        return with_missing(combine_columns(self.columns_in_force, added), self.columns_for_rules)

    @cached_property
    def columns(self) -> Columns:
        """What a query sees. With every batch withdrawn, it sees no rows, and still the columns."""
        rules, in_force = self.rules, self.columns_in_force
        has_batches = any(counts for _, counts in self.log.schemas)
        named = {name.lower() for name in (*rules.key, rules.outcome, rules.unit) if name}
        return {
            name: kind
            for name, kind in self.columns_for_rules.items()
            if name in in_force or name.lower() in named or not has_batches
        }

    @cached_property
    def key(self) -> tuple[str, ...]:
        return tuple(spelled(name, self.columns) or name for name in self.rules.key)

    @cached_property
    def exhaustive_files(self) -> set[str]:
        """The newest record of a file says whether it is a whole population."""
        if not self.log.has_exhaustive:
            return set()
        newest = {self.log.file_of(act.entry): act.effect.exhaustive for act in self.log.counting}
        return {file for file, exhaustive in newest.items() if exhaustive}

    def in_order(self, entries: Iterable[str]) -> tuple[str, ...]:
        return tuple(sorted(set(entries), key=self.state.graph.position))

    def with_first_entries(self, entries: Collection[str]) -> tuple[str, ...]:
        """To correct a row that an update stored is also to correct the run that it updates."""
        return self.in_order((*entries, *map(self.log.file_of, entries)))

    def names(self, entries: Iterable[str]) -> list[str]:
        return [self.state.name(entry) for entry in entries]


def with_missing(columns: Columns, others: Columns) -> Columns:
    known = {name.lower() for name in columns}
    return columns | {name: kind for name, kind in others.items() if name.lower() not in known}


def _checked(columns: Columns) -> Columns:
    """Types become SQL, and a stranger may have written them."""
    return {name: render(parse(kind)) for name, kind in columns.items()}
