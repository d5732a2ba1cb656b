"""What a query may do in each mode, decided from its syntax tree before any of it runs."""

from labbook.engine import functions, names, syntax
from labbook.engine.request import Mode
from labbook.engine.syntax import Node
from labbook.errors import RefusedError

# Every other table function is refused: some write files, and some run SQL that is hidden in a string.
GENERATORS = frozenset({"range", "generate_series", "unnest", "repeat", "json_each", "json_tree"})
FILE_READERS = frozenset({
    "read_csv", "read_csv_auto", "sniff_csv", "read_json", "read_json_auto", "read_json_objects", "read_ndjson",
    "read_ndjson_auto", "read_ndjson_objects", "read_parquet", "parquet_scan", "parquet_schema", "parquet_metadata",
    "read_text", "read_blob", "glob",
})  # fmt: skip
_INSTEAD = "Write a fixed value, or pick rows by a hash of their key: md5(id::TEXT) < '2'."
_QUERIES = {"SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE"}


def check(tree: Node, mode: Mode) -> None:
    _check(tree, mode)
    # What runs is the tree written out again, so no odd name may turn into SQL on the way.
    if all(node.get("type") != "SHOW_REF" or "query" in node for node in syntax.parts(tree)):
        written = syntax.read(syntax.render(tree))
        _check(written, mode)
        if names.tables(written) != names.tables(tree):
            raise RefusedError("The SQL holds a name that DuckDB cannot write out safely. Rename it.")


def _check(tree: Node, mode: Mode) -> None:
    for node in syntax.parts(tree):
        kind, name = node.get("type"), syntax.function_name(node)
        if isinstance(kind, str) and kind.endswith("_NODE") and kind not in _QUERIES:
            raise RefusedError(f"A query only reads, and this one holds {kind.split('_')[0]}. Remove it.")
        if kind == "TABLE_FUNCTION":
            _check_table_function(syntax.function_name(node["function"]), mode)
        elif kind == "BASE_TABLE":
            _check_table(node, mode)
        elif kind == "VALUE_PARAMETER":
            raise RefusedError("A query takes no parameters. Write the value in place of the ? or $name.")
        elif name in functions.ENVIRONMENT and mode is not Mode.AD_HOC:
            raise RefusedError(f"{name}() is not allowed here: this query may read notebook tables only.")
        elif kind == "SHOW_REF" and mode is Mode.FINDING:
            raise RefusedError("A finding is a SELECT. Use `labbook sql` for DESCRIBE, SUMMARIZE and SHOW.")
        if mode is Mode.FINDING and (cause := _unrepeatable(node)):
            raise RefusedError(
                f"This SQL must give the same result on every run, and {cause} does not. {_INSTEAD}"
            )


def check_estimable(tree: Node) -> None:
    """Estimators read their rows more than once, so these must not be drawn at random."""
    if any("sample" in node or syntax.function_name(node) in functions.RANDOM for node in syntax.parts(tree)):
        raise RefusedError(f"A query with an estimator cannot sample or use random values. {_INSTEAD}")


def _check_table(ref: Node, mode: Mode) -> None:
    schema, path = names.table_name(ref)[0], names.path(ref)
    if names.is_file(ref):
        if mode is not Mode.AD_HOC:
            raise _reads_a_file(repr(path))
    elif schema and schema not in names.SCHEMAS:
        raise RefusedError(f"There is no table {path}. The schemas are: {', '.join(names.SCHEMAS)}.")
    elif schema == "ledger" and mode is Mode.FINDING:
        raise RefusedError(f"A finding reads result tables only, and {path} changes with every entry.")


def _check_table_function(name: str, mode: Mode) -> None:
    if name in FILE_READERS and mode is not Mode.AD_HOC:
        raise _reads_a_file(f"{name}()")
    if name not in FILE_READERS | GENERATORS:
        raise RefusedError(f"{name}() cannot be used as a table. Read the notebook's tables by name.")


def _unrepeatable(node: Node) -> str | None:
    if "sample" in node:
        return "sampling"
    if node.get("class") == "FUNCTION" and functions.is_unrepeatable(node):
        return f"{syntax.function_name(node)}()"
    first: str = node.get("column_names", [""])[0].lower()
    return first if first in functions.CLOCK_KEYWORDS else None


def _reads_a_file(what: str) -> RefusedError:
    return RefusedError(
        f"{what} reads a file, and this query may read notebook tables only. "
        "Put the file in a table first: labbook record FILE --table NAME"
    )
