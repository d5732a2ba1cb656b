"""JSON and JSON lines."""

import codecs
import json
import mmap
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import msgspec

from labbook.errors import RefusedError
from labbook.readers import limits
from labbook.readers.files import BLOCK_BYTES, File, listed, not_utf8
from labbook.readers.job import Job, quoted
from labbook.readers.record_columns import Spelled
from labbook.readers.records import Record, Spool, too_deep, too_long

_DECODER = msgspec.json.Decoder(dict)
_ROW_FIELDS = ("rows", "records", "results", "data", "samples", "items", "runs", "trials", "examples")
_PADDED_DECIMAL = re.compile(r"-?\d+\.\d+0")
_NOT_DATA = re.compile(rb"\s*(?:```\w*|//.*)?\s*")
_SPACE = re.compile(r"\s*")


def _constant(name: str) -> float | None:
    return None if name == "NaN" else float(name)


def decode(data: bytes, name: str, line: int = 1) -> Any:
    """One JSON value. The standard library takes what Python writes and JSON forbids, such as NaN."""
    try:
        return msgspec.json.decode(data)
    except (ValueError, RecursionError):
        values = _decode_leniently(data, name, line)
    if len(values) != 1:
        raise RefusedError(f"{name} line {line} should hold one JSON value, and holds {len(values)}.")
    return values[0]


def _decode_leniently(data: bytes, name: str, line: int = 1, spelled: bool = False) -> list[Any]:
    """Every value in `data`, which starts on `line`. With `spelled`, decimals are left as their text."""
    decoder = json.JSONDecoder(parse_constant=_constant, parse_float=Spelled if spelled else None)
    values, end = [], 0
    try:
        text = data.decode("utf-8-sig")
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


def blocks(file: File) -> Iterator[tuple[int, list[bytes]]]:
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
            yield number, lines
            number += len(lines)


def numbered_records(name: str, first: int, lines: Sequence[bytes]) -> Iterator[tuple[int, Record]]:
    for number, line in enumerate(lines, first):
        if not _NOT_DATA.fullmatch(line):
            yield (
                number,
                _as_record(decode(line.rstrip().removesuffix(b","), name, number), f"{name} line {number}"),
            )


def _as_record(value: Any, where: str) -> Record:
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


def spool_json(job: Job, spool: Spool, file: File) -> None:
    if is_json_lines(file):
        _spool_lines(job, spool, file)
    else:
        _spool_document(job, spool, file)


def _spool_lines(job: Job, spool: Spool, file: File) -> None:
    label, done = f"{file.name} line", 0
    chunks = blocks(file)
    opening: list[bytes] = []
    for _, lines in chunks:
        opening += lines
        if len(opening) > 3:
            break
    start = _after_canary(job, file, opening)
    for first, lines in chain([(start + 1, opening[start:])], chunks):
        text: bytes | None
        try:
            rows, text = list(map(_DECODER.decode, lines)), b"\n".join([*lines, b""])
            spool.places.add(label, first, len(rows))
        except (ValueError, RecursionError):
            numbered = dict(numbered_records(file.name, first, lines))
            rows, text = list(numbered.values()), None
            lines = [lines[number - first].rstrip().removesuffix(b",") for number in numbered]
            for number in numbered:
                spool.places.add(label, number)
        spool.add(rows, None if _respell_keys(job, file, rows, lines) else text)
        done += sum(map(len, lines)) + len(lines)
        job.report(f"Reading {file.name}", min(1, done / file.size))


def _after_canary(job: Job, file: File, lines: Sequence[bytes]) -> int:
    """The index of the line at which rows start. A first object that shares no field with the rest is a note."""
    records = numbered_records(file.name, 1, lines)
    number, first = next(records, (0, {}))
    fields, others = {name.lower() for name in first}, 0
    for _, row in records:
        if not fields.isdisjoint(name.lower() for name in row):
            return 0
        others += 1
    if not others and not any("canary" in name for name in fields if len(fields) == 1):
        return 0
    _keep_note(job, first, f"{file.name} line {number} shares no field with the rows, and is kept as a note.")
    return number


def _keep_note(job: Job, fields: Record, remark: str) -> None:
    job.notes.append(json.dumps(fields, ensure_ascii=False).encode(errors="replace").decode())
    job.remarks.append(remark)


def _respell_keys(job: Job, file: File, rows: Sequence[Record], texts: Sequence[bytes]) -> bool:
    """Keys 1.1 and 1.10 are the same float, so one that ends in a needless zero is put back as its text."""
    changed = False
    for name in filter(job.is_key, rows[0] if rows else ()):
        padded = re.compile(re.escape(json.dumps(name).encode()) + rb"\s*:\s*-?\d+\.\d+0(?![\deE])")
        if float not in {type(row.get(name)) for row in rows}:
            continue
        for row, text in zip(rows, texts, strict=True):
            if type(row.get(name)) is float and padded.search(text):
                spelling = _decode_leniently(text, file.name, spelled=True)[0][name]
                if _PADDED_DECIMAL.fullmatch(spelling):
                    row[name], changed = spelling, True
    return changed


def mapped(file: File) -> memoryview:
    """The bytes of a JSON document, which the system may page out."""
    if file.size > limits.DOCUMENT_BYTES:
        raise RefusedError(
            f"{file.name} is one JSON value of over {limits.DOCUMENT_BYTES:,} bytes, which is the limit. "
            "Write it as JSON lines, one row a line."
        )
    with file.path.open("rb") as stream:
        view = memoryview(mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ))
    return view[3:] if view[:3] == codecs.BOM_UTF8 else view


def _spool_document(job: Job, spool: Spool, file: File) -> None:
    data = mapped(file)
    try:
        elements = msgspec.json.decode(data, type=list[msgspec.Raw])
    except (ValueError, RecursionError):
        values = _decode_leniently(bytes(data), file.name)
        rows = _rows_of(job, file, values[0]) if len(values) == 1 else values
        step = max(1, len(rows) * BLOCK_BYTES // file.size)
        for start in range(0, len(rows), step):
            _spool_records(job, spool, file, start, rows[start : start + step], None)
        return
    start, texts, size = 0, [], 0
    for number, element in enumerate(elements, 1):
        if len(element) > limits.ROW_BYTES:
            raise too_long(f"{file.name} record {number}")
        texts.append(bytes(element))
        size += len(element)
        if size > BLOCK_BYTES or number == len(elements):
            _spool_records(job, spool, file, start, [decode(text, file.name) for text in texts], texts)
            job.report(f"Reading {file.name}", number / len(elements))
            start, texts, size = number, [], 0


def _spool_records(
    job: Job, spool: Spool, file: File, start: int, values: list[Any], texts: list[bytes] | None
) -> None:
    if set(map(type, values)) != {dict}:
        for number, value in enumerate(values, start + 1):
            _as_record(value, f"{file.name} record {number}")
    if texts:
        _respell_keys(job, file, values, texts)
    if start == 0 and len(values) > 1 and values[0].keys().isdisjoint(chain.from_iterable(values[1:])):
        remark = f"{file.name} record 1 shares no field with the rows, and is kept as a note."
        _keep_note(job, values[0], remark)
        start, values = 1, values[1:]
    spool.places.add(f"{file.name} record", start + 1, len(values))
    spool.add(values)


def _rows_of(job: Job, file: File, document: Any) -> list[Any]:
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    lists = [n for n, v in document.items() if isinstance(v, list) and v and isinstance(v[0], dict)]
    if wanted := job.options.records:
        if wanted not in lists:
            raise RefusedError(
                f"{file.name} has no list of objects named {wanted}. It has {listed(lists) or 'none'}."
            )
        named = [wanted]
    else:
        named = [n for n, v in document.items() if n.lower() in _ROW_FIELDS and (n in lists or v == [])]
        named = lists if len(document) == 1 else named or [n for n in lists if len(lists) == len(document)]
    if len(named) > 1:
        raise RefusedError(f"{file.name} has rows under {listed(named)}. Choose one with --records NAME.")
    if named:
        rows: list[Any] = document.pop(named[0])
        if document:
            _keep_note(
                job, document, f"{file.name}: read the rows under {named[0]}; the rest is kept as a note."
            )
        return rows
    if len(document) > 1 and (table := _keyed_rows(list(document.items()))):
        job.remarks.append(f"{file.name} is an object of objects, read as {len(table):,} rows.")
        return table
    if lists:
        job.remarks.append(
            f"{file.name} was read as one row. If {lists[0]} holds the rows, add --records {lists[0]}."
        )
    return [document]


def _keyed_rows(members: list[tuple[str, Any]]) -> list[Record] | None:
    """Rows from {"task 1": {"score": 1}, ...}, or from pandas' {"score": {"0": 1, ...}, ...}."""
    if not all(isinstance(inner, dict) and inner for _, inner in members):
        return None
    first = members[0][1]
    if all(map(str.isdigit, first)) and all(inner.keys() == first.keys() for _, inner in members):
        return [{name: inner[index] for name, inner in members} for index in first]
    if any(first.keys().isdisjoint(inner) for _, inner in members):
        return None
    taken = {name.lower() for _, inner in members for name in inner}
    column = next(name for name in ("key", "json_key", "json_key_") if name not in taken or name[-1] == "_")
    return [{column: name, **inner} for name, inner in members]
