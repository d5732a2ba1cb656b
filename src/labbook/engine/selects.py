"""Plans one SELECT whose FROM clause and subqueries are planned already."""

from collections.abc import Callable
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from labbook.engine import fan_out, functions, grouping, invalid, joins, limits, lineage, ordering, syntax
from labbook.engine.estimation import Estimation
from labbook.engine.grouping import Grouping
from labbook.engine.lineage import Check, Lineage, Relation
from labbook.engine.ranking import Leaderboard
from labbook.engine.request import Mode
from labbook.engine.selection import Selection, has_star
from labbook.engine.session import UnboundError
from labbook.engine.syntax import Node


class Summary(Struct, frozen=True):
    """What the outermost SELECT aggregates, to relate each result row to the rows behind it."""

    grouping: Grouping
    shown: tuple[int, ...]
    """The result column that shows each key."""
    condition: Node | None
    """The rows that reach any of its aggregates."""
    measured: Lineage
    counted: int | None
    """A column of estimates that takes just those rows, and so has counted the invalid ones already."""


class Select:
    def __init__(
        self, node: Node, selection: Selection, allowed_joins: frozenset[str], is_outermost: bool
    ) -> None:
        self.node, self.selection = node, selection
        self.allowed, self.is_outermost = allowed_joins, is_outermost
        self.session, self.scope = selection.session, selection.scope
        self.values = [item.value for item in selection.items]
        self._outputs = [self.values, node.get("having"), node.get("qualify"), node.get("modifiers")]
        self.aggregates = [selection.expanded(each) for each in grouping.aggregates_in(self._outputs)]
        self.has_estimators = any(map(functions.is_estimator, self.aggregates))
        self.grouping = grouping.of_select(node, selection)
        self.is_grouped = bool(
            self.aggregates or self.grouping.keys or "having" in node or node.get("group_sets")
        )

    def relation(self, leaderboard: Leaderboard | None, may_hold_estimates: bool) -> Relation:
        checks = (
            *self.scope.checks,
            *joins.checks(self.session, self.scope, self.grouping.where, self.allowed),
        )
        windows = list(syntax.expressions(self._outputs, "WINDOW"))
        for window in windows if not self.is_grouped else ():
            if window["type"] == "WINDOW_AGGREGATE":
                window = self.selection.expanded(window)
                partitions = self._grouped_by(window.get("partitions", []))
                checks += tuple(
                    fan_out.checks(partitions, [window | {"filter": window.get("filter_expr")}], self.allowed)
                )
        checks += tuple(fan_out.checks(self.grouping, self.aggregates, self.allowed))

        if self.has_estimators:
            query = Estimation(self.selection, self.grouping, leaderboard).query(self.node)
        else:
            clauses = syntax.without(self.node, "from_table", "cte_map") | {
                "select_list": self.selection.select_list(self.values)
            }
            query = syntax.map_children(clauses, self.selection.with_alias_fields) | {
                "from_table": self.scope.plain
            }
        if may_hold_estimates and not self.selection.is_dynamic:
            query = ordering.of_select(query, self.selection.names)
        query = self._in_fixed_order(query | {"cte_map": self.node["cte_map"]})
        return self._traced(query, checks, bool(windows))

    def _traced(self, query: Node, checks: tuple[Check, ...], has_windows: bool) -> Relation:
        lineages = [self._lineage(item.value) for item in self.selection.items for _ in item.names]
        columns = dict(zip(self.selection.names, lineages, strict=True))
        distinct = syntax.modifier(query, "DISTINCT")
        if (
            self.is_grouped
            or (distinct and not distinct.get("distinct_on_targets"))
            or not self.scope.origins
        ):
            is_summary = bool(self.aggregates) or not lineage.holds_outcome(columns)
            relation = lineage.untraced(query, columns, self.scope.origins, checks, is_summary)
            return self._passing_invalid(
                relation if is_summary or has_windows else self._with_repeats(relation)
            )
        if (
            (self.selection.is_dynamic and has_star(syntax.select(self.values)))
            or has_star(self.node.get("where_clause", syntax.NULL))
            or len(self.scope.origins) > limits.MAX_TRACED_TABLES
        ):
            # COLUMNS() would pick up the hidden columns, so the rows cannot be followed: check them here.
            whole = fan_out.checks(self._grouped_by([]), [syntax.fill("count(*)")], self.allowed)
            return lineage.untraced(
                query, columns, self.scope.origins, [*checks, *(() if self.is_outermost else whole)], False
            )

        origins = self.scope.origins
        hidden = [syntax.column(name) for name in lineage.hidden_names(origins)]
        traced = query | {"select_list": query["select_list"] + hidden, "from_table": self.scope.traced}
        joined = self.scope.joined | ({"unnest"} if any(each.is_unnested for each in lineages) else set())
        relation = Relation(
            query=query, traced=traced, columns=columns, origins=origins, joined=joined, checks=checks
        )
        if has_windows or self._is_cut or self.scope.has_invalid_alone:
            return self._passing_invalid(replace(relation, origins=lineage.with_invalid_as("lost", origins)))
        source = self.scope.with_invalid
        return replace(relation, with_invalid=source and traced | {"from_table": source})

    def _with_repeats(self, relation: Relation) -> Relation:
        """DISTINCT undoes a join's repeats only if they agree in every column. The others keep one id."""
        columns = list((relation.columns or {}).values())
        outcomes = lineage.combined([self._lineage(value) for value in self.values]).outcomes
        source = next((origin for origin in self.scope.origins if origin.id in outcomes), None)
        is_plain = not (
            self._is_cut or self.selection.is_dynamic or any(each.is_unnested for each in columns)
        )
        if (
            not (source and self.scope.joined and is_plain)
            or "having" in self.node
            or len(self.grouping.sets) > 1
        ):
            return relation
        values = [syntax.without(self.selection.expanded(value), "alias") for value in self.values]
        unit = next((value for value, each in zip(values, columns, strict=True) if each.is_unit), syntax.NULL)
        hidden = [
            syntax.fill("min($1)", source.hidden("row")),
            unit,
            syntax.constant(True),
            syntax.constant(True),
        ]
        items = [*values, *map(syntax.aliased, hidden, lineage.hidden_names(relation.origins))]
        if self.grouping.keys and not self.grouping.positions.keys() <= set(map(syntax.identity, values)):
            return relation
        traced = syntax.select(items, self.scope.traced, self.grouping.where) | {
            "aggregate_handling": "FORCE_AGGREGATES",
            "cte_map": self.node["cte_map"],
        }
        return replace(relation, traced=traced, joined=self.scope.joined)

    @property
    def _is_cut(self) -> bool:
        """Whether a row's place among the others decides if it is kept."""
        distinct = syntax.modifier(self.node, "DISTINCT") or {}
        return bool(syntax.modifier(self.node, "LIMIT") or distinct.get("distinct_on_targets"))

    @property
    def _rows_taken(self) -> Node | None:
        return syntax.any_of([fan_out.rows_taken(call) for call in self.aggregates])

    def _passing_invalid(self, relation: Relation) -> Relation:
        drops_rows = self._is_cut or self.node.keys() & {"having", "qualify", "sample"}
        if drops_rows or self.selection.is_dynamic or len(self.grouping.sets) > 1:
            return relation
        values = list(map(self.selection.expanded, self.values))
        return invalid.passed_alone(relation, self.grouping, values, self._rows_taken, self.node["cte_map"])

    def summary(self) -> Summary | None:
        if not self.is_grouped or self.selection.is_dynamic or len(self.grouping.sets) > 1:
            return None
        values = [syntax.identity(self.selection.expanded(value)) for value in self.values]
        if not self.grouping.positions.keys() <= set(values):
            return None
        condition = self._rows_taken
        whole = (
            position
            for position, value in enumerate(map(self.selection.expanded, self.values))
            if functions.is_estimator(value) and fan_out.rows_taken(value) == condition
        )
        shown = tuple(map(values.index, self.grouping.positions))
        return Summary(
            self.grouping, shown, condition, self.scope.lineage(self.aggregates), next(whole, None)
        )

    def _grouped_by(self, keys: list[Node]) -> Grouping:
        return Grouping(self.session, self.scope, self.grouping.where, keys)

    def _lineage(self, value: Node) -> Lineage:
        if value["class"] != "COLUMN_REF" or not self.scope.resolve(value["column_names"]):
            value = self.selection.expanded(value)
        found = self.scope.lineage(value)
        if value["class"] == "COLUMN_REF":
            return found
        calls = list(syntax.expressions(value, "FUNCTION", "WINDOW"))
        numberings = [self._numbering(call) for call in calls if _numbers_rows(call)]
        is_pooled = self.scope.is_pooled(value) or any(
            call["class"] == "WINDOW" or functions.is_aggregate(call) for call in calls
        )
        if any(syntax.function_name(call) in functions.UNNESTS for call in calls):
            return Lineage(is_unnested=True, is_pooled=is_pooled)
        return replace(
            found,
            only_outcome=found.only_outcome and not is_pooled,
            is_pooled=is_pooled,
            numberings=(*found.numberings, *numberings),
        )

    def _numbering(self, window: Node) -> Callable[[], bool]:
        orders = [order["expression"] for order in window.get("orders", ())]
        names = {node["column_names"][-1].lower() for node in syntax.expressions(orders, "COLUMN_REF")}
        if not _tells_ties_apart(window):
            return lambda: names == {"_row"}
        is_unordered = not (names - {"_row"} or grouping.aggregates_in(orders))
        if is_unordered or self.is_grouped:
            return lambda: is_unordered
        return partial(_has_ties, self._grouped_by([*window.get("partitions", ()), *orders]))

    def _in_fixed_order(self, query: Node) -> Node:
        """Breaks ties by every column, wherever DuckDB's order is arbitrary and could show."""
        order, distinct = syntax.modifier(query, "ORDER"), syntax.modifier(query, "DISTINCT")
        is_finding = self.session.mode is Mode.FINDING
        is_cut = self._is_cut
        is_shuffled = bool(
            self.is_grouped or distinct or (self.scope.joins and (is_finding or not self.is_outermost))
        )
        if (
            self.has_estimators
            or ((is_cut or self.is_outermost) and is_shuffled)
            or (order and (is_cut or is_finding))
        ):
            return with_tie_breaks(query, len(self.selection.names))
        return query


def _numbers_rows(call: Node) -> bool:
    is_running = call["type"] == "WINDOW_AGGREGATE" and syntax.function_name(call) in {
        *functions.COUNTS,
        "sum",
    }
    return is_running or call["type"] in ("WINDOW_ROW_NUMBER", "WINDOW_RANK", "WINDOW_RANK_DENSE")


def _tells_ties_apart(window: Node) -> bool:
    """A rank gives tied rows one number, and so does a count unless its frame is of ROWS."""
    if window["type"] == "WINDOW_AGGREGATE":
        return any(window[end].endswith("_ROWS") for end in ("start", "end"))
    return bool(window["type"] == "WINDOW_ROW_NUMBER")


def _has_ties(groups: Grouping) -> bool:
    try:
        sizes = groups.totals(groups.rows({}), "count(*) AS size")
        return bool(groups.session.rows(f"SELECT 1 FROM ({sizes}) WHERE size > 1 LIMIT 1"))
    except UnboundError:
        return True


def with_tie_breaks(query: Node, columns: int) -> Node:
    orders = (syntax.modifier(query, "ORDER") or {}).get("orders", [])
    if any(order["expression"]["class"] == "STAR" for order in orders):
        return query
    default = {"type": "ORDER_DEFAULT", "null_order": "ORDER_DEFAULT"}
    orders = [*orders, *(default | {"expression": syntax.constant(i + 1)} for i in range(columns))]
    modifiers = [
        syntax.modifier(query, "DISTINCT"),
        {"type": "ORDER_MODIFIER", "orders": orders},
        syntax.modifier(query, "LIMIT"),
    ]
    return query | {"modifiers": [each for each in modifiers if each]}
