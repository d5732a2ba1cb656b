"""A table's rows as SQL: overlays first, then the invalid-when rule and invalidations, then the key."""

from collections.abc import Sequence
from functools import cached_property
from typing import TypeVar

from labbook.engine.catalog import TableSource
from labbook.engine.quoting import identifier, spelled
from labbook.ledger.effects import Batch, Regrade
from labbook.readers.parts import parquet_sql
from labbook.tables.log import Act
from labbook.tables.patches import Cells, Patch, stored_bytes
from labbook.tables.scans import (
    PLACE_COLUMNS,
    ROW_ID,
    Scanner,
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
from labbook.tables.stored import Columns
from labbook.tables.stretches import rows_in, stretches_of
from labbook.tables.table import Table, with_missing
from labbook.tables.validity import Validity

Stored = TypeVar("Stored", Batch, Regrade)
_SAVED_ROWS, _SAVED_BATCHES, _SAVED_BYTES = 20_000, 500, 1_000_000


class Rows:
    """Its SQL reads cache files, so make one for each job. It does not ask whether the table is contested."""

    def __init__(self, table: Table, columns: Columns | None = None, file: str | None = None) -> None:
        """`columns` may be wider than the table's own. `file` keeps only that entry's rows and its updates'."""
        self.table = table
        self.columns = columns or table.columns_for_rules
        log = table.log
        self.batches = (
            [act for act in log.counting if log.file_of(act.entry) == file] if file else log.counting
        )
        self.at_most = rows_in(self.batches) if file else log.counting_rows
        """How many rows the batches store, retired ones included."""
        self.scanner = Scanner(table)
        self.patch = Patch(table, self.scanner.files, self.columns)
        self._stretches = stretches_of(table, self.scanner, self.batches, self.patch)
        self.validity = Validity(table, self.scanner.files, self._stretches)

    @cached_property
    def recorded(self) -> str:
        """The rows in force as they were recorded, without their corrections."""
        return union([stretch.recorded for stretch in self._stretches])

    @cached_property
    def graded(self) -> str:
        """The rows in force as corrected, with `_valid`, `_lb_invalidated` and `_lb_regraded_by`."""
        return union([stretch.graded for stretch in self._stretches])

    @cached_property
    def trials(self) -> str:
        """`graded` without the invalid trials that have been run again."""
        return self._unsettled(self.graded)

    @cached_property
    def queried(self) -> str:
        """The trials with the columns that a query sees."""
        return self._saved_trials() if self._is_worth_saving() else self.for_queries(self.trials)

    def regraded(self) -> str | None:
        """The trials that a regrade wrote to."""
        touched = [stretch.graded for stretch in self._stretches if stretch.patch.cells.regrades]
        if not touched:
            return None
        return f"FROM ({self._unsettled(union(touched))}) WHERE _lb_regraded_by IS NOT NULL"

    def gone_corrected(self) -> str | None:
        """Corrected rows that updates removed, as recorded. `_entry` is the update."""
        patch = self.patch
        if not (patch.retirements and patch.corrected_files):
            return None

        def only_corrected(rows: str) -> str:
            ids = f"SELECT {PLACE_COLUMNS} FROM ({patch.corrected(rows)})"
            return f"{ids} WHERE _lb_invalidated OR _lb_regraded_by IS NOT NULL"

        return sql(
            "gone_corrected",
            stored=self._stored,
            corrected=only_corrected(patch.retired.versions_inside(self._stored)),
            batch=batch_of("c0"),
            ordinal=ordinal_of("c0"),
            entry=per_file([act.entry for act in patch.retirements for _ in act.effect.parts], "VARCHAR"),
            files=files_sql(self.table.paths(patch.retirements), 1),
            in_force=only_corrected(self.recorded),
        )

    def for_queries(self, trials: str) -> str:
        shown = listed(self.table.columns)
        return f"SELECT {shown}, {ROW_ID} AS _row, _entry, _valid, _exhaustive FROM ({trials})"

    def source(self) -> TableSource:
        table, rules = self.table, self.table.rules
        return TableSource(
            name=table.name,
            columns=table.columns,
            trials=self.queried,
            history=self._history(),
            key=table.key,
            outcome=rules.outcome and spelled(rules.outcome, table.columns),
            unit=rules.unit and spelled(rules.unit, table.columns),
            invalid=self.validity.invalid if self.patch.may_have_invalid else 0,
            may_have_invalid=self.patch.may_have_invalid,
            may_be_exhaustive=bool(table.exhaustive_files),
        )

    @property
    def _stored(self) -> str:
        """Every version in the batches, retired or not."""
        return union([segment.sql for stretch in self._stretches for segment in stretch.segments])

    @property
    def _has_settled(self) -> bool:
        return bool(self.table.key and self.patch.may_have_invalid and self.validity.settled)

    def _unsettled(self, graded: str) -> str:
        return self.validity.settled_versions.versions_outside(graded) if self._has_settled else graded

    def _is_worth_saving(self) -> bool:
        """For a small table, planning the joins costs more than running them, and each query plans several."""
        patch = self.patch
        if not (patch.corrected_files or patch.retirements or self._has_settled):
            return False
        if len(self.batches) > _SAVED_BATCHES or self.at_most > _SAVED_ROWS:
            return False
        return stored_bytes(self.table, [*self.batches, *patch.cells.regrades]) <= _SAVED_BYTES

    def _saved_trials(self) -> str:
        table = self.table
        depends_on = (table.rows_digest, self.columns, [act.entry for act in self.batches])
        path = self.scanner.files.file(
            "trials", depends_on, lambda _: f"{self.for_queries(self.trials)} ORDER BY _lb_place, _ordinal"
        )
        values = aliased(typed(table.columns, table.columns, by_position=False))
        return f"SELECT {values}, _row, _entry, _valid, _exhaustive FROM {parquet_sql([path])}"

    def _history(self) -> str:
        table, patch = self.table, self.patch
        ever = with_missing(table.columns_ever, table.columns)

        def versions(rows: str, status: str, entry: str = "_entry", stored: Columns = self.columns) -> str:
            return recast(rows, stored, ever, f"{ROW_ID} AS _row, {status} AS _status, {entry} AS _entry")

        grader = "coalesce(_lb_regraded_by, _entry)"
        selects = [versions(self.trials, "if(_valid, 'valid', 'invalid')", grader)]
        if self._has_settled:
            settled = self.validity.settled_versions.versions_inside(self.graded)
            selects.append(versions(settled, "'settled'", grader))
        if patch.retirements:
            selects.append(versions(patch.retired.versions_inside(self._stored), "'retired'"))
        log = table.log
        has_withdrawn = len(log.counting) < len(log.batches)
        if has_withdrawn and (withdrawn := self._readable([act for act in log.batches if not act.counts])):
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
