"""Where a query's rows and columns come from.

Each part of a query has a plain form, which gives what the user wrote, and a traced form, which adds four hidden
columns for each origin: the row's id, its unit, and whether it is valid and exhaustive. Estimators and the join
check read the traced form. A third form has the same columns, and holds the invalid trials too.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import count
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from labbook.engine import syntax
from labbook.engine.catalog import TableSource
from labbook.engine.result import Dropped
from labbook.engine.session import PREFIX
from labbook.engine.syntax import Node

Hidden = Literal["row", "unit", "valid", "exhaustive"]
HIDDEN: tuple[Hidden, ...] = ("row", "unit", "valid", "exhaustive")

Invalid = Literal["among", "alone", "lost"]
"""Where the third form has an origin's invalid trials: among its rows, in place of them, or nowhere."""

Check = Callable[[], Iterable[Dropped]]
"""Looks at the real rows, and refuses a faulty join or says which rows a sound one drops."""

new_id = count().__next__


class Origin(Struct, frozen=True, kw_only=True):
    """One use of a table, or of something whose rows cannot be followed further back."""

    id: int
    name: str
    tables: tuple[TableSource, ...] = ()
    is_summary: bool = False
    is_reshaped: bool = False
    """A summary in form only: UNPIVOT has laid a table's rows out anew."""
    is_constant: bool = False
    """Written in the query, as range() and VALUES are, and so no sample of anything."""
    has_outcome: bool = False
    unit: str | None = None
    """The unit column of the tables behind it."""
    unit_is_traced: bool = False
    has_stored_ids: bool = False
    """Its rows have the ids of a table's rows, and so are the same rows wherever that table is used."""
    invalid: Invalid = "lost"

    @property
    def must_not_repeat(self) -> bool:
        return self.is_reshaped or not self.is_summary

    @property
    def carries_invalid(self) -> bool:
        return self.invalid != "lost" and any(table.may_have_invalid for table in self.tables)

    def hidden_name(self, kind: Hidden) -> str:
        return f"{PREFIX}{kind}{self.id}"

    def hidden(self, kind: Hidden) -> Node:
        return syntax.column(self.hidden_name(kind))


class Lineage(Struct, frozen=True, kw_only=True):
    """What a column or an expression is computed from."""

    origins: frozenset[int] = frozenset()
    outcomes: frozenset[int] = frozenset()
    """The origins whose outcome column it reads."""
    only_outcome: bool = False
    is_unit: bool = False
    is_unnested: bool = False
    has_subquery: bool = False
    """It may also be computed from any table that the query reads."""
    is_pooled: bool = False
    """An aggregate or a window made it of several rows, so an invalid trial has no value for it."""
    numberings: tuple[Callable[[], bool], ...] = ()
    """For each row_number() or running count in it, whether its order is arbitrary."""

    def renumbered(self, ids: Mapping[int, int]) -> "Lineage":
        return replace(
            self,
            origins=frozenset(ids[old] for old in self.origins if old in ids),
            outcomes=frozenset(ids[old] for old in self.outcomes if old in ids),
        )


def combined(lineages: Sequence[Lineage]) -> Lineage:
    return Lineage(
        origins=frozenset().union(*(each.origins for each in lineages)),
        outcomes=frozenset().union(*(each.outcomes for each in lineages)),
        only_outcome=bool(lineages) and all(each.only_outcome for each in lineages),
        is_unnested=any(each.is_unnested for each in lineages),
        has_subquery=any(each.has_subquery for each in lineages),
        is_pooled=any(each.is_pooled for each in lineages),
        numberings=tuple(dict.fromkeys(numbering for each in lineages for numbering in each.numberings)),
    )


class Relation(Struct, frozen=True, kw_only=True):
    """A planned query."""

    query: Node
    traced: Node
    with_invalid: Node | None = None
    columns: dict[str, Lineage] | None
    """None if they cannot be known without the query around it."""
    origins: tuple[Origin, ...] = ()
    joined: frozenset[str] = frozenset()
    """The names of whatever may have repeated an origin's rows: joined tables, unnest, UNPIVOT, UNION ALL."""
    checks: tuple[Check, ...] = ()


def hidden_names(origins: Iterable[Origin]) -> list[str]:
    return [origin.hidden_name(kind) for origin in origins for kind in HIDDEN]


def with_invalid_as(invalid: Invalid, origins: Iterable[Origin]) -> tuple[Origin, ...]:
    return tuple(replace(each, invalid=invalid if each.carries_invalid else "lost") for each in origins)


def holds_outcome(columns: Mapping[str, Lineage]) -> bool:
    return any(each.outcomes and not each.is_pooled for each in columns.values())


def _has_subquery(query: Node) -> bool:
    return any(node.get("class") == "SUBQUERY" for node in syntax.parts(query))


def untraced(
    query: Node,
    columns: Mapping[str, Lineage] | None,
    behind: Sequence[Origin] = (),
    checks: Iterable[Check] = (),
    is_summary: bool = True,
) -> Relation:
    """A query whose rows are new ones. The unit survives only if a column still holds it."""
    if columns is None:
        return Relation(query=query, traced=query, columns=None, checks=tuple(checks))
    unit = next((name for name, lineage in columns.items() if lineage.is_unit), None)
    origin = Origin(
        id=new_id(),
        name=", ".join(dict.fromkeys(each.name for each in behind)),
        tables=tuple({table.name: table for each in behind for table in each.tables}.values()),
        is_summary=is_summary,
        is_constant=is_summary and all(each.is_constant for each in behind) and not _has_subquery(query),
        has_outcome=not is_summary and holds_outcome(columns),
        unit=next((each.unit for each in behind if each.unit), None),
        unit_is_traced=unit is not None,
    )
    hidden = [
        syntax.fill("row_number() OVER ()"),
        syntax.column(unit) if unit else syntax.NULL,
        syntax.constant(True),
        syntax.constant(True),
    ]
    return Relation(
        query=query,
        traced=syntax.select(
            [syntax.STAR, *map(syntax.aliased, hidden, hidden_names([origin]))],
            syntax.subquery(query, f"{PREFIX}rows", columns),
        ),
        columns={
            name: Lineage(
                origins=frozenset([origin.id]),
                outcomes=frozenset([origin.id] if origin.has_outcome and each.outcomes else []),
                is_unit=each.is_unit,
                is_pooled=each.is_pooled,
                has_subquery=each.has_subquery,
                numberings=each.numberings,
            )
            for name, each in columns.items()
        },
        origins=(origin,),
        checks=tuple(checks),
    )
