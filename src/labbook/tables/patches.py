"""All of a table's corrections as one patch, so that a query joins once however many there are."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import groupby

from labbook.engine.quoting import identifier
from labbook.ledger.effects import Regrade, RowChange
from labbook.readers.parts import parquet_sql
from labbook.tables.log import Act
from labbook.tables.scans import Scanner, batch_of, files_sql, ordinal_of, per_file, sql, typed, union
from labbook.tables.stored import Columns, Regrading
from labbook.tables.table import Table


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
    def __init__(self, table: Table, scanner: Scanner, columns: Columns) -> None:
        self._table = table
        self._scanner = scanner
        log = table.log
        self.cells = Cells(table, [act for act in table.regrades if act.counts], columns)
        self.invalidations = [act for act in log.invalidations if act.counts]
        self.retirements = [act for act in log.retirements if act.counts]
        # A correction follows its row through every update of the file.
        self.corrected_files = {
            log.file_of(entry)
            for act in (*self.cells.regrades, *self.invalidations)
            for entry in act.effect.touches
        }
        self.thinned_entries = {entry for act in self.retirements for entry in act.effect.touches}

    @cached_property
    def corrections(self) -> str:
        """One row for each corrected row: its newest cells, the last entry to regrade it, `_lb_invalidated`."""
        cells = self.cells

        def select() -> str:
            sources = [sql("no_corrections")]
            if cells.regrades:
                sources.append(cells.writes())
            if self.invalidations:
                ids = row_ids(self._table, self.invalidations)
                sources.append(
                    f"SELECT *, true AS _lb_invalidates FROM ({ids}) AS ids(_lb_batch, _lb_ordinal)"
                )
            return sql(
                "patch",
                cells="".join(
                    f", arg_max({field}, _lb_regrade) AS {field}" for field in cells.fields.values()
                ),
                writes="\nUNION ALL BY NAME\n".join(f"({source})" for source in sources),
            )

        return self._cached((*cells.regrades, *self.invalidations), cells.columns, select)

    @cached_property
    def retired(self) -> str:
        """The `_batch` and `_ordinal` of each retired version."""
        return self._cached(self.retirements, None, lambda: row_ids(self._table, self.retirements))

    def _cached(
        self, acts: Sequence[Act[RowChange]], columns: Columns | None, select: Callable[[], str]
    ) -> str:
        table = self._table
        depends_on = (table.name, [(act.entry, act.place) for act in acts], columns, table.redactions(acts))
        path = self._scanner.files.file("patches", depends_on, lambda _: select())
        return f"(FROM {parquet_sql([path])})"


def row_ids(table: Table, acts: Sequence[Act[RowChange]]) -> str:
    """The ids that invalidations or retirements list, as `_batch` and `_ordinal`."""
    paths = table.paths(acts)
    return f"SELECT {batch_of('c0')} AS _batch, {ordinal_of('c0')} AS _ordinal FROM {files_sql(paths, 1)}"
