"""The value that every estimator returns."""

import html
from typing import Literal

from msgspec import Struct

from labbook.stats import display

Scale = Literal["rate", "points", "number"]
TIE = 1e-12  # figures this close, relative to their size, differ only by how their floats were added


class Estimate(Struct, frozen=True, kw_only=True):
    """A figure, its interval, and what it rests on.

    `estimate` is None when there are no rows. `low` or `high` is None if that side has no bound.
    A figure for a whole population has `level` 1, and both ends equal to it.
    """

    estimate: float | None
    low: float | None = None
    high: float | None = None
    n: int = 0  # rows with a value
    units: int = 0  # independent observations: units, pairs or, without either, rows
    missing: int = 0
    method: str = ""
    level: float = 0.95
    scale: Scale = "number"  # how it is shown: as a percentage, in percentage points, or as it is
    k: int | None = None  # rows that passed
    se: float | None = None
    p: float | None = None
    gained: int | None = None
    lost: int | None = None
    unpaired: int | None = None
    short: int | None = None  # tasks left out of pass@k or pass^k for having fewer than k trials
    invalid: int | None = 0  # None if there are some, and they cannot be followed this far
    worst_low: float | None = None  # the figure had every invalid trial gone against it
    worst_high: float | None = None  # and had every one gone its way

    @property
    def exhaustive(self) -> bool:
        return self.level == 1

    @property
    def text(self) -> display.Text:
        """The pieces of `str()`, for pages and prose."""
        return display.describe(self)

    def __str__(self) -> str:
        return self.text.full

    def __format__(self, spec: str) -> str:
        """A number's format (`.1%`, `.3f`) applies to the figure and its ends; any other pads `str()`."""
        return display.formatted(self, spec)

    def _repr_html_(self) -> str:
        text = self.text
        counts = f" <small>{html.escape(text.counts)}</small>" if text.counts else ""
        return f'<span title="{html.escape(text.method)}">{html.escape(text.brief)}{counts}</span>'
