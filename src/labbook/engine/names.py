"""The tables, findings and columns that a query names."""

from collections.abc import Collection, Iterator
from typing import Any

from labbook.engine import syntax
from labbook.engine.result import Reads
from labbook.engine.syntax import Node

SCHEMAS = ("findings", "invalid", "history", "ledger")
_FILE_SUFFIXES = ("csv", "tsv", "json", "jsonl", "parquet", "gz")


def reads(sql: str) -> Reads:
    tree = syntax.parse(sql)
    named, nodes = sorted(tables(tree)), list(syntax.parts(tree))
    aliases = {(node.get("alias") or node["table_name"]).lower() for node in nodes if "table_name" in node}
    return Reads(
        tables=tuple(sorted({name for schema, name in named if schema in ("", "invalid", "history")})),
        findings=tuple(name for schema, name in named if schema == "findings"),
        columns=frozenset(columns(tree)),
        every_column=any(_takes_any_column(node, aliases) for node in nodes),
    )


def columns(tree: Node) -> set[str]:
    """In lower case, with the names of any tables and struct fields around them."""
    keys = ("column_names", "using_columns")
    return {name.lower() for node in syntax.parts(tree) for key in keys for name in node.get(key, ())}


def tables(tree: Node) -> set[tuple[str, str]]:
    """By schema and name, without CTEs."""
    return set(_tables(tree, frozenset()))


def _takes_any_column(node: Node, aliases: Collection[str]) -> bool:
    names = node.get("column_names", ())
    whole_row = len(names) == 1 and names[0].lower() in aliases
    return (
        whole_row or node.get("ref_type") == "NATURAL" or node.get("type") in ("STAR", "POSITIONAL_REFERENCE")
    )


def table_name(ref: Node) -> tuple[str, str]:
    """The schema, in lower case and empty for the default one, and the name."""
    *schemas, name = ref["qualified_name"]["path"]
    schema = ".".join(schemas).lower()
    return "" if schema == "main" else schema, name


def path(ref: Node) -> str:
    return ".".join(ref["qualified_name"]["path"])


def is_file(ref: Node) -> bool:
    """FROM 'runs.csv', or FROM runs.csv."""
    schema, name = table_name(ref)
    is_suffix = schema not in ("", *SCHEMAS) and name.lower() in _FILE_SUFFIXES
    return is_suffix or "." in name or "/" in name


def _tables(value: Any, ctes: frozenset[str]) -> Iterator[tuple[str, str]]:
    if isinstance(value, list):
        for item in value:
            yield from _tables(item, ctes)
    elif isinstance(value, dict):
        if "cte_name" in value:
            ctes |= {value["cte_name"].lower()}
        for cte in value.get("cte_map", {}).get("map", ()):
            yield from _tables(cte["value"], ctes)
            ctes |= {cte["key"].lower()}
        if value.get("type") == "BASE_TABLE":
            schema, name = table_name(value)
            if schema or name.lower() not in ctes:
                yield schema, name
        yield from _tables([part for key, part in value.items() if key != "cte_map"], ctes)


def distinct(names: Collection[str]) -> list[str]:
    """Numbers the repeats, as DuckDB does for a subquery's columns."""
    taken: set[str] = set()
    result = []
    for name in names:
        candidate, number = name, 0
        while candidate.lower() in taken:
            number += 1
            candidate = f"{name}_{number}"
        taken.add(candidate.lower())
        result.append(candidate)
    return result
