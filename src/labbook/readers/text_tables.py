"""Types the cells of CSV files and sheets.

Each column's form is guessed from the first rows and proved on every cell by the pass that writes Parquet. A
cell that does not fit stops the pass; the misfits of all columns are then collected, and the guess is made again.
"""

from collections.abc import Sequence
from functools import cached_property, partial
from itertools import groupby
from typing import Protocol, cast

import duckdb

from labbook.engine.quoting import literal, packaged_sql
from labbook.errors import RefusedError
from labbook.readers import cell_forms as forms
from labbook.readers.grids import SAMPLE_ROWS, Grid
from labbook.readers.job import Column, Job, Piece, Places
from labbook.readers.parts import files_sql, write_piece
from labbook.readers.subtotals import refuse_subtotals
from labbook.readers.text_columns import TextColumn, decimal_mark, kept_mark_remarks

_MISFIT = "a cell does not fit its column"
_LINE_BYTES = 2_000_000


class TextTable(Protocol):
    name: str
    size: int
    delimiter: str

    def grid(self) -> Grid:
        """The quickest grid, which may turn out to need tidying."""

    def tidy(self) -> Grid: ...


class _UntidiedTable(TextTable, Protocol):
    """One whose grid has no places. Both methods spare a large file from being tidied, where they can."""

    def places(self, grid: Grid) -> Places | None:
        """Where the rows are if each line is one."""

    def refuse_fault(self, grid: Grid, error: str) -> None:
        """Refuses the line that DuckDB's error names, if tidying would."""


def read_text_tables(job: Job, tables: Sequence[TextTable], name: str) -> Piece:
    grids = [table.grid() for table in tables]
    for table, grid in zip(tables, grids, strict=True):
        job.check_belongs(table.name, grid.header.names)
    try:
        piece = _Scan(job, name, tables, grids).write()
    except duckdb.InvalidInputException as error:
        if all(grid.places for grid in grids):
            raise
        for table, grid in zip(tables, grids, strict=True):
            if not grid.places:
                cast(_UntidiedTable, table).refuse_fault(grid, str(error))
        # Tidying either mends what DuckDB stumbled on, or names its line.
        grids = [grid if grid.places else table.tidy() for table, grid in zip(tables, grids, strict=True)]
        piece = _Scan(job, name, tables, grids).write()
    for table, grid in zip(tables, grids, strict=True):
        if titles := grid.header.titles:
            job.notes.extend(titles)
            job.remarks.append(
                f"{table.name}: the header is on line {grid.header.line}; the title above it is kept as a note."
            )
    return piece


class _Scan:
    def __init__(self, job: Job, name: str, tables: Sequence[TextTable], grids: Sequence[Grid]) -> None:
        self._job = job
        self._name = name
        self._tables = tables
        self._grids = grids
        self._rows = 0
        self._tidied: dict[int, Places] = {}
        self._unnamed: set[str] = set()
        self._columns: dict[str, TextColumn] = {}
        for table, grid in zip(tables, grids, strict=True):
            names = self._names(table, grid)
            for column in names:
                self._columns.setdefault(column.lower(), TextColumn(job, column))
            sample = grid.sample[: max(20, SAMPLE_ROWS // len(grids))]
            for column, cells in zip(names, zip(*sample, strict=True), strict=False):
                self._columns[column.lower()].see(cells)
        self._cells = {column: f"c{at}" for at, column in enumerate(self._columns.values())}
        runs = groupby(zip(tables, grids, strict=True), key=lambda pair: _layout(pair[1]))
        self._source = f"({' UNION ALL '.join(self._select(list(run)) for _, run in runs)})"

    def _names(self, table: TextTable, grid: Grid) -> list[str]:
        names = [name or f"column_{at}" for at, name in enumerate(grid.header.names, 1)]
        self._unnamed.update(set(names) - set(grid.header.names))
        seen: set[str] = set()
        for name in names:
            if name.lower() in seen:
                raise RefusedError(
                    f"The header on line {grid.header.line} of {table.name} has two columns named {name}. "
                    "Rename one, or say where the header is with --header-line N."
                )
            seen.add(name.lower())
        return names

    def _select(self, run: Sequence[tuple[TextTable, Grid]]) -> str:
        table, grid = run[0]
        fields = {name.lower(): f"f{at}" for at, name in enumerate(self._names(table, grid))}
        missing = literal("")
        cells = (f"{fields.get(name, missing)} AS {self._cells[c]}" for name, c in self._columns.items())
        line_bytes = max(_LINE_BYTES, *(4 * grid.longest_row for _, grid in run))
        return packaged_sql(
            "labbook.readers",
            "scan_text",
            cells=", ".join(cells),
            files=files_sql(grid.path for _, grid in run),
            fields=", ".join(f"{field}: 'VARCHAR'" for field in fields.values()),
            header=literal(not grid.places),
            delimiter=literal(grid.delimiter),
            line_bytes=line_bytes,
            line_end=r", new_line = '\n'" if grid.places else "",
            buffer_bytes=max(4 * _LINE_BYTES, 2 * line_bytes),
            is_data="true" if grid.places else _is_data_sql(grid),
        )

    def write(self) -> Piece:
        job = self._job
        size = sum(grid.path.stat().st_size for grid in self._grids)
        while True:
            decimal = decimal_mark(job, self._name, self._cells, self._tables[0].delimiter)
            for column in self._cells:
                column.choose(decimal)
            try:
                piece = self._write_once(size)
                break
            except duckdb.InvalidInputException as error:
                if _MISFIT not in str(error) or not self._collect_misfits():
                    raise
        self._rows = sum(piece.parts.values())
        refuse_subtotals(job, piece, self._columns)
        for column in self._cells:
            job.remarks.extend(column.check(partial(self._place_of, column)))
        job.remarks.extend(kept_mark_remarks(self._cells))
        return piece

    def _write_once(self, size: int) -> Piece:
        stop = f"error({literal(_MISFIT)})"
        columns, source = [], self._source
        for column, cell in self._cells.items():
            if column.name in self._unnamed and column.form == forms.BLANK:
                # It is left out, but only if it is blank to the end.
                source = f"(FROM {source} WHERE CASE WHEN trim({cell}) = '' THEN true ELSE {stop} END)"
            else:
                value = column.value_sql(cell, self._job.options.verbatim, stop)
                columns.append(Column(column.name, column.form.type, value))
        return write_piece(self._job, self._name, columns, source, size, self._locate)

    def _collect_misfits(self) -> bool:
        self._job.report(f"Checking the types of {self._name}")
        typed = {column: cell for column, cell in self._cells.items() if column.form != forms.TEXT}
        lists = ", ".join(
            packaged_sql(
                "labbook.readers",
                "misfits",
                cell=cell,
                misfit=f"{column.form.value_sql(cell)} IS NULL AND NOT {column.form.missing_sql(cell)}",
            )
            for column, cell in typed.items()
        )
        found = self._job.connection.execute(f"SELECT {lists} FROM {self._source}").fetchall()[0]
        for column, misfits in zip(typed, found, strict=True):
            if misfits:
                column.disproved.add(column.form)
                column.see(misfits)
        return any(found)

    def _place_of(self, column: TextColumn, text: str) -> str:
        numbered = f"SELECT row_number() OVER () - 1 AS n, {self._cells[column]} AS cell FROM {self._source}"
        query = f"SELECT n FROM ({numbered}) WHERE trim(cell, ' ') = {literal(text)} LIMIT 1"
        found = self._job.connection.execute(query).fetchall()
        if not found:
            return self._name
        [(row,)] = found
        # Uncounted lines would have to be parsed, which is worth it for a refusal and not for a remark.
        return self._locate(row) if column.stored or self._counted else f"row {row + 1:,}"

    @cached_property
    def _counted(self) -> list[Places]:
        """The places in every file, or none if some line is not one row."""
        found = [
            grid.places or cast(_UntidiedTable, table).places(grid) or Places()
            for table, grid in zip(self._tables, self._grids, strict=True)
        ]
        is_right = all(places.rows or grid.places for places, grid in zip(found, self._grids, strict=True))
        return found if is_right and sum(places.rows for places in found) == self._rows else []

    def _places(self, at: int) -> Places:
        if self._counted:
            return self._counted[at]
        if at not in self._tidied:
            self._tidied[at] = self._grids[at].places or self._tables[at].tidy().places or Places()
        return self._tidied[at]

    def _locate(self, row: int) -> str:
        for at in range(len(self._grids)):
            if row < (places := self._places(at)).rows:
                return places.locate(row)
            row -= places.rows
        raise IndexError(row)


def _layout(grid: Grid) -> tuple[list[str], bool]:
    return grid.header.names, grid.places is None


def _is_data_sql(grid: Grid) -> str:
    """Leaves out what tidying would: blank rows, and the header again, as in files joined with `cat`."""
    names = grid.header.names
    first = literal(names[0])
    filled = " OR ".join(f"regexp_matches(f{at}, '\\S')" for at in range(len(names)))
    others = [f"trim(f{at}) = {literal(name)}" for at, name in enumerate(names) if at]
    repeated = " AND ".join([f"trim(f0, chr(65279) || ' ') = {first}", *(others or ["false"])])
    usual = f"f0 >= '!' AND NOT suffix(f0, {first})" if names[0] else "f0 >= '!'"
    return f"CASE WHEN {usual} THEN true ELSE ({filled}) AND NOT ({repeated}) END"
