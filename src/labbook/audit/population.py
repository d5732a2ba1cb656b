"""The graded rows of a table, a sample of them, and what a keyed join finds for each."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from labbook.audit.grades import MAX_GRADES, Grades
from labbook.audit.sampling import allocate
from labbook.engine import TableSource
from labbook.engine.quoting import identifier, literal, packaged_sql, spelled
from labbook.errors import RefusedError
from labbook.readers import cast_sql, combine_columns

if TYPE_CHECKING:
    from labbook.engine.connection import Connection

ROW = "_row"
_KEY_CHARACTERS = 300


class Population:
    """Its temporary tables last as long as the cursor."""

    def __init__(
        self,
        cursor: "Connection",
        table: TableSource,
        grade: str | None,
        on: Sequence[str],
        passing: Collection[object],
        unseen: Collection[object],
    ) -> None:
        self.cursor, self.table = cursor, table
        if not (grade := grade or table.outcome):
            raise RefusedError(f"{table.name} has no outcome. Name the column to audit with --grade.")
        self.grade = column_of(table.name, table.columns, grade)
        self.columns = {**table.columns, ROW: "VARCHAR"}
        self.on = tuple(column_of(table.name, self.columns, name) for name in on) or table.key
        self.valid = valid_rows(table)
        counted = cursor.execute(
            f"SELECT {identifier(self.grade)}, any_value({identifier(self.grade)}::VARCHAR), count(*) "
            f"FROM {self.valid} GROUP BY 1 LIMIT {MAX_GRADES + 2}"
        ).fetchall()
        self.ungraded: int = sum(rows for value, _, rows in counted if value is None)
        found = [
            (_grade(self.grade, value), text, rows) for value, text, rows in counted if value is not None
        ]
        if not found:
            raise RefusedError(
                f"No valid row of {table.name} has a value in {self.grade}, so none can be audited."
            )
        self.grades = Grades(self.grade, [value for value, _, _ in found], passing, unseen)
        self.sizes: dict[str, int] = {self.grades.label_of(value): rows for value, _, rows in found}
        cases = (
            f"WHEN {literal(text)} THEN {literal(self.grades.label_of(value))}" for value, text, _ in found
        )
        cursor.execute(
            f"CREATE TEMP VIEW graded AS SELECT {ROW} AS row_id, "
            f"CASE {identifier(self.grade)}::VARCHAR {' '.join(cases)} END AS grade "
            f"FROM {self.valid} WHERE {identifier(self.grade)} IS NOT NULL"
        )

    def draw(self, sample: int | None, seed: int) -> None:
        shares = allocate(self.sizes, sample)
        values = ", ".join(f"({literal(grade)}, {share})" for grade, share in shares.items())
        self.cursor.execute(
            "CREATE TEMP TABLE drawn AS FROM graded"
            if shares == self.sizes
            else packaged_sql("labbook.audit", "draw", shares=values, seed=literal(str(seed)))
        )

    def drawn(self, *cells: str, join: str = "") -> Iterator[tuple[Any, ...]]:
        """Each drawn row's id, key and grade, then `cells`: SQL over its row `own` and what `join` brings."""
        key = _shown({name: f"own.{identifier(name)}" for name in self.on if name not in (ROW, self.grade)})
        self.cursor.execute(
            f"SELECT {', '.join(['drawn.row_id::VARCHAR', key, 'drawn.grade', *cells])} FROM drawn "
            f"JOIN {self.valid} AS own ON own.{ROW} = drawn.row_id {join}"
        )
        while rows := self.cursor.fetchmany(1_000):
            yield from rows

    def keyed_join(self, name: str, rows: str, columns: Mapping[str, str], same: str | None = None) -> str:
        """A join that brings at most one of `rows`, as `other`, to each row, and each of them to at most one.

        Rows that share a key are let through only if there are as many on each side and `same` (SQL) does not
        tell them apart, for then every way of pairing them gives one result.
        """
        if not self.on:
            raise RefusedError(
                f"{self.table.name} has no key, and rows are never matched by position. "
                f"Name the columns that it shares with {name}: --on a,b."
            )
        own, other = [], []
        for column in self.on:
            theirs = column_of(name, columns, column, "Name the columns to join on with --on.")
            [kind] = combine_columns({column: self.columns[column]}, {column: columns[theirs]}).values()
            own.append(cast_sql(f"own.{identifier(column)}", self.columns[column], kind))
            other.append(cast_sql(f"other.{identifier(theirs)}", columns[theirs], kind))
        self._refuse_fan_out(name, rows, own, other, same)
        if same:
            rows = f"(SELECT DISTINCT ON ({', '.join(other)}) * FROM {rows} AS other)"
        return f"LEFT JOIN {rows} AS other ON {' AND '.join(map('{} = {}'.format, own, other))}"

    def unmatched(self) -> int:
        """The rows on the other side of the keyed join that found no partner."""
        sql = f"SELECT count(*) FROM other_keys ANTI JOIN own_keys USING ({', '.join(self._keys)})"
        return int(self.cursor.execute(sql).fetchall()[0][0])

    @property
    def _keys(self) -> list[str]:
        return [f"key{number}" for number in range(len(self.on))]

    def _refuse_fan_out(
        self, name: str, rows: str, own: list[str], other: list[str], same: str | None
    ) -> None:
        keys = self._keys
        for side, source, cells, alias in (("own", self.valid, own, "NULL"), ("other", rows, other, same)):
            named = ", ".join(map("{} AS {}".format, cells, keys))
            self.cursor.execute(
                f"CREATE TEMP VIEW {side}_keys AS SELECT {named}, {alias or 'NULL'} AS same FROM {source} AS {side}"
            )
        sql = packaged_sql(
            "labbook.audit",
            "fan_out",
            keys=", ".join(keys),
            kinds="count(DISTINCT [same])" if same else "count(*)",
            shown=_shown(dict(zip(self.on, keys, strict=True))),
        )
        if clashes := self.cursor.execute(sql).fetchall():
            examples = "; ".join(f"{key}: {a} in {self.table.name}, {b} in {name}" for a, b, key in clashes)
            raise RefusedError(
                f"The rows of {self.table.name} and {name} do not match one to one ({examples}). "
                "Add columns to --on until they do."
            )


def valid_rows(table: TableSource) -> str:
    return f"(SELECT * FROM ({table.trials}\n) WHERE _valid)"


def column_of(owner: str, columns: Mapping[str, str], name: str, advice: str = "") -> str:
    if (found := spelled(name, dict(columns))) is None:
        known = ", ".join(column for column in columns if column != ROW)
        raise RefusedError(f"{owner} has no column {name!r}. Its columns: {known}. {advice}".rstrip())
    return found


def _grade(column: str, value: object) -> bool | int | float | str:
    if isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, Decimal):
        return float(value)
    raise RefusedError(
        f"{column} is not a grade: it holds no booleans, numbers or words. Name one with --grade."
    )


def _shown(cells: Mapping[str, str]) -> str:
    """SQL for `a=1, b=2`."""
    pairs = ", ".join(f"{literal(name + '=')} || {cell}::VARCHAR" for name, cell in cells.items())
    return f"left(concat_ws(', ', {pairs}), {_KEY_CHARACTERS})" if cells else "''"
