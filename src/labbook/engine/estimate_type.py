"""An Estimate inside DuckDB: a struct with the same fields."""

import re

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


def rows_from_json(json: str, struct: str) -> str:
    """A SELECT with a row for each object of a JSON array, and a column for each field of the struct."""
    structure = '["' + struct.replace("\\", "\\\\").replace('"', '\\"') + '"]'
    return f"SELECT r.* FROM (SELECT unnest(from_json_strict({literal(json)}, {literal(structure)})) AS r)"
