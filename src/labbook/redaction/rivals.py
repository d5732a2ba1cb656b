"""Settles merged redactions of one object, by keeping only what every branch kept."""

import re
from collections.abc import Mapping, Sequence
from functools import reduce
from itertools import takewhile
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from labbook.ledger.chain import Chain
from labbook.ledger.objects import Objects
from labbook.redaction.holdings import JSON_ROLES, Replacements, roles
from labbook.redaction.names import redacted_name
from labbook.redaction.parquet import Parquet
from labbook.redaction.secret import PLAIN_MARKER
from labbook.tables.redacted_rows import MARKER

_TOKEN = re.compile(rf"{MARKER.pattern}|.", re.DOTALL)


def settlements(chain: Chain, objects: Objects, parquet: Parquet) -> Replacements:
    role_of = {name: role for record in chain.records.values() for name, role in roles(record)}
    found: Replacements = {}
    for name, rivals in chain.tombstones.rivals.items():
        if name not in role_of:
            continue  # A replacement on the way: the object that it stands for has these rivals too.
        paths = [objects.path(rival) for rival in rivals]
        contents = [path.read_bytes() for path in paths]
        common: bytes | Path
        if contents[0].startswith(b"PAR1"):
            common = reduce(lambda one, other: _common_rows(parquet, one, other), paths)
        elif role_of[name] in JSON_ROLES:
            values = [msgspec.json.decode(content) for content in contents]
            value = reduce(_common_json, values)
            if role_of[name] == "wording" and len({each["name"] for each in values}) > 1:
                value["name"] = redacted_name(values[0]["name"])
            common = msgspec.json.encode(value)
        else:
            texts = (content.decode(errors="surrogateescape") for content in contents)
            common = reduce(common_text, texts).encode(errors="surrogateescape")
        found |= dict.fromkeys(rivals, common)
    return found


def common_text(one: str, other: str) -> str:
    """Line by line, all from the first difference to the last gives way to a marker."""
    lines, other_lines = one.split("\n"), other.split("\n")
    if len(lines) != len(other_lines):
        return _common_ends(one, other)
    return "\n".join(map(_common_ends, lines, other_lines))


def _common_ends(one: str, other: str) -> str:
    if one == other or MARKER.sub(PLAIN_MARKER, one) == MARKER.sub(PLAIN_MARKER, other):
        return min(one, other)
    tokens = [_TOKEN.findall(one), _TOKEN.findall(other)]
    start = _shared_start(*tokens)
    end = _shared_start(*(each[len(start) :][::-1] for each in tokens))[::-1]
    return "".join([*start, PLAIN_MARKER, *end])


def _shared_start(one: list[str], other: list[str]) -> list[str]:
    return [token for token, _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))]


def _common_json(one: Any, other: Any) -> Any:
    if isinstance(one, str) and isinstance(other, str):
        return common_text(one, other)
    if isinstance(one, list) and isinstance(other, list):
        return list(map(_common_json, one, other))
    if isinstance(one, dict) and isinstance(other, dict):
        pairs = (
            zip(one, other, strict=True) if _same_fields(one, other) else ((k, k) for k in one if k in other)
        )
        return {common_text(key, twin): _common_json(one[key], other[twin]) for key, twin in pairs}
    return one if one == other else PLAIN_MARKER


def _same_fields(one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    return len(one) == len(other) and all(
        a == b or MARKER.search(a + b) for a, b in zip(one, other, strict=True)
    )


def _common_rows(parquet: Parquet, one: Path, other: Path) -> Path:
    part, twin = parquet.open(one), parquet.open(other)
    renamed = ", ".join(f"{column.alias} AS twin_{column.alias}" for column in twin.columns)
    joins = f"JOIN (SELECT position, {renamed} FROM {twin.source}) USING (position)"
    values = {}
    for column in part.columns:
        mine, theirs = column.alias, f"twin_{column.alias}"
        values[column] = f"CASE WHEN {mine} IS NOT DISTINCT FROM {theirs} THEN {mine} END"
        if column.type == "VARCHAR":
            differing = parquet.query(
                f"SELECT position, {mine}, {theirs} FROM {part.source} {joins} WHERE {mine} != {theirs}"
            )
            _store(parquet, f"common_{mine}", differing)
            values[column] = (
                f"coalesce({values[column]}, (SELECT text FROM common_{mine} WHERE place = position))"
            )
    pairs = zip(part.columns, twin.columns, strict=True)
    layout = [replace(mine, name=common_text(mine.name, theirs.name)) for mine, theirs in pairs]
    return parquet.write(part, values, layout=layout, joins=joins)


def _store(parquet: Parquet, table: str, differing: Sequence[tuple[Any, ...]]) -> None:
    parquet.query(
        f"CREATE OR REPLACE TEMP TABLE {table} AS SELECT unnest(?::BIGINT[]) AS place, unnest(?::VARCHAR[]) AS text",
        [position for position, _, _ in differing],
        [common_text(one, other) for _, one, other in differing],
    )
