"""DuckDB's values as a Result's cells."""

import math
from collections.abc import Callable, Sequence
from datetime import date, time
from decimal import Decimal
from typing import Any

from labbook.engine import estimate_type, names
from labbook.engine.result import ESTIMATE, Column, Row, with_estimates

_AS_THEY_ARE = {
    "BOOLEAN",
    "VARCHAR",
    "JSON",
    "TINYINT",
    "SMALLINT",
    "INTEGER",
    "BIGINT",
    "HUGEINT",
    "UBIGINT",
}


def columns(description: Sequence[Sequence[Any]]) -> tuple[Column, ...]:
    types = [str(each[1]) for each in description]
    return tuple(
        Column(name, ESTIMATE if estimate_type.PATTERN.fullmatch(type) else type)
        for name, type in zip(names.distinct([each[0] for each in description]), types, strict=True)
    )


def converter(of: Sequence[Column]) -> Callable[[list[Row]], list[Row]]:
    positions = [
        i for i, column in enumerate(of) if column.type not in _AS_THEY_ARE and not column.is_estimate
    ]
    has_estimates = any(column.is_estimate for column in of)

    def convert(row: Row) -> Row:
        cells = list(row)
        for i in positions:
            cells[i] = _plain(cells[i])
        return with_estimates(of, tuple(cells)) if has_estimates else tuple(cells)

    return (lambda rows: list(map(convert, rows))) if positions or has_estimates else (lambda rows: rows)


def _exact(value: Decimal) -> int | float | str:
    """A float where that writes the same number, and otherwise a whole number or its digits as text."""
    if value.as_tuple().exponent != 0 and Decimal(repr(float(value))) == value:
        return float(value)
    return int(value) if value == int(value) else f"{value:f}"


def _plain(value: Any) -> Any:
    match value:
        case float() if math.isinf(value):
            return "Infinity" if value > 0 else "-Infinity"
        case float():
            return None if math.isnan(value) else value
        case None | bool() | int() | str():
            return value
        case Decimal():
            return _exact(value)
        case list() | tuple():
            return [_plain(item) for item in value]
        case dict():
            return {
                str(_plain(key)): _plain(item)
                for key, item in value.items()
                if key != estimate_type.GROUP_FIELD
            }
        case date() | time():
            return value.isoformat()
        case bytes():
            return "".join(
                chr(byte) if 32 <= byte < 127 and byte != 92 else f"\\x{byte:02X}" for byte in value
            )
    return str(value)
