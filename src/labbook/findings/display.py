"""Cells and results as people read them, in plain text."""

import unicodedata
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from labbook.engine import Result
from labbook.phrases import count
from labbook.stats import Estimate, figure

if TYPE_CHECKING:
    from labbook.findings.move import Move

SHOWN_ROWS = 60
NULL = "NULL"


class Grid(Struct, frozen=True):
    """A result as text, with its ranks and its invalid trials as further columns."""

    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    numeric: tuple[bool, ...]
    notes: tuple[str, ...]


def cell_text(value: object) -> str:
    match value:
        case None:
            return NULL
        case float():
            return figure(value)
        case bool() | list() | tuple() | dict():
            return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()
    return str(value)


def key_text(key: Mapping[str, object]) -> str:
    """A row's label. A word speaks for itself; any other value needs its column's name."""
    return ", ".join(v if isinstance(v, str) and v else f"{name}={cell_text(v)}" for name, v in key.items())


def grid(result: Result, limit: int | None = None) -> Grid:
    rows = result.rows[:limit]
    columns: list[tuple[str, list[str], bool]] = []
    for index, name in enumerate(result.names):
        cells = [row[index] for row in rows]
        numeric = all(type(cell) in (int, float) for cell in cells if cell is not None)
        columns.append((name, [cell_text(cell) for cell in cells], numeric))
    if result.ranks:
        tied = _lead_is_shared(result)
        ranks = [
            f"{r}{' *' if tied and r.tied_with_leader else ''}" if r else "" for r in result.ranks[:limit]
        ]
        columns.insert(0, ("rank", ranks, False))
    for index, name in enumerate(result.names):
        worst = [row[index].text.worst_case if _has_worst_case(row[index]) else "" for row in rows]
        if any(worst):
            columns.append((f"{name}, worst case", worst, False))
    # An estimate says so itself.
    if any(result.left_out) and not any(column.is_estimate for column in result.columns):
        columns.append(("invalid, left out", [str(trials or "") for trials in result.left_out[:limit]], True))
    header, texts, numerics = zip(*columns, strict=True)
    hidden = len(result.rows) - len(rows)
    more = [f"{count(hidden, 'more row is', 'more rows are')} not shown."] if hidden else []
    return Grid(header, tuple(zip(*texts, strict=True)), numerics, (*more, *notes(result)))


def notes(result: Result) -> list[str]:
    """What the rows alone do not tell."""
    found = [f"Only the first {len(result.rows):,} rows were fetched."] if result.truncated else []
    if _lead_is_shared(result):
        found.append("* Tied with the leader. The rank ranges all hold at once.")
    if result.invalid and _hides_invalid(result):
        found += [
            f"{table} has {count(trials, 'invalid trial, which is', 'invalid trials, which are')} left out."
            for table, trials in result.invalid.items()
        ]
    return found + [f"{dropped}." for dropped in result.dropped]


def methods(result: Result) -> list[str]:
    """Each method that was used, after the name of its column."""
    cells = ((name, cell) for row in result.rows for name, cell in zip(result.names, row, strict=True))
    used = ((name, cell) for name, cell in cells if isinstance(cell, Estimate) and cell.n)
    return list(dict.fromkeys(f"{name}: {cell.text.method}" for name, cell in used))


def move_rows(move: "Move", limit: int | None = None) -> list[tuple[str, str, str, str]]:
    """The row, the column, the before and the after of each cell that moved."""
    rows, none = [], "(no number)" if move.lost else "(none)"
    for row in move.rows[:limit]:
        label = key_text(row.key)
        for change in row.changes:
            before, after = told_apart(change.before, change.after)
            before, after = (
                "(none)" if change.absent == "before" else before,
                none if change.absent == "after" else after,
            )
            rows.append((label, change.column, before, after))
        if not row.changes:
            rows.append((label, "", *(("(none)", "present") if row.kind == "added" else ("present", none))))
    return rows


def move_rest(move: "Move", shown: int) -> str:
    """Accounts for the rows that are not shown."""
    more, unmoved = move.rows_moved - min(shown, len(move.rows)), move.rows_unmoved
    parts = [
        f"{count(more, 'more row')} moved." if more else "",
        f"{count(unmoved, 'row')} did not move." if unmoved else "",
    ]
    return " ".join(filter(None, parts))


def first_few(names: Sequence[str], limit: int = 8) -> str:
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more


def told_apart(before: object, after: object) -> tuple[str, str]:
    """A move must never read as `0.5 -> 0.5`."""
    for write in (cell_text, _in_full, repr):
        old, new = write(before), write(after)
        if old != new:
            break
    return old, new


def _in_full(value: object) -> str:
    if isinstance(value, Estimate):
        return f"{value:.9g} ({value.text.method}{', worst case ' if value.invalid else ''}{value.text.worst_case})"
    return repr(value)


def aligned(rows: Sequence[Sequence[str]], right: Sequence[bool]) -> list[str]:
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]

    def padded(cell: str, width: int, to_right: bool) -> str:
        gap = " " * (width - _width(cell))
        return gap + cell if to_right else cell + gap

    return ["  ".join(map(padded, row, widths, right)).rstrip() for row in rows]


def text_lines(result: Result) -> list[str]:
    shown = grid(result, SHOWN_ROWS)
    return [*aligned([shown.header, *shown.rows], shown.numeric), *shown.notes]


def _lead_is_shared(result: Result) -> bool:
    return sum(bool(rank and rank.tied_with_leader) for rank in result.ranks) > 1


def _hides_invalid(result: Result) -> bool:
    """Whether some row, or some estimate in it, cannot say how many invalid trials it leaves out."""
    cells = (cell for row in result.rows for cell in row)
    return (
        not result.left_out
        or None in result.left_out
        or any(isinstance(cell, Estimate) and cell.invalid is None for cell in cells)
    )


def _has_worst_case(cell: object) -> bool:
    return isinstance(cell, Estimate) and bool(cell.invalid)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)
