"""The JSON objects that table effects name. docs/format-tables.md specifies them."""

from typing import Any, Literal

from msgspec import Struct

from labbook.readers import Source

Columns = dict[str, str]
"""Names, in order, with their DuckDB types."""
Blanks = Literal["keep", "clear"]


class TableRules(Struct, frozen=True, omit_defaults=True):
    key: tuple[str, ...] = ()
    outcome: str | None = None
    invalid_when: str | None = None
    unit: str | None = None

    def stated(self) -> dict[str, str]:
        """Each rule that is set, under the name of its command-line option."""
        rules = {
            "key": ",".join(self.key),
            "outcome": self.outcome,
            "invalid-when": self.invalid_when,
            "unit": self.unit,
        }
        return {name: value for name, value in rules.items() if value}

    def __str__(self) -> str:
        return "; ".join(f"{name} {value}" for name, value in self.stated().items()) or "no rules"


class Schema(Struct, frozen=True):
    columns: Columns


class Delta(Struct, frozen=True, kw_only=True):
    """How an updated file differs from its earlier state, in rows."""

    unchanged: int
    added: int
    edited: int
    rerun: int
    """Invalid trials that a new row replaces."""
    retired: int
    corrected_edited: int
    """Edited rows that keep a regrade or an invalidation."""
    corrected_retired: int
    """Retired and re-run rows that had one."""


class Origin(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Where a batch came from."""

    sources: tuple[Source, ...] = ()
    set: dict[str, Any] = {}
    appended: bool = False
    """The signer declared that rows which repeat others are new trials."""
    note: str | None = None
    remarks: tuple[str, ...] = ()
    headlines: tuple[str, ...] = ()
    delta: Delta | None = None


class Invalidation(Struct, frozen=True):
    where: str
    rows: int
    of: int
    """The valid rows that there were."""


class Transition(Struct, frozen=True):
    old: str | None
    new: str | None
    rows: int


class ColumnChange(Struct, frozen=True):
    name: str
    changed: int
    is_new: bool
    matrix: tuple[Transition, ...]
    """Empty unless the column holds a few short values."""


class Regrading(Struct, frozen=True, kw_only=True):
    columns: Columns
    """The columns of its parts, after `_row`."""
    blanks: Blanks
    on: tuple[str, ...]
    sources: tuple[Source, ...]
    rows: int
    of: int
    """The valid and invalid rows that there were."""
    changed: int
    changes: tuple[ColumnChange, ...]
    remarks: tuple[str, ...] = ()
