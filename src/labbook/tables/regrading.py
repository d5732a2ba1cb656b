"""Writing new values over cells of rows that a file names by key, never by position."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from labbook import readers
from labbook.engine.quoting import identifier, spelled
from labbook.errors import RefusedError
from labbook.ledger.effects import Regrade
from labbook.phrases import count
from labbook.readers import Input, Reading
from labbook.tables.accounts import Regraded
from labbook.tables.catalog import Tables
from labbook.tables.contests import refuse_contests
from labbook.tables.disagreements import unresolvable
from labbook.tables.doubles import as_text, described, equal
from labbook.tables.options import RegradeOptions, reader_options
from labbook.tables.redacted_rows import marked_sql
from labbook.tables.rows import Rows
from labbook.tables.rules import check_names, column_names, known_column
from labbook.tables.scans import ROW_ID, batch_of, listed, ordinal_of, reading_sql, sql
from labbook.tables.staging import Staging, put_all, write_rows
from labbook.tables.stored import Blanks, ColumnChange, Columns, Regrading, Transition
from labbook.tables.table import Table

if TYPE_CHECKING:
    from labbook.engine.connection import Connection

COMMENT_MARK = "#"
MATRIX_CELLS = 25
MATRIX_VALUE_CHARACTERS = 40
_MISFITS_SHOWN = 5
_ROW = {"_row": "VARCHAR"}


def read_grades(tables: Tables, name: str, rows: Input, options: RegradeOptions, scratch: Path) -> Reading:
    table = tables.resolved(name)
    refuse_contests(unresolvable(table))
    if options.get("blanks") not in (None, "keep", "clear"):
        raise RefusedError(f"blanks must be 'keep' or 'clear', not {options.get('blanks')!r}.")
    with table.store.cursor("The grades cannot be read") as cursor:
        return readers.read(
            rows,
            cursor,
            scratch,
            set_columns=options.get("set"),
            existing=table.columns_in_force,
            key=_given_join(table, options) or table.key,
            options=reader_options(options, row_ids=True),
            progress=options.get("progress"),
        )


def stage_regrade(
    draft: Staging, tables: Tables, name: str, reading: Reading, options: RegradeOptions
) -> Regraded:
    table = tables.resolved(name)
    refuse_contests(unresolvable(table))
    on = _join(table, reading, options)
    ignored = [n for n in reading.columns if n.startswith(COMMENT_MARK) and not spelled(n, table.columns)]
    given = {
        spelled(n, table.columns | _ROW) or n: kind for n, kind in reading.columns.items() if n not in ignored
    }
    written = {n: kind for n, kind in given.items() if n not in (*on, *table.key, "_row")}
    _check_written(table, written, on, options)
    with table.store.cursor("The grades cannot be applied") as cursor:
        grades = _Grades(table, cursor, reading, given, on)
        of = grades.match()
        grades.refuse_restoring(written)
        blanks = options.get("blanks") or grades.refuse_erasures(written)
        written = _worth_storing(table, written, grades.firsts(grades.differs(n, blanks) for n in written))
        changes = [grades.change(column, blanks) for column in written]
        differs = " OR ".join(grades.differs(column, blanks) for column in written)
        [(changed, entries)] = cursor.execute(
            f"SELECT count(*) FILTER ({differs}), list(DISTINCT _entry) FROM matched"
        ).fetchall()
        cells = sql("graded_cells", columns=listed(written), file=reading_sql(reading, written))
        parts = put_all(draft, write_rows(draft, cursor, cells, reading))
    remarks = (f"Columns that start with {COMMENT_MARK} are comments, and were not stored.",) * bool(ignored)
    details = Regrading(
        columns=written,
        blanks=blanks,
        on=on,
        sources=reading.sources,
        rows=reading.rows,
        of=of,
        changed=changed,
        changes=tuple(changes),
        remarks=reading.remarks + remarks,
    )
    touches = table.with_first_entries(entries)
    draft.effects.append(
        Regrade(table=table.name, touches=touches, details=draft.put_json(details), parts=parts)
    )
    return Regraded(table=table.name, touches=tuple(table.names(touches)), details=details)


def _given_join(table: Table, options: RegradeOptions) -> tuple[str, ...]:
    return tuple(
        known_column("--on", name, table.columns | _ROW) for name in column_names(options.get("on") or ())
    )


def _join(table: Table, reading: Reading, options: RegradeOptions) -> tuple[str, ...]:
    on = _given_join(table, options) or (("_row",) if spelled("_row", reading.columns) else table.key)
    if not on:
        raise RefusedError(
            f"Table {table.name} has no key, and rows are never matched by position. Name the columns that "
            "identify a row, as in --on model,task, or give the file a _row column."
        )
    if missing := [name for name in on if not spelled(name, reading.columns)]:
        raise RefusedError(
            f"The grades have no column {', '.join(missing)}, which rows are matched on. They have: "
            f"{', '.join(reading.columns)}. Add it, or name other columns with --on."
        )
    return on


def _check_written(table: Table, written: Columns, on: tuple[str, ...], options: RegradeOptions) -> None:
    check_names(written)
    if not written:
        raise RefusedError(
            f"The grades hold nothing to write: {', '.join(on)} match the rows, and a key cannot change. "
            "Add the column to regrade."
        )
    if written.keys().isdisjoint(table.columns) and not options.get("new_columns"):
        raise RefusedError(
            f"Table {table.name} has no column {', '.join(written)}, so no grade would change. It has: "
            f"{', '.join(table.columns)}. Rename the column, or add --new-columns."
        )


def _worth_storing(table: Table, written: Columns, first_changes: list[int | None]) -> Columns:
    """A column that merely came along in the file is not stored: its cells would hide later edits of the rows."""
    grades = {*table.regraded, (table.rules.outcome or "").lower()}
    changed = {name for name, first in zip(written, first_changes, strict=True) if first is not None}
    return {
        name: kind for name, kind in written.items() if name in changed or name.lower() in grades
    } or written


class _Grades:
    """The file's rows beside the table's, in the temporary table `matched`."""

    def __init__(
        self, table: Table, cursor: "Connection", reading: Reading, given: Columns, on: tuple[str, ...]
    ) -> None:
        self._table = table
        self._cursor = cursor
        self._reading = reading
        self._on = on
        columns = table.columns_with(given | _ROW)
        self._numbers = {name: number for number, name in enumerate(given) if name not in (*on, "_row")}
        self._file = reading_sql(reading, {name: columns[name] for name in given})
        del columns["_row"]
        self._rows = Rows(table, columns)

    def match(self) -> int:
        """Each row of the file must match one of the table's, and no two the same. Gives the table's size."""
        trials = self._rows.trials
        if "_row" in self._on:
            # Writing out an id costs more than reading the row, so only those that the file may name get one.
            named = f"SELECT TRY({batch_of('_row')}), TRY({ordinal_of('_row')}) FROM ({self._file})"
            trials = sql("named_trials", row_id=ROW_ID, trials=trials, named=named)
        sides = {"file": self._file, "trials": trials, "equal": equal(self._on, "file", "trials")}
        query = sql(
            "misfit_grades", on=listed(self._on), text=as_text(self._on), limit=_MISFITS_SHOWN, **sides
        )
        if misfits := self._cursor.execute(query).fetchall():
            raise RefusedError(self._misfit_message(misfits))
        values = "".join(
            f", trials.{identifier(name)} AS old{n}, file.{identifier(name)} AS new{n}"
            for name, n in self._numbers.items()
        )
        self._cursor.execute(sql("matched_grades", row_id=ROW_ID, values=values, **sides))
        keys = [name for name in self._table.key if name in self._numbers]
        for name, first in zip(keys, self.firsts(self.differs(name, "keep") for name in keys), strict=True):
            if first is not None:
                place = self._reading.locate(first)
                raise RefusedError(
                    f"{place} would change {name}, which is part of the key, and a regrade cannot change keys. "
                    "Correct the recorded file and give it to `labbook record --update`."
                )
        return self._rows.validity.valid + self._rows.validity.invalid

    def refuse_restoring(self, written: Columns) -> None:
        """A file of grades often carries the graded text along, as it was before a redaction."""
        if not self._table.objects.tombstones:
            return
        restores = (
            f"{marked_sql(f'old{n}')} AND new{n} IS NOT NULL AND NOT {marked_sql(f'new{n}')}"
            for n in map(self._numbers.get, written)
        )
        for name, first in zip(written, self.firsts(restores), strict=True):
            if first is not None:
                raise RefusedError(
                    f"The {name} of {self._reading.locate(first)} was redacted, and this file would store it "
                    "again. Leave the column out, or leave the cell blank and add `--blanks keep`."
                )

    def refuse_erasures(self, written: Columns) -> Blanks:
        erasures = (f"new{n} IS NULL AND old{n} IS NOT NULL" for n in map(self._numbers.get, written))
        for name, first in zip(written, self.firsts(erasures), strict=True):
            if first is not None:
                place = self._reading.locate(first)
                raise RefusedError(
                    f"{place} leaves {name} blank, where the table has a value. Add `--blanks keep` if a blank "
                    "means not regraded, or `--blanks clear` if it means that the value is now missing."
                )
        return "keep"

    def differs(self, name: str, blanks: Blanks) -> str:
        return f"old{self._numbers[name]} IS DISTINCT FROM {self._after(name, blanks)}"

    def change(self, name: str, blanks: Blanks) -> ColumnChange:
        query = sql(
            "grade_matrix",
            old=f"old{self._numbers[name]}",
            new=self._after(name, blanks),
            limit=MATRIX_CELLS + 1,
            characters=MATRIX_VALUE_CHARACTERS + 1,
        )
        cells = self._cursor.execute(query).fetchall()
        is_brief = len(cells) <= MATRIX_CELLS and all(
            len(value or "") <= MATRIX_VALUE_CHARACTERS for cell in cells for value in cell[:2]
        )
        matrix = tuple(Transition(old, new, rows) for old, new, rows, _ in cells) if is_brief else ()
        return ColumnChange(name, cells[0][3], name not in self._table.columns, matrix)

    def _after(self, name: str, blanks: Blanks) -> str:
        n = self._numbers[name]
        return f"new{n}" if blanks == "clear" else f"coalesce(new{n}, old{n})"

    def firsts(self, conditions: Iterable[str]) -> list[int | None]:
        """For each condition, the first row of the file that meets it."""
        firsts = ", ".join(f"min(if({condition}, _ordinal, NULL))" for condition in conditions)
        return list(self._cursor.execute(f"SELECT {firsts} FROM matched").fetchall()[0]) if firsts else []

    def _misfit_message(self, misfits: list[tuple[int, list[str | None], int, int]]) -> str:
        lines = []
        for ordinal, values, matches, _ in misfits:
            fault = {0: "matches no row", 1: "is in the file more than once"}.get(
                matches, f"matches {matches:,} rows"
            )
            lines.append(f"  {self._reading.locate(ordinal)} ({described(self._on, values)}) {fault}")
        return "\n".join(
            [
                f"Each row of the grades must match one row of table {self._table.name}, and "
                f"{count(misfits[0][3], 'row')} of {self._reading.rows:,} did not:",
                *lines,
                "Correct or remove those rows, or name columns that tell the table's rows apart with --on.",
            ]
        )
