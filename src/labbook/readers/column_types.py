"""How the column types of two batches combine, and the SQL that takes a stored column to the combined type."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache, reduce

from msgspec import Struct

from labbook.engine.quoting import identifier, literal
from labbook.errors import RefusedError

NULL_TYPE = '"NULL"'
"""A column with no value yet. It takes the type of the first batch that has one."""
WHOLE = "BIGINT"
WIDE = "DECIMAL(38,0)"
"""Whole numbers of more than EXACT_DIGITS digits. Unlike BIGINT, it never widens to DOUBLE."""
EXACT_DIGITS = 15
INSTANT = "TIMESTAMP WITH TIME ZONE"
NUMBERS = (WHOLE, WIDE, "DOUBLE")
MOST_FIELDS = 256
"""An object with more keys than this is keyed by data, and becomes a MAP."""

_WIDENINGS = (("BOOLEAN", WHOLE, "DOUBLE"), ("BOOLEAN", WHOLE, WIDE), ("DATE", "TIMESTAMP", "TIMESTAMP_NS"))
_TOKEN = re.compile(r'"(?:[^"]|"")*"|DECIMAL\(\d+, ?\d+\)|TIME(?:STAMP)? WITH TIME ZONE|\w+|\[\d*\]|\S')
_SCALAR = re.compile(r'"NULL"|[A-Z][A-Z_ ]*(\(\d+, ?\d+\))?')


class ListType(Struct, frozen=True):
    element: "Type"


class MapType(Struct, frozen=True):
    value: "Type"
    key: "Type" = "VARCHAR"


class StructType(Struct, frozen=True):
    fields: tuple[tuple[str, "Type"], ...]


Type = str | ListType | MapType | StructType
EMPTY_OBJECT = MapType(NULL_TYPE)


def combine_columns(stored: Mapping[str, str], added: Mapping[str, str]) -> dict[str, str]:
    """The columns of both, in order of appearance, each with a type that holds the values of both.

    Names that differ only in case are one column, spelled as in `stored`.
    """
    combined = dict(stored)
    spellings = {name.lower(): name for name in stored}
    for name, kind in added.items():
        name = spellings.setdefault(name.lower(), name)
        known = combined.setdefault(name, kind)
        if known != kind:
            combined[name] = render(_widen_column(name, parse(known), parse(kind)))
    return combined


def cast_sql(column: str, stored: str, combined: str) -> str:
    """The SQL expression `column`, whose type is `stored`, as the type that `combine_columns` gave."""
    return column if stored == combined else _cast(column, parse(stored), parse(combined), 0)


def _widen_column(name: str, one: Type, other: Type) -> Type:
    kinds = {one, other} - {NULL_TYPE}
    scalars = {kind for kind in kinds if isinstance(kind, str) and kind != "JSON"}
    if len(kinds) < 2 or not scalars or kinds == {"JSON", "VARCHAR"} or _wider_scalar(one, other):
        return widen(one, other)
    if scalars == kinds and "VARCHAR" in kinds and not kinds & {"BOOLEAN", *NUMBERS}:
        return "VARCHAR"
    raise RefusedError(
        f"Column {name} holds {describe(one)} in the earlier rows and {describe(other)} in the new ones, and "
        "one column cannot hold both without loss. Correct the values, rename the column, or use another "
        f"table.{f' If the new values are labels, add --text {name}.' if one == 'VARCHAR' else ''}"
    )


def describe(kind: Type) -> str:
    if not isinstance(kind, str):
        return "lists" if isinstance(kind, ListType) else "objects"
    words = {
        "VARCHAR": "text",
        "BOOLEAN": "true or false",
        WHOLE: "numbers",
        WIDE: f"whole numbers of over {EXACT_DIGITS} digits",
        "DOUBLE": "decimal numbers",
        "DATE": "dates",
        "TIMESTAMP": "times without a zone",
        INSTANT: "times with a zone",
        "JSON": "values of mixed shapes",
    }
    return words.get(kind, f"{kind} values")


def _wider_scalar(one: Type, other: Type) -> str | None:
    for order in _WIDENINGS:
        if one in order and other in order:
            return order[max(order.index(one), order.index(other))]
    return None


def widen(one: Type, other: Type) -> Type:
    """Always has an answer: scalars that disagree become text, and shapes that disagree become JSON."""
    if one == other or other == NULL_TYPE:
        return one
    if one == NULL_TYPE:
        return other
    match one, other:
        case str(), str() if "JSON" not in (one, other):
            return _wider_scalar(one, other) or "VARCHAR"
        case ListType(first), ListType(second):
            return ListType(widen(first, second))
        case MapType(first, first_key), MapType(second, second_key):
            return MapType(widen(first, second), widen(first_key, second_key))
        case StructType(first_fields), StructType(second_fields):
            fields = dict(first_fields)
            for name, kind in second_fields:
                fields[name] = widen(fields.get(name, NULL_TYPE), kind)
            return object_type(fields)
        case (StructType() as struct, MapType() as mapping) | (MapType() as mapping, StructType() as struct):
            if mapping == EMPTY_OBJECT:
                return struct
            return MapType(widest([mapping.value, *dict(struct.fields).values()]))
    return "JSON"


def widest(kinds: Iterable[Type]) -> Type:
    return reduce(widen, [NULL_TYPE, *kinds])


def can_be_fields(names: Mapping[str, object]) -> bool:
    distinct = {name.lower() for name in names if name and name.isprintable()}
    return 0 < len(names) == len(distinct) <= MOST_FIELDS


def object_type(fields: Mapping[str, Type]) -> Type:
    if can_be_fields(fields):
        return StructType(tuple(fields.items()))
    return MapType(widest(fields.values()))


def _cast(value: str, source: Type, target: Type, depth: int) -> str:
    item = f"item{depth}"
    match source, target:
        case _ if source == target:
            return value
        case _, "JSON":
            return f"to_json({value})"
        case ListType(stored), ListType(wanted):
            return f"list_transform({value}, lambda {item}: {_cast(item, stored, wanted, depth + 1)})"
        case MapType(stored, stored_key), MapType(wanted, wanted_key):
            key = _cast(f"{item}['key']", stored_key, wanted_key, depth + 1)
            entry = _cast(f"{item}['value']", stored, wanted, depth + 1)
            entries = f"list_transform(map_entries({value}), lambda {item}: {{'k': {key}, 'v': {entry}}})"
            return f"map_from_entries({entries})"
        case StructType(stored_fields), MapType(wanted):
            entries = ", ".join(
                f"{{'k': {literal(name)}, 'v': {_cast(f'({value})[{literal(name)}]', kind, wanted, depth)}}}"
                for name, kind in stored_fields
            )
            built = f"map_from_entries(list_filter([{entries}], lambda {item}: {item}['v'] IS NOT NULL))"
        case StructType() | MapType(), StructType(wanted_fields):
            known = dict(source.fields) if isinstance(source, StructType) else {}
            members = (
                f"{identifier(name)} := {_cast(f'({value})[{literal(name)}]', known[name], kind, depth)}"
                if name in known
                else f"{identifier(name)} := NULL::{render(kind)}"
                for name, kind in wanted_fields
            )
            built = f"struct_pack({', '.join(members)})"
        case _:
            return f"CAST({value} AS {render(target)})"
    return f"CASE WHEN {value} IS NOT NULL THEN {built} END"


def render(kind: Type) -> str:
    match kind:
        case ListType(element):
            return f"{render(element)}[]"
        case MapType(value, key):
            return f"MAP({render(key)}, {render(value)})"
        case StructType(fields):
            return f"STRUCT({', '.join(f'{identifier(name)} {render(field)}' for name, field in fields)})"
    return kind


@lru_cache(maxsize=1024)
def parse(text: str) -> Type:
    try:
        kind, after = _parse(iter([*_TOKEN.findall(text), ""]))
    except (StopIteration, RecursionError):
        kind, after = text, text
    if after:
        raise RefusedError(f"A column of type {text[:200]} cannot be stored. Convert it to text first.")
    return kind


def _parse(tokens: Iterator[str]) -> tuple[Type, str]:
    """The next type, and the token that follows it."""
    kind: Type = next(tokens)
    if kind == "STRUCT":
        fields, after = [], next(tokens)
        while after != ")":
            name = next(tokens)
            field, after = _parse(tokens)
            fields.append((name[1:-1].replace('""', '"') if name.startswith('"') else name, field))
        kind = StructType(tuple(fields))
    elif kind == "MAP":
        next(tokens)
        key = _parse(tokens)[0]
        kind = MapType(_parse(tokens)[0], key)
    elif not _SCALAR.fullmatch(str(kind)):
        raise StopIteration
    while (after := next(tokens)).startswith("["):
        kind = ListType(kind)
    return kind, after
