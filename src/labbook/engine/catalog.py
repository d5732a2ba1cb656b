"""What a query may read. The layers above describe it; the engine never opens the ledger itself."""

from collections.abc import Collection
from typing import Protocol

from msgspec import Struct


class TableSource(Struct, frozen=True):
    """A result table as plain SQL over Parquet files, so that any DuckDB connection can run it."""

    name: str
    columns: dict[str, str]
    """The user's columns, in order, with their DuckDB types."""
    trials: str
    """The valid rows and the invalid trials that wait for a re-run: the user's columns, then `_row`, `_entry`
    (the id of the entry that recorded it), `_valid` and `_exhaustive`. On one thread, their order must depend on
    the ledger alone, never on the state of a cache: float sums follow it."""
    history: str
    """Every version of every row: the user's columns, then `_row`, `_status` and `_entry`."""
    key: tuple[str, ...] = ()
    outcome: str | None = None
    unit: str | None = None
    invalid: int = 0
    """How many of the trials are invalid."""
    may_have_invalid: bool = True
    """False when no rule or correction can make a trial invalid."""
    may_be_exhaustive: bool = True


class FindingSource(Struct, frozen=True):
    """The version of a finding that stands, for a query that reads `findings.NAME`."""

    name: str
    sql: str
    allowed_joins: tuple[str, ...] = ()
    """Tables, aliases or CTEs whose joins are exempt from the join check."""


class Catalog(Protocol):
    """Each look-up is made only if the query needs it. One that cannot be answered raises a LabbookError."""

    def folders(self) -> Collection[str]:
        """The absolute folders that hold every file which the tables' SQL reads. The sandbox allows no other."""

    def table_names(self) -> Collection[str]: ...

    def table(self, name: str) -> TableSource: ...

    def finding(self, name: str) -> FindingSource: ...

    def ledger_view(self, name: str) -> str:
        """The SELECT behind `ledger.entries` or `ledger.links`."""
