"""Where merged branches disagree about a table, and the command that settles each disagreement."""

from typing import Literal

from msgspec import Struct

from labbook.tables.table import Table

ContestKind = Literal["rules", "types", "withdrawal", "updates", "replacement", "grades", "key", "repeats"]


class Contest(Struct, frozen=True, kw_only=True):
    table: str
    kind: ContestKind
    entries: tuple[str, ...]
    problem: str
    """A sentence."""
    commands: tuple[str, ...]
    """Any one of these settles it."""

    def __str__(self) -> str:
        return f"{self.problem} Settle it with {' or '.join(f'`{command}`' for command in self.commands)}."


def find_contests(table: Table, *, unsigned: bool = False) -> tuple[Contest, ...]:
    return ()
