"""Prose, cut into text and numbers, so that each page can escape the one and mark up the other."""

from collections.abc import Iterable

from msgspec import Struct

NO_NUMBER = "[no number]"


class Number(Struct, frozen=True, kw_only=True):
    """One `finding(...)` call. Its values are plain text, and may come from data."""

    call: str
    finding: str
    today: str | None
    """None if the call does not resolve, and then `problem` says why."""
    frozen: str | None = None
    """What it showed when it was signed; None where numbers are live."""
    problem: str | None = None

    @property
    def stale(self) -> bool:
        return self.frozen is not None and self.frozen != self.today

    def __str__(self) -> str:
        if self.stale:
            return f"{self.frozen} (now {'no number' if self.today is None else self.today})"
        return NO_NUMBER if self.today is None else self.today


Piece = str | Number
"""A `str` is the author's Markdown, as typed."""


def as_text(pieces: Iterable[Piece]) -> str:
    return "".join(map(str, pieces))


def is_stale(pieces: Iterable[Piece]) -> bool:
    return any(isinstance(piece, Number) and piece.stale for piece in pieces)
