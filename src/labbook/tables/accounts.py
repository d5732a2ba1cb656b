"""What an entry did to a table, as values and in words. `lines` shows no row, so a public page may carry it."""

from collections.abc import Iterator

from msgspec import Struct

from labbook.ledger.effects import Batch, Effect, Invalidate, Regrade, Rules
from labbook.phrases import count
from labbook.tables.stored import (
    ColumnChange,
    Columns,
    Delta,
    Invalidation,
    Origin,
    Regrading,
    Schema,
    TableRules,
)
from labbook.tables.table import Table


class _Account(Struct, frozen=True, kw_only=True, tag_field="did"):
    table: str


class Recorded(_Account, frozen=True, tag="recorded"):
    batch: str
    rows: int
    """How many it stored. For an update, `origin.delta` has the rest."""
    columns: Columns
    exhaustive: bool
    updates: str | None
    """The name of the entry whose file it updates."""
    origin: Origin

    def lines(self) -> list[str]:
        origin = self.origin
        files = [source.name for source in origin.sources]
        source = (
            f" from {', '.join(files) if len(files) <= 3 else count(len(files), 'file')}" if files else ""
        )
        if self.updates:
            lines = [f"Updated the rows of {self.updates} in {self.table}{source}.", *_delta(origin.delta)]
        else:
            as_new = ", declared new trials" if origin.appended else ""
            lines = [f"Recorded {count(self.rows, 'row')} in {self.table}{source}{as_new}."]
        if self.exhaustive:
            lines.append("They are a whole population, not a sample.")
        return [*lines, *origin.headlines]


class Invalidated(_Account, frozen=True, tag="invalidated"):
    touches: tuple[str, ...]
    """The names of the entries that recorded the rows."""
    details: Invalidation | None
    """None if redacted."""

    def lines(self) -> list[str]:
        if not (details := self.details):
            return [f"Invalidated rows of {self.table}; the details were redacted."]
        return [
            f"Invalidated {details.rows:,} of {count(details.of, 'valid row')} in {self.table}, "
            f"where {details.where}"
        ]


class Regraded(_Account, frozen=True, tag="regraded"):
    touches: tuple[str, ...]
    details: Regrading | None

    def lines(self) -> list[str]:
        if not (details := self.details):
            return [f"Regraded rows of {self.table}; the details were redacted."]
        lines = [
            f"Regraded {details.rows:,} of {count(details.of, 'row')} in {self.table}, matched on "
            f"{', '.join(details.on)}: {details.changed:,} changed, {details.of - details.rows:,} not mentioned."
        ]
        return [*lines, *map(_change, details.changes)]


class Ruled(_Account, frozen=True, tag="ruled"):
    rules: TableRules | None
    before: tuple[TableRules, ...]
    """What it replaced: nothing for a table's first rules, and several if it settled a contest."""

    def lines(self) -> list[str]:
        now = f"Rules of {self.table}: {'redacted' if self.rules is None else self.rules}"
        return [now, *(f"Before: {rules}" for rules in self.before)]


Account = Recorded | Invalidated | Regraded | Ruled


def account_of(table: Table, effect: Effect, entry: str) -> Account | None:
    load = table.load_unless_redacted
    match effect:
        case Batch():
            schema = load(effect.schema, Schema)
            return recorded(
                table, effect, schema.columns if schema else {}, load(effect.details, Origin) or Origin()
            )
        case Invalidate():
            touches = tuple(table.names(effect.touches))
            return Invalidated(table=table.name, touches=touches, details=load(effect.details, Invalidation))
        case Regrade():
            touches = tuple(table.names(effect.touches))
            return Regraded(table=table.name, touches=touches, details=load(effect.details, Regrading))
        case Rules():
            graph = table.state.graph
            seen = {a.entry: a.effect for a in table.log.rules if graph.precedes(a.entry, entry)}
            before = dict.fromkeys(load(seen[earlier].details, TableRules) for earlier in graph.latest(seen))
            rules = load(effect.details, TableRules)
            return Ruled(table=table.name, rules=rules, before=tuple(filter(None, before)))
    return None


def recorded(table: Table, batch: Batch, columns: Columns, origin: Origin) -> Recorded:
    return Recorded(
        table=table.name,
        batch=batch.id,
        rows=sum(batch.rows),
        columns=columns,
        exhaustive=batch.exhaustive,
        updates=batch.updates and table.state.name(batch.updates),
        origin=origin,
    )


def _delta(delta: Delta | None) -> Iterator[str]:
    if not delta:
        return
    yield (
        f"{delta.unchanged:,} unchanged, {delta.added:,} added, {delta.edited:,} edited, "
        f"{delta.rerun:,} re-run, {delta.retired:,} retired."
    )
    if delta.corrected_edited:
        yield f"Edited rows whose corrections still hold: {delta.corrected_edited:,}."
    if delta.corrected_retired:
        yield f"Corrected rows that were retired or re-run, with their corrections: {delta.corrected_retired:,}."


def _change(change: ColumnChange) -> str:
    name = f"{change.name} (new column)" if change.is_new else change.name
    moved = [cell for cell in change.matrix if cell.old != cell.new]
    same = [cell for cell in change.matrix if cell.old == cell.new]
    line = f"{name}: {change.changed:,} changed"
    if moved:
        line += (
            f" ({'; '.join(f'{_shown(cell.old)} -> {_shown(cell.new)}: {cell.rows:,}' for cell in moved)})"
        )
    if same:
        counts = "; ".join(f"{_shown(cell.old)}: {cell.rows:,}" for cell in same)
        line += f", {sum(cell.rows for cell in same):,} as before ({counts})"
    return line


def _shown(value: str | None) -> str:
    return "NULL" if value is None else value
