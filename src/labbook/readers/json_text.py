"""JSON text: values, lines and documents, with errors that name the line."""

import codecs
import json
import mmap
import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any, TypeVar

import msgspec

from labbook.errors import RefusedError
from labbook.readers import limits
from labbook.readers.files import BLOCK_BYTES, File, not_utf8
from labbook.readers.job import quoted
from labbook.readers.record_columns import Spelled
from labbook.readers.records import Record, too_deep, too_long

_T = TypeVar("_T")
_NOT_DATA = re.compile(rb"\s*(?:```\w*|//.*)?\s*")
_SURROGATES = re.compile(r"\\(?:\\|u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(u[dD][89a-fA-F]\w\w))")
"""Group 1 is half of a character, as at the end of an answer that was cut off."""
_SPACE = re.compile(r"\s*")


def _constant(name: str) -> float | None:
    return None if name == "NaN" else float(name)


def decode(data: bytes, name: str, line: int = 1) -> Any:
    """One JSON value. The standard library takes what Python writes and JSON forbids, such as NaN."""
    try:
        return msgspec.json.decode(data)
    except (ValueError, RecursionError):
        values = decode_leniently(data, name, line)
    if len(values) != 1:
        raise RefusedError(f"{name} line {line} should hold one JSON value, and holds {len(values)}.")
    return values[0]


def decode_leniently(data: bytes, name: str, line: int = 1, spelled: bool = False) -> list[Any]:
    """Every value in `data`, which starts on `line`. With `spelled`, decimals are left as their text."""
    decoder = json.JSONDecoder(parse_constant=_constant, parse_float=Spelled if spelled else None)
    values, end = [], 0
    try:
        text = _SURROGATES.sub(lambda found: r"\ufffd" if found[1] else found[0], data.decode("utf-8-sig"))
        while (space := _SPACE.match(text, end)) and space.end() < len(text):
            value, end = decoder.raw_decode(text, space.end())
            values.append(value)
    except UnicodeDecodeError:
        raise not_utf8(name) from None
    except RecursionError:
        raise too_deep(f"{name} line {line}") from None
    except json.JSONDecodeError as error:
        if "\0" in text[:4]:
            raise not_utf8(name) from None
        rest = text[error.pos : error.pos + 40].strip()
        cause = f"{error.msg.removesuffix(' at').lower()} at {quoted(rest)}" if rest else "it is cut short"
        number = line + text.count("\n", 0, min(error.pos, len(text.rstrip())))
        raise RefusedError(
            f"{name} line {number} is not valid JSON: {cause}. Correct or remove it, and record the file again."
        ) from None
    except ValueError:
        raise RefusedError(f"{name} line {line} holds a number too long to read. Put it in quotes.") from None
    return values


def blocks(file: File, skipped: Collection[int] = ()) -> Iterator[tuple[int, list[bytes]]]:
    """The file's lines, a block at a time, with the number of the block's first."""
    with file.path.open("rb") as stream:
        number = 1
        while block := stream.read(BLOCK_BYTES):
            if not block.endswith(b"\n"):
                block += (rest := stream.readline(limits.ROW_BYTES))
                if len(rest) == limits.ROW_BYTES:
                    last_line = number + block.count(b"\n", 0, BLOCK_BYTES)
                    raise too_long(f"{file.name} line {last_line}")
            # Unlike str.splitlines, this does not break at U+2028.
            lines = (block.removeprefix(codecs.BOM_UTF8) if number == 1 else block).splitlines()
            for line in skipped:
                if 0 <= line - number < len(lines):
                    lines[line - number] = b""
            yield number, lines
            number += len(lines)


def numbered_records(name: str, first: int, lines: Sequence[bytes]) -> Iterator[tuple[int, Record]]:
    for number, line in enumerate(lines, first):
        if not _NOT_DATA.fullmatch(line):
            yield (
                number,
                as_record(decode(line.rstrip().removesuffix(b","), name, number), f"{name} line {number}"),
            )


def as_record(value: Any, where: str) -> Record:
    if not isinstance(value, dict):
        raise RefusedError(
            f'{where} is {quoted(value)}, but a row must be an object with named fields, like {{"score": 1}}.'
        )
    return value


def is_json_lines(file: File) -> bool:
    with file.path.open("rb") as stream:
        head = stream.read(BLOCK_BYTES).removeprefix(codecs.BOM_UTF8)
    lines = [line.strip() for line in head.splitlines()[:50] if not _NOT_DATA.fullmatch(line)]
    if not lines:
        return True
    if lines[0].startswith(b"[") or lines[0] == b"{":
        return False
    if file.suffix in (".jsonl", ".ndjson"):
        return True
    return len(lines) > 1 and lines[0].endswith((b"}", b"},")) and lines[1].startswith(b"{")


def mapped(file: File) -> memoryview:
    """The bytes of a JSON document, which the system may page out."""
    if file.size > limits.DOCUMENT_BYTES:
        raise RefusedError(
            f"{file.name} is one JSON value of over {limits.DOCUMENT_BYTES:,} bytes, which is the limit. "
            "Write it as JSON lines, one row a line."
        )
    with file.path.open("rb") as stream:
        view = memoryview(mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ))
    return view[3:] if bytes(view[:3]) == codecs.BOM_UTF8 else view


def decode_as(shape: type[_T], data: bytes | memoryview, name: str, what: str) -> _T:
    """Fields that `shape` does not have are skipped, and take no memory."""
    try:
        return msgspec.json.decode(data, type=shape)
    except (ValueError, RecursionError):
        return convert_as(shape, decode(bytes(data), name), name, what)


def convert_as(shape: type[_T], value: Any, where: str, what: str) -> _T:
    try:
        return msgspec.convert(value, shape)
    except msgspec.ValidationError as error:
        raise RefusedError(
            f"{where} looks like {what}, but is damaged or of another version: {error}."
        ) from None


def top_fields(data: memoryview, name: str) -> set[str]:
    try:
        return set(msgspec.json.decode(data, type=dict[str, msgspec.Raw]))
    except (ValueError, RecursionError):
        return set(decode_leniently(bytes(data), name)[0])
