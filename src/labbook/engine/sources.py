"""Plans a FROM clause: tables, CTEs, findings, files, joins, table functions and PIVOT."""

from difflib import get_close_matches
from pathlib import Path
from typing import Any, Protocol

from msgspec.structs import replace

from labbook.engine import (
    fan_out,
    functions,
    joins,
    lineage,
    names,
    permissions,
    pivots,
    quoting,
    scope,
    syntax,
    tables,
    unpivots,
)
from labbook.engine.context import Context, Named, Run
from labbook.engine.grouping import Grouping, aggregates_in
from labbook.engine.lineage import Check, Lineage, Relation
from labbook.engine.quoting import literal
from labbook.engine.request import Mode
from labbook.engine.scope import Scope
from labbook.engine.session import UnboundError
from labbook.engine.syntax import Node
from labbook.errors import RefusedError


class Queries(Protocol):
    """The planner, for the queries that a FROM clause holds."""

    run: Run
    mode: Mode
    allowed: frozenset[str]
    mentioned: set[str]

    def query(self, node: Node, context: Context) -> Relation: ...

    def clauses(self, value: Any, context: Context, guard: bool = True) -> tuple[Node, tuple[Check, ...]]: ...

    def finding(self, name: str) -> Named: ...


class Sources:
    def __init__(self, queries: Queries, context: Context) -> None:
        self.queries, self.context = queries, context
        self.run, self.session = queries.run, queries.run.session

    def scope(self, ref: Node, before: Scope | None = None) -> Scope:
        """`before` are the sources to its left, which it may refer to."""
        match ref["type"]:
            case "EMPTY":
                return Scope(plain=ref, traced=ref)
            case "BASE_TABLE":
                return self._named(ref)
            case "JOIN":
                return self._join(ref, before)
            case "SUBQUERY":
                return self._subquery(ref, before)
            case "TABLE_FUNCTION" | "EXPRESSION_LIST":
                return self._generated(ref, before)
            case "PIVOT":
                return self._pivot(ref)
            case "SHOW_REF":
                return self._opaque(syntax.table(self.session.placeholder(self._shown(ref)), "shown"))
        raise RefusedError(f"labbook cannot follow a {ref['type']} in FROM. Rewrite the query without it.")

    def _alias(self, ref: Node) -> str:
        return ref.get("alias") or self.session.new_name("subquery")

    def _subquery(self, ref: Node, before: Scope | None) -> Scope:
        context = replace(self.context, is_nested=self.context.is_nested or bool(before))
        relation = self.queries.query(ref["subquery"]["node"], context)
        ref = ref | {"subquery": {"node": relation.query}, "alias": self._alias(ref)}
        if before and not any(origin.tables for origin in relation.origins):
            try:
                self.session.columns(relation.query)
            except UnboundError:
                return self._lateral(ref, before, relation.checks)
        return scope.of_relation(relation, ref)

    def _join(self, ref: Node, before: Scope | None) -> Scope:
        left = self.scope(ref["left"], before)
        right = self.scope(
            ref["right"], scope.of_join(syntax.cross_join({}, {}), before, left) if before else left
        )
        needs_bare_comparison = ref.get("ref_type") == "ASOF"
        own, checks = self.queries.clauses(
            syntax.without(ref, "left", "right"), self.context, not needs_bare_comparison
        )
        joined = scope.of_join(own, left, right)
        return replace(joined, checks=joined.checks + checks)

    def _named(self, ref: Node) -> Scope:
        schema, name = names.table_name(ref)
        if "at_clause" in ref:
            raise RefusedError("AT is not supported. To read an earlier state, use: labbook sql --as-of REF")
        local = {"alias": name} | syntax.without(ref, "schema_name", "catalog_name")
        if schema == "findings" or (not schema and name.lower() in self.context.ctes):
            named = self.queries.finding(name) if schema else self.context.ctes[name.lower()]
            return scope.of_relation(named.relation, local | syntax.table(named.name, local["alias"]), name)
        catalog = self.run.catalog
        if schema == "ledger":
            view = self.session.placeholder(catalog.ledger_view(name.lower()))
            return self._opaque(local | syntax.table(view, local["alias"]), is_summary=False)
        known = catalog.table_names()
        if schema in tables.SCHEMAS and (spelled := quoting.spelled(name, known)):
            if spelled not in self.run.tables:
                self.run.tables[spelled] = catalog.table(spelled)
            return tables.source(
                self.session, self.run.tables[spelled], schema, local, self.queries.mentioned
            )
        path = names.path(ref)
        if self.queries.mode is Mode.AD_HOC and names.is_file(ref):
            return self._opaque({"alias": Path(path).name.split(".")[0]} | ref, is_summary=False)
        advice = "Make one with: labbook record FILE --table NAME"
        if known:
            guess = "".join(f"Did you mean {each}? " for each in get_close_matches(path, known, n=1))
            advice = f"{guess}The tables are: {', '.join(sorted(known))}."
        raise RefusedError(f"There is no table {path}. {advice}")

    def _columns(self, query: Node) -> list[str] | None:
        try:
            return names.distinct(self.session.columns(query))
        except UnboundError:
            if self.context.is_nested:
                return None
            raise

    def _opaque(
        self, ref: Node, behind: Scope | None = None, checks: tuple[Check, ...] = (), is_summary: bool = True
    ) -> Scope:
        """A source whose columns only DuckDB can tell."""
        query = syntax.select([syntax.STAR], ref)
        units = {field.name for field in behind.fields if field.lineage.is_unit} if behind else set()
        columns = {name: Lineage(is_unit=name in units) for name in self._columns(query) or ()}
        relation = lineage.untraced(
            query, columns or None, behind.origins if behind else (), checks, is_summary
        )
        if behind and "unpivot_names" in ref:
            relation = unpivots.traced(self.session, relation, ref, behind)
        return scope.of_relation(relation, syntax.subquery(query, self._alias(ref)))

    def _generated(self, ref: Node, before: Scope | None) -> Scope:
        name = syntax.function_name(ref.get("function", {}))
        ref, checks = self.queries.clauses({"alias": name} | ref, self.context)
        if name in ("range", "generate_series", "unnest") and name in self.queries.mentioned:
            ref = {
                "column_name_alias": [name]
            } | ref  # the column answers to this name as well as to the alias
        if before and any(syntax.expressions(ref, "COLUMN_REF")):
            return self._lateral(ref, before, checks)
        return self._opaque(ref, checks=checks, is_summary=name not in permissions.FILE_READERS)

    def _lateral(self, ref: Node, before: Scope, checks: tuple[Check, ...]) -> Scope:
        """A source that is computed from each row to its left."""
        alias, nodes = ref["alias"], list(syntax.parts(ref))
        own = [syntax.STAR | {"relation_name": alias}]
        found = self._columns(syntax.select(own, syntax.cross_join(before.plain, ref)))
        unnests = any(
            syntax.function_name(node) in functions.UNNESTS | permissions.GENERATORS for node in nodes
        )
        used = before.lineage([node for node in nodes if node.get("class") == "COLUMN_REF"])
        columns = dict.fromkeys(
            found or (), Lineage(is_unnested=True) if unnests else replace(used, only_outcome=False)
        )
        return replace(
            scope.of_columns(alias, columns, ref, ref), is_complete=found is not None, checks=checks
        )

    def _pivot(self, ref: Node) -> Scope:
        source = self.scope(ref["source"])
        own, checks = self.queries.clauses(syntax.without(ref, "source"), self.context)
        aggregates = [source.qualified(each) for each in aggregates_in(own.get("aggregates", []))]
        if any(map(functions.is_estimator, aggregates)):
            raise RefusedError(
                "PIVOT cannot call an estimator. Use one column each: rate(x) FILTER (model = 'a')."
            )
        keys = [each for pivot in own["pivots"] for each in pivot.get("pivot_expressions", ())]
        keys += map(syntax.column, own.get("groups", ()))
        if not own.get("groups"):
            measured = list(syntax.expressions(aggregates, "COLUMN_REF"))
            keys += [field.value for field in source.fields if field.value not in measured]
        checks += (
            *source.checks,
            *joins.checks(self.session, source, None, self.queries.allowed),
            *fan_out.checks(Grouping(self.session, source, None, keys), aggregates, self.queries.allowed),
        )
        listed = [self._with_values(pivot, source) for pivot in own["pivots"]]
        return self._opaque(own | {"source": source.plain, "pivots": listed}, source, checks)

    def _with_values(self, pivot: Node, source: Scope) -> Node:
        if pivot.get("pivot_enum") != pivots.UNLISTED:
            return pivot
        shown = syntax.select([syntax.fill("$1::VARCHAR", pivot["pivot_expressions"][0])], source.plain)
        values = self.session.rows(
            f"SELECT DISTINCT * FROM ({self.session.sql(shown)}) AS t(value) "
            f"ORDER BY ALL LIMIT {pivots.MAX_COLUMNS + 1}"
        )
        if not 0 < len(values) <= pivots.MAX_COLUMNS:
            raise RefusedError(f"A PIVOT needs from 1 to {pivots.MAX_COLUMNS:,} values to make columns of.")
        entries = [
            {"star_expr": syntax.NULL if value is None else syntax.constant(value)} for (value,) in values
        ]
        return syntax.without(pivot, "pivot_enum") | {"entries": entries}

    def _shown(self, ref: Node) -> str:
        if "query" in ref:
            verb = "SUMMARIZE" if ref["show_type"] == "SUMMARY" else "DESCRIBE"
            return f"FROM ({verb} {self.session.sql(self.queries.query(ref['query'], self.context).query)})"
        if "tables" not in ref.get("table_name", "").lower():
            raise RefusedError("Use SHOW TABLES, DESCRIBE NAME or SUMMARIZE NAME.")
        return f"SELECT unnest({literal(sorted(self.run.catalog.table_names()))}::VARCHAR[]) AS name"
