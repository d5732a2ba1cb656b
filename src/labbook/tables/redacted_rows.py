"""Rows that lost cells to a redaction. Their file still has those cells, and must not bring them back."""

import re
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

from labbook.engine.quoting import identifier, literal
from labbook.readers import NULL_TYPE
from labbook.readers.column_types import parse
from labbook.tables.rows import Rows
from labbook.tables.scans import sql

if TYPE_CHECKING:
    from labbook.engine.connection import Connection

MARKER = re.compile(r"\[redacted(?: [0-9a-f]+)?\]")
"""What stands in place of redacted text. Any other value becomes NULL."""


def marked_sql(value: str) -> str:
    return f"(regexp_matches({value}::VARCHAR, {literal(MARKER.pattern)}) IS TRUE)"


class RedactedRows:
    """Nothing records which cells became NULL, so each empty cell that may have is taken for one."""

    def __init__(self, cursor: "Connection", rows: Rows, among: str) -> None:
        """`among` is a scan of some of `rows` as they were recorded."""
        table = rows.table
        self._cursor = cursor
        self._names = list(rows.columns)
        schemas = {
            act.place: table.schema(act.effect.schema) for act in rows.batches if table.is_rewritten(act)
        }
        marks = ", ".join(marked_sql(identifier(name)) for name in self._names)
        marked = f"SELECT *, [{marks}] AS _lb_marks FROM ({among}) WHERE {_at(schemas)}"
        query = f"SELECT DISTINCT _lb_place, _lb_marks FROM ({marked}) WHERE true IN _lb_marks ORDER BY ALL"
        found = cursor.execute(query).fetchall()
        self._marked = marked
        self._patterns = list(dict.fromkeys(tuple(marks) for _, marks in found))
        # A batch without a marker can only have been rewritten to empty some cells.
        unmarked = _at(schemas.keys() - {place for place, _ in found})
        hidden = []
        for number, (name, kind) in enumerate(rows.columns.items(), 1):
            places = [
                place
                for place, schema in schemas.items()
                if any(
                    n.lower() == name.lower() and k not in ("VARCHAR", NULL_TYPE) for n, k in schema.items()
                )
            ]
            is_nested = kind == "JSON" or not isinstance(parse(kind), str)
            suspect = "true" if is_nested else f"(true IN _lb_marks OR {unmarked})"
            hidden.append(
                f"_lb_marks[{number}] OR ({identifier(name)} IS NULL AND {_at(places)} AND {suspect})"
            )
        self.rows = (
            f"FROM (SELECT *, [{', '.join(hidden)}] AS _lb_hidden FROM ({marked})) WHERE true IN _lb_hidden"
        )
        ever = ", ".join(f"bool_or(_lb_hidden[{number}])" for number in range(1, len(hidden) + 1))
        [verdicts] = cursor.execute(f"SELECT {ever} FROM ({self.rows})").fetchall()
        self._hidden = {
            name: f"old._lb_hidden[{number}]"
            for number, (name, is_hidden) in enumerate(zip(self._names, verdicts, strict=True), 1)
            if is_hidden
        }

    def by_markers(self) -> Iterator[tuple[list[str], str]]:
        """Each set of columns that hold a marker in some rows, with SQL for those rows."""
        for marks in self._patterns:
            names = [name for name, is_marked in zip(self._names, marks, strict=True) if is_marked]
            yield names, f"FROM ({self._marked}) WHERE _lb_marks = {literal(marks)}"

    def alike(self, names: Collection[str]) -> str:
        """Where the rows `old` and `new` are equal in the named columns, but for what `old` lost."""
        equal = {name: "old.{0} IS NOT DISTINCT FROM new.{0}".format(identifier(name)) for name in names}
        tests = (f"({self._hidden[n]} OR {test})" if n in self._hidden else test for n, test in equal.items())
        return " AND ".join(tests) or "true"

    def first_restored(self, old: str, new: str, on: str) -> tuple[int, str, str] | None:
        """The first of the `new` rows to have a cell that its `old` one lost: its number, the column, the entry."""
        if not self._hidden:
            return None
        cases = " ".join(
            f"WHEN {is_hidden} AND {cell} IS NOT NULL AND NOT {marked_sql(cell)} THEN {literal(name)}"
            for name, is_hidden in self._hidden.items()
            for cell in (f"new.{identifier(name)}",)
        )
        query = sql("first_restored", cases=cases, old=old, new=new, on=on)
        return next(iter(self._cursor.execute(query).fetchall()), None)


def _at(places: Collection[int]) -> str:
    return f"_lb_place IN ({', '.join(map(str, sorted(places)))})" if places else "false"
