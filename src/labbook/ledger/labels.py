"""The little of an entry's wording that is kept at hand, so that a listing reads no object."""

import re

from msgspec import Struct

from labbook.ledger.record import Wording

_NAME = re.compile(r"\d{4}-\d\d-\d\d-[\w-]{1,64}")


class Label(Struct, frozen=True, array_like=True, gc=False):
    name: str | None
    """None unless it is safe in a path: a stranger may have written it."""
    title: str
    quotes_numbers: bool

    @classmethod
    def of(cls, wording: Wording) -> "Label":
        return cls(
            wording.name if _NAME.fullmatch(wording.name) else None, wording.title, bool(wording.numbers)
        )
