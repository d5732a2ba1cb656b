"""What a query gave. These values survive a trip through JSON, and need no DuckDB."""

import math
from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, force_setattr

from labbook.engine.quoting import literal
from labbook.phrases import count
from labbook.stats import Estimate, Rank

ESTIMATE = "ESTIMATE"
RELATIVE_TOLERANCE = 1e-9
ABSOLUTE_TOLERANCE = 1e-12

Row = tuple[Any, ...]


class Column(Struct, frozen=True):
    name: str
    type: str
    """DuckDB's name for the type, or ESTIMATE."""

    @property
    def is_estimate(self) -> bool:
        return self.type == ESTIMATE


class Dropped(Struct, frozen=True):
    """Rows of one side of a join that found no partner on the other."""

    table: str
    other: str
    rows: int

    def __str__(self) -> str:
        rows = count(self.rows, "row")
        return f"{rows} of {self.table} had no match in {self.other}"


class Trace(Struct, frozen=True):
    """The rows that a grouped query summarises, and how its groups are told apart."""

    select: str
    where: str | None
    keys: tuple[tuple[str, int], ...]
    """Each grouping expression, with the result column that shows it."""


class Result(Struct, frozen=True, kw_only=True):
    """A cell is an Estimate or a JSON value: dates and the like are ISO text, and NaN is None."""

    columns: tuple[Column, ...]
    rows: tuple[Row, ...]
    tables: tuple[str, ...] = ()
    """Every table that was read, through other findings too."""
    findings: tuple[str, ...] = ()
    left_out: tuple[int | None, ...] = ()
    """For each row, the invalid trials that it leaves out; None where they cannot be traced to it."""
    invalid: dict[str, int] = {}
    """The invalid trials in each table that has any, whether or not the query would have used them."""
    dropped: tuple[Dropped, ...] = ()
    ranks: tuple[Rank | None, ...] = ()
    """One for each row, if a ranking was asked for."""
    trace: Trace | None = None
    truncated: bool = False

    def __post_init__(self) -> None:
        if any(column.is_estimate for column in self.columns):
            force_setattr(self, "rows", tuple(with_estimates(self.columns, row) for row in self.rows))

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    def records(self) -> list[dict[str, Any]]:
        names = self.names
        return [dict(zip(names, row, strict=True)) for row in self.rows]

    def rows_behind(self, index: int) -> str | None:
        """A query for the valid rows that one result row summarises, where they can be traced."""
        if self.trace is None:
            return None
        conditions = [self.trace.where] if self.trace.where else []
        for key, column in self.trace.keys:
            value = self.rows[index][column]
            if isinstance(value, list | dict):
                return None
            conditions.append(f"{key} IS NULL" if value is None else f"{key} = {literal(value)}")
        return self.trace.select + (" WHERE " + " AND ".join(conditions) if conditions else "")

    def same_as(self, other: "Result") -> bool:
        """Whether both show the same thing, with floats compared to a tolerance."""
        return self.names == other.names and same_value(
            (self.rows, self.left_out, self.ranks), (other.rows, other.left_out, other.ranks)
        )


def with_estimates(columns: Iterable[Column], row: Row) -> Row:
    return tuple(
        msgspec.convert(cell, Estimate) if column.is_estimate and isinstance(cell, dict) else cell
        for column, cell in zip(columns, row, strict=True)
    )


def same_value(a: object, b: object) -> bool:
    """Compares cells, rows or lists of rows. Floats may differ by rounding; all else must be equal."""
    if a == b:
        return isinstance(a, bool) == isinstance(b, bool)
    if isinstance(a, Struct) and isinstance(b, Struct):
        return same_value(asdict(a), asdict(b))
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(same_value(a[key], b[key]) for key in a)
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(map(same_value, a, b))
    if isinstance(a, int | float) and isinstance(b, int | float) and float in (type(a), type(b)):
        return math.isclose(a, b, rel_tol=RELATIVE_TOLERANCE, abs_tol=ABSOLUTE_TOLERANCE)
    return False


class Reads(Struct, frozen=True):
    """What a query's own text names, without running it or following other findings."""

    tables: tuple[str, ...]
    findings: tuple[str, ...]
    columns: frozenset[str]
    """Every name that could be a column, in lower case."""
    every_column: bool
    """The query has a `*`, a natural join or the like, so it may read any column."""
