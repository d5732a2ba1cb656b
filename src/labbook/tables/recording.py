"""Adding rows to a table."""

import os
import shlex
from collections.abc import Mapping
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from labbook import readers
from labbook.errors import RefusedError
from labbook.ledger.effects import Batch, Effect, Rules
from labbook.readers import Input, Progress, Reading
from labbook.tables.accounts import Recorded
from labbook.tables.catalog import Tables, table_name
from labbook.tables.options import RecordOptions, reader_options
from labbook.tables.rules import changed, checked, same_rules
from labbook.tables.scans import OWN_PREFIX
from labbook.tables.staging import Staging, put_all
from labbook.tables.stored import Columns, Origin, Schema, TableRules
from labbook.tables.table import Table


class RecordPlan(Struct, frozen=True, kw_only=True):
    """All that is known before a row is read."""

    table: str
    columns: Columns
    rules: TableRules
    set: Mapping[str, object]
    updates: str | None
    options: RecordOptions


class RecordReport(Struct, frozen=True, kw_only=True):
    table: str
    rows: int
    """How many were read."""
    columns: Columns
    invalid: int
    """How many of the stored rows the invalid-when rule marks."""
    new_rules: TableRules | None
    """Set if this entry stated the table's rules."""
    batch: Recorded

    @property
    def title(self) -> str:
        sources = self.batch.origin.sources
        if self.batch.updates:
            return f"Update {sources[0].name if len(sources) == 1 else 'rows'} in {self.table}"
        return f"Record {sources[0].name if len(sources) == 1 else 'rows'} in {self.table}"


def plan_record(tables: Tables, name: str, options: RecordOptions, updates: str | None) -> RecordPlan:
    """Refuses what can be refused without rows. `updates` is the id that the `update` option names."""
    table = tables.resolved_or_new(table_name(name))
    rules = changed(table.rules, options)
    if table.log.batches and not same_rules(rules, table.rules):
        flags = (f"--{n} {shlex.quote(v)}" for n, v in changed(TableRules(), options).stated().items())
        raise RefusedError(
            f"Table {table.name} has other rules ({table.rules}), and they apply to all its rows. Leave the "
            f"rules out, or change them first: `labbook table set {table.name} {' '.join(flags)}`."
        )
    return RecordPlan(
        table=table.name,
        columns=table.columns_in_force,
        rules=table.rules if table.log.batches else rules,
        set=options.get("set") or {},
        updates=updates,
        options=options,
    )


def read_rows(
    tables: Tables, plan: RecordPlan, rows: Input, scratch: Path, progress: Progress | None
) -> Reading:
    with tables.store.cursor("The rows cannot be read") as cursor:
        return readers.read(
            rows,
            cursor,
            scratch,
            set_columns=plan.set,
            existing=plan.columns,
            key=plan.rules.key,
            options=reader_options(plan.options, append=bool(plan.options.get("append"))),
            progress=progress,
        )


def stage_rows(
    draft: Staging, tables: Tables, plan: RecordPlan, reading: Reading, progress: Progress | None
) -> RecordReport:
    """Adds the effects to the draft, or refuses and adds none."""
    table = tables.resolved_or_new(plan.table)
    columns = readers.combine_columns(table.columns_in_force, reading.columns)
    rules = plan.rules
    effects: list[Effect] = []
    if not table.log.batches:
        rules = checked(table, rules, columns)
        effects.append(Rules(table=table.name, details=draft.put_json(rules)))
    origin = Origin(sources=reading.sources, note=reading.note, remarks=reading.remarks)
    batch = Batch(
        table=table.name,
        id=os.urandom(6).hex(),
        schema=draft.put_json(Schema(reading.columns)),
        parts=put_all(draft, reading.parts),
        rows=reading.part_rows,
        exhaustive=bool(plan.options.get("exhaustive")),
        details=draft.put_json(origin),
    )
    draft.effects += [*effects, batch]
    account = Recorded(
        table=table.name,
        batch=batch.id,
        rows=reading.rows,
        columns=reading.columns,
        exhaustive=batch.exhaustive,
        updates=None,
        origin=origin,
    )
    return RecordReport(
        table=table.name, rows=reading.rows, columns=reading.columns, invalid=0, new_rules=None, batch=account
    )
