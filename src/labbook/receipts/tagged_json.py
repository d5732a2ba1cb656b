"""JSON that gives back each value as it was logged, so that a journal changes no column's type."""

import datetime
import json
from collections.abc import Callable
from decimal import Decimal
from typing import Any

_TAG = "$labbook"
_MICROSECOND = datetime.timedelta(microseconds=1)
# Each type with how it is written and read. A datetime is also a date, so it comes first.
_FORMS: dict[type, tuple[Callable[[Any], str], Callable[[str], Any]]] = {
    datetime.datetime: (str, datetime.datetime.fromisoformat),
    datetime.date: (str, datetime.date.fromisoformat),
    datetime.timedelta: (lambda value: str(value // _MICROSECOND), lambda text: int(text) * _MICROSECOND),
    Decimal: (str, Decimal),
}
TAGGED_TYPES = tuple(_FORMS)
_READERS = {kind.__name__: read for kind, (_, read) in _FORMS.items()}


def _tagged(value: object) -> dict[str, list[str]]:
    for kind, (write, _) in _FORMS.items():
        if isinstance(value, kind):
            return {_TAG: [kind.__name__, write(value)]}
    raise TypeError(f"a journal cannot hold a {type(value).__name__}")


def _untagged(value: dict[str, Any]) -> Any:
    match value.get(_TAG):
        case [str(kind), str(text)] if len(value) == 1 and kind in _READERS:
            return _READERS[kind](text)
    return value


# Unlike msgspec, the standard library keeps infinities and lone surrogates.
encode = json.JSONEncoder(separators=(",", ":"), check_circular=False, default=_tagged).encode
_decode_plain, _decode_tagged = json.JSONDecoder().decode, json.JSONDecoder(object_hook=_untagged).decode
DECODING_ERRORS = (ValueError, ArithmeticError, RecursionError)


def decode(line: bytes) -> Any:
    text = line.decode()
    return _decode_tagged(text) if _TAG in text else _decode_plain(text)
