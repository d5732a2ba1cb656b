"""Finds the rows in JSON and JSON lines."""

import json
import re
from collections.abc import Sequence
from itertools import chain
from typing import Any

import msgspec

from labbook.errors import RefusedError
from labbook.readers import limits
from labbook.readers.files import BLOCK_BYTES, File, listed
from labbook.readers.job import Job
from labbook.readers.json_text import (
    as_record,
    blocks,
    decode,
    decode_leniently,
    is_json_lines,
    mapped,
    numbered_records,
)
from labbook.readers.records import Record, Spool, rows_of_columns, too_long

_DECODER = msgspec.json.Decoder(dict)
_ROW_FIELDS = ("rows", "records", "results", "data", "samples", "items", "runs", "trials", "examples")
_END_ROWS = 1000
_PADDED_DECIMAL = re.compile(r"-?\d+\.\d+0")


def spool_json(job: Job, spool: Spool, file: File) -> None:
    spool.recent_fields.clear()
    if is_json_lines(file):
        _spool_lines(job, spool, file)
    else:
        _spool_document(job, spool, file)
    job.check_belongs(file.name, spool.recent_fields)


def _spool_lines(job: Job, spool: Spool, file: File) -> None:
    label, done = f"{file.name} line", 0
    chunks = blocks(file, job.options.skip_lines)
    opening: list[bytes] = []
    for _, lines in chunks:
        opening += lines
        if len(opening) > 3:
            break
    start = 0 if job.options.all_rows else _after_canary(job, file, opening)
    ends: list[Record] = []
    for first, lines in chain([(start + 1, opening[start:])], chunks):
        if start and b"canary" in (canary := opening[start - 1]).lower() and canary in lines:
            # Files that were joined with `cat` have it again.
            lines = [b"" if line == canary else line for line in lines]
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
        ends = ends[:_END_ROWS] + rows[-_END_ROWS:] if rows else ends
    if (
        len(ends) > 2
        and not job.options.all_rows
        and ends[-1].keys().isdisjoint(chain.from_iterable(ends[:-1]))
    ):
        place = spool.places.locate(spool.places.rows - 1)
        raise RefusedError(
            f"{place} shares no field with the rows above it, and looks like a summary, not a trial. "
            f"Leave it out with --skip-line {place.rpartition(' ')[2]}, or add --all-rows if it is data."
        )


def _after_canary(job: Job, file: File, lines: Sequence[bytes]) -> int:
    """The index of the line at which rows start. A first object that shares no field with the rest is a note."""
    records = numbered_records(file.name, 1, lines)
    number, first = next(records, (0, {}))
    fields, others = {name.lower() for name in first}, 0
    is_named = "canary" in str(first).lower()
    for _, row in records:
        if is_named and row == first:
            continue
        if not fields.isdisjoint(name.lower() for name in row):
            return 0
        others += 1
    if not others and not (is_named and len(fields) == 1):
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
                spelling = decode_leniently(text, file.name, spelled=True)[0][name]
                if _PADDED_DECIMAL.fullmatch(spelling):
                    row[name], changed = spelling, True
    return changed


def _spool_document(job: Job, spool: Spool, file: File) -> None:
    data = mapped(file)
    try:
        elements = msgspec.json.decode(data, type=list[msgspec.Raw])
    except (ValueError, RecursionError):
        values = decode_leniently(bytes(data), file.name)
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
            as_record(value, f"{file.name} record {number}")
    if texts:
        _respell_keys(job, file, values, texts)
    if (
        start == 0
        and len(values) > 1
        and not job.options.all_rows
        and values[0].keys().isdisjoint(chain.from_iterable(values[1:]))
    ):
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
        if len(document) == 1 or (not named and len(lists) == len(document)):
            named = lists  # There is nothing else in it, so the names do not matter.
    if len(named) > 1:
        raise RefusedError(f"{file.name} has rows under {listed(named)}. Choose one with --records NAME.")
    if named:
        rows: list[Any] = document.pop(named[0])
        if document:
            _keep_note(
                job, document, f"{file.name}: read the rows under {named[0]}; the rest is kept as a note."
            )
        return rows
    if len(document) > 1 and (table := rows_of_columns(document) or _keyed_rows(list(document.items()))):
        job.remarks.append(f"{file.name} is an object of lists or of objects, read as {len(table):,} rows.")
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
    column = next((name for name in ("key", "json_key") if name not in taken), "json_key_")
    return [{column: name, **inner} for name, inner in members]
