"""Walks a query, putting the notebook's tables behind its names and computing its estimators on the way."""

from collections.abc import Collection, Mapping
from typing import Any

from msgspec.structs import replace

from labbook.engine import (
    arithmetic,
    fan_out,
    functions,
    joins,
    lineage,
    names,
    permissions,
    quoting,
    scope,
    syntax,
    unions,
)
from labbook.engine.context import Context, Named, Run
from labbook.engine.grouping import Grouping, aggregates_in
from labbook.engine.lineage import Check, Lineage, Relation
from labbook.engine.request import Mode
from labbook.engine.selection import Selection, own_names
from labbook.engine.selects import Select, Summary, with_tie_breaks
from labbook.engine.session import PREFIX, UnboundError
from labbook.engine.sources import Sources
from labbook.engine.syntax import Node
from labbook.errors import RefusedError

_CORRELATED = (
    "An estimator cannot refer to the query around it. Compute it with GROUP BY, and join to the result."
)


class Planner:
    def __init__(
        self,
        run: Run,
        tree: Node,
        mode: Mode,
        allowed_joins: Collection[str] = (),
        within: tuple[str, ...] = (),
    ) -> None:
        """`within` are the findings that are being evaluated, outermost first."""
        permissions.check(tree, mode)
        self.run, self.session, self.tree, self.mode, self.within = run, run.session, tree, mode, within
        self.allowed = frozenset(name.lower() for name in allowed_joins)
        self.mentioned = names.columns(tree)
        self.summary: Summary | None = None
        self._tables = {(schema, name.lower()) for schema, name in names.tables(tree)}
        self._may_hold_estimates = any(map(functions.is_estimator, syntax.parts(tree))) or any(
            schema == "findings" for schema, _ in self._tables
        )

    def plan(self, given: Mapping[str, Named] | None = None) -> Relation:
        """`given` are tables that are not the notebook's, such as the result that a claim is about."""
        self._may_hold_estimates |= bool(given)
        relation = self.query(self.tree, Context(given or {}), is_outermost=True)
        if self.mode is Mode.FINDING:
            self.run.checks += relation.checks
        return relation

    def query(self, node: Node, context: Context, is_outermost: bool = False) -> Relation:
        kept = []
        for cte in node.get("cte_map", {}).get("map", ()):
            named, definition = self._cte(cte["value"], context)
            context = replace(context, ctes={**context.ctes, cte["key"].lower(): named})
            kept.append({"key": named.name, "value": definition})
        # A CTE that may be correlated stays where it is. The others are put before whichever statement needs them.
        node = node | {"cte_map": {"map": kept} if context.is_nested and kept else {}}
        if node["type"] == "SELECT_NODE":
            return self._select(node, context, is_outermost)
        if node.get("modifiers"):
            # Ordered from outside, where a column's fields can be named.
            inner = syntax.subquery(syntax.without(node, "modifiers") | {"cte_map": {}}, f"{PREFIX}rows")
            outer = syntax.select([syntax.STAR], inner) | {key: node[key] for key in ("modifiers", "cte_map")}
            return self._select(outer, context, is_outermost)
        relation = unions.combine(node, [self.query(child, context) for child in node["children"]])
        if is_outermost and relation.columns and not unions.keeps_rows(node):
            return replace(relation, query=with_tie_breaks(relation.query, len(relation.columns)))
        return relation

    def clauses(self, value: Any, context: Context, guard: bool = True) -> tuple[Node, tuple[Check, ...]]:
        """The clauses with their subqueries and interval arithmetic planned, and the subqueries' checks."""
        checks: list[Check] = []

        def change(node: Node) -> Node:
            if node["class"] == "WINDOW" and (name := syntax.function_name(node)) in functions.ESTIMATORS:
                raise RefusedError(f"{name}() takes no OVER. Use GROUP BY, and join to the result.")
            node = dict(syntax.map_children(node, change))
            path = node.get("column_names", ())
            if len(path) > 2 and (path[0].lower(), path[1].lower()) in self._tables:
                return syntax.column(*path[1:])
            if node["class"] == "SUBQUERY":
                relation = self.query(node["subquery"]["node"], replace(context, is_nested=True))
                checks.extend(relation.checks)
                return node | {"subquery": {"node": relation.query}}
            return node

        planned = syntax.map_children(value, change)
        return arithmetic.rewrite(planned, self.session, guard and self._may_hold_estimates), tuple(checks)

    def finding(self, name: str) -> Named:
        """Another finding is planned like a CTE, under its own rules."""
        if name.lower() in map(str.lower, self.within):
            cycle = " reads ".join([*self.within, name])
            raise RefusedError(f"Findings cannot read each other in a cycle: {cycle}.")
        if known := quoting.spelled(name, self.run.findings):
            return self.run.findings[known]
        source = self.run.catalog.finding(name)
        within = (*self.within, source.name)
        planner = Planner(self.run, syntax.parse(source.sql), Mode.FINDING, source.allowed_joins, within)
        self.run.findings[source.name] = self.run.named(replace(planner.plan(), checks=()))
        return self.run.findings[source.name]

    def _cte(self, definition: Node, context: Context) -> tuple[Named, Node]:
        name, node = self.session.new_name("cte"), definition["query_node"]
        if node["type"] == "RECURSIVE_CTE_NODE":
            relation = self._recursive(node, name, definition.get("aliases", []), context)
        else:
            relation = self.query(node, context)
        definition = definition | {"query_node": relation.query}
        if relation.columns is not None:
            aliases = definition.get("aliases", [])[: len(relation.columns)]
            relation = replace(relation, columns=scope.renamed(relation.columns, aliases))
        self.session.define(name, definition)
        return Named(name, relation), definition

    def _recursive(self, node: Node, name: str, aliases: list[str], context: Context) -> Relation:
        has_with = node.get("cte_map", {}).get("map")
        if has_with or any(map(functions.is_estimator, syntax.parts(node["right"]))):
            raise RefusedError(
                "A recursive CTE cannot call an estimator in its recursive part, or hold a WITH."
            )
        first = self.query(node["left"], context)
        itself = Named(name, lineage.untraced(first.query, None))
        rest = self.query(node["right"], Context({**context.ctes, node["cte_name"].lower(): itself}, True))
        columns = first.columns and scope.renamed(dict.fromkeys(first.columns, Lineage()), aliases)
        reading = syntax.select([syntax.STAR], syntax.table(name))
        relation = lineage.untraced(
            reading, columns, first.origins + rest.origins, first.checks + rest.checks
        )
        return replace(relation, query=node | {"cte_name": name, "left": first.query, "right": rest.query})

    def _select(self, node: Node, context: Context, is_outermost: bool) -> Relation:
        source = Sources(self, context).scope(node["from_table"])
        clauses, checks = self.clauses(syntax.without(node, "from_table", "cte_map"), context)
        source = replace(source, checks=source.checks + checks)
        if source.is_complete and not (context.is_nested or self.mentioned.isdisjoint(source.sources)):
            clauses = source.with_whole_rows(clauses, own_names(clauses))
        planned = clauses | {"cte_map": node["cte_map"]}
        has_estimators = any(map(functions.is_estimator, syntax.expressions(clauses, "FUNCTION")))
        if has_estimators:
            permissions.check_estimable(self.tree)
        try:
            if source.is_complete:
                selection = Selection(self.session, source, node["select_list"], clauses["select_list"])
                return self._planned(Select(planned, selection, self.allowed, is_outermost))
        except UnboundError as error:
            if not context.is_nested:
                raise
            if has_estimators:
                raise RefusedError(f"{error}\n{_CORRELATED}") from None
        # Its columns depend on the query around it, so it runs as it was written.
        if has_estimators:
            raise RefusedError(_CORRELATED)
        aggregates = [source.qualified(each) for each in aggregates_in(clauses)]
        checks = (
            *source.checks,
            *joins.checks(self.session, source, None, self.allowed),
            *fan_out.checks(Grouping(self.session, source, None, []), aggregates, self.allowed),
        )
        return lineage.untraced(planned | {"from_table": source.plain}, None, source.origins, checks)

    def _planned(self, select: Select) -> Relation:
        relation = select.relation(self.run.leaderboard, self._may_hold_estimates)
        if select.has_estimators:
            self.run.checks += relation.checks
            self.run.estimated.append(select.grouping)
        if select.is_outermost:
            self.summary = select.summary()
        return relation
