"""The disagreements as a file that a person reviews and `regrade` then takes."""

import io
from collections.abc import Iterable
from itertools import count
from pathlib import Path

import msgspec

from labbook.audit.results import CRASH_COLUMN, NEVER_HAPPENED, Audit, RowLabel
from labbook.engine import Column
from labbook.errors import RefusedError
from labbook.findings.spreadsheet import safe_cell, write_csv


def suffix_for(values: Iterable[object]) -> str:
    """A grade such as `-` would be changed by the guard against formulas, and an empty one would be a blank."""
    texts = (value for value in values if isinstance(value, str))
    return ".csv" if all(text and safe_cell(text) == text.strip() for text in texts) else ".jsonl"


def check_destination(path: Path, values: Iterable[object]) -> None:
    if path.exists() or path.is_symlink():
        raise RefusedError(f"{path} exists, and may hold a review. Name another file with --out.")
    if not path.parent.is_dir():
        raise RefusedError(f"There is no folder {path.parent}. Make it, or name another file with --out.")
    if path.suffix.lower() not in (allowed := dict.fromkeys((suffix_for(values), ".jsonl"))):
        raise RefusedError(f"The name of the file for review must end in {' or '.join(allowed)}.")


def write(path: Path, audit: Audit, disagreements: Iterable[RowLabel]) -> Path:
    """Gives the path that was written, which has a number added if `path` is taken."""
    content = _content(audit, disagreements, as_csv=path.suffix.lower() == ".csv")
    path.parent.mkdir(exist_ok=True)
    for number in count(1):
        free = path if number == 1 else path.with_stem(f"{path.stem}-{number}")
        try:
            with free.open("xb") as file:
                file.write(content)
        except FileExistsError:
            continue
        break
    return free


def _content(audit: Audit, disagreements: Iterable[RowLabel], *, as_csv: bool) -> bytes:
    # `regrade` passes over a column whose name starts with #, so reasons never become cells of the table.
    names = ["_row", audit.grade, *[CRASH_COLUMN] * bool(audit.never_happened), "# row", "# was", "# reason"]
    rows = []
    for row in disagreements:
        crashed = row.label == NEVER_HAPPENED
        grade = audit.values[row.grade if crashed or row.label is None else row.label]
        rows.append((row.row, grade, *[crashed] * bool(audit.never_happened), row.key, row.grade, row.reason))
    if not as_csv:
        return msgspec.json.Encoder().encode_lines([dict(zip(names, row, strict=True)) for row in rows])
    text = io.StringIO()
    write_csv(text, [Column(name, "VARCHAR") for name in names], rows)
    return text.getvalue().encode("utf-8-sig")  # Excel reads UTF-8 only with the mark.
