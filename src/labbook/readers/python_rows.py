"""Rows that are Python dicts."""

import datetime
import os
from collections.abc import Iterable, Mapping
from decimal import Decimal
from itertools import islice
from typing import Any

import msgspec

from labbook.errors import RefusedError
from labbook.readers.job import Job, Piece
from labbook.readers.records import spooling, too_deep

_CHUNK_ROWS = 1000
_BASES: dict[type, Any] = {Mapping: dict, str: str.__str__, float: float, int: int, range: list}


def read_dicts(job: Job, rows: Iterable[Any]) -> Piece:
    rows = iter(rows)
    with spooling(job) as spool:
        while chunk := list(islice(rows, _CHUNK_ROWS)):
            first = spool.places.rows + 1
            spool.places.add("row", first, len(chunk))
            spool.add([plain_row(row, number) for number, row in enumerate(chunk, first)])
        return spool.write("the rows")


def plain_row(row: Any, number: int) -> dict[str, Any]:
    try:
        plain = builtin(row._asdict() if hasattr(row, "_asdict") else row)
    except RecursionError:
        raise too_deep(f"Row {number}") from None
    except (TypeError, ValueError) as error:
        raise RefusedError(f"Row {number} cannot be stored: {error}.") from None
    if not isinstance(plain, dict):
        raise RefusedError(
            f'Row {number} is a {type(row).__name__}, but a row must be a dict, like {{"score": 1}}.'
        )
    return plain


def builtin(value: Any) -> Any:
    kept = (datetime.datetime, datetime.date, datetime.timedelta, Decimal)
    return msgspec.to_builtins(value, builtin_types=kept, str_keys=True, enc_hook=_convert)


def _convert(value: Any) -> Any:
    """Values of numpy, pandas, torch and pydantic, known by their methods so that none of them is imported."""
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if getattr(getattr(value, "dtype", None), "kind", None) == "M":
        value = value.astype("datetime64[us]")
    for method in ("to_pydatetime", "to_pytimedelta", "tolist", "model_dump"):
        if hasattr(value, method):
            return getattr(value, method)()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    for base, plain in _BASES.items():
        if isinstance(value, base):
            return plain(value)
    raise TypeError(f"it holds a {type(value).__name__}. Convert that to a number, text, list or dict")
