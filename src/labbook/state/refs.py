"""A REF: a date, a name or its start, the start of an id, or `last`."""

import re

from labbook.errors import RefusedError
from labbook.state.entry import Entry
from labbook.state.fold import State

_DATE = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)")
_ID_START = re.compile(r"[0-9a-f]{4,64}")
_SHOWN = 20


class AmbiguousRefError(RefusedError):
    def __init__(self, ref: str, candidates: list[Entry]) -> None:
        names = ", ".join(entry.name for entry in candidates[:_SHOWN])
        more = f" and {len(candidates) - _SHOWN} more" if len(candidates) > _SHOWN else ""
        super().__init__(f"{ref} names {len(candidates)} entries: {names}{more}. Give one of these names.")
        self.ref = ref
        self.candidates = candidates


def resolve(state: State, ref: str) -> str:
    """The id of the one record that `ref` names."""
    found = _candidates(state, ref.strip().lower())
    if len(found) > 1:
        raise AmbiguousRefError(ref, [state.entry(entry_id) for entry_id in found])
    if not found:
        raise RefusedError(
            f"No entry matches {ref!r}. Give a date (YYYY-MM-DD), a name, the start of an id, or `last`; "
            "`labbook entry list` shows them."
        )
    return found[0]


def _candidates(state: State, ref: str) -> list[str]:
    if ref in state.records:
        return [ref]
    if ref == "last":
        return state.listed()[-1:]
    if date := _DATE.fullmatch(ref):
        day = "{:04}-{:02}-{:02}".format(*map(int, date.groups()))
        dated = [entry_id for entry_id in state.listed() if state.records[entry_id].date == day]
        return [e for e in dated if state.records[e].kind not in ("finding", "release")] or dated
    # A shell completes the path of a working copy, so take that too.
    ref = ref.rpartition("/")[2].removesuffix(".md")
    if not ref:
        return []
    if exact := state.named(ref):
        return exact
    by_name = [entry_id for entry_id in state.listed() if state.address(entry_id).startswith(ref)]
    by_id = [record_id for record_id in state.records if record_id.startswith(ref)]
    return list(dict.fromkeys(by_name + (by_id if _ID_START.fullmatch(ref) else [])))
