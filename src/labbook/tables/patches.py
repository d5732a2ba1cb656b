"""Corrections as a patch: however many there are, a query joins once for regrades and once for invalidations."""

from collections.abc import Sequence, Set
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import TypeVar

from labbook import engine
from labbook.engine.quoting import identifier
from labbook.ledger.effects import Batch, Regrade, RowChange
from labbook.readers.parts import parquet_sql
from labbook.tables.cached_files import CachedFiles
from labbook.tables.log import Act
from labbook.tables.row_sets import RowSet, cached_set, words_of
from labbook.tables.scans import PLACE_COLUMNS, batch_of, files_sql, ordinal_of, per_file, sql, typed, union
from labbook.tables.store import TableStore
from labbook.tables.stored import Columns, Regrading
from labbook.tables.table import Table

Change = TypeVar("Change", bound=RowChange)
LONG_LIST_BYTES = 100_000


class Cells:
    """What some regrades wrote. A cell is `{'v': value}`, or NULL where nothing was written."""

    def __init__(self, table: Table, regrades: Sequence[Act[Regrade]], columns: Columns) -> None:
        self._table = table
        self.regrades = regrades
        written = {name.lower() for act in regrades for name in table.regraded_columns(act)}
        self.columns = {name: kind for name, kind in columns.items() if name.lower() in written}
        self.fields = {name: f"_lb_cell{n}" for n, name in enumerate(self.columns)}

    def writes(self) -> str:
        """One row for each row of each regrade."""
        ordered = sorted(self.regrades, key=self._layout)
        return union([self._writes(list(acts)) for _, acts in groupby(ordered, key=self._layout)])

    def applied(self, columns: Columns) -> str:
        """The columns of a row that has been joined to its cells."""
        return ", ".join(
            f"CASE WHEN {field} IS NULL THEN {identifier(name)} ELSE {field}['v'] END AS {identifier(name)}"
            if (field := self.fields.get(name))
            else identifier(name)
            for name in columns
        )

    def _layout(self, act: Act[Regrade]) -> tuple[str, str]:
        regrading = self._table.load(act.effect.details, Regrading)
        return repr(regrading.columns), regrading.blanks

    def _writes(self, regrades: Sequence[Act[Regrade]]) -> str:
        table = self._table
        stored = table.regraded_columns(regrades[0])
        clears = table.load(regrades[0].effect.details, Regrading).blanks == "clear"
        written = {name.lower() for name in stored}
        cells = []
        for name, value in typed({"_row": "VARCHAR"} | stored, self.columns).items():
            is_written = "true" if clears and name.lower() in written else f"{value} IS NOT NULL"
            cells.append(f"CASE WHEN {is_written} THEN {{'v': {value}}} END AS {self.fields[name]}")
        owners = [act for act in regrades for _ in act.effect.parts]
        paths = table.paths(regrades)
        return sql(
            "written_cells",
            batch=batch_of("c0"),
            ordinal=ordinal_of("c0"),
            place=per_file([act.place for act in owners], "INTEGER"),
            entry=per_file([act.entry for act in owners], "VARCHAR"),
            counts=per_file([act.counts for act in owners], "BOOLEAN"),
            cells=", ".join(cells),
            files=files_sql(paths, len(stored) + 1),
        )


class Patch:
    def __init__(
        self, table: Table, cache: CachedFiles, columns: Columns, files: Set[str] | None = None
    ) -> None:
        """`files` are first entries of recorded files. Given those, it holds only what touches one of them."""
        self._table = table
        self._cache = cache
        self.columns = columns
        log = table.log

        def in_force(acts: Sequence[Act[Change]]) -> list[Act[Change]]:
            return [
                act
                for act in acts
                if act.counts
                and (files is None or not files.isdisjoint(map(log.file_of, act.effect.touches)))
            ]

        self.cells = Cells(table, in_force(table.regrades), columns)
        self.invalidations = in_force(log.invalidations)
        self.retirements = in_force(log.retirements)
        self.may_have_invalid = bool(table.rules.invalid_when or self.invalidations)
        # A correction follows its row through every update of the file.
        self.corrected_files = {
            log.file_of(entry)
            for act in (*self.cells.regrades, *self.invalidations)
            for entry in act.effect.touches
        }
        self.thinned_entries = {entry for act in self.retirements for entry in act.effect.touches}

    def within(self, batches: Sequence[Act[Batch]]) -> "Patch":
        files = {self._table.log.file_of(act.entry) for act in batches}
        return Patch(self._table, self._cache, self.columns, files)

    def corrected(self, rows: str, touched: bool = True) -> str:
        """A scan's rows with their newest cells, then `_lb_regraded_by` and `_lb_invalidated`."""
        if touched and self.cells.regrades:
            values = self.cells.applied(self.columns)
            rows = sql("regraded", values=values, places=PLACE_COLUMNS, rows=rows, cells=self._newest_cells)
        else:
            rows = f"SELECT *, NULL::VARCHAR AS _lb_regraded_by FROM ({rows})"
        if touched and self.invalidations:
            return self._invalidated.marking(rows, "_lb_invalidated", "row")
        return f"SELECT *, false AS _lb_invalidated FROM ({rows})"

    def judged(self, corrected: str) -> str:
        """With `_valid`."""
        if not self.may_have_invalid:
            return f"SELECT *, true AS _valid FROM ({corrected})"
        breaks_rule = invalid_sql(self._table.store, self._table.rules.invalid_when, self.columns)
        return f"SELECT *, NOT (_lb_invalidated OR {breaks_rule}) AS _valid FROM ({corrected})"

    @cached_property
    def retired(self) -> RowSet:
        return self._listed_by(self.retirements)

    @cached_property
    def _invalidated(self) -> RowSet:
        return self._listed_by(self.invalidations)

    @cached_property
    def _newest_cells(self) -> str:
        """One row for each regraded row, with the last entry to regrade it."""
        table, cells = self._table, self.cells

        def select(_: Path) -> str:
            newest = (f"arg_max({field}, _lb_regrade) AS {field}" for field in cells.fields.values())
            return sql("newest_cells", cells=", ".join(newest), writes=cells.writes())

        regrades = [(act.entry, act.place) for act in cells.regrades]
        depends_on = (table.name, regrades, cells.columns, table.redactions(cells.regrades))
        return f"(FROM {parquet_sql([self._cache.file('patches', depends_on, select)])})"

    def _listed_by(self, acts: Sequence[Act[RowChange]]) -> RowSet:
        table = self._table

        def words() -> list[str]:
            """A long list keeps a set of its own, so that its ids are read once whatever follows it."""
            long = [act for act in acts if len(acts) > 1 and stored_bytes(table, [act]) > LONG_LIST_BYTES]
            short = [act for act in acts if act not in long]
            own_sets = [self._listed_by([act]).words for act in long]
            return [*own_sets, words_of(row_ids(table, short))] if short else own_sets

        return cached_set(self._cache, ([act.effect.parts for act in acts], table.redactions(acts)), words)


def stored_bytes(table: Table, acts: Sequence[Act[Batch | RowChange]]) -> int:
    return sum(path.stat().st_size for path in table.paths(acts))


def row_ids(table: Table, acts: Sequence[Act[RowChange]]) -> str:
    """The ids that invalidations or retirements list, as `_batch` and `_ordinal`."""
    paths = table.paths(acts)
    return f"SELECT {batch_of('c0')} AS _batch, {ordinal_of('c0')} AS _ordinal FROM {files_sql(paths, 1)}"


def invalid_sql(store: TableStore, condition: str | None, columns: Columns) -> str:
    """Where an invalid-when rule is true of a row."""
    if not condition:
        return "false"
    question = ("condition", condition, tuple(columns.items()))
    if question not in store.memory:
        store.memory[question] = store.answer(question, str, lambda: engine.row_condition(condition, columns))
    return f"({store.memory[question]})"
