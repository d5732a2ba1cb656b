"""Printing the before and after of findings."""

from collections.abc import Iterable, Iterator

from labbook.cli.output import Styled, plain, say, styled
from labbook.cli.results import one_line
from labbook.findings import Move, display

SHOWN_ROWS = 20


def show_moves(moves: Iterable[Move]) -> None:
    for move in moves:
        show_move(move)


def show_move(move: Move, indent: str = "", *, named: bool = True, limit: int | None = SHOWN_ROWS) -> None:
    loud = move.flipped or move.lost
    summary = styled(move.summary, fg="red", bold=True) if loud else plain(move.summary)
    if named:
        say(Styled(f"{indent}{styled(move.finding, bold=True)}: {summary or 'moved'}"))
    elif move.summary:
        say(Styled(f"{indent}  {summary}"))
    for line in _details(move, limit):
        say(indent + line)


def move_lines(moves: Iterable[Move]) -> list[str]:
    """The same as plain text."""
    return [
        plain(line)
        for move in moves
        for line in (f"{move.finding}: {move.summary or 'moved'}", *_details(move, SHOWN_ROWS))
    ]


def _details(move: Move, limit: int | None) -> Iterator[str]:
    rows = [[one_line(cell) for cell in row] for row in display.move_rows(move, limit)]
    labelled = any(label for label, *_ in rows)
    table = [[label, column, before, "->", after][not labelled :] for label, column, before, after in rows]
    yield from (f"  {line}" for line in display.aligned(table, [False] * 5))
    if move.rows_moved and (rest := display.move_rest(move, limit or len(move.rows))):
        yield f"  {rest}"
