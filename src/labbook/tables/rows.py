"""A table's rows as SQL: overlays first, then the invalid-when rule and invalidations, then the key."""

from collections.abc import Sequence
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import TypeVar

from labbook import engine
from labbook.engine.catalog import TableSource
from labbook.engine.quoting import identifier, spelled
from labbook.ledger.effects import Batch, Regrade
from labbook.readers.parts import parquet_sql
from labbook.tables.log import Act
from labbook.tables.patches import Cells, Patch
from labbook.tables.scans import (
    PLACE_COLUMNS,
    ROW_ID,
    Scanner,
    Segment,
    aliased,
    batch_of,
    files_sql,
    listed,
    ordinal_of,
    per_file,
    recast,
    sql,
    typed,
    union,
)
from labbook.tables.store import TableStore
from labbook.tables.stored import Columns
from labbook.tables.table import Table, with_missing

Stored = TypeVar("Stored", Batch, Regrade)
_SAVED_ROWS, _SAVED_BATCHES, _SAVED_BYTES = 20_000, 500, 1_000_000
_UNCORRECTED = "false AS _lb_invalidated, NULL::VARCHAR AS _lb_regraded_by"


class Rows:
    """Its SQL reads cache files, so make one for each job. It does not ask whether the table is contested."""

    def __init__(self, table: Table, columns: Columns | None = None, file: str | None = None) -> None:
        """`columns` may be wider than the table's own. `file` keeps only that entry's rows and its updates'."""
        self.table = table
        self.columns = columns or table.columns_for_rules
        log = table.log
        self.batches = [act for act in log.batches if act.counts and file in (None, log.file_of(act.entry))]
        self.at_most = sum(sum(act.effect.rows) for act in self.batches)
        self.scanner = Scanner(table)
        self.patch = Patch(table, self.scanner, self.columns)
        self.may_have_invalid = bool(table.rules.invalid_when or self.patch.invalidations)

    @cached_property
    def segments(self) -> list[Segment]:
        return self.scanner.segments(self.batches, self.columns)

    @cached_property
    def recorded(self) -> str:
        """The rows in force as they were recorded, without their corrections."""
        return union([rows for _, rows in self._runs()])

    @cached_property
    def graded(self) -> str:
        """The rows in force as corrected, with `_valid`, `_lb_invalidated` and `_lb_regraded_by`."""
        return self.judged(union([self.corrected(rows, touched) for touched, rows in self._runs()]))

    def gone_corrected(self) -> str | None:
        """Corrected rows that updates removed, as recorded. `_entry` is the update."""
        patch = self.patch
        if not (patch.retirements and patch.corrected_files):
            return None
        return sql(
            "gone_corrected",
            stored=union([segment.sql for segment in self.segments]),
            batch=batch_of("c0"),
            ordinal=ordinal_of("c0"),
            entry=per_file([act.entry for act in patch.retirements for _ in act.effect.parts], "VARCHAR"),
            files=files_sql(self.table.paths(patch.retirements), 1),
            patch=patch.corrections,
            recorded=self.recorded,
        )

    def corrected(self, rows: str, touched: bool = True) -> str:
        if not (touched and self.patch.corrected_files):
            return f"SELECT *, {_UNCORRECTED} FROM ({rows})"
        values = self.patch.cells.applied(self.columns)
        return sql("corrected", values=values, places=PLACE_COLUMNS, rows=rows, patch=self.patch.corrections)

    def judged(self, corrected: str) -> str:
        if not self.may_have_invalid:
            return f"SELECT *, true AS _valid FROM ({corrected})"
        breaks_rule = invalid_sql(self.table.store, self.table.rules.invalid_when, self.columns)
        return f"SELECT *, NOT (_lb_invalidated OR {breaks_rule}) AS _valid FROM ({corrected})"

    @cached_property
    def trials(self) -> str:
        """`graded` without the invalid trials that have been run again."""
        if not self._settled:
            return self.graded
        return f"SELECT * FROM ({self.graded}) ANTI JOIN ({self._settled}) USING (_batch, _ordinal)"

    @cached_property
    def _settled(self) -> str | None:
        """Worked out once for each state of the table. Mostly there are none, and then queries join nothing."""
        table = self.table
        if not (table.key and self.may_have_invalid):
            return None
        question = ("settled", table.validity_digest)

        def select(_: Path) -> str:
            return sql("settled", graded=self.graded, key=listed(table.key), no_key=any_null(table.key))

        def in_file() -> str:
            return f"FROM {parquet_sql([self.scanner.files.file('patches', question, select)])}"

        def are_any() -> bool:
            query = f"{in_file()} LIMIT 1"
            with table.store.cursor(f"Table {table.name} cannot be read") as cursor:
                return bool(cursor.execute(query).fetchall())

        return in_file() if table.store.answer(question, bool, are_any) else None

    def for_queries(self, trials: str) -> str:
        shown = listed(self.table.columns)
        return f"SELECT {shown}, {ROW_ID} AS _row, _entry, _valid, _exhaustive FROM ({trials})"

    def source(self) -> TableSource:
        table, rules = self.table, self.table.rules
        trials = self._saved_trials() if self._is_worth_saving() else self.for_queries(self.trials)
        return TableSource(
            name=table.name,
            columns=table.columns,
            trials=trials,
            history=self._history(),
            key=table.key,
            outcome=rules.outcome and spelled(rules.outcome, table.columns),
            unit=rules.unit and spelled(rules.unit, table.columns),
            invalid=self._count_invalid(trials) if self.may_have_invalid else 0,
            may_have_invalid=self.may_have_invalid,
            may_be_exhaustive=bool(table.exhaustive_files),
        )

    def _is_worth_saving(self) -> bool:
        """For a small table, planning the joins costs more than running them, and each query plans several."""
        patch = self.patch
        if not (patch.corrected_files or patch.retirements or self._settled):
            return False
        if self.at_most > _SAVED_ROWS or len(self.batches) > _SAVED_BATCHES:
            return False
        paths = self.table.paths([*self.batches, *patch.cells.regrades])
        return sum(path.stat().st_size for path in paths) <= _SAVED_BYTES

    def _saved_trials(self) -> str:
        table = self.table
        depends_on = (table.rows_digest, self.columns, [act.entry for act in self.batches])
        ordered = f"{self.for_queries(self.trials)} ORDER BY _lb_place, _ordinal"
        path = self.scanner.files.file("trials", depends_on, lambda _: ordered)
        values = aliased(typed(table.columns, table.columns, by_position=False))
        return f"SELECT {values}, _row, _entry, _valid, _exhaustive FROM {parquet_sql([path])}"

    def _count_invalid(self, trials: str) -> int:
        table = self.table

        def count() -> int:
            with table.store.cursor(f"Table {table.name} cannot be read") as cursor:
                return int(
                    cursor.execute(f"SELECT count(*) FROM ({trials}) WHERE NOT _valid").fetchall()[0][0]
                )

        return table.store.answer(("invalid", table.validity_digest, self.columns), int, count)

    def _runs(self) -> list[tuple[bool, str]]:
        """Neighbouring segments that need the same joins, and whether a correction may touch them."""
        patch, file_of = self.patch, self.table.log.file_of

        def joins(segment: Segment) -> tuple[bool, bool]:
            entries = [act.entry for act in segment.batches]
            return (
                not patch.corrected_files.isdisjoint(map(file_of, entries)),
                not patch.thinned_entries.isdisjoint(entries),
            )

        if not (patch.corrected_files or patch.thinned_entries):
            return [(False, union([segment.sql for segment in self.segments]))]
        runs = []
        for (touched, thinned), segments in groupby(self.segments, key=joins):
            rows = union([segment.sql for segment in segments])
            if thinned:
                rows = f"SELECT * FROM ({rows}) ANTI JOIN {patch.retired} USING (_batch, _ordinal)"
            runs.append((touched, rows))
        return runs

    def _history(self) -> str:
        table, patch = self.table, self.patch
        ever = with_missing(table.columns_ever, table.columns)

        def versions(rows: str, status: str, entry: str = "_entry", stored: Columns = self.columns) -> str:
            return recast(rows, stored, ever, f"{ROW_ID} AS _row, {status} AS _status, {entry} AS _entry")

        grader = "coalesce(_lb_regraded_by, _entry)"
        selects = [versions(self.trials, "if(_valid, 'valid', 'invalid')", grader)]
        if self._settled:
            settled = f"SELECT * FROM ({self.graded}) SEMI JOIN ({self._settled}) USING (_batch, _ordinal)"
            selects.append(versions(settled, "'settled'", grader))
        if patch.retirements:
            stored = union([segment.sql for segment in self.segments])
            retired = f"SELECT * FROM ({stored}) SEMI JOIN {patch.retired} USING (_batch, _ordinal)"
            selects.append(versions(retired, "'retired'"))
        if withdrawn := self._readable([act for act in table.log.batches if not act.counts]):
            selects.append(versions(self.scanner.scan(withdrawn, ever), "'withdrawn'", stored=ever))
        if regrades := self._readable(table.regrades):
            cells = Cells(table, regrades, ever)
            earlier = sql(
                "earlier_grades",
                recorded=recast(self.recorded, self.columns, ever),
                writes=cells.writes(),
                cells=", ".join(sql("cell_so_far", field=field) for field in cells.fields.values()),
                columns=listed(ever),
                values=cells.applied(ever),
            )
            selects.append(versions(earlier, "_status", stored=ever))
        return union(selects)

    def _readable(self, acts: Sequence[Act[Stored]]) -> list[Act[Stored]]:
        """A withdrawn entry whose objects were redacted drops out of the history."""
        current = self.table.objects.current
        return [act for act in acts if act.counts or all(map(current, _needed(act.effect)))]


def any_null(names: Sequence[str]) -> str:
    return "(" + (" OR ".join(f"{identifier(name)} IS NULL" for name in names) or "false") + ")"


def _needed(effect: Batch | Regrade) -> tuple[str, ...]:
    return (effect.schema, *effect.parts) if isinstance(effect, Batch) else effect.objects()


def invalid_sql(store: TableStore, condition: str | None, columns: Columns) -> str:
    """Where an invalid-when rule is true of a row."""
    if not condition:
        return "false"
    question = ("condition", condition, tuple(columns.items()))
    if question not in store.memory:
        store.memory[question] = store.answer(question, str, lambda: engine.row_condition(condition, columns))
    return f"({store.memory[question]})"
