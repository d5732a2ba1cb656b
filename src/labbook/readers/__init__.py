"""Turns what a user has into typed rows in Parquet. Importing this package does not import DuckDB."""

from labbook.readers.batch import read
from labbook.readers.column_types import NULL_TYPE, cast_sql, combine_columns
from labbook.readers.reading import (
    RESERVED_NAMES,
    Headline,
    Input,
    Options,
    Progress,
    Reading,
    Source,
    SuggestedRules,
)

__all__ = [
    "NULL_TYPE",
    "RESERVED_NAMES",
    "Headline",
    "Input",
    "Options",
    "Progress",
    "Reading",
    "Source",
    "SuggestedRules",
    "cast_sql",
    "combine_columns",
    "read",
]
