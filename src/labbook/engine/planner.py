"""Walks a query, putting the notebook's tables behind its names and computing its estimators on the way."""

from collections.abc import Collection, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from labbook.engine import (
    arithmetic,
    functions,
    joins,
    lineage,
    names,
    permissions,
    scope,
    syntax,
    tables,
    unions,
)
from labbook.engine.catalog import Catalog, TableSource
from labbook.engine.grouping import Grouping, aggregates_in
from labbook.engine.lineage import Check, Lineage, Relation
from labbook.engine.quoting import literal
from labbook.engine.ranking import Leaderboard
from labbook.engine.request import Mode
from labbook.engine.scope import Scope
from labbook.engine.selection import Selection
from labbook.engine.selects import Select, Summary, with_tie_breaks
from labbook.engine.session import PREFIX, Session, UnboundError
from labbook.engine.syntax import Node
from labbook.errors import RefusedError


class Named(Struct, frozen=True):
    """A CTE or a finding, under the name that labbook gave it."""

    name: str
    relation: Relation


class Context(Struct, frozen=True):
    ctes: Mapping[str, Named] = {}
    is_nested: bool = False
    """It may refer to the query around it."""


class Run:
    """What all the queries of one run share: the one that was asked for, and the findings that it reads."""

    def __init__(
        self, session: Session, catalog: Catalog | None, leaderboard: Leaderboard | None = None
    ) -> None:
        self.session, self.catalog, self.leaderboard = session, catalog, leaderboard
        self.tables: dict[str, TableSource] = {}
        self.findings: dict[str, Named] = {}
        self.checks: list[Check] = []
        self.estimated: list[Grouping] = []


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
        self.summary: Summary | None = None
        nodes = list(syntax.parts(tree))
        self.mentioned = {
            name.lower() for node in nodes for name in node.get("column_names", node.get("using_columns", ()))
        }
        self.may_hold_estimates = any(
            functions.is_estimator(node) or node.get("schema_name", "").lower() == "findings"
            for node in nodes
        )

    def plan(self, ctes: Mapping[str, Named] = {}) -> Relation:
        relation = self._query(self.tree, Context(ctes), is_outermost=True)
        if self.mode is Mode.FINDING:
            self.run.checks += relation.checks
        return relation

    def _query(self, node: Node, context: Context, is_outermost: bool = False) -> Relation:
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
            outer = syntax.select([syntax.STAR], inner) | {
                "modifiers": node["modifiers"],
                "cte_map": node["cte_map"],
            }
            return self._select(outer, context, is_outermost)
        relation = unions.combine(node, [self._query(child, context) for child in node["children"]])
        if (
            is_outermost
            and relation.columns
            and not (node.get("setop_all") and "UNION" in node["setop_type"])
        ):
            return replace(relation, query=with_tie_breaks(relation.query, len(relation.columns)))
        return relation

    def _cte(self, definition: Node, context: Context) -> tuple[Named, Node]:
        name, node = self.session.new_name("cte"), definition["query_node"]
        aliases = definition.get("aliases", ())
        if node["type"] == "RECURSIVE_CTE_NODE":
            relation = self._recursive(node, name, aliases, context)
        else:
            relation = self._query(node, context)
        definition = definition | {"query_node": relation.query}
        if relation.columns is not None:
            relation = replace(
                relation, columns=scope.renamed(relation.columns, aliases[: len(relation.columns)])
            )
        self.session.define(name, definition)
        return Named(name, relation), definition

    def _recursive(self, node: Node, name: str, aliases: list[str], context: Context) -> Relation:
        if any(map(functions.is_estimator, syntax.parts(node["right"]))) or node.get("cte_map", {}).get(
            "map"
        ):
            raise RefusedError(
                "A recursive CTE cannot call an estimator in its recursive part, or hold a WITH."
            )
        first = self._query(node["left"], context)
        itself = Named(name, lineage.untraced(first.query, None))
        rest = self._query(node["right"], Context({**context.ctes, node["cte_name"].lower(): itself}, True))
        query = node | {"cte_name": name, "left": first.query, "right": rest.query}
        columns = first.columns and scope.renamed(dict.fromkeys(first.columns, Lineage()), aliases)
        reading = syntax.select([syntax.STAR], syntax.table(name))
        relation = lineage.untraced(
            reading, columns, first.origins + rest.origins, first.checks + rest.checks
        )
        return replace(relation, query=query)

    def _select(self, node: Node, context: Context, is_outermost: bool) -> Relation:
        source = self._source(node["from_table"], context, None)
        clauses, checks = self._expressions(syntax.without(node, "from_table", "cte_map"), context)
        source = replace(source, checks=source.checks + checks)
        planned = clauses | {"cte_map": node["cte_map"]}
        has_estimators = any(map(functions.is_estimator, syntax.expressions(clauses, "FUNCTION")))
        try:
            selection = Selection(self.session, source, node["select_list"], clauses["select_list"])
        except UnboundError:
            if not context.is_nested:
                raise
            source = replace(source, is_complete=False)
        if not source.is_complete:
            if has_estimators:
                raise RefusedError(_CORRELATED)
            checks = tuple(joins.of_joins(self.session, source, None, self.allowed))
            return lineage.untraced(
                planned | {"from_table": source.plain}, None, checks=source.checks + checks
            )
        select = Select(planned, selection, self.allowed, is_outermost)
        if has_estimators:
            permissions.check_estimable(self.tree)
        try:
            relation = select.relation(self.run.leaderboard)
        except UnboundError as error:
            if has_estimators and context.is_nested:
                raise RefusedError(f"{error}\n{_CORRELATED}") from None
            raise
        if has_estimators:
            self.run.checks += relation.checks
            self.run.estimated.append(select.grouping)
        if is_outermost:
            self.summary = select.summary()
        return relation

    def _expressions(self, value: Any, context: Context, guard: bool = True) -> tuple[Any, tuple[Check, ...]]:
        """The clause with its subqueries planned, and their checks."""
        checks: list[Check] = []

        def change(node: Node) -> Node:
            if node["class"] == "WINDOW" and syntax.function_name(node) in functions.ESTIMATORS:
                raise RefusedError(
                    f"{syntax.function_name(node)}() takes no OVER. Use GROUP BY, and join to the result."
                )
            node = syntax.map_children(node, change)
            path = node.get("column_names", ())
            if (
                len(path) > 2
                and path[0].lower() in names.SCHEMAS
                and path[1].lower() in self._schema_tables(path[0])
            ):
                return syntax.column(*path[1:])
            if node["class"] == "SUBQUERY":
                relation = self._query(node["subquery"]["node"], replace(context, is_nested=True))
                checks.extend(relation.checks)
                return node | {"subquery": {"node": relation.query}}
            return node

        planned = syntax.map_children(value, change)
        return arithmetic.rewrite(planned, self.session, guard and self.may_hold_estimates), tuple(checks)

    def _schema_tables(self, schema: str) -> set[str]:
        refs = (
            names.table_name(node) for node in syntax.parts(self.tree) if node.get("type") == "BASE_TABLE"
        )
        return {name.lower() for own, name in refs if own == schema.lower()}

    def _source(self, ref: Node, context: Context, before: Node | None) -> Scope:
        """`before` are the sources to its left, which it may refer to."""
        kind = ref["type"]
        if kind == "EMPTY":
            return Scope(plain=ref, traced=ref)
        if kind == "JOIN":
            left = self._source(ref["left"], context, before)
            right = self._source(
                ref["right"], context, syntax.cross_join(before, left.plain) if before else left.plain
            )
            own, checks = self._expressions(
                syntax.without(ref, "left", "right"), context, ref.get("ref_type") != "ASOF"
            )
            joined = scope.of_join(own, left, right)
            return replace(joined, checks=joined.checks + checks)
        if kind == "BASE_TABLE":
            return self._named(ref, context)
        if kind == "SUBQUERY":
            relation = self._query(
                ref["subquery"]["node"], replace(context, is_nested=context.is_nested or bool(before))
            )
            alias = ref.get("alias") or self.session.new_name("subquery")
            return scope.of_relation(relation, ref | {"subquery": {"node": relation.query}, "alias": alias})
        if kind == "SHOW_REF":
            return self._opaque(
                syntax.table(self.session.placeholder(self._shown(ref, context)), "shown"), context
            )
        if kind == "PIVOT":
            return self._pivot(ref, context)
        if kind in ("TABLE_FUNCTION", "EXPRESSION_LIST"):
            name = syntax.function_name(ref.get("function", {}))
            ref, checks = self._expressions({"alias": name} | ref, context)
            if before and any(syntax.expressions(ref, "COLUMN_REF")):
                return self._unnested(ref, context, before, checks)
            return self._opaque(ref, context, checks=checks, is_summary=name not in permissions.FILE_READERS)
        raise RefusedError(f"labbook cannot follow a {kind} in FROM. Rewrite the query without it.")

    def _columns(self, query: Node, context: Context) -> list[str] | None:
        try:
            return names.distinct(self.session.columns(query))
        except UnboundError:
            if context.is_nested:
                return None
            raise

    def _opaque(
        self,
        ref: Node,
        context: Context,
        behind: Scope | None = None,
        checks: tuple[Check, ...] = (),
        is_summary: bool = True,
    ) -> Scope:
        """A source whose columns only DuckDB can tell."""
        query = syntax.select([syntax.STAR], ref)
        found = self._columns(query, context)
        columns = found and {
            name: Lineage(is_unit=bool(behind and any(field.lineage.is_unit for field in behind.named(name))))
            for name in found
        }
        relation = lineage.untraced(
            query, columns or None, behind.origins if behind else (), checks, is_summary
        )
        return scope.of_relation(
            relation, syntax.subquery(query, ref.get("alias") or self.session.new_name("subquery"))
        )

    def _unnested(self, ref: Node, context: Context, before: Node, checks: tuple[Check, ...]) -> Scope:
        """A table function of the rows to its left."""
        alias = ref["alias"]
        found = self._columns(
            syntax.select([syntax.STAR | {"relation_name": alias}], syntax.cross_join(before, ref)), context
        )
        fields = scope.of_fields(alias, dict.fromkeys(found or (), Lineage(is_unnested=True)))
        return Scope(
            plain=ref,
            traced=ref,
            sources={alias.lower(): fields},
            fields=tuple(fields.values()),
            is_complete=found is not None,
            names=frozenset([alias.lower()]),
            checks=checks,
        )

    def _pivot(self, ref: Node, context: Context) -> Scope:
        source = self._source(ref["source"], context, None)
        own, checks = self._expressions(syntax.without(ref, "source"), context)
        aggregates = [source.qualified(each) for each in aggregates_in(own.get("aggregates", []))]
        if any(map(functions.is_estimator, aggregates)):
            raise RefusedError(
                "PIVOT cannot call an estimator. Use one column each: rate(x) FILTER (model = 'a')."
            )
        measured = list(syntax.expressions(aggregates, "COLUMN_REF"))
        keys = [each for pivot in own["pivots"] for each in pivot.get("pivot_expressions", ())]
        keys += map(syntax.column, own.get("groups", ()))
        if not own.get("groups"):
            keys += [field.value for field in source.fields if field.value not in measured]
        checks += (
            *source.checks,
            *joins.of_joins(self.session, source, None, self.allowed),
            *joins.of_aggregates(Grouping(self.session, source, None, keys), aggregates, self.allowed),
        )
        return self._opaque(own | {"source": source.plain}, context, source, checks)

    def _shown(self, ref: Node, context: Context) -> str:
        if "query" in ref:
            verb = "SUMMARIZE" if ref["show_type"] == "SUMMARY" else "DESCRIBE"
            return f"FROM ({verb} {self.session.sql(self._query(ref['query'], context).query)})"
        if "tables" not in ref.get("table_name", "").lower():
            raise RefusedError("Use SHOW TABLES, DESCRIBE NAME or SUMMARIZE NAME.")
        return f"SELECT unnest({literal(sorted(self._catalog().table_names()))}::VARCHAR[]) AS name"

    def _catalog(self) -> Catalog:
        if self.run.catalog is None:
            raise RefusedError(
                "A claim reads only the finding's result, as its columns or the table `result`."
            )
        return self.run.catalog

    def _named(self, ref: Node, context: Context) -> Scope:
        schema, name = names.table_name(ref)
        if "at_clause" in ref:
            raise RefusedError("AT is not supported. To read an earlier state, use: labbook sql --as-of REF")
        aliased = {"alias": name} | ref
        named = (
            self._finding(name)
            if schema == "findings"
            else None
            if schema
            else context.ctes.get(name.lower())
        )
        if named:
            plain = syntax.without(aliased, "schema_name", "catalog_name") | syntax.table(
                named.name, aliased["alias"]
            )
            return scope.of_relation(named.relation, plain, name)
        catalog = self._catalog()
        if schema == "ledger":
            if self.mode is Mode.FINDING:
                raise RefusedError(
                    f"A finding reads result tables only, and ledger.{name} changes with every entry."
                )
            view = syntax.table(self.session.placeholder(catalog.ledger_view(name.lower())), aliased["alias"])
            return self._opaque(syntax.without(aliased, "schema_name") | view, context, is_summary=False)
        known = catalog.table_names()
        if schema in tables.SCHEMAS and (spelled := names.spelled(name, known)):
            if spelled not in self.run.tables:
                self.run.tables[spelled] = catalog.table(spelled)
            return tables.source(self.session, self.run.tables[spelled], schema, aliased, self.mentioned)
        path = names.path(ref)
        if self.mode is Mode.AD_HOC and names.is_file(ref):
            return self._opaque({"alias": Path(path).name.split(".")[0]} | ref, context, is_summary=False)
        close = get_close_matches(name, known, n=1)
        listed = (
            f"The tables are: {', '.join(sorted(known))}."
            if known
            else "Make one with: labbook record FILE --table NAME"
        )
        raise RefusedError(
            f"There is no table {path}. "
            + (f"Did you mean {close[0]}? " if close and not schema else "")
            + listed
        )

    def _finding(self, name: str) -> Named:
        """Another finding is planned like a CTE, under its own rules."""
        if name.lower() in map(str.lower, self.within):
            raise RefusedError(
                f"Findings cannot read each other in a cycle: {' reads '.join([*self.within, name])}."
            )
        if known := names.spelled(name, self.run.findings):
            return self.run.findings[known]
        source = self._catalog().finding(name)
        planner = Planner(
            self.run,
            syntax.parse(source.sql),
            Mode.FINDING,
            source.allowed_joins,
            (*self.within, source.name),
        )
        relation = replace(planner.plan(), checks=())
        if planner.allowed & relation.joined:
            relation = replace(relation, joined=frozenset())
        named = self.run.findings[source.name] = Named(self.session.new_name("cte"), relation)
        self.session.define(
            named.name, {"query_node": relation.query, "materialized": "CTE_MATERIALIZE_DEFAULT"}
        )
        return named


_CORRELATED = (
    "An estimator cannot refer to the query around it. Compute it with GROUP BY, and join to the result."
)
