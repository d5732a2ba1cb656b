"""Resolves rows, their corrections and their conflicts. Importing this package does not import DuckDB."""

from labbook.tables.accounts import Account, Invalidated, Recorded, Regraded, Ruled
from labbook.tables.catalog import Tables
from labbook.tables.contests import Contest
from labbook.tables.store import TableStore
from labbook.tables.stored import TableRules
from labbook.tables.summaries import BatchSummary, Counts, TableSummary

__all__ = [
    "Account",
    "BatchSummary",
    "Contest",
    "Counts",
    "Invalidated",
    "Recorded",
    "Regraded",
    "Ruled",
    "TableRules",
    "TableStore",
    "TableSummary",
    "Tables",
]
