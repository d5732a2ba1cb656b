"""Rows that are objects, from JSON, Python or a log. They are surveyed, spooled as JSON lines, and scanned."""

import datetime
import io
import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from decimal import Decimal
from functools import partial
from itertools import chain
from typing import IO, Any

import duckdb
import msgspec

from labbook.engine.quoting import identifier, literal, packaged_sql
from labbook.errors import RefusedError
from labbook.readers import limits
from labbook.readers.job import Column, Job, Piece, Places
from labbook.readers.parts import check_width, files_sql, write_piece
from labbook.readers.record_columns import RecordColumn
from labbook.readers.shapes import Shapes, TooDeepError, as_number

Record = dict[str, Any]

_ENCODER = msgspec.json.Encoder(enc_hook=str)
_SURROGATE = re.compile("[\ud800-\udfff]")
_OBJECT_BYTES = 1 << 20
_HELD_BYTES = 1 << 20


def too_deep(where: str) -> RefusedError:
    return RefusedError(
        f"{where} nests values more than {limits.NESTING} levels deep, which is the limit. "
        "Flatten the value, or store it as text."
    )


@contextmanager
def spooling(job: Job, declared: Mapping[str, str] | None = None) -> Iterator["Spool"]:
    with closing(Spool(job, declared or {})) as spool:
        yield spool


class Spool:
    def __init__(self, job: Job, declared: Mapping[str, str]) -> None:
        """`declared` are columns whose type is known, and whose values are stored exactly as they come."""
        self.places = Places()
        self.recent_fields: set[str] = set()
        """The fields seen since this was last cleared."""
        self._job = job
        self._declared = declared
        self._columns = {name: RecordColumn(job, name) for name in declared}
        self._names = {name: name for name in declared}
        self._path = job.new_path()
        self._stream: IO[bytes] = io.BytesIO()
        self._held: Sequence[Record] = ()
        """The rows, for as long as they are few enough to stay in memory and none needs converting."""
        self._rows = 0
        self._largest = 0
        self._is_ascii = True

    def close(self) -> None:
        self._stream.close()

    def add(self, rows: Sequence[Record], lines: bytes | None = None) -> None:
        """Their places must be added first. `lines`, if given, are the same rows as JSON lines."""
        names = dict.fromkeys(chain.from_iterable(rows))
        check_width(len(names), self.places.locate(self._rows) if rows else "")
        if any([self._column_name(name) != name for name in names]):  # noqa: C419 (every name must be noted)
            rows, lines = [self._renamed(row, at) for at, row in enumerate(rows, self._rows)], None
            names = dict.fromkeys(chain.from_iterable(rows))
        self.recent_fields.update(names)
        shapes = Shapes()
        for name in (name for name in names if name not in self._declared):
            values = [row.get(name) for row in rows]
            try:
                self._columns[name].see(values, shapes.split(values), self._rows)
            except TooDeepError:
                raise too_deep(f"Column {name}, in or after {self.places.locate(self._rows)},") from None
        is_plain = lines is None and not (self._rows or self._declared or shapes.needs_conversion)
        if lines is None:
            try:
                lines = self._encode(rows, shapes.needs_conversion)
            except UnicodeEncodeError:
                lines, is_plain = self._encode(rows, convert=True), False
        self._held = rows if is_plain and len(lines) <= _HELD_BYTES else ()
        if not self._held:
            self._spill()
        self._is_ascii = self._is_ascii and lines.isascii() and b"\\u" not in lines
        self._largest = max(self._largest, len(lines))
        self._stream.write(lines)
        self._rows += len(rows)

    def _spill(self) -> None:
        if isinstance(memory := self._stream, io.BytesIO):
            self._stream = self._path.open("wb")
            self._stream.write(memory.getvalue())

    def _column_name(self, name: str) -> str:
        if name not in self._names:
            self._names[name] = column = self._job.spelling(name.strip() or "column_1")
            if column not in self._columns:
                self._columns[column] = RecordColumn(self._job, column)
                check_width(len(self._columns), self.places.locate(self._rows))
        return self._names[name]

    def _renamed(self, row: Record, at: int) -> Record:
        renamed = {self._names[name]: value for name, value in row.items()}
        if len(renamed) < len(row):
            columns = [self._names[name] for name in row]
            twins = [repr(name) for name in row if columns.count(self._names[name]) > 1]
            raise RefusedError(
                f"{self.places.locate(at)} has fields that SQL cannot tell apart, {' and '.join(twins)}. "
                "Rename one."
            )
        return renamed

    def _encode(self, rows: Sequence[Record], convert: bool) -> bytes:
        lines = _ENCODER.encode_lines(_encodable(rows) if convert else rows)
        if len(lines) > limits.ROW_BYTES and max(map(len, lines.split(b"\n"))) > limits.ROW_BYTES:
            raise too_long(f"A row in or after {self.places.locate(self._rows)}")
        return lines

    def write(self, name: str) -> Piece:
        if not self._rows:
            return Piece({}, {}, self.places.locate)
        if not self._columns:
            raise RefusedError(f"The rows of {name} have no fields, so there is nothing to record.")
        columns, fields = [], []
        for column in self._columns.values():
            if declared := self._declared.get(column.name):
                scanned, stored = declared, Column(column.name, declared, identifier(column.name))
            else:
                scanned, stored = column.decide(self.places.locate, self._is_ascii)
            columns.append(stored)
            fields.append(f"{identifier(column.name)}: {literal(scanned)}")
        if self._held:
            from labbook.readers.plain_rows import write_plain

            if piece := write_plain(self._job, name, columns, self._held, self.places.locate):
                return piece
        return self._scan(name, columns, fields)

    def _scan(self, name: str, columns: Sequence[Column], fields: Sequence[str]) -> Piece:
        size = self._stream.tell()
        self._spill()
        self.close()
        source = packaged_sql(
            "labbook.readers",
            "scan_records",
            file=files_sql([self._path]),
            columns=", ".join(fields),
            object_bytes=max(_OBJECT_BYTES, self._largest),
        )
        write = partial(write_piece, self._job, name, columns, source, size, self.places.locate)
        try:
            piece = write()
        except duckdb.InvalidInputException as error:
            if "has duplicate key" not in str(error):
                raise
            self._job.remarks.append(f"{name}: where an object has a field twice, the last value was taken.")
            self._drop_repeated_fields()
            piece = write()
        self._path.unlink()
        return piece

    def _drop_repeated_fields(self) -> None:
        repeated = self._path.rename(self._job.new_path())
        with repeated.open("rb") as lines, self._path.open("wb") as copy:
            copy.writelines(self._encode([json.loads(line)], convert=True) for line in lines)
        repeated.unlink()


def rows_of_columns(columns: Mapping[Any, Any]) -> list[Record] | None:
    """The rows of {"model": ["a", "b"], "score": [1, 0]}, if that is its shape."""
    lengths = {len(values) if isinstance(values, list) else 0 for values in columns.values()}
    if len(lengths) != 1 or lengths.pop() < 2:
        return None
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def too_long(where: str) -> RefusedError:
    return RefusedError(
        f"{where} is over {limits.ROW_BYTES:,} bytes long, which is the limit for one row. "
        "Keep its largest value in a file of its own."
    )


def _encodable(value: Any) -> Any:
    """msgspec would write an infinity as null, and refuses the half of an emoji that a cut-off answer ends in."""
    match value:
        case str():
            return _SURROGATE.sub("\ufffd", value)
        case dict():
            return {_encodable(name): _encodable(inner) for name, inner in value.items()}
        case list() | tuple():
            return [_encodable(inner) for inner in value]
        case Decimal() | datetime.timedelta():
            return _encodable(as_number(value))
        case float() if math.isinf(value):
            return msgspec.Raw(b"Infinity" if value > 0 else b"-Infinity")
    return value
