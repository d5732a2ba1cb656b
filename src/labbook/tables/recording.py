"""Adding rows to a table."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from labbook import readers
from labbook.engine.quoting import spelled
from labbook.errors import RefusedError
from labbook.ledger.effects import Batch, Effect, Retire, RowChange, Rules
from labbook.readers import Input, Progress, Reading
from labbook.readers.python_rows import builtin
from labbook.tables.accounts import Recorded, recorded
from labbook.tables.arrivals import Arrival
from labbook.tables.catalog import Tables, table_name
from labbook.tables.contests import refuse_contests, setting
from labbook.tables.disagreements import rival_updates, unresolvable
from labbook.tables.fingerprints import is_clear
from labbook.tables.log import Act
from labbook.tables.options import RecordOptions, reader_options
from labbook.tables.patches import invalid_sql
from labbook.tables.rows import Rows
from labbook.tables.rules import changed, check_names, checked, same_rules
from labbook.tables.scans import SMALL_BATCH_ROWS, reading_sql
from labbook.tables.scorers import holds_logs
from labbook.tables.staging import Staging, put_all
from labbook.tables.stored import Columns, Delta, Origin, Schema, TableRules
from labbook.tables.table import Table
from labbook.tables.updates import Update


class RecordPlan(Struct, frozen=True, kw_only=True):
    """All that is known before a row is read."""

    table: str
    columns: Columns
    rules: TableRules
    set: Mapping[str, object]
    inherited: tuple[str, ...]
    """Those of `set` that come from the file's earlier record. They give way to a row's own value."""
    reset: frozenset[str]
    """Those, in lower case, that were set to another value then."""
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
    refuse_contests(unresolvable(table))
    rules = changed(table.rules, options)
    if table.log.batches and not same_rules(rules, table.rules):
        command = setting(table.name, changed(TableRules(), options).stated())
        raise RefusedError(
            f"Table {table.name} has {f'other rules ({table.rules})' if table.rules.stated() else 'no rules'}, "
            f"and rules apply to all its rows. Leave them out, or change them first: `{command}`."
        )
    constants = dict(options.get("set") or {})
    earlier = _earlier_origin(table, updates).set if updates else {}
    given = {name.lower(): str(value) for name, value in constants.items()}
    inherited = {name: value for name, value in earlier.items() if name.lower() not in given}
    return RecordPlan(
        table=table.name,
        columns=table.columns_in_force,
        rules=table.rules if table.log.batches else rules,
        set=inherited | constants,
        inherited=tuple(inherited),
        reset=frozenset(
            n.lower() for n, value in earlier.items() if str(value) != given.get(n.lower(), str(value))
        ),
        updates=updates,
        options=options,
    )


def _earlier_origin(table: Table, updates: str) -> Origin:
    """That of the newest record of the file, which must be in force."""
    log, name = table.log, table.state.name(updates)
    if all(act.entry != updates for act in log.batches):
        raise RefusedError(
            f"{name} recorded no rows in table {table.name}, so it has no file to update. "
            f"`labbook table show {table.name}` lists the entries that did."
        )
    file = log.file_of(updates)
    refuse_contests([contest for contest in rival_updates(table) if log.file_of(contest.entries[0]) == file])
    if not (acts := [act for act in log.counting if log.file_of(act.entry) == file]):
        raise RefusedError(f"The rows of {name} are withdrawn. Record the file without --update.")
    return table.load_unless_redacted(acts[-1].effect.details, Origin) or Origin()


def read_rows(
    tables: Tables, plan: RecordPlan, rows: Input, scratch: Path, progress: Progress | None
) -> Reading:
    are_dicts = isinstance(rows, list) and all(type(row) is dict for row in rows)
    with tables.store.cursor("The rows cannot be read", reuse=are_dicts) as cursor:
        return readers.read(
            rows,
            cursor,
            scratch,
            set_columns=plan.set,
            defaults=plan.inherited,
            existing=plan.columns,
            key=plan.rules.key,
            options=reader_options(plan.options, append=bool(plan.options.get("append"))),
            progress=progress,
        )


def stage_rows(
    draft: Staging, tables: Tables, plan: RecordPlan, reading: Reading, progress: Progress | None
) -> RecordReport:
    """Adds the effects to the draft, or refuses and adds none."""
    table, options = tables.resolved_or_new(plan.table), plan.options
    check_names(reading.columns)
    columns = table.columns_with(reading.columns)
    rules, remarks = _rules(table, plan, reading, columns)
    batch_id = os.urandom(6).hex()
    if progress:
        progress("Checking that nothing counts twice", None)
    doing = f"The rows cannot be checked against table {table.name} ({rules})"
    with table.store.cursor(doing, reuse=reading.rows <= SMALL_BATCH_ROWS and not plan.updates) as cursor:
        breaks_rule = invalid_sql(table.store, rules.invalid_when, columns)
        key = tuple(spelled(name, columns) or name for name in rules.key)
        shared = tuple(name for name in table.columns_in_force if spelled(name, reading.columns))
        compared = () if options.get("append") else tuple(columns) if key else shared
        arrival = Arrival(
            table=table,
            cursor=cursor,
            rows=f"SELECT *, NOT {breaks_rule} AS _valid FROM ({reading_sql(reading, columns)})",
            count=reading.rows,
            key=key,
            compared=compared,
            texts=() if key else tuple(name for name in compared if columns[name] == "VARCHAR"),
            is_update=bool(plan.updates),
            locate=reading.locate,
        )
        if plan.updates:
            stored = _updated(draft, tables, arrival, plan, reading, columns)
        else:
            invalid = _admit(arrival, batch_id, columns, reading, bool(rules.invalid_when))
            stored = _Stored(dict(zip(reading.parts, reading.part_rows, strict=True)), invalid)
            if reading.rules and holds_logs(table):
                arrival.check_scorers(Rows(table, columns).recorded)
    constants = {n: v for n, v in plan.set.items() if n.lower() not in reading.unused_defaults}
    origin = Origin(
        sources=reading.sources,
        set=msgspec.json.decode(msgspec.json.encode(constants, enc_hook=builtin)) if constants else {},
        appended=bool(options.get("append")),
        note=reading.note,
        remarks=(*reading.remarks, *remarks, *stored.remarks, *_corrections_left_behind(tables, table)),
        headlines=tuple(map(str, reading.headlines)),
        delta=stored.delta,
    )
    batch = Batch(
        table=table.name,
        id=batch_id,
        schema=draft.put_json(Schema(reading.columns)),
        rows=tuple(stored.parts.values()),
        exhaustive=bool(options.get("exhaustive")),
        updates=plan.updates,
        details=None if origin == Origin() else draft.put_json(origin),
        parts=put_all(draft, stored.parts),
    )
    new_rules = rules if rules.stated() and not table.log.batches else None
    effects: list[Effect] = [Rules(table=table.name, details=draft.put_json(rules))] if new_rules else []
    draft.effects += [*effects, batch, *stored.retirements]
    return RecordReport(
        table=table.name,
        rows=reading.rows,
        columns=reading.columns,
        invalid=stored.invalid,
        new_rules=new_rules,
        batch=recorded(table, batch, reading.columns, origin),
    )


def _rules(
    table: Table, plan: RecordPlan, reading: Reading, columns: Columns
) -> tuple[TableRules, list[str]]:
    suggested = TableRules(**asdict(reading.rules)) if reading.rules else TableRules()
    if not table.log.batches:
        return checked(table, changed(suggested, plan.options), columns), []
    lacking = {name: value for name, value in suggested.stated().items() if name not in plan.rules.stated()}
    remark = f"The log suggests rules that the table lacks. To adopt them: {setting(table.name, lacking)}"
    return plan.rules, [remark] if lacking else []


def _corrections_left_behind(tables: Tables, table: Table) -> Iterator[str]:
    replaced = {entry for entry, standing in tables.assumed.items() if standing == "withdrawn"}
    acts: tuple[Act[RowChange], ...] = (*table.log.regrades, *table.log.invalidations) if replaced else ()
    if lost := [act.entry for act in acts if act.counts and not replaced.isdisjoint(act.effect.touches)]:
        yield (
            f"The rows that this replaces were corrected by {', '.join(table.names(table.in_order(lost)))}. "
            "That does not carry over to the new rows, as it would with --update."
        )


class _Stored(Struct, frozen=True):
    parts: dict[Path, int]
    invalid: int
    delta: Delta | None = None
    retirements: list[Retire] = []
    remarks: list[str] = []


def _admit(arrival: Arrival, batch_id: str, columns: Columns, reading: Reading, has_rule: bool) -> int:
    """Checks new rows against the table, and counts the invalid ones."""
    table = arrival.table
    invalid = arrival.count_invalid() if has_rule else 0
    if table.log.batches and is_clear(arrival, batch_id, columns, reading):
        return invalid
    arrival.check_own_key()
    if table.log.batches and (arrival.compared or arrival.key):
        rows = Rows(table, columns)
        arrival.check_repeats(arrival.rows, rows, rows.recorded)
        arrival.check_key_against(rows.graded)
    return invalid


def _updated(
    draft: Staging, tables: Tables, arrival: Arrival, plan: RecordPlan, reading: Reading, columns: Columns
) -> _Stored:
    table = arrival.table
    file = table.log.file_of(plan.updates or "")
    update = Update(draft, arrival.cursor, table, file, reading, columns)
    delta = update.match(tables, plan.reset)
    was_exhaustive, is_exhaustive = file in table.exhaustive_files, bool(plan.options.get("exhaustive"))
    if delta.unchanged == reading.rows and not delta.retired and was_exhaustive == is_exhaustive:
        same = f"These are the rows of {table.state.name(file)} as they stand: nothing has changed."
        raise RefusedError(" ".join([same, *update.remarks]))
    if was_exhaustive and not is_exhaustive:
        update.remarks.append("Without --exhaustive, the file's rows count as a sample from now on.")
    arrival = replace(arrival, rows=update.arriving)
    rows = Rows(table, columns)
    arrival.check_own_key()
    arrival.check_repeats(update.arriving_as_recorded, rows, update.of_other_files(rows.recorded))
    arrival.check_key_against(update.staying(rows.graded))
    if reading.rules and holds_logs(table):
        arrival.check_scorers(update.staying(rows.recorded))
    return _Stored(update.write_rows(), arrival.count_invalid(), delta, update.retirements(), update.remarks)
