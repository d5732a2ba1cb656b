"""The before and after of a finding. A record's `moves` object is an array of Move."""

from typing import Literal

from msgspec import Struct

from labbook.findings.finding import WAITING, Status, Verdict
from labbook.stats import Estimate

Value = Estimate | str | int | float | bool | None
"""A cell as it is signed: a list or a struct becomes text, and long text is cut short."""


class Side(Struct, frozen=True, omit_defaults=True):
    """How a finding stood."""

    status: Status
    version: int
    verdict: Verdict | None = None
    waiting: bool = False

    @property
    def standing(self) -> str:
        return WAITING if self.waiting else self.status


class Change(Struct, frozen=True, omit_defaults=True):
    column: str
    before: Value
    after: Value
    absent: Literal["before", "after"] | None = None
    """The side that has no such cell, as against one that is NULL."""


class RowMove(Struct, frozen=True):
    key: dict[str, Value]
    """The row's grouping columns; empty for a result of one row."""
    kind: Literal["changed", "added", "removed"]
    changes: tuple[Change, ...]


class Move(Struct, frozen=True, kw_only=True):
    finding: str
    before: Side | None
    after: Side | None
    """None where the finding had not been recorded."""
    rows: tuple[RowMove, ...]
    """The first of the rows that moved."""
    rows_moved: int
    rows_unmoved: int
    claim_changed: bool = False

    @property
    def flipped(self) -> bool:
        """Whether it had a verdict, and now has another."""
        before, after = self.before, self.after
        if before is None or after is None or before.waiting:
            return False
        return None not in (before.verdict, after.verdict) and before.verdict != after.verdict

    @property
    def lost(self) -> bool:
        """Whether it no longer stands."""
        return self.after is not None and self.after.status != "current"

    @property
    def summary(self) -> str:
        """One line, such as `conclusion stands (supported)`. Empty if only numbers moved, with no claim on them."""
        before, after = self.before, self.after
        if after is None:
            return "not recorded"
        if before is None:
            standing = after.verdict if after.standing == "current" else after.standing
            return f"new, {standing}" if standing else "new"
        parts = []
        if before.version != after.version:
            parts.append(f"version {before.version} -> {after.version}")
        if before.standing != after.standing:
            parts.append(f"{before.standing} -> {after.standing.upper() if self.lost else after.standing}")
        if self.claim_changed:
            parts.append("claim changed")
        if self.flipped:
            parts.append(f"VERDICT FLIPPED: {before.verdict} -> {after.verdict}")
        elif after.verdict and not after.waiting:
            stands = before.verdict == after.verdict and not (before.waiting or self.claim_changed)
            parts.append(f"conclusion stands ({after.verdict})" if stands else after.verdict)
        return ", ".join(parts)


class Diff(Struct, frozen=True):
    """What moved between two points of the ledger."""

    moves: tuple[Move, ...]
    causes: dict[str, tuple[str, ...]]
    """For each finding that moved, the ids of the entries that moved it."""
    names: dict[str, str]
    """The name of each of those entries."""
