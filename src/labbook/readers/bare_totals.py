"""Finds totals that have no label. A trial may lack a value too, so the numbers must leave no doubt."""

from collections.abc import Collection, Iterator, Sequence
from functools import reduce
from operator import add

from labbook.engine.quoting import identifier, literal, packaged_sql
from labbook.readers.column_types import NUMBERS
from labbook.readers.job import Job, Piece
from labbook.readers.parts import files_sql, parquet_sql
from labbook.readers.stretches import Stretch, measure

_LEAST_ADDENDS = 3
"""Two are too few, for trial 3 is the sum of trials 1 and 2."""


def bare_totals(
    job: Job, piece: Piece, names: Sequence[str], labels: Sequence[str], most: int
) -> list[Stretch]:
    """The rows that lack one of `labels` and sum up other rows, if any of them has a number that no trial could."""
    gaps = _seldom_blank(job, piece, labels, most)
    if not gaps:
        return []
    mark = f"CASE {' '.join(f'WHEN {identifier(name)} IS NULL THEN {literal(name)}' for name in gaps)} END"
    odd = _odd_columns(job, piece, names[names.index(gaps[0]) + 1 :], mark)
    if not odd:
        return []
    found = list(_summing_up(measure(job, piece, names, mark, most * len(gaps)), names))
    addends = sum(_addends(row, trials, names, odd) for row, trials in found)
    return [row for row, _ in found] if addends >= _LEAST_ADDENDS else []


def _seldom_blank(job: Job, piece: Piece, labels: Sequence[str], most: int) -> list[str]:
    query = packaged_sql("labbook.readers", "blanks", files=files_sql(piece.parts), columns=len(labels))
    blanks = dict(job.connection.execute(query).fetchall())
    most = min(most, sum(piece.parts.values()) // 2)
    return [name for at, name in enumerate(labels) if 0 < blanks[at] <= most]


def _odd_columns(job: Job, piece: Piece, names: Sequence[str], mark: str) -> list[str]:
    """Those in which a marked row stands out. Most files have none, and are spared the slower sums."""
    numeric = [name for name in names if piece.columns[name] in NUMBERS]
    if not numeric:
        return []
    tests = ", ".join(
        packaged_sql("labbook.readers", "stands_out", number=identifier(name), marked=f"{mark} IS NOT NULL")
        for name in numeric
    )
    [verdicts] = job.connection.execute(f"SELECT {tests} FROM {parquet_sql(piece.parts)}").fetchall()
    return [name for name, stands_out in zip(numeric, verdicts, strict=True) if stands_out]


def _summing_up(stretches: Sequence[Stretch], names: Sequence[str]) -> Iterator[tuple[Stretch, Stretch]]:
    """Each total with its trials: those since the last total, all above it or, for the first row, all below."""
    group: Stretch | None = None
    above: Stretch | None = None
    for row in stretches:
        choices = (group, above) if above else (reduce(add, stretches[1:]),)
        if trials := next((each for each in choices if each and _sums_up(row, each, names)), None):
            yield row, trials
            group = None
        else:
            group, above = (group + row if group else row), (above + row if above else row)


def _sums_up(row: Stretch, trials: Stretch, names: Sequence[str]) -> bool:
    """Most of its numbers to the right of the blank do. Not all need to: one may be a ratio of two others."""
    if row.mark is None:
        return False
    # A value that a trial has too, such as a setting or a zero, says nothing either way.
    pairs = list(zip(row.columns, trials.columns, strict=True))[names.index(row.mark) + 1 :]
    agree = [
        cell.is_sum_of(cells) or cell.is_mean_of(cells)
        for cell, cells in pairs
        if cell.numbers and cells.numbers and cell.sum not in (cells.least, cells.most)
    ]
    return 2 * sum(agree) > len(agree)


def _addends(row: Stretch, trials: Stretch, names: Sequence[str], odd: Collection[str]) -> int:
    """How many cells went into its numbers in the `odd` columns."""
    pairs = [(row.columns[at], trials.columns[at]) for at in map(names.index, odd)]
    summed = sum(cells.not_zero for cell, cells in pairs if cell.is_sum_of(cells))
    return summed + sum(cells.numbers for cell, cells in pairs if cell.is_mean_of(cells))
