"""An Estimate inside DuckDB: a struct with the same fields."""

import re
from collections.abc import Sequence

import msgspec
from msgspec.structs import fields

from labbook.engine.quoting import identifier, literal
from labbook.stats import Estimate

GROUP_FIELD = "_group"


def _sql_type(annotation: object) -> str:
    members = getattr(annotation, "__args__", (annotation,))
    return "DOUBLE" if float in members else "BIGINT" if int in members else "VARCHAR"


_FIELDS = ", ".join(f"{identifier(field.name)} {_sql_type(field.type)}" for field in fields(Estimate))
STRUCT = f"STRUCT({_FIELDS})"
# For a ranking, each estimate also says which group it came from.
TAGGED_STRUCT = f"STRUCT({_FIELDS}, {GROUP_FIELD} BIGINT)"
# DuckDB quotes only the field names that are keywords.
PATTERN = re.compile(r"STRUCT\(" + _FIELDS.replace('"', '"?') + rf"(, {GROUP_FIELD} BIGINT)?\)")


def rows_from_json(objects: Sequence[object], struct: str) -> str:
    """A SELECT with a row for each object, and a column for each field of the struct."""
    json, structure = (msgspec.json.encode(each).decode() for each in (objects, [struct]))
    return f"SELECT r.* FROM (SELECT unnest(from_json_strict({literal(json)}, {literal(structure)})) AS r)"
