"""A SELECT's output columns, and the names that its clauses may use."""

import re
from collections.abc import Iterator

from msgspec import Struct

from labbook.engine import functions, limits, names, syntax
from labbook.engine.scope import Field, Scope
from labbook.engine.session import Session, UnboundError
from labbook.engine.syntax import Node
from labbook.errors import RefusedError


class Item(Struct, frozen=True):
    value: Node
    names: tuple[str, ...]
    """Several for an expression over COLUMNS(), or an unnested struct."""


class Selection:
    def __init__(self, session: Session, scope: Scope, written: list[Node], planned: list[Node]) -> None:
        """Columns are named after the items as they were `written`, before they were `planned`."""
        self.session = session
        self.scope = scope
        self.items = [item for pair in zip(written, planned, strict=True) for item in self._items(*pair)]
        self.names = names.distinct([name for item in self.items for name in item.names])
        self.is_dynamic = any(len(item.names) != 1 or has_star(item.value) for item in self.items)
        self.aliases = {item["alias"].lower(): item for item in reversed(planned) if item.get("alias")}
        self._alias_uses = 0

    def select_list(self, values: list[Node]) -> list[Node]:
        named, result = iter(self.names), []
        for item, value in zip(self.items, values, strict=True):
            own = [next(named) for _ in item.names]
            has_name = (
                len(own) != 1
                or has_star(value)
                or (value.get("column_names") == own and "alias" not in value)
            )
            result.append(value if has_name else syntax.aliased(value, own[0]))
        return result

    def _items(self, written: Node, value: Node) -> Iterator[Item]:
        if value["class"] == "STAR" and (fields := self._starred(value)) is not None:
            yield from (Item(field.value, (field.name,)) for field in fields)
        elif has_star(value):
            yield from self._matched(value)
        elif syntax.function_name(value) in ("unnest", "unlist") and len(found := self._unnested(value)) > 1:
            yield Item(value, tuple(found))
        else:
            yield Item(value, (self._name(written),))

    def _name(self, written: Node) -> str:
        if written.get("alias"):
            return str(written["alias"])
        if written["class"] != "COLUMN_REF":
            return re.sub(r'"([A-Za-z_]\w*)"', r"\1", syntax.render_expression(written))
        found = self.scope.resolve(written["column_names"])
        return found[0].name if found and not found[1] else str(written["column_names"][-1])

    def _starred(self, star: Node) -> list[Field] | None:
        """None unless it is a simple `*` or `table.*`, with any EXCLUDE, REPLACE and RENAME."""
        source = star.get("relation_name", "").lower()
        if star.get("columns") or "expr" in star or (source and source not in self.scope.sources):
            return None

        def pick(name: str, table: str = "") -> list[Field]:
            within = self.scope.sources.get(table.lower() or source)
            found = (
                self.scope.named(name)
                if within is None
                else [within[key] for key in {name.lower()} & within.keys()]
            )
            if not found:
                raise RefusedError(f"There is no column {name} for * to exclude, replace or rename.")
            return found

        excluded = [field.value for name in star.get("exclude_list", ()) for field in pick(name)]
        for each in star.get("qualified_exclude_list", ()):
            excluded += [field.value for field in pick(each["column"], each.get("table", ""))]
        values = {
            id(field): each["value"] for each in star.get("replace_list", ()) for field in pick(each["key"])
        }
        renames = {
            id(field): each["value"]
            for each in star.get("rename_list", ())
            for field in pick(each["key"]["column"], each["key"].get("table", ""))
        }
        fields = [
            Field(renames.get(id(field), field.name), values.get(id(field), field.value), field.lineage)
            for field in (self.scope.sources[source].values() if source else self.scope.fields)
            if field.starred and field.value not in excluded
        ]
        return fields or None

    def _matched(self, value: Node) -> Iterator[Item]:
        """COLUMNS(), `* LIKE` and `struct.*`, whose columns only DuckDB can tell."""
        if any(map(functions.is_estimator, syntax.parts(value))):
            raise RefusedError("An estimator takes one column, not * or COLUMNS(). Call it once for each.")
        found = self._bound(value)
        is_bare = value["class"] == "STAR" and not value.keys() & {"alias", "replace_list", "rename_list"}
        if is_bare and "relation_name" in value and not value.get("columns"):
            yield from (Item(syntax.column(value["relation_name"], name), (name,)) for name in found)
        elif is_bare and all(len(self.scope.named(name)) == 1 for name in found):
            yield from (
                Item(syntax.column(name), (name,)) for name in found if self.scope.named(name)[0].starred
            )
        else:
            yield Item(value, tuple(found))

    def _bound(self, value: Node) -> list[str]:
        return self.session.columns(syntax.select([value], self.scope.plain))

    def _unnested(self, value: Node) -> list[str]:
        if any(map(functions.is_estimator, syntax.parts(value))):
            raise RefusedError(
                "An estimator cannot be unnested where it is called. Name it in a CTE, and select r.*"
            )
        try:
            return self._bound(value)
        except UnboundError:
            return []

    def use_alias(self, name: str) -> Node:
        self._alias_uses += 1
        if self._alias_uses > limits.MAX_ALIAS_USES:
            raise RefusedError(
                "The column aliases build on each other too many times. Use a CTE for each step."
            )
        return syntax.without(self.aliases[name], "alias")

    def expanded(
        self, value: Node, within: frozenset[str] = frozenset(), bound: frozenset[str] = frozenset()
    ) -> Node:
        """The expression over the FROM clause alone: columns qualified, and aliases written out.

        `within` are the aliases that are being written out, and `bound` the parameters of lambdas.
        """
        if value["class"] == "POSITIONAL_REFERENCE":
            starred = [field for field in self.scope.fields if field.starred]
            return starred[value["index"] - 1].value if value["index"] <= len(starred) else value
        if value["class"] == "COLUMN_REF":
            first, *rest = value["column_names"]
            if first.lower() in bound:
                return value
            if self.scope.resolve(value["column_names"]):
                return self.scope.qualified(value)
            if first.lower() in self.aliases.keys() - within and not self.scope.named(first):
                return syntax.fields(
                    self.expanded(self.use_alias(first.lower()), within | {first.lower()}), rest
                )
            return value
        bound |= lambda_parameters(value)
        result: Node = syntax.map_children(value, lambda child: self.expanded(child, within, bound))
        return result

    def with_alias_fields(self, value: Node) -> Node:
        """DuckDB reads `r.low` as a table's column even where r is an alias, but accepts `(r).low`."""
        if value["class"] == "COLUMN_REF":
            first, *rest = value["column_names"]
            if first.lower() in self.aliases and not self.scope.resolve(value["column_names"]):
                return syntax.fields(syntax.column(first), rest)
        result: Node = syntax.map_children(value, self.with_alias_fields)
        return result


def has_star(value: Node) -> bool:
    return any(syntax.expressions(value, "STAR"))


def own_names(clauses: Node) -> set[str]:
    """The aliases and the parameters of lambdas that a SELECT brings in, in lower case."""
    aliases = {item["alias"].lower() for item in clauses["select_list"] if item.get("alias")}
    return aliases.union(*map(lambda_parameters, syntax.parts(clauses, into_subqueries=False)))


def lambda_parameters(value: Node) -> frozenset[str]:
    """`column -> 'path'` on JSON is parsed as a lambda too, but binds nothing."""
    if value.get("syntax_type") != "LAMBDA_KEYWORD":
        return frozenset()
    return frozenset(
        node["column_names"][0].lower() for node in syntax.expressions(value["lhs"], "COLUMN_REF")
    )
