"""The DuckDB type of decoded JSON values. It looks at every value, a column at a time."""

import datetime
import math
from collections.abc import Sequence
from decimal import Decimal
from itertools import chain
from types import NoneType
from typing import Any

from labbook.readers import limits
from labbook.readers.column_types import (
    EXACT_DIGITS,
    INSTANT,
    NULL_TYPE,
    WHOLE,
    WIDE,
    ListType,
    MapType,
    StructType,
    Type,
    can_be_fields,
    widest,
)

_DEEPEST_TYPED = 16
_MOST_LEAVES = 2_000
_SCALARS: dict[type, str] = {bool: "BOOLEAN", datetime.date: "DATE"}


class TooDeepError(Exception):
    pass


class Shapes:
    def __init__(self) -> None:
        self.needs_conversion = False
        """Whether a value was seen that msgspec would not write as the number that it is."""

    def split(self, values: Sequence[Any], depth: int = 0) -> dict[Type, Sequence[Any]]:
        """The values that are not missing, by type."""
        if depth > limits.NESTING:
            raise TooDeepError
        classes = set(map(type, values))
        groups: dict[Type, Sequence[Any]] = {}
        for cls in sorted(classes - {NoneType}, key=str):
            same = values if len(classes) == 1 else [value for value in values if type(value) is cls]
            if (kind := self._type_of_class(cls, same, depth)) != NULL_TYPE:
                groups[kind] = [*groups[kind], *same] if kind in groups else same
        if "DOUBLE" in groups and WIDE in groups and fit_doubles(groups[WIDE]):
            groups["DOUBLE"] = [*groups["DOUBLE"], *groups.pop(WIDE)]
        return groups

    def _type_of(self, values: Sequence[Any], depth: int) -> Type:
        return widest(self.split(values, depth))

    def _type_of_class(self, cls: type, values: Sequence[Any], depth: int) -> Type:
        if cls in (Decimal, datetime.timedelta):
            self.needs_conversion = True
            return self._type_of(list(map(as_number, values)), depth)
        if cls is int:
            largest = max(max(values), -min(values))
            return WHOLE if largest < 10**EXACT_DIGITS else WIDE if largest < 10**38 else "VARCHAR"
        if cls is float:
            if math.isfinite(sum(values)):
                return "DOUBLE"
            self.needs_conversion = self.needs_conversion or any(map(math.isinf, values))
            return NULL_TYPE if all(map(math.isnan, values)) else "DOUBLE"
        if cls is datetime.datetime:
            zoned = {value.utcoffset() is not None for value in values}
            return "VARCHAR" if len(zoned) > 1 else INSTANT if True in zoned else "TIMESTAMP"
        if issubclass(cls, str):
            return "VARCHAR"
        if cls in _SCALARS:
            return _SCALARS[cls]
        if cls is not dict:
            nested: Type = ListType(self._type_of(list(chain.from_iterable(values)), depth + 1))
        elif can_be_fields(names := dict.fromkeys(chain.from_iterable(values))):
            nested = StructType(
                tuple((n, self._type_of([v.get(n) for v in values], depth + 1)) for n in names)
            )
        else:
            nested = MapType(self._type_of(list(chain.from_iterable(map(dict.values, values))), depth + 1))
        return "JSON" if depth >= _DEEPEST_TYPED else nested


def as_number(value: Decimal | datetime.timedelta) -> int | float:
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    return int(value) if value.as_tuple().exponent == 0 else float(value)


def fit_doubles(integers: Sequence[int]) -> bool:
    return all(len(str(abs(integer)).rstrip("0")) <= EXACT_DIGITS for integer in integers)


def bounded(kind: Type) -> Type:
    """Objects keyed by data at several levels would make a Parquet column of every path through them."""
    if _leaves(kind) <= _MOST_LEAVES:
        return kind
    if isinstance(kind, StructType):
        share = _MOST_LEAVES // len(kind.fields)
        return StructType(
            tuple((n, field if _leaves(field) <= share else "JSON") for n, field in kind.fields)
        )
    return "JSON"


def _leaves(kind: Type) -> int:
    match kind:
        case ListType(inner) | MapType(inner):
            return _leaves(inner)
        case StructType(fields):
            return sum(_leaves(field) for _, field in fields)
    return 1
