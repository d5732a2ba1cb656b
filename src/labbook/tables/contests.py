"""A disagreement between merged branches about a table, and the commands that settle it."""

import shlex
from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct

from labbook.errors import ContestedError
from labbook.tables.table import Table

ContestKind = Literal[
    "rules",
    "types",
    "withdrawal",
    "updates",
    "stranded",
    "replacement",
    "grades",
    "key",
    "repeats",
    "scorers",
]
_NAMES_SHOWN = 4
_WAYS_ON = {
    "key": "Invalidate or withdraw the rows that should not count, or give the table another key.",
    "stranded": "Withdraw those too in the same entry, with --overturns or --supersedes for each.",
    "rules": "Correct the rule with `labbook table set`.",
}


class Contest(Struct, frozen=True, kw_only=True):
    table: str
    kind: ContestKind
    entries: tuple[str, ...]
    problem: str
    """A sentence. It may quote a key."""
    commands: tuple[str, ...]
    """Any one of these settles it."""

    def __str__(self) -> str:
        return f"{self.problem} Settle it with {' or '.join(f'`{command}`' for command in self.commands)}."

    def refusal(self) -> str:
        """For the entry that would bring it about."""
        way_on = "Withdraw one of them in the same entry, with --overturns or --supersedes."
        return f"Table {self.table} would not hold after this entry. {self.problem} {_WAYS_ON.get(self.kind, way_on)}"


def refuse_contests(contests: Sequence[Contest]) -> None:
    if contests:
        more = f" `labbook table show {contests[0].table}` lists all {len(contests)}." * (len(contests) > 1)
        raise ContestedError(f"Table {contests[0].table} is contested. {contests[0]}{more}")


def between(table: Table, kind: ContestKind, entries: Iterable[str], problem: str, *others: str) -> Contest:
    """A contest that is settled by keeping the first of the entries alone, or the last."""
    ordered = table.in_order(entries)
    losers = (ordered[1:], ordered[:-1]) if len(ordered) > 1 else (ordered,)
    commands = (*dict.fromkeys(linking(table, "supersedes", entries) for entries in losers), *others)
    names = table.names(ordered[:_NAMES_SHOWN])
    if len(ordered) > _NAMES_SHOWN:
        names.append(f"{len(ordered) - _NAMES_SHOWN:,} more")
    who = " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))
    return Contest(
        table=table.name, kind=kind, entries=ordered, problem=f"{who} {problem}.", commands=commands
    )


def linking(table: Table, link: str, entries: Iterable[str]) -> str:
    """To withdraw a file is to withdraw its updates too."""
    named = set(entries)
    named.update(table.log.updates_of(named) if link != "reinstates" else ())
    flags = " ".join(f"--{link} {name}" for name in table.names(table.in_order(named)))
    return f"labbook entry new {flags} -m 'Settle table {table.name}'"


def setting(table: str, rules: dict[str, str]) -> str:
    return " ".join([f"labbook table set {table}", *(f"--{n} {shlex.quote(v)}" for n, v in rules.items())])
