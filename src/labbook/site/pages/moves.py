"""The before and after of findings, as tables."""

from collections.abc import Iterable

from msgspec import Struct

from labbook.findings import Move
from labbook.findings.display import cell_text, key_text
from labbook.site.edition import Edition
from labbook.stats import Estimate


class Cell(Struct, frozen=True):
    value: str
    detail: str = ""

    @classmethod
    def of(cls, value: object) -> "Cell":
        if isinstance(value, Estimate):
            text = value.text
            return cls(text.brief, text.counts)
        return cls(cell_text(value))


class Moved(Struct, frozen=True):
    label: str
    before: Cell | None
    after: Cell | None


class MoveTable(Struct, frozen=True):
    finding: str
    url: str | None
    summary: str
    loud: bool
    rows: tuple[Moved, ...]
    more: int
    unmoved: int


def move_tables(edition: Edition, moves: Iterable[Move], rows: int) -> tuple[MoveTable, ...]:
    tables = (_table(edition, move, rows) for move in moves)
    return tuple(sorted(tables, key=lambda table: not table.loud))


def _table(edition: Edition, move: Move, limit: int) -> MoveTable:
    shown = move.rows[:limit]
    several = len({change.column for row in shown for change in row.changes}) > 1
    rows = tuple(
        Moved(
            " · ".join(filter(None, [key_text(row.key), change.column if several or not row.key else ""])),
            None if row.kind == "added" else Cell.of(change.before),
            None if row.kind == "removed" else Cell.of(change.after),
        )
        for row in shown
        for change in row.changes
    )
    return MoveTable(
        move.finding,
        f"findings/{move.finding}/" if edition.state.versions(move.finding) else None,
        move.summary.replace("->", "→").lower(),
        move.flipped or move.lost,
        rows,
        move.rows_moved - len(shown),
        move.rows_unmoved,
    )
