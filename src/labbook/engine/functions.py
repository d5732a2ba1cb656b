"""What kind of function a name is. DuckDB's own list costs 25 ms, so it is read only for unfamiliar names."""

import re
from functools import cache

from msgspec import Struct

from labbook.engine import sandbox
from labbook.engine.syntax import Node, function_name

ESTIMATORS = frozenset({"rate", "average", "percentile", "difference", "pass_at", "pass_all"})
ARITHMETIC = frozenset({"plus", "minus", "times", "divided", "exceeds"})
COUNTS = frozenset({"count", "count_star", "count_if", "countif", "approx_count_distinct"})
UNNESTS = frozenset({"unnest", "unlist", "generate_subscripts", "regexp_split_to_table"})

# A row that comes twice does not change these.
IGNORE_REPEATS = frozenset({
    "min", "max", "any_value", "arbitrary", "first", "last", "bool_and", "bool_or", "bit_and", "bit_or", "arg_min",
    "arg_max", "argmin", "argmax", "min_by", "max_by", "arg_min_null", "arg_max_null", "approx_count_distinct",
})  # fmt: skip

# These tell of the machine or the session, change it, or bind SQL that is hidden in a string.
ENVIRONMENT = frozenset({
    "current_setting", "getvariable", "getenv", "current_query", "current_database", "current_schema",
    "current_schemas", "in_search_path", "version", "write_log", "setseed", "nextval", "setval", "currval",
    "sleep_ms", "pg_sleep", "json_serialize_plan", "stats",
})  # fmt: skip
RANDOM = frozenset({"random", "uuid", "uuidv4", "uuidv7", "gen_random_uuid"})
CLOCK_KEYWORDS = frozenset(
    {"current_date", "current_time", "current_timestamp", "localtime", "localtimestamp"}
)
_CHANGING = CLOCK_KEYWORDS | frozenset({
    "now", "today", "get_current_time", "get_current_timestamp", "transaction_timestamp", "current_localtime",
    "current_localtimestamp", "txid_current", "reservoir_quantile",
})  # fmt: skip

FAMILIAR_AGGREGATES = COUNTS | IGNORE_REPEATS | {"sum", "avg", "median", "stddev", "list", "string_agg"}
FAMILIAR_SCALARS = frozenset({
    "abs", "round", "floor", "ceil", "ln", "sqrt", "least", "greatest", "if", "nullif", "lower", "upper", "length",
    "trim", "concat", "contains", "replace", "starts_with", "ends_with", "regexp_matches", "regexp_extract",
    "split_part", "list_value", "struct_pack", "row", "unnest", "range", "generate_series", "error",
    "typeof", "isfinite", "to_json", "from_json", "json_array", "json_extract",
})  # fmt: skip
_FAMILIAR = FAMILIAR_AGGREGATES | FAMILIAR_SCALARS | ESTIMATORS | ARITHMETIC


def is_estimator(node: Node) -> bool:
    return node.get("class") == "FUNCTION" and function_name(node) in ESTIMATORS


def is_aggregate(node: Node) -> bool:
    """Estimators included."""
    if node.get("class") != "FUNCTION" or node.get("is_operator"):
        return False
    name = function_name(node)
    if name in _FAMILIAR:
        return name in FAMILIAR_AGGREGATES or name in ESTIMATORS
    return name in listed().aggregates


def is_unrepeatable(call: Node) -> bool:
    name = function_name(call)
    if name in _FAMILIAR or call.get("is_operator") or call["class"] == "WINDOW":
        return False
    # With one argument, age() counts from today.
    return name in listed().unrepeatable or (name == "age" and len(call.get("arguments", ())) == 1)


class Listed(Struct, frozen=True):
    """Each kind includes the macros that call one."""

    aggregates: set[str]
    unrepeatable: set[str]


@cache
def listed() -> Listed:
    functions = sandbox.any_cursor().execute(
        "SELECT DISTINCT function_name, function_type, stability, macro_definition FROM duckdb_functions() "
        "WHERE function_type IN ('aggregate', 'macro') OR stability = 'VOLATILE'"
    ).fetchall()  # fmt: skip
    aggregates = {name for name, kind, _, _ in functions if kind == "aggregate"}
    changing = {name for name, _, stability, _ in functions if stability == "VOLATILE"} - {"error"}
    changing |= _CHANGING | ENVIRONMENT
    macros = [(name, re.sub("'[^']*'", "", body).lower()) for name, _, _, body in functions if body]
    for _ in range(2):  # a macro may call a macro
        for name, body in macros:
            if "select " not in body and aggregates.intersection(re.findall(r'(\w+)"?\(', body)):
                aggregates.add(name)
            if changing.intersection(re.findall(r"\w+", body)):
                changing.add(name)
    return Listed(aggregates, changing)
