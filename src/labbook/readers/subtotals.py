"""Finds the totals among the rows of a CSV file or a sheet. A label alone proves nothing: it may name a task."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from msgspec import Struct

from labbook.engine.quoting import identifier, literal, packaged_sql
from labbook.errors import RefusedError
from labbook.readers.column_types import NUMBERS
from labbook.readers.job import Job, Piece, quoted
from labbook.readers.parts import parquet_sql

_WORDS = r"(?:grand |sub[- ]?)?totals?|average|avg|mean|sum|overall|summe|gesamt|zwischensumme"
_LABEL = literal(rf"(?i)(?:.{{1,40}} )?\(?(?:{_WORDS})\)?(?:[ :].{{0,40}})?")
_STEMS = ("total", "average", "avg", "mean", "sum", "overall", "gesamt")
_LABEL_COLUMNS = 5
_COLUMNS = 100
_MOST_TOTALS = 200
_LINES_SHOWN = 20


class _Cells(Struct, frozen=True):
    """One column of some rows."""

    filled: int
    numbers: int
    not_zero: int
    sum: float | None
    varies: bool


class _Stretch(Struct, frozen=True):
    """A row that is labelled like a total, or all the rows between two such."""

    first: int
    label: str | None
    rows: int
    columns: list[_Cells]


def refuse_subtotals(job: Job, piece: Piece, own: Collection[str]) -> None:
    """`own` names the file's columns, in lower case."""
    names = [name for name in piece.columns if name.lower() in own][:_COLUMNS]
    texts = [identifier(name) for name in names[:_LABEL_COLUMNS] if piece.columns[name] == "VARCHAR"]
    if job.options.all_rows or not (texts and piece.parts):
        return
    rows = parquet_sql(piece.parts)
    matches = {text: _is_label_sql(text) for text in texts}
    probes = " UNION ALL ".join(f"(SELECT 1 FROM {rows} WHERE {match} LIMIT 1)" for match in matches.values())
    if not job.connection.execute(probes).fetchall():
        return
    query = packaged_sql(
        "labbook.readers",
        "stretches",
        label=f"CASE {' '.join(f'WHEN {match} THEN {text}' for text, match in matches.items())} END",
        cells=", ".join(_cell_sql(identifier(name), piece.columns[name]) for name in names),
        columns=", ".join(
            packaged_sql("labbook.readers", "stretch_cells", at=at + 1) for at in range(len(names))
        ),
        rows=rows,
        most=_MOST_TOTALS,
    )
    stretches = [
        _Stretch(first, label, count, [_Cells(*cells) for cells in columns])
        for first, label, count, columns in job.connection.execute(query).fetchall()
    ]
    if totals := sorted(_totals(stretches), key=lambda total: total.first):
        raise _refusal(piece, totals)


def _is_label_sql(text: str) -> str:
    """The pattern is slow, so it is tried only where a stem is found."""
    has_stem = " OR ".join(f"contains(lower({text}), {literal(stem)})" for stem in _STEMS)
    return f"CASE WHEN strlen({text}) < 100 AND ({has_stem}) THEN regexp_full_match({text}, {_LABEL}) END"


def _cell_sql(value: str, kind: str) -> str:
    number = f"try_cast({value} AS DOUBLE)" if kind in (*NUMBERS, "BOOLEAN", "VARCHAR") else "NULL::DOUBLE"
    return f"{{'filled': {value} IS NOT NULL, 'number': {number}}}"


def _totals(stretches: Sequence[_Stretch]) -> Iterator[_Stretch]:
    """Most rows with a label must give themselves away, since one of many may add up by chance."""
    trials = [stretch for stretch in stretches if stretch.label is None]
    if sum(stretch.rows for stretch in trials) < 2:
        return
    everything = _joined(trials)
    verdicts: dict[str, list[tuple[_Stretch, bool]]] = defaultdict(list)
    for at, row in enumerate(stretches):
        if row.label is not None:
            beside = [other for other in stretches[max(0, at - 1) : at + 2] if other.label is None]
            adds_up = any(_adds_up(row, other) for other in (*beside, everything))
            verdicts[row.label].append((row, adds_up or _is_unlike(row, everything)))
    for rows in verdicts.values():
        if 3 * sum(verdict for _, verdict in rows) > 2 * len(rows):
            yield from (row for row, _ in rows)


def _joined(stretches: Sequence[_Stretch]) -> _Stretch:
    columns = [
        _Cells(
            sum(each.filled for each in cells),
            sum(each.numbers for each in cells),
            sum(each.not_zero for each in cells),
            sum(each.sum or 0 for each in cells),
            any(each.varies for each in cells),
        )
        for cells in zip(*(stretch.columns for stretch in stretches), strict=True)
    ]
    return _Stretch(0, None, sum(stretch.rows for stretch in stretches), columns)


def _is_unlike(row: _Stretch, trials: _Stretch) -> bool:
    """It has a number, and a blank where every trial has a value or a word where every trial has a number."""
    return any(cell.numbers for cell in row.columns) and any(
        (not cell.filled and cells.filled == trials.rows)
        or (not cell.numbers and cells.numbers == trials.rows)
        for cell, cells in zip(row.columns, trials.columns, strict=True)
    )


def _adds_up(row: _Stretch, trials: _Stretch) -> bool:
    return any(
        (cells.not_zero > 1 and _shows(cell.sum, cells.sum))
        or (cells.varies and _shows(cell.sum, cells.sum / cells.numbers))
        for cell, cells in zip(row.columns, trials.columns, strict=True)
        if cell.sum and cells.sum and math.isfinite(cells.sum)
    )


def _shows(shown: float, exact: float) -> bool:
    """Equal, or rounded to two or more digits."""
    return math.isclose(shown, exact) or (
        not shown.is_integer() and any(shown == float(f"{exact:.{digits}g}") for digits in range(2, 10))
    )


def _refusal(piece: Piece, totals: Sequence[_Stretch]) -> RefusedError:
    places = [piece.locate(total.first) for total in totals[:_LINES_SHOWN]]
    file = places[0].rpartition(" ")[0]
    skips = " ".join(
        f"--skip-line {n}" for f, _, n in (place.rpartition(" ") for place in places) if f == file
    )
    others = f" So do {len(totals) - 1:,} more rows." * (len(totals) > 2) or " So does one more row." * (
        len(totals) > 1
    )
    return RefusedError(
        f"{places[0]} looks like a total of other rows, not a trial: {quoted(totals[0].label)}.{others} "
        f"Delete the totals or leave them out with {skips}, or add --all-rows if they are data."
    )
