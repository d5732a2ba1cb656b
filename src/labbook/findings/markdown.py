"""Results and moves as Markdown for a README or a pull request. Text from data stays text."""

import re
from collections.abc import Iterable, Sequence

from labbook.engine import Result
from labbook.findings import display
from labbook.findings.move import Diff, Move

# Brackets alone make no link, and an underscore inside a word no emphasis; both stay readable.
_MARKUP = re.compile(r"[\\`*|]|(?<![^\W_])_|_(?![^\W_])|(?<=\])[(\[]|!(?=\[)|^[-+#]\B|(?<=^\d)\.(?= )")
_ENTITY = re.compile(r"[&<>${}~@\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_NAMED = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}


def escape(text: str) -> str:
    text = _MARKUP.sub(r"\\\g<0>", re.sub(r"\r\n?", "\n", text))
    return _ENTITY.sub(lambda c: _NAMED.get(c[0], f"&#{ord(c[0])};"), text).replace("\n", "<br>")


def table(result: Result) -> str:
    grid = display.grid(result)
    return "\n\n".join([_table(grid.header, grid.rows, grid.numeric), *map(escape, grid.notes)]) + "\n"


def diff(moved: Diff) -> str:
    if not moved.moves:
        return "No finding moved.\n"
    blocks = []
    for move in moved.moves:
        blocks.append(f"### {escape(move.finding)}")
        if summary := escape(move.summary.replace("->", "to")):
            blocks.append(f"**{summary}**" if move.flipped or move.lost else summary)
        blocks += _rows(move)
        if causes := display.first_few([moved.names[entry] for entry in moved.causes[move.finding]]):
            blocks.append(f"Moved by {escape(causes)}.")
    return "\n\n".join(blocks) + "\n"


def _rows(move: Move) -> list[str]:
    rows = display.move_rows(move)
    blocks = [_table(("Row", "Column", "Before", "After"), rows, [False] * 4)] if rows else []
    return blocks + ([escape(rest)] if (rest := display.move_rest(move, len(move.rows))) else [])


def _table(header: Sequence[str], rows: Iterable[Sequence[str]], numeric: Sequence[bool]) -> str:
    rule = ["---:" if right else "---" for right in numeric]
    lines = [map(escape, header), rule, *(map(escape, row) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
