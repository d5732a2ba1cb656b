"""The before and after of findings, as tables."""

from collections.abc import Sequence

from msgspec import Struct

from labbook.findings import Change, Move, RowMove
from labbook.findings.display import cell_text, key_text, told_apart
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


_PRESENT, _NO_COLUMN = Cell("present"), Cell("no such column")


class Moved(Struct, frozen=True):
    label: str
    before: Cell | None
    after: Cell | None


class MoveTable(Struct, frozen=True):
    finding: str
    url: str | None
    summary: str
    loud: bool
    moved: tuple[RowMove, ...]
    more: int
    unmoved: int

    def rows(self) -> list[Moved]:
        """Written out only when a page is: a notebook's moves can hold a hundred thousand figures."""
        several = len({change.column for row in self.moved for change in row.changes}) > 1
        found = []
        for row in self.moved:
            key = key_text(row.key)
            # A result may hold nothing but keys, and then a row has no cell to show.
            cells = [(change.column, *_sides(change)) for change in row.changes] or [("", _PRESENT, _PRESENT)]
            found += [
                Moved(
                    " · ".join(filter(None, [key, column if several or not key else ""])),
                    None if row.kind == "added" else before,
                    None if row.kind == "removed" else after,
                )
                for column, before, after in cells
            ]
        return found


def _sides(change: Change) -> tuple[Cell, Cell]:
    before = _NO_COLUMN if change.absent == "before" else Cell.of(change.before)
    after = _NO_COLUMN if change.absent == "after" else Cell.of(change.after)
    if before != after:
        return before, after
    old, new = told_apart(change.before, change.after)
    return Cell(old), Cell(new)


def move_tables(edition: Edition, moves: Sequence[Move], rows: int) -> tuple[MoveTable, ...]:
    """Flipped verdicts and lost findings first."""
    if not moves:
        return ()
    tables = (
        MoveTable(
            move.finding,
            f"findings/{move.finding}/" if edition.findings.versions.exists(move.finding) else None,
            move.summary.replace("->", "→").lower(),
            move.flipped or move.lost,
            move.rows[:rows],
            move.rows_moved - min(rows, len(move.rows)),
            move.rows_unmoved,
        )
        for move in moves
    )
    return tuple(sorted(tables, key=lambda table: not table.loud))
