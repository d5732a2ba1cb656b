"""The objects that a ledger holds now, each with what it is and whose."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from labbook.ledger.effects import Audit, Batch, Effect, Launch, Receipt, Regrade, Release, RowChange
from labbook.ledger.objects import Objects
from labbook.ledger.record import Record

Role = Literal["wording", "attachment", "log", "rows", "details", "numbers", "labels", "data"]
"""`numbers` were worked out from rows: signed moves, a release's results, a regrade's matrix. `labels`
are an audit's, with reasons that may quote or paraphrase transcripts."""
JSON_ROLES: tuple[Role, ...] = ("wording", "details", "numbers", "labels")
Replacements = dict[str, bytes | Path | None]
"""For each object that must go, what stands in its place."""


class Holding(Struct, frozen=True):
    role: Role
    records: list[str]


def holdings(
    records: Mapping[str, Record], objects: Objects, rivals: Mapping[str, Sequence[str]]
) -> dict[str, Holding]:
    """By the name of the object that is read today. Withdrawn and set-aside records hold objects too."""
    found: dict[str, Holding] = {}
    for record_id, record in records.items():
        for name, role in roles(record):
            for current in rivals.get(name) or filter(None, [objects.current(name)]):
                found.setdefault(current, Holding(role, [])).records.append(record_id)
    # Only a set-aside redaction can have left a replacement that nothing leads to.
    for record_id, record in records.items():
        for name in filter(None, map(objects.current, record.objects())):
            found.setdefault(name, Holding("data", [record_id]))
    return found


def roles(record: Record) -> Iterator[tuple[str, Role]]:
    yield record.text, "wording"
    for name in record.attachments:
        yield name, "attachment"
    if record.moves:
        yield record.moves, "numbers"
    for effect in record.effects:
        if effect.details:
            yield effect.details, "numbers" if isinstance(effect, Regrade | Release) else "details"
        if isinstance(effect, Batch):
            yield effect.schema, "details"
        for name in effect.parts:
            yield name, _role_of_parts(effect)


def _role_of_parts(effect: Effect) -> Role:
    match effect:
        case Batch() | RowChange():
            return "rows"
        case Launch() | Receipt():
            return "log"
        case Audit():
            return "labels"
        case Release():
            return "numbers"
    return "data"
