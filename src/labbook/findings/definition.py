"""What an author says about a finding. A version's `details` object is one Definition."""

from typing import Literal

from msgspec import Struct

from labbook.engine import Ranking


class Chart(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """What is left out is chosen from the shape of the result."""

    type: Literal["interval", "line", "none"] | None = None
    x: str | None = None
    """The column that labels the rows, or that a line runs along."""
    y: str | None = None
    """The column that is plotted."""
    series: str | None = None
    """The column that tells lines apart."""


class Definition(Struct, frozen=True, kw_only=True, omit_defaults=True):
    title: str
    sql: str
    prose: str = ""
    claim: str | None = None
    chart: Chart | None = None
    rank: Ranking | None = None
    limits: tuple[str, ...] = ()
    post_hoc: bool = False
    allow_joins: tuple[str, ...] = ()
    """Tables, aliases or CTEs whose joins are exempt from the join check."""
    query: str | None = None
    """The file under queries/ that holds the SQL's working copy, if it is not NAME.sql."""

    @property
    def texts(self) -> tuple[str, ...]:
        """All that may quote a number."""
        return (self.title, self.prose, *self.limits)
