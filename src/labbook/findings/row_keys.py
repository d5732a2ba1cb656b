"""The columns that tell a result's rows apart, so that a row can be followed from one result to the next."""

from collections.abc import Sequence

import msgspec

from labbook.engine import Result, Row

_LONGEST_LABEL = 100
_MOST_KEYS = 8


def key_columns(*results: Result) -> tuple[str, ...]:
    """The grouping columns if they are known, else the first columns that will do in all these results."""
    shared = [
        column.name
        for column in results[-1].columns
        if all(
            column.name in r.names and not r.columns[r.names.index(column.name)].is_estimate for r in results
        )
    ]
    for result in reversed(results):
        if result.trace:
            grouping = tuple(result.names[index] for index in sorted({i for _, i in result.trace.keys}))
            if set(grouping) <= set(shared) and _tell_apart(grouping, results):
                return grouping
    words = [name for name in shared if _holds_words(name, results)]
    if not words and all(len(result.rows) <= 1 for result in results):
        return ()
    # A number is more often what was measured than a label, unless it comes before one.
    last_word = shared.index(words[-1]) if words else -1
    for candidates in (words, shared[: last_word + 1], shared[:-1] or shared, shared):
        for length in range(1, min(len(candidates), _MOST_KEYS) + 1):
            if _tell_apart(candidates[:length], results):
                return tuple(candidates[:length])
    return tuple(words or shared)[:_MOST_KEYS]


def keyed(result: Result, names: Sequence[str]) -> list[tuple[bytes, Row]]:
    """Each row after its key, in a form that can be hashed."""
    indexes = [result.names.index(name) for name in names]
    return [(identity([row[index] for index in indexes]), row) for row in result.rows]


def identity(cells: Sequence[object]) -> bytes:
    """1 and 1.0 are one key, since a later batch may widen a column."""
    return msgspec.json.encode([int(c) if isinstance(c, float) and c.is_integer() else c for c in cells])


def _tell_apart(names: Sequence[str], results: Sequence[Result]) -> bool:
    return all(len({key for key, _ in keyed(result, names)}) == len(result.rows) for result in results)


def _holds_words(name: str, results: Sequence[Result]) -> bool:
    """Numbers, lists and long texts are seldom labels."""
    cells = [row[index] for result in results for index in [result.names.index(name)] for row in result.rows]
    present = [cell for cell in cells if cell is not None]
    return bool(present) and all(
        isinstance(cell, bool) or (isinstance(cell, str) and len(cell) <= _LONGEST_LABEL) for cell in present
    )
