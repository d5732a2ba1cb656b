"""Sums up a table between the rows that may be totals, so that those can be judged without loading the rest."""

import math
from collections.abc import Sequence

from msgspec import Struct

from labbook.engine.quoting import identifier, packaged_sql
from labbook.readers.column_types import NUMBERS
from labbook.readers.job import Job, Piece
from labbook.readers.parts import parquet_sql


class Cells(Struct, frozen=True):
    """One column of some rows."""

    filled: int
    numbers: int
    not_zero: int
    sum: float
    least: float
    most: float

    def __add__(self, other: "Cells") -> "Cells":
        return Cells(
            self.filled + other.filled,
            self.numbers + other.numbers,
            self.not_zero + other.not_zero,
            self.sum + other.sum,
            min(self.least, other.least),
            max(self.most, other.most),
        )

    @property
    def varies(self) -> bool:
        return self.least < self.most

    def is_sum_of(self, cells: "Cells") -> bool:
        return cells.not_zero > 1 and _shows(self.sum, cells.sum)

    def is_mean_of(self, cells: "Cells") -> bool:
        return cells.varies and _shows(self.sum, cells.sum / cells.numbers)


class Stretch(Struct, frozen=True):
    """A row that may be a total, or all the rows between two such."""

    first: int
    mark: str | None
    """Why the row may be a total. None for the rows between."""
    rows: int
    columns: list[Cells]

    def __add__(self, other: "Stretch") -> "Stretch":
        columns = [one + two for one, two in zip(self.columns, other.columns, strict=True)]
        return Stretch(self.first, None, self.rows + other.rows, columns)


def measure(job: Job, piece: Piece, names: Sequence[str], mark: str, most: int) -> list[Stretch]:
    """Cuts at each row where the SQL `mark` is not NULL, and stops at the cut after the first `most`."""
    cells = (
        f"{{'filled': {identifier(name)} IS NOT NULL, 'number': {_number_sql(piece, name)}}}"
        for name in names
    )
    query = packaged_sql(
        "labbook.readers",
        "stretches",
        mark=mark,
        cells=", ".join(cells),
        columns=", ".join(
            packaged_sql("labbook.readers", "stretch_cells", at=at + 1) for at in range(len(names))
        ),
        rows=parquet_sql(piece.parts),
        most=most,
    )
    return [
        Stretch(first, marked, rows, [Cells(*cells) for cells in columns])
        for first, marked, rows, columns in job.connection.execute(query).fetchall()
    ]


def _number_sql(piece: Piece, name: str) -> str:
    may_be_number = piece.columns[name] in (*NUMBERS, "BOOLEAN", "VARCHAR")
    return f"try_cast({identifier(name)} AS DOUBLE)" if may_be_number else "NULL::DOUBLE"


def _shows(shown: float, exact: float) -> bool:
    """Equal, or rounded to two or more digits. A zero shows nothing, since too many cells are zero."""
    if not shown or not math.isfinite(exact):
        return False
    return math.isclose(shown, exact) or (
        not shown.is_integer() and any(shown == float(f"{exact:.{digits}g}") for digits in range(2, 10))
    )
