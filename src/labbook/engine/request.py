"""How a query is to be run."""

from enum import Enum

from msgspec import Struct


class Mode(Enum):
    FINDING = "finding"
    """Notebook tables only, repeatable, and every join checked."""
    AD_HOC = "ad hoc"
    """May also read the user's files. A join is checked when an estimator consumes it."""
    CONFINED = "confined"
    """Ad hoc, for a caller who is not the user: no files and no settings."""


class Ranking(Struct, frozen=True):
    """Asks for the result rows' simultaneous rank ranges."""

    column: str | None = None
    """The column of estimates to rank by; None for the only one."""
    higher_is_better: bool = True
