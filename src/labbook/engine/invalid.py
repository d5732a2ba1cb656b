"""Follows invalid trials to the groups that would have held them.

Through filters, joins and UNION ALL they travel among the valid rows. They must not touch an aggregate, a window
or DISTINCT, so they pass these alone, each with its own columns and with NULL for whatever was pooled. Where a
pooled value or a row's place decides what is kept, as in HAVING, QUALIFY and LIMIT, they are lost.
"""

from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from labbook.engine import functions, lineage, syntax
from labbook.engine.grouping import Grouping
from labbook.engine.lineage import Lineage, Origin, Relation
from labbook.engine.session import PREFIX, UnboundError
from labbook.engine.syntax import Node


class LeftOut(Struct, frozen=True):
    rows: str | None = None
    """A SELECT of the invalid trials, as their keys and the columns that were asked for; None if there are none."""
    is_complete: bool = True


def left_out(
    grouping: Grouping, measured: Lineage, columns: Mapping[str, Node], condition: Node | None
) -> LeftOut:
    """The invalid trials that would have been among the grouping's rows."""
    scope, session = grouping.scope, grouping.session
    direct = {table.name for origin in scope.origins if origin.invalid == "among" for table in origin.tables}

    def matters(origin: Origin) -> bool:
        """A summary that is only looked up does not, nor one of a table that is also read row by row."""
        if origin.is_summary and origin not in scope.measured(measured):
            return False
        tables = (table for table in origin.tables if not (origin.is_summary and table.name in direct))
        return any(table.invalid for table in tables)

    origins = list(filter(matters, scope.origins))
    followed = [origin for origin in origins if origin.invalid != "lost"]
    joined = {table.name for origin in scope.origins for table in origin.tables}
    unseen = [table for name, table in session.tables.items() if measured.has_subquery and name not in joined]
    is_complete = len(followed) == len(origins) and not any(table.invalid for table in unseen)
    if not followed:
        return LeftOut(is_complete=is_complete)

    def rows(wanted: Mapping[str, Node]) -> str:
        query = _trials(grouping, followed, [*grouping.keys, *wanted.values()], condition)
        return grouping.named(syntax.transformed(query, _with_lenient_cast), wanted)

    if scope.has_invalid_alone:
        if scope.is_pooled([grouping.keys, grouping.where, condition, list(columns.values())]):
            return LeftOut(is_complete=False)
        # One trial may lie behind several of a group's rows, and must not be counted for each.
        counts = grouping.totals(rows({"trial": _trial_id(followed)}), "count(*) AS times", ["trial"])
        try:
            if session.rows(f"SELECT 1 FROM ({counts}) WHERE times > 1 LIMIT 1"):
                return LeftOut(is_complete=False)
        except UnboundError:
            return LeftOut(is_complete=False)
    return LeftOut(rows(columns), is_complete)


def passed_alone(
    relation: Relation, grouping: Grouping, values: Sequence[Node], condition: Node | None, ctes: Node
) -> Relation:
    """The relation of a SELECT that pools rows and drops none, with the invalid trials that reach it.

    `values` are its columns, over the FROM clause alone.
    """
    scope, columns = grouping.scope, list((relation.columns or {}).values())
    followed = [origin for origin in scope.origins if origin.carries_invalid]
    is_lost = any(
        origin.invalid == "lost" and not origin.is_summary and table.may_have_invalid
        for origin in scope.origins
        for table in origin.tables
    )
    if is_lost or not followed or scope.is_pooled([grouping.keys, grouping.where, condition]):
        return relation
    shown = [
        syntax.NULL if column.is_pooled else value for value, column in zip(values, columns, strict=True)
    ]
    if [each.id for each in relation.origins] == [each.id for each in scope.origins]:
        origins = lineage.with_invalid_as("alone", scope.origins)
        hidden = list(map(syntax.column, lineage.hidden_names(origins)))
    else:
        if {table.name for table in relation.origins[0].tables if table.may_have_invalid} - {
            table.name for origin in followed for table in origin.tables
        }:
            return relation
        origins = (replace(relation.origins[0], invalid="alone"),)
        unit = next(
            (value for value, column in zip(shown, columns, strict=True) if column.is_unit), syntax.NULL
        )
        own = [_trial_id(followed), unit, syntax.constant(False), syntax.constant(False)]
        hidden = list(map(syntax.aliased, own, lineage.hidden_names(origins)))
    query = _trials(grouping, followed, shown, condition)
    query |= {"select_list": query["select_list"] + hidden, "cte_map": ctes}
    return replace(relation, with_invalid=query, origins=origins)


def _trials(
    grouping: Grouping, origins: Sequence[Origin], values: Sequence[Node], condition: Node | None
) -> Node:
    is_invalid = syntax.any_of([syntax.fill("$1 IS false", origin.hidden("valid")) for origin in origins])
    conditions = map(_tolerant, [*syntax.conjuncts(grouping.where), *syntax.conjuncts(condition)])
    return syntax.select(
        [_tolerant(syntax.without(value, "alias")) for value in values],
        grouping.scope.with_invalid or grouping.scope.traced,
        syntax.all_of([is_invalid, *conditions]),
    )


def _trial_id(origins: Sequence[Origin]) -> Node:
    ids = (
        syntax.fill(
            "CASE WHEN $1 IS false THEN $2::VARCHAR END", origin.hidden("valid"), origin.hidden("row")
        )
        for origin in origins
    )
    return syntax.first_of([*ids, syntax.NULL])


def _tolerant(value: Node) -> Node:
    """An invalid trial may hold anything, such as an error message where the valid ones have a number."""
    cannot_try = any(
        node.get("class") == "SUBQUERY" or syntax.function_name(node) in functions.UNNESTS | {"error"}
        or syntax.function_name(node).startswith(PREFIX)
        for node in syntax.parts(value)
    )  # fmt: skip
    may_fail = value["class"] not in ("COLUMN_REF", "CONSTANT")
    return syntax.fill("TRY($1)", value) if may_fail and not cannot_try else value


def _with_lenient_cast(node: Node) -> Node:
    return node | {"try_cast": True} if node.get("class") == "CAST" else node
