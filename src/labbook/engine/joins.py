"""Checks each join on the real rows: it must not pair them by position, and those that it drops are counted."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from labbook.engine import syntax
from labbook.engine.lineage import Check
from labbook.engine.result import Dropped
from labbook.engine.scope import Field, Join, Scope
from labbook.engine.session import PREFIX, Session, UnboundError
from labbook.engine.syntax import Node
from labbook.errors import RefusedError

EXAMPLES = 3
EXAMPLE_COLUMNS = 4


def checks(session: Session, scope: Scope, where: Node | None, allowed: frozenset[str]) -> Iterator[Check]:
    for join in scope.joins:
        conditions = conditions_of(scope, join, where)
        if not allowed & (join.left.names | join.right.names):
            yield partial(_refuse_positional, session, join, conditions)
        if join.kind not in ("SEMI", "ANTI", "POSITIONAL"):
            yield partial(_dropped, session, join, conditions)


def conditions_of(scope: Scope, join: Join, where: Node | None) -> list[Node]:
    """The join's own, and the parts of WHERE that are about its two sides alone."""
    others = scope.sources.keys() - join.left.sources.keys() - join.right.sources.keys()
    filters = (each for each in syntax.conjuncts(where) if not any(syntax.expressions(each, "SUBQUERY")))
    return [*join.conditions, *(each for each in filters if not _aliases(each) & others)]


def _aliases(qualified: Node) -> set[str]:
    return {node["column_names"][0].lower() for node in syntax.expressions(qualified, "COLUMN_REF")}


def links_of(join: Join, conditions: Sequence[Node]) -> list[Node]:
    return [each for each in conditions if join.left.is_used_by(each) and join.right.is_used_by(each)]


def _is_equality(condition: Node) -> bool:
    return condition["type"] in ("COMPARE_EQUAL", "COMPARE_NOT_DISTINCT_FROM")


def _column_names(qualified: Node | list[Node]) -> set[str]:
    return {node["column_names"][-1].lower() for node in syntax.expressions(qualified, "COLUMN_REF")}


def _label(scope: Scope, by_alias: bool = False) -> str:
    tables = [origin.name for origin in scope.origins if origin.name and PREFIX not in origin.name]
    aliases = nameable(frozenset(scope.sources))
    return (
        " and ".join(dict.fromkeys((aliases or tables) if by_alias else (tables or aliases))) or "a subquery"
    )


def nameable(names: frozenset[str]) -> list[str]:
    return sorted(name for name in names if PREFIX not in name)


def how_to_allow(names: Sequence[str]) -> str:
    return f"If it is meant, add `allow_joins: [{names[-1]}]` to the finding's front matter." if names else ""


def described(fields: Sequence[Field], values: Sequence[Any]) -> str:
    return (
        "("
        + ", ".join(f"{field.name}={_cell(value)}" for field, value in zip(fields, values, strict=True))
        + ")"
    )


def _cell(value: Any) -> str:
    text = "NULL" if value is None else repr(value) if isinstance(value, str) else str(value)
    return text if len(text) <= 60 else text[:59] + "…"


def _refuse_positional(session: Session, join: Join, conditions: Sequence[Node]) -> list[Dropped]:
    links = list(filter(_is_equality, links_of(join, conditions)))
    numberings = [each for side in (join.left, join.right) for each in side.lineage(links).numberings]
    if join.kind != "POSITIONAL" and not any(is_arbitrary() for is_arbitrary in numberings):
        return []
    how = (
        "POSITIONAL JOIN"
        if join.kind == "POSITIONAL"
        else "a row_number() or running count whose ORDER BY is missing or has ties"
    )
    raise RefusedError(
        f"The join of {_label(join.left)} to {_label(join.right)} is positional: {how} pairs rows by the order in "
        f"which they happen to be stored.{_mismatches(session, join, links)}\n"
        f"Join on columns that identify a row. {how_to_allow(nameable(join.right.names))}"
    )


def _mismatches(session: Session, join: Join, links: list[Node]) -> str:
    """Example pairs, those first whose columns of the same name disagree."""
    shared = [
        (field, others[0])
        for field in join.left.fields
        if (others := join.right.named(field.name)) and not field.lineage.numberings
    ][:EXAMPLE_COLUMNS]
    sides = [
        [pair[side] for pair in shared] or each.fields[:2]
        for side, each in enumerate((join.left, join.right))
    ]
    source = syntax.cross_join(join.left.plain, join.right.plain)
    if join.kind == "POSITIONAL":
        source |= {"ref_type": "POSITIONAL"}
    query = syntax.select([field.value for side in sides for field in side], source, syntax.all_of(links))
    try:
        rows = session.rows(f"{session.sql(query)} LIMIT 1000")
    except UnboundError:
        return ""
    width = len(sides[0])
    lines = [
        f"\n  {described(sides[0], row[:width])} is paired with {described(sides[1], row[width:])}"
        for row in sorted(rows, key=lambda row: row[:width] == row[width:])[:EXAMPLES]
    ]
    return " For example:" + "".join(lines) if lines else ""


def count_of(side: Scope, kind: str, other: Scope, on: Sequence[Node], where: Sequence[Node] = ()) -> Node:
    """Counts an INNER, SEMI or ANTI join. EXISTS would make DuckDB hold the larger side in memory."""
    join = syntax.cross_join(side.plain, other.plain) | {"ref_type": "REGULAR", "join_type": kind}
    return syntax.select(
        [syntax.fill("count(*)")], join | {"condition": syntax.all_of(on)}, syntax.all_of(where)
    )


def _dropped(session: Session, join: Join, conditions: Sequence[Node]) -> Iterator[Dropped]:
    links = links_of(join, conditions)
    tables = [
        {table.name for origin in side.origins for table in origin.tables} for side in (join.left, join.right)
    ]
    is_self_join = bool(tables[0] & tables[1])
    keys = list(filter(_is_equality, links))
    if not keys and not is_self_join:
        keys = links_of(join, join.conditions)
    for side, other, kept_by in ((join.left, join.right, "LEFT"), (join.right, join.left, "RIGHT")):
        # An outer join says that this side is only looked up, which measured rows rarely are.
        is_lookup = join.kind != "INNER" and not any(origin.has_outcome for origin in side.origins)
        if not keys or is_lookup or join.kind in (kept_by, "FULL", "OUTER"):
            continue
        if all(origin.is_summary or not origin.tables for origin in side.origins):
            continue
        own, theirs = (
            [each for each in conditions if each not in links and s.is_used_by(each)] for s in (side, other)
        )
        # A filter on the other side drops rows by choice. But where a self-join filters both on one column, as in
        # a.model = 'x' AND b.model = 'y', that is what the other side is.
        arms = [each for each in theirs if is_self_join and _column_names(each) & _column_names(own)]
        query = count_of(side, "ANTI", other, keys + arms, own)
        try:
            [(count,)] = session.rows(session.sql(query))
        except UnboundError:  # a lateral join, whose sides have no rows of their own
            continue
        if count:
            yield Dropped(_label(side, is_self_join), _label(other, is_self_join), count)
