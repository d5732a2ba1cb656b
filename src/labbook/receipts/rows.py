"""A harness's rows as lines of a journal. A row that could spoil the batch is refused as it is logged."""

from collections.abc import Collection, Iterator, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

from labbook.errors import RefusedError
from labbook.readers import RESERVED_NAMES, limits
from labbook.readers.cell_forms import MISSING
from labbook.readers.column_types import NUMBERS
from labbook.readers.job import quoted
from labbook.readers.python_rows import plain_row
from labbook.readers.records import too_deep, too_long
from labbook.readers.shapes import Shapes, TooDeepError
from labbook.receipts import journal, tagged_json

_KINDS = {bool: "numbers", int: "numbers", float: "numbers", Decimal: "numbers", str: "text"}
_STORED_KINDS = dict.fromkeys(("BOOLEAN", *NUMBERS), "numbers") | {"VARCHAR": "text"}


class RowChecker:
    """Not thread-safe."""

    def __init__(
        self,
        columns: Mapping[str, str],
        *,
        unique: Collection[str],
        text: Collection[str],
        constants: Collection[str],
    ) -> None:
        """`columns` are the table's, with their types; `unique` is a key that every row must have."""
        self.rows = 0
        self._unique = [name.lower() for name in unique]
        self._any_kind = {name.lower() for name in text}
        self._kinds = {
            name.lower(): _STORED_KINDS[kind]
            for name, kind in columns.items()
            if kind in _STORED_KINDS and name.lower() not in self._unique
        }
        self._taken = RESERVED_NAMES | {name.lower() for name in constants}
        self._key_fields: dict[tuple[Any, ...], list[str]] = {}
        """By the names and types of a row that passed. Another like it needs only its key checked."""
        self._keys: set[Any] = set()

    def line(self, given: Any) -> tuple[bytes, Any]:
        """The row's line and its key. Call `accept` once the line is written."""
        number = self.rows + 1
        row = plain_row(given, number)
        line = tagged_json.encode(row)
        if len(line) > limits.ROW_BYTES:
            raise too_long(f"Row {number}")
        if len(line) > 2 * limits.NESTING and line.count("[") + line.count("{") > limits.NESTING:
            _check_depth(row, number)
        shape = (*row, *map(type, row.values()))
        fields = self._key_fields.get(shape)
        if fields is None:
            fields = self._check_shape(row, shape, number)
        return f"{line}\n".encode(), self._key(row, fields, number) if fields else None

    def accept(self, key: Any) -> None:
        self.rows += 1
        if key is not None:
            self._keys.add(key)

    def _check_shape(self, row: dict[str, Any], shape: tuple[Any, ...], number: int) -> list[str]:
        names = {name.strip().lower(): name for name in row}
        if not row:
            raise RefusedError(f"Row {number} has no fields, so there is nothing to log.")
        if len(names) < len(row):
            twin = next(name for name in row if names[name.strip().lower()] != name)
            raise RefusedError(f"Row {number} has two fields that SQL reads as {twin!r}. Rename one.")
        if len(row) > limits.COLUMNS:
            raise RefusedError(
                f"Row {number} has over {limits.COLUMNS:,} fields, the limit. Nest some of them."
            )
        if bad := [name for folded, name in names.items() if folded in self._taken or "\0" in name]:
            raise RefusedError(
                f"Row {number}: the name {bad[0]!r} is taken or cannot name a column. Rename it."
            )
        if absent := [name for name in self._unique if name not in names]:
            raise RefusedError(f"Row {number} has no {absent[0]}, which is part of the table's key.")
        kinds, is_typical = {}, True
        for folded, name in names.items():
            value, kind = row[name], _KINDS.get(type(row[name]))
            if kind == "text" and (not value or value.lower() in MISSING):
                is_typical = self._kinds.get(folded) == "text" and is_typical
            elif kind and value == value and folded not in self._any_kind:
                kinds[folded] = kind
                if self._kinds.get(folded, kind) != kind:
                    raise RefusedError(
                        f"Row {number} has {quoted(value)} for {name}, which holds {self._kinds[folded]}. "
                        f"Log None for a missing value, or keep the column as text with text=[{name!r}]."
                    )
            elif kind and value != value:
                is_typical = self._kinds.get(folded) == "numbers" and is_typical
        fields = [names[name] for name in self._unique]
        if fields:
            self._key(row, fields, number)
        self._kinds |= kinds
        if is_typical and len(self._key_fields) < 1000:
            self._key_fields[shape] = fields
        return fields

    def _key(self, row: dict[str, Any], fields: list[str], number: int) -> Any:
        values = [row[name] for name in fields]
        if None in values:
            raise RefusedError(f"Row {number} has no {fields[values.index(None)]}, which is part of the key.")
        key = repr(values)
        if key in self._keys:
            named = ", ".join(f"{name}={quoted(row[name])}" for name in fields)
            raise RefusedError(f"Row {number} repeats the key of an earlier row of this run: {named}.")
        return key


def _check_depth(row: dict[str, Any], number: int) -> None:
    try:
        for value in row.values():
            Shapes().split([value])
    except TooDeepError:
        raise too_deep(f"Row {number}") from None


def logged_rows(path: Path) -> Iterator[dict[str, Any]]:
    for number, line in enumerate(journal.lines(path), 1):
        try:
            yield tagged_json.decode(line)
        except tagged_json.DECODING_ERRORS:
            raise RefusedError(f"Row {number} of {path} is not JSON. Mend or remove that line.") from None
