"""Finds the table in the rows of a CSV file or a sheet: titles above it, its header, and rows that are not data."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from pathlib import Path

from msgspec import Struct

from labbook.errors import RefusedError
from labbook.phrases import count
from labbook.readers.cell_forms import MISSING, looks_measured
from labbook.readers.job import Job, Places, quoted
from labbook.readers.parts import check_width

Line = tuple[int, list[str]]
"""The number of the line on which a row starts, and its cells."""

SAMPLE_ROWS = 1000
_HEAD_ROWS = 60
_REPORT_LINES = 50_000
_TOTAL = re.compile(r"(?:grand |sub-?)?totals?\b.{0,20}|overall|average|summe|gesamt", re.IGNORECASE)
_SUMMARY = re.compile(r"sum|mean|avg|median|all|count", re.IGNORECASE)
_UNIT = re.compile(
    r"[(\[].*[)\]]|[%‰#]|(?:US)?[$€£¥₹]|°[CF]?|[^\W\d]+/(?:s|sec|min|h)"
    r"|[mµμun]?s|sec|seconds|min|h|[kmc]?[gm]|[kMG]i?B|bytes|USD|EUR|GBP|units?|tokens|count"
)
_YEAR = re.compile(r"(?:19|20)\d\d")


class Header(Struct, frozen=True):
    line: int
    cells: list[str]
    titles: list[str]
    fields: int
    """How many fields each row has."""

    @property
    def names(self) -> list[str]:
        """Empty where the header has no name."""
        return [cell.strip() for cell in self.cells] + [""] * (self.fields - len(self.cells))


class Grid(Struct, frozen=True):
    """A CSV file that DuckDB can scan."""

    path: Path
    header: Header
    sample: list[list[str]]
    places: Places | None = None
    """None if `path` is still the user's text, with its header, blank rows and any faults."""
    delimiter: str = ","
    longest_row: int = 0


def is_blank(cells: Sequence[str]) -> bool:
    text = "".join(cells).strip()
    return not text or (text.startswith("```") and len(text) < 12)


def _filled(cells: Sequence[str]) -> list[str]:
    return [cell.strip() for cell in cells if cell.strip()]


def _usual(counts: Iterable[int]) -> int:
    return max(Counter(counts).items(), key=lambda seen: seen[::-1])[0]


def find_header(job: Job, label: str, head: Sequence[Line]) -> Header:
    """`label` is how lines are named, like "runs.csv line"."""
    rows = [(n, cells) for n, cells in head if not is_blank(cells) and n not in job.options.skip_lines]
    rows = rows[: _HEAD_ROWS + (job.options.header_line or 0)]
    if job.options.header_line:
        at = next((at for at, (number, _) in enumerate(rows) if number == job.options.header_line), None)
        if at is None:
            raise RefusedError(
                f"There is no header at {label} {job.options.header_line}. Check --header-line."
            )
    elif not rows:
        raise RefusedError(f"{label.rpartition(' ')[0]} is empty. Check that what writes it has finished.")
    else:
        at = _header_position(rows)
        _check_is_header(label, *rows[at])
    line, cells = rows[at]
    check_width(len(cells), f"{label} {line}")
    below = [row for _, row in rows[at + 1 :]]
    # Some programs end every row but the header with a separator, or only the header.
    fields = len(cells)
    if len(below) > 1 and all(len(row) == fields + 1 and not row[-1].strip() for row in below):
        fields += 1
    elif below and not cells[-1].strip() and all(len(row) == fields - 1 for row in below):
        fields -= 1
    titles = [" ".join(_filled(row)) for _, row in rows[:at] if not row[0].lower().startswith("sep=")]
    return Header(line, cells[:fields], titles, fields)


def _header_position(rows: Sequence[Line]) -> int:
    width = _usual(len(_filled(cells)) for _, cells in rows)
    fields = _usual(len(cells) for _, cells in rows)
    # Details of an export end with a blank line, and are followed by a full row of names.
    gap = next((at for at in range(1, len(rows)) if rows[at][0] > rows[at - 1][0] + 1), 0)
    if gap and any(map(looks_measured, _filled(rows[gap][1]))):
        gap = 0
    width = max(width, len(_filled(rows[gap][1]))) if gap else width
    for at, (_, cells) in enumerate(rows[:-1]):
        filled = _filled(cells)
        unnamed_index = len(cells) == fields and len(filled) == width - 1 and not cells[0].strip()
        is_title = (
            (len(filled) < width and 2 * len(filled) <= width and not unnamed_index)
            or (len(filled) == 1 and len(cells) < fields)
            or (cells[0].startswith("# ") and len(cells) != fields)
            or (filled[0].endswith(":") and not filled[-1].endswith(":"))
            or (len(filled) < width and at < gap and not unnamed_index)
        )
        if not is_title:
            return at
    return len(rows) - 1 if len(_filled(rows[-1][1])) > 1 else 0


def _check_is_header(label: str, line: int, cells: Sequence[str]) -> None:
    names = _filled(cells)
    if len(names) > 1 and names == [str(number) for number in range(len(names))]:
        return
    for name in names:
        if looks_measured(name) and not _YEAR.fullmatch(name):
            raise RefusedError(
                f"{label} {line} should be the header, but {quoted(name)} looks like a value. Add a row of "
                "column names, or say where they are with --header-line N."
            )


def _measured_columns(rows: Sequence[Sequence[str]]) -> list[int]:
    columns = (
        [c for c in _filled(column) if c.lower() not in MISSING] for column in zip(*rows, strict=False)
    )
    return [at for at, cells in enumerate(columns) if cells and all(map(looks_measured, cells))]


def _not_data(label: str, line: Line, what: str) -> RefusedError:
    return RefusedError(
        f"{label} {line[0]} looks like {what}, not a trial: {quoted(', '.join(_filled(line[1])))}. "
        f"Leave it out with --skip-line {line[0]}, or add --all-rows if it is data."
    )


def may_be_row(job: Job, header: Header, line: Line) -> bool:
    return line[0] > header.line and line[0] not in job.options.skip_lines and not is_blank(line[1])


def refuse_units(job: Job, label: str, first: Sequence[Line]) -> None:
    if not job.options.all_rows and _looks_like_units([cells for _, cells in first]):
        raise _not_data(label, first[0], "units or a second header")


def _looks_like_units(rows: Sequence[Sequence[str]]) -> bool:
    """Whether the first row has words wherever the others have numbers."""
    if len(rows) < 3:
        return False
    if len(rows[0]) > 1 and all(cell in ("-", "--") or _UNIT.fullmatch(cell) for cell in _filled(rows[0])):
        return bool(_measured_columns(rows[1:20]))
    cells = _filled([rows[0][at] for at in _measured_columns(rows[1:20]) if at < len(rows[0])])
    words = [cell for cell in cells if cell.lower() not in MISSING]
    return not any(map(looks_measured, words)) and (len(set(words)) > 1 or any(map(_UNIT.fullmatch, words)))


def looks_like_footer(last: Sequence[str], above: Sequence[Sequence[str]]) -> bool:
    filled = _filled(last)
    if not filled or not above or len(last) < 2:
        return False
    at = [cell.strip() for cell in last].index(label := filled[0])
    if label.startswith("#") or any(row[at].strip() == label for row in above if at < len(row)):
        return False
    if _TOTAL.fullmatch(label) and not any(_TOTAL.fullmatch(row[at]) for row in above if at < len(row)):
        return True
    usually_filled = min(len(_filled(row)) for row in above)
    if _SUMMARY.fullmatch(label.rstrip(":")):
        return len(filled) < usually_filled or at in _measured_columns(above[:20])
    return len(filled) == 1 < usually_filled and " " in label and not looks_measured(label)


def _is_header_again(cells: Sequence[str], names: Sequence[str]) -> bool:
    """As in files joined with `cat`, where it may bring its byte-order mark."""
    first = cells[0].lstrip("\ufeff ")
    return len(names) > 1 and first == names[0] and _filled(cells[1:]) == _filled(names[1:])


def tidy(job: Job, label: str, lines: Iterable[Line]) -> Grid:
    """Copies the data rows alone to a plain CSV file, and refuses a row that does not belong."""
    lines = iter(lines)
    head = list(islice(lines, SAMPLE_ROWS))
    header = find_header(job, label, head)
    names = [cell.strip() for cell in header.cells]
    places, longest, repeats = Places(), 0, 0
    sample: list[Line] = []
    last = None
    with (path := job.new_path()).open("w", encoding="utf-8", newline="") as copy:
        write = csv.writer(copy, quoting=csv.QUOTE_ALL, lineterminator="\n").writerow
        for line in chain(head, lines):
            number, cells = line
            if not may_be_row(job, header, line):
                continue
            if _is_header_again(cells, names):
                repeats += 1
                continue
            if len(cells) != header.fields:
                raise RefusedError(
                    f"{label} {number} has {count(len(cells), 'field')} where the header has "
                    f"{header.fields}: {quoted(','.join(cells))}. Correct it (a value that holds the "
                    f"separator needs quotes), or leave it out with --skip-line {number}."
                )
            longest = max(longest, write(cells))
            places.add(label, number)
            last = line
            if len(sample) < SAMPLE_ROWS:
                sample.append(line)
            elif number % _REPORT_LINES == 0:
                job.report(f"Reading {label} {number:,}")
    rows = [cells for _, cells in sample]
    refuse_units(job, label, sample)
    if (
        last
        and not job.options.all_rows
        and looks_like_footer(last[1], [r for r in rows if r is not last[1]])
    ):
        raise _not_data(label, last, "a total or a footer")
    if repeats:
        job.remarks.append(
            f"{label} {header.line}: this header comes again {count(repeats, 'time')}, not as a row."
        )
    return Grid(path, header, rows, places, longest_row=longest)
