"""What goes into `read` and what comes out."""

import math
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import IO, Any, Literal, Protocol

from msgspec import Struct

RESERVED_NAMES = frozenset({"_row", "_entry", "_status", "_valid", "_exhaustive", "_batch", "_ordinal"})


class Frame(Protocol):
    """A pandas, polars or Arrow table, or a DuckDB relation."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Input = str | os.PathLike[str] | IO[bytes] | Frame | Mapping[str, Any] | Iterable[Any]
"""A file, folder, glob or "-" (standard input); a binary stream; a table; a dict; or any iterable of these."""

Cells = Mapping[str, list[Any]]
"""Each column's values as they are stored: None, or a boolean, a number other than NaN, or a text."""

Progress = Callable[[str, float | None], None]
"""Told what is being done and how much of that is done, 0 to 1, if known. It may be called from any thread."""


class Options(Struct, frozen=True, kw_only=True):
    """The ways on that a refusal names. Each is the command-line option of the same name."""

    text: tuple[str, ...] = ()
    """Columns to keep as text, whatever they look like."""
    verbatim: bool = False
    """Keep the spaces around short texts, and their accents as they were encoded."""
    encoding: str | None = None
    delimiter: str | None = None
    decimal: Literal[".", ","] | None = None
    header_line: int | None = None
    skip_lines: tuple[int, ...] = ()
    all_rows: bool = False
    """A row or file that looks like units, totals, a canary or a summary is data."""
    sheet: str | None = None
    records: str | None = None
    """The field of a JSON object that holds the rows."""
    score: str | None = None
    """Which of a log's scorers, metrics or filters becomes `score`."""
    allow_truncated: bool = False
    append: bool = False
    """Files with the same bytes really are different trials."""
    row_ids: bool = False
    """Allows a `_row` column, as a regrade file may have."""


class Source(Struct, frozen=True):
    name: str
    """The file's base name."""
    sha256: str
    size: int


class SuggestedRules(Struct, frozen=True):
    key: tuple[str, ...] = ()
    outcome: str | None = None
    unit: str | None = None
    invalid_when: str | None = None


class Headline(Struct, frozen=True):
    """A figure that the producer of a log reported, beside the same figure computed from the rows."""

    label: str
    reported: float
    recomputed: float | None

    @property
    def matches(self) -> bool:
        return self.recomputed is not None and math.isclose(self.reported, self.recomputed, abs_tol=1e-6)

    def __str__(self) -> str:
        if self.matches:
            return f"{self.label}: the rows give {self.reported:.6g}, which matches the log."
        found = "no figure" if self.recomputed is None else f"{self.recomputed:.6g}"
        return f"{self.label}: the rows give {found}, which DOES NOT MATCH the log's {self.reported:.6g}."


class Reading(Struct, frozen=True, kw_only=True):
    parts: tuple[Path, ...]
    """Parquet files with the same columns, in the input's row order."""
    part_rows: tuple[int, ...]
    columns: dict[str, str]
    """The parts' columns with their DuckDB types. A name that the table has is spelled as the table does."""
    locate: Callable[[int], str]
    """Where row N (from 0) came from, such as "runs.csv line 7". Works while the scratch folder lasts."""
    cells: Cells | None = None
    """At hand for a few plain rows, so that they can be checked without reading them back."""
    sources: tuple[Source, ...] = ()
    unused_defaults: tuple[str, ...] = ()
    """The default columns for which every row had a value of its own, in lower case."""
    note: str | None = None
    """What the files hold beside rows: a canary line, title rows."""
    remarks: tuple[str, ...] = ()
    rules: SuggestedRules | None = None
    headlines: tuple[Headline, ...] = ()

    @property
    def rows(self) -> int:
        return sum(self.part_rows)
