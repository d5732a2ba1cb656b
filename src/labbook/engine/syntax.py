"""Queries as DuckDB's own syntax trees, so that what is checked is exactly what runs.

A node is the JSON that `json_serialize_sql` gives. Nodes are shared, and never changed in place.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import duckdb
import msgspec

from labbook.engine import limits, pivots, sandbox
from labbook.engine.connection import refusing
from labbook.errors import RefusedError

Node = dict[str, Any]

NO_TABLE: Node = {"type": "EMPTY"}
STAR: Node = {"class": "STAR", "type": "STAR"}
NULL: Node = {"class": "CONSTANT", "type": "VALUE_CONSTANT", "literal": {"kind": "NULL_LITERAL"}}
_BRANCHES = (dict, list)
_FUNCTION_SCHEMAS = {"main", "system", "pg_catalog"}


def parse(sql: str, offset: int = 0) -> Node:
    """One SELECT. `offset` is the length of any text that was put before the user's own."""
    limits.check_length(sql)
    if "\0" in sql or sql.encode(errors="replace").decode() != sql:
        raise RefusedError("The SQL holds a NUL or bytes that are not UTF-8. Save it as UTF-8 text.")
    return read(sql.removeprefix("\ufeff"), offset)


@lru_cache(maxsize=512)
def read(sql: str, offset: int = 0) -> Node:
    with refusing("The SQL cannot be read"):
        [(text,)] = sandbox.any_cursor().execute(
            "SELECT json_serialize_sql(?, skip_default := true)", [sql]
        ).fetchall()  # fmt: skip
    with limits.nesting():
        reply = msgspec.json.decode(text)
        if reply["error"]:
            if _is_unlisted_pivot(sql, reply):
                return read(pivots.with_placeholders(sql), offset)
            raise _unreadable(sql, offset, reply)
        if len(reply["statements"]) != 1:
            raise RefusedError(f"Give one SELECT statement; this has {len(reply['statements'])}.")
        node: Node = _tidy(reply["statements"][0]["node"], 0)
    return node


def parse_expression(text: str) -> Node:
    node = parse(f"SELECT {text}", len("SELECT "))
    items = node.get("select_list", ())
    if len(items) != 1 or items[0].get("alias") or node != select(items):
        raise RefusedError(f"Give one SQL condition, such as `error IS NOT NULL`, in place of: {text}")
    expression: Node = items[0]
    return expression


def _is_unlisted_pivot(sql: str, reply: Node) -> bool:
    if reply["error_type"] != "not implemented" or pivots.UNLISTED in sql:
        return False
    with refusing("The SQL cannot be read"):
        return [each.type for each in sandbox.any_cursor().extract_statements(sql)] == [
            duckdb.StatementType.MULTI
        ]


def _unreadable(sql: str, offset: int, reply: Node) -> RefusedError:
    message = reply["error_message"]
    if "expression depth" in message:
        return limits.too_deep()
    if pivots.UNLISTED in sql:
        return pivots.unreadable()
    if reply["error_type"] == "not implemented":
        return RefusedError("Only a SELECT can be run: a query never writes, attaches or changes a setting.")
    if "position" not in reply:
        return RefusedError(f"The SQL cannot be read: {message}")
    line = sql.encode().count(b"\n", offset, int(reply["position"]))
    excerpt = sql[offset:].split("\n")[line].strip()[:200]
    return RefusedError(f"The SQL cannot be read: {message}, on line {line + 1}: {excerpt}")


def _tidy(value: Any, depth: int) -> Any:
    """Drops positions and empty parts, so that equal expressions are equal nodes."""
    if isinstance(value, list):
        return [_tidy(item, depth) for item in value]
    if not isinstance(value, dict):
        return value
    depth += "query_location" in value
    if depth > limits.MAX_NESTING:
        raise limits.too_deep()
    node = {
        key: _tidy(part, depth)
        for key, part in value.items()
        if part is not None and not key.startswith("query_location")
    }
    if node.get("type") == "STRUCT_EXTRACT" and "literal" in node["children"][1]:
        node |= fields(node["children"][0], [node["children"][1]["literal"].get("text", "")])
    if node.get("class") == "FUNCTION" and node.get("schema", "main").lower() not in _FUNCTION_SCHEMAS:
        # `x.f(y)` is f(x, y).
        *subject, name = node.pop("qualified_name")["path"]
        node["arguments"] = [{"expression": column(*subject)}, *node.get("arguments", ())]
        node = without(node, "schema", "catalog") | {"qualified_name": {"path": [name]}}
    return node


def encode(node: Node) -> str:
    return msgspec.json.encode(node).decode()


def render(node: Node) -> str:
    return _render(encode({"error": False, "statements": [{"node": node}]}))


@lru_cache(maxsize=128)
def _render(statement: str) -> str:
    with refusing("The SQL cannot be run"):
        [(text,)] = sandbox.any_cursor().execute("SELECT json_deserialize_sql(?)", [statement]).fetchall()
    return str(text)


def render_expression(expression: Node) -> str:
    return render(select([without(expression, "alias")])).removeprefix("SELECT ")


def parts(value: Any, into_subqueries: bool = True) -> Iterator[Node]:
    """Every node in a tree."""
    stack = [value]
    while stack:
        value = stack.pop()
        if type(value) is dict:
            yield value
            for key, part in reversed(value.items()):
                if type(part) in _BRANCHES and (into_subqueries or key != "subquery"):
                    stack.append(part)
        elif type(value) is list:
            stack += reversed(value)


def expressions(value: Any, *classes: str) -> Iterator[Node]:
    """The expressions of these classes, leaving out those of subqueries."""
    return (node for node in parts(value, into_subqueries=False) if node.get("class") in classes)


def map_children(value: Any, change: Callable[[Node], Node]) -> Any:
    """A copy in which each outermost expression below `value` is changed. Subqueries are not entered."""
    if isinstance(value, list):
        return [_mapped(item, change) for item in value]
    return {
        key: _mapped(part, change) if type(part) in _BRANCHES and key != "subquery" else part
        for key, part in value.items()
    }


def _mapped(value: Any, change: Callable[[Node], Node]) -> Any:
    if type(value) is dict and "class" in value:
        changed = change(value)
        return aliased(changed, value["alias"]) if "alias" in value else changed
    return map_children(value, change) if type(value) in _BRANCHES else value


def transformed(tree: Node, change: Callable[[Node], Node]) -> Node:
    """A copy in which every node is changed, innermost first, in subqueries too."""

    def copy(value: Any) -> Any:
        if isinstance(value, list):
            return [copy(item) for item in value]
        return transformed(value, change) if isinstance(value, dict) else value

    return change({key: copy(part) for key, part in tree.items()})


def identity(expression: Node) -> bytes:
    """Equal for two expressions that are written alike."""
    return msgspec.json.encode(without(expression, "alias"), order="sorted")


def without(node: Node, *keys: str) -> Node:
    return {key: part for key, part in node.items() if key not in keys}


def aliased(node: Node, alias: str) -> Node:
    return node | {"alias": alias}


def column(*names: str) -> Node:
    return {"class": "COLUMN_REF", "type": "COLUMN_REF", "column_names": list(names)}


def constant(value: str | int | bool) -> Node:
    kind = "STRING" if isinstance(value, str) else "BOOLEAN" if isinstance(value, bool) else "INTEGER"
    text = value if isinstance(value, str) else str(value).lower()
    return NULL | {"literal": {"kind": kind, "text": text}}


def ordinal(expression: Node) -> int | None:
    """The number in `GROUP BY 2`."""
    value = expression.get("literal", {})
    return int(value["text"]) if value.get("kind") == "INTEGER" else None


def fill(template: str, *values: Node) -> Node:
    """An expression of labbook's own, with $1, $2 and so on replaced."""

    def replace(node: Node) -> Node:
        if node["class"] == "PARAMETER":
            return without(values[int(node["identifier"]) - 1], "alias")
        filled: Node = map_children(node, replace)
        return filled

    return replace(parse_expression(template))


def fields(expression: Node, names: Iterable[str]) -> Node:
    for name in names:
        # DuckDB writes (s)."it's" out with the quote doubled, but s['it''s'] as it should.
        kind = "ARRAY_EXTRACT" if "'" in name else "STRUCT_EXTRACT"
        expression = {"class": "OPERATOR", "type": kind, "children": [expression, constant(name)]}
    return expression


def struct(values: Mapping[str, Node]) -> Node:
    named = [{"name": name, "expression": aliased(value, name)} for name, value in values.items()]
    return parse_expression("struct_pack(a := 1)") | {"arguments": named}


def all_of(conditions: Iterable[Node | None]) -> Node | None:
    present = [condition for condition in conditions if condition]
    if len(present) < 2:
        return present[0] if present else None
    return {"class": "CONJUNCTION", "type": "CONJUNCTION_AND", "children": present}


def any_of(conditions: Sequence[Node | None]) -> Node | None:
    """None stands for every row."""
    if None in conditions or len(conditions) < 2:
        return conditions[0] if len(conditions) == 1 else None
    return {"class": "CONJUNCTION", "type": "CONJUNCTION_OR", "children": list(conditions)}


def conjuncts(condition: Node | None) -> list[Node]:
    if condition and condition["type"] == "CONJUNCTION_AND":
        return [part for child in condition["children"] for part in conjuncts(child)]
    return [condition] if condition else []


def first_of(values: Sequence[Node]) -> Node:
    return {"class": "OPERATOR", "type": "OPERATOR_COALESCE", "children": list(values)}


def function_name(node: Node) -> str:
    return str(node.get("function_name", "")).lower()


def arguments(call: Node) -> list[Node]:
    return [argument["expression"] for argument in call.get("arguments", ())]


def select(items: Sequence[Node], source: Node = NO_TABLE, where: Node | None = None) -> Node:
    node = {
        "type": "SELECT_NODE",
        "cte_map": {},
        "select_list": list(items),
        "from_table": source,
        "aggregate_handling": "STANDARD_HANDLING",
    }
    return node | {"where_clause": where} if where else node


def table(name: str, alias: str = "") -> Node:
    return {"type": "BASE_TABLE", "table_name": name, "qualified_name": {"path": [name]}, "alias": alias}


def subquery(query: Node, alias: str, columns: Iterable[str] = ()) -> Node:
    return {
        "type": "SUBQUERY",
        "subquery": {"node": query},
        "alias": alias,
        "column_name_alias": list(columns),
    }


def cross_join(left: Node, right: Node) -> Node:
    join: Node = parse("FROM a CROSS JOIN b")["from_table"]
    return join | {"left": left, "right": right}


def modifier(query: Node, kind: str) -> Node | None:
    """The query's ORDER, LIMIT or DISTINCT part."""
    return next((part for part in query.get("modifiers", ()) if part["type"].startswith(kind)), None)
