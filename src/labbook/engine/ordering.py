"""Sorts estimates by their figure. DuckDB would put one that has none above all others, so that it leads."""

from collections.abc import Mapping, Sequence

from labbook.engine import syntax
from labbook.engine.grouping import aggregates_in
from labbook.engine.selection import has_star
from labbook.engine.syntax import Node

IS_ESTIMATE = "starts_with(typeof($1), 'STRUCT(estimate DOUBLE, low ')"
_FIGURE = f"CASE WHEN {IS_ESTIMATE} THEN json_extract(to_json($1), 'estimate')::DOUBLE END"
_UNLESS_ESTIMATE = f"CASE WHEN NOT {IS_ESTIMATE} THEN $1 END"
_UNLESS_EMPTY = f"CASE WHEN NOT {IS_ESTIMATE} OR {_FIGURE} IS NOT NULL THEN $1 END"
# The arguments by which each of these picks the greatest.
_PICKED_BY = {"max": slice(1), "greatest": slice(None)} | dict.fromkeys(
    ("arg_max", "argmax", "max_by"), slice(1, 2)
)
_ORDERED = {"first", "last", "any_value", "list", "array_agg", "string_agg"}


def of_call(call: Node) -> Node:
    """A function or a window, which picks and orders by the figure."""
    if picked := _PICKED_BY.get(syntax.function_name(call)):
        arguments = list(call.get("arguments", ()))
        arguments[picked] = [
            each | {"expression": syntax.fill(_UNLESS_EMPTY, each["expression"])}
            if _may_be_estimate(each["expression"])
            else each
            for each in arguments[picked]
        ]
        call = call | {"arguments": arguments}
    is_ordered = syntax.function_name(call) in _ORDERED and call.get("order_bys", {}).get("orders")
    if is_ordered and not call.get("distinct"):
        call = call | {"order_bys": call["order_bys"] | {"orders": _by_figure(call["order_bys"]["orders"])}}
    if call.get("orders") and "RANGE" not in "".join(call[end] for end in _offset_ends(call)):
        call = call | {"orders": _by_figure(call["orders"])}
    return call


def of_select(query: Node, names: Sequence[str]) -> Node:
    """`names` are those of the query's columns, one for each item."""
    order = syntax.modifier(query, "ORDER")
    if not order:
        return query
    items: dict[object, Node] = dict(enumerate(query["select_list"], 1))
    items |= zip(map(str.lower, names), query["select_list"], strict=True)
    orders, groups_by_all = [], query.get("aggregate_handling") == "FORCE_AGGREGATES"
    for each in order["orders"]:
        path = each["expression"].get("column_names", ())
        named = path[0].lower() if len(path) == 1 else syntax.ordinal(each["expression"])
        value = items.get(named, each["expression"])
        is_key = groups_by_all and not aggregates_in(value)
        if is_key and value["class"] == "COLUMN_REF" and not _names_other_item(value, items):
            # GROUP BY ALL lets no expression in ORDER BY hold a bare key.
            value, is_key = syntax.fill("first($1)", value), False
        if is_key or not _may_be_estimate(value):
            orders.append(each)
            continue
        figure, rest = _by_figure([each | {"expression": value}])
        # Anything but a column might give another value when it is computed again.
        orders += [figure, rest if value["class"] == "COLUMN_REF" else each]
    return query | {
        "modifiers": [order | {"orders": orders} if m is order else m for m in query["modifiers"]]
    }


def _names_other_item(column: Node, items: Mapping[object, Node]) -> bool:
    return items.get(column["column_names"][0].lower(), column) is not column


def _offset_ends(window: Node) -> list[str]:
    """A RANGE frame with an offset takes just one key."""
    return [end for end in ("start", "end") if f"{end}_expr" in window]


def _by_figure(orders: Sequence[Node]) -> list[Node]:
    return [
        order | {"expression": syntax.fill(key, order["expression"])}
        for order in orders
        for key in ((_FIGURE, _UNLESS_ESTIMATE) if _may_be_estimate(order["expression"]) else ("$1",))
    ]


def _may_be_estimate(value: Node) -> bool:
    """Leaves out what would grow with each level of nesting, if it were written several times."""
    return (
        value["class"] in ("COLUMN_REF", "FUNCTION", "OPERATOR", "CASE")
        and not value.get("is_operator")
        and syntax.function_name(value) != "greatest"
        and not has_star(value)
        and not any(syntax.expressions(value, "SUBQUERY", "WINDOW"))
        and sum(syntax.function_name(node) == "to_json" for node in syntax.parts(value)) < 2
    )
