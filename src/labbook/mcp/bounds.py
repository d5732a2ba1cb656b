"""Fitting an answer into an agent's context, and saying what was cut."""

import os
from typing import Any

import msgspec

MAX_BYTES = 60_000
# Ever tighter limits on a text's characters and a list's items.
_STEPS = ((40_000, 1_000), (4_000, 300), (2_000, 100), (1_000, 50), (500, 20), (200, 10), (100, 3), (50, 1))
_FIELDS_KEPT = 60
_CUTS_SHOWN = 10


def bounded(answer: dict[str, Any]) -> dict[str, Any]:
    """The answer as plain JSON values. If anything had to go, `cut` says what."""
    encoded = msgspec.json.encode(answer, enc_hook=os.fspath)
    whole: dict[str, Any] = msgspec.json.decode(encoded)
    if len(encoded) <= MAX_BYTES:
        return whole
    for characters, items in _STEPS:
        cuts: dict[str, None] = {}
        shorter: dict[str, Any] = _cut(whole, "", characters, items, cuts)
        shorter["cut"] = list(cuts)[:_CUTS_SHOWN]
        if len(msgspec.json.encode(shorter)) <= MAX_BYTES:
            return shorter
    return {"cut": ["All of it: the answer is too large. Ask for fewer columns."]}


def _cut(value: Any, path: str, characters: int, items: int, cuts: dict[str, None]) -> Any:
    if isinstance(value, str) and len(value) > max(characters, 64):  # An id is never cut.
        cuts[f"{path}: texts end after {characters:,} characters"] = None
        return f"{value[:characters]}... [{len(value) - characters:,} more characters]"
    if isinstance(value, list):
        if len(value) > items:
            cuts[f"{path}: only the first {items:,} of {len(value):,} are given"] = None
        return [_cut(item, path, characters, items, cuts) for item in value[:items]]
    if isinstance(value, dict):
        kept = list(value.items())[: max(items, _FIELDS_KEPT)]
        if len(kept) < len(value):
            cuts[f"{path}: only the first {len(kept):,} of {len(value):,} fields are given"] = None
        return {k: _cut(v, f"{path}.{k}".lstrip(".")[:200], characters, items, cuts) for k, v in kept}
    return value
