"""What redactions leave of each object, whatever order they arrived in. No I/O."""

from collections.abc import Collection, Mapping

from msgspec import Struct

from labbook.ledger.effects import Redact
from labbook.ledger.record import Record


class Tombstones(Struct, frozen=True):
    successors: dict[str, str | None] = {}
    """Each object that must not be kept, with the one that is read in its place."""
    rivals: dict[str, tuple[str, ...]] = {}
    """Objects that merged branches replaced differently. Each rival still holds what the others removed."""


def tombstones_of(records: Mapping[str, Record], set_aside: Collection[str]) -> Tombstones:
    replacements: dict[str, set[str | None]] = {}
    for record_id, record in records.items():
        if record.kind == "redaction" and record_id not in set_aside:
            for effect in record.effects:
                if isinstance(effect, Redact):
                    replacements.setdefault(effect.object, set()).add(effect.replacement)
    found = Tombstones()
    for name in replacements:
        ends = _ends(name, replacements)
        survivors = sorted(filter(None, ends))
        if None in ends or not ends:  # One branch removed all of it, so no branch's replacement may stay.
            found.successors.update(dict.fromkeys((name, *survivors)))
        elif len(survivors) == 1:
            found.successors[name] = survivors[0]
        else:
            found.successors[name], found.rivals[name] = None, tuple(survivors)
    for name, rivals in list(found.rivals.items()):
        if not found.successors.keys().isdisjoint(rivals):
            found.successors.update(dict.fromkeys(found.rivals.pop(name)))
    return found


def _ends(name: str, replacements: Mapping[str, set[str | None]]) -> set[str | None]:
    seen: set[str | None] = {name}
    waiting = [name]
    while waiting:
        unseen = replacements[waiting.pop()] - seen
        seen |= unseen
        waiting += (found for found in unseen if found is not None and found in replacements)
    return {found for found in seen if found not in replacements}
