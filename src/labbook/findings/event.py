"""What has happened to a finding."""

from typing import Literal

from msgspec import Struct

from labbook.findings.move import Move, Value


class Event(Struct, frozen=True, kw_only=True):
    """An entry that signed a version of the finding, or that moved it."""

    entry: str
    name: str
    title: str
    date: str
    """The entry's id, name, title and date."""
    kind: Literal["version", "correction"]
    withdrawn: bool
    """Whether what the entry did has been withdrawn since."""
    version: int | None = None
    changed: tuple[str, ...] = ()
    """The parts that differ from the version before, such as `sql` and `claim`."""
    sql_diff: str = ""
    claim_diff: str = ""
    """Both are unified diffs against the version before."""
    move: Move | None = None


class Point(Struct, frozen=True):
    entry: str | None
    """The entry that moved it; None for today's value."""
    when: Literal["before", "after", "today"]
    value: Value


class Series(Struct, frozen=True):
    """One cell of the result over time: its value on each side of each entry that moved it, then today's."""

    key: dict[str, Value]
    column: str
    points: tuple[Point, ...]
