"""CSV and TSV. A large file whose two ends look clean goes to DuckDB unparsed; any other is tidied first."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

from labbook.errors import RefusedError
from labbook.readers import grids, limits
from labbook.readers.files import File, not_utf8
from labbook.readers.grids import Grid, Header, Line
from labbook.readers.job import Job, Places
from labbook.readers.plain_lines import PlainLines

_DELIMITERS = ("\t", ";", ",", "|")
_HEAD_CHARACTERS = 64_000
_DIRECT_BYTES = 256_000
_FAULTY_LINE = re.compile(r"CSV Error on Line: (\d+)")


class _QuotingError(RefusedError):
    pass


class DelimitedFile:
    def __init__(self, job: Job, file: File) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), limits.ROW_BYTES))
        self.name = file.name
        self.size = file.size
        self._job = job
        self._file = file
        self._label = f"{file.name} line"
        self._head = list(self._head_lines())
        self.delimiter = self._find_delimiter()

    def _text_lines(self) -> Iterator[str]:
        try:
            with self._file.path.open(encoding="utf-8-sig", newline="") as text:
                for line in iter(partial(text.readline, limits.ROW_BYTES), ""):
                    if len(line) == limits.ROW_BYTES:
                        raise RefusedError(
                            f"{self.name} has a line of over {limits.ROW_BYTES:,} bytes, which is the limit."
                        )
                    yield line
        except UnicodeDecodeError:
            raise not_utf8(self.name) from None

    def _head_lines(self) -> Iterator[str]:
        size = 0
        for count, line in enumerate(self._text_lines()):
            if count == 0 and "\0" in line:
                raise not_utf8(self.name)
            yield line
            size += len(line)
            if size > _HEAD_CHARACTERS * (1 if count > 200 else 100):
                return

    def _parse(self, lines: Iterable[str], delimiter: str, quotes: bool = True) -> Iterator[Line]:
        rows = csv.reader(
            lines,
            delimiter=delimiter,
            strict=True,
            skipinitialspace=not self._job.options.verbatim,
            quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE,
        )
        start = 1
        try:
            for cells in rows:
                yield start, cells
                start = rows.line_num + 1
        except csv.Error as error:
            raise _QuotingError(
                f"{self._label} {start} has a quote that is not closed, or text after a closing quote "
                f'({error}). Inside a quoted value, write a quote as "".'
            ) from None

    def _first_rows(self, lines: Iterable[str], delimiter: str, count: int) -> list[Line]:
        rows: list[Line] = []
        with suppress(_QuotingError):
            rows.extend(islice(self._parse(lines, delimiter), count))
        return rows

    def _find_delimiter(self) -> str:
        if given := self._job.options.delimiter:
            delimiter = {"tab": "\t", "\\t": "\t"}.get(given, given)
            if len(delimiter) != 1 or delimiter in '"\r\n' or not delimiter.isascii():
                raise RefusedError(f"--delimiter takes one character, or the word tab, not {given!r}.")
            return delimiter
        first = self._head[0].rstrip("\r\n") if self._head else ""
        if first.lower().startswith("sep=") and first[4:] in _DELIMITERS:
            return first[4]

        def fit(delimiter: str) -> tuple[int, int]:
            """How many rows agree on a number of fields, and that number."""
            rows = self._first_rows(self._head, delimiter, 100)
            widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
            agreed = max(((count, width) for width, count in widths.items()), default=(0, 0))
            single = sum(len(cells) == 1 and not grids.is_blank(cells) for _, cells in rows)
            return agreed if agreed[0] >= single or agreed[0] > 2 else (0, 0)

        fits = {
            delimiter: fit(delimiter) for delimiter in _DELIMITERS if any(delimiter in s for s in self._head)
        }
        best = max(fits, key=fits.__getitem__, default=",")
        if fits.get(best, (0, 0))[0]:
            return best
        return next((d for d in _DELIMITERS if d in first), "\t" if self._file.suffix == ".tsv" else ",")

    def grid(self) -> Grid:
        job = self._job
        head = (
            self._first_rows(self._head, self.delimiter, grids.SAMPLE_ROWS)
            if self.size >= _DIRECT_BYTES
            else []
        )
        if len(head) < 4:
            return self.tidy()
        header = grids.find_header(job, self._label, head)
        below = [line for line in head if grids.may_be_row(job, header, line)]
        sample = [cells for _, cells in below]
        if not sample or header.cells in sample or any(len(cells) != len(header.cells) for cells in sample):
            return self.tidy()
        grids.refuse_units(job, self._label, below)
        lines = self._lines(header)
        path = lines.copy_table(job.new_path()) if lines.left_out else self._file.path
        if path is None:
            return self.tidy()
        if not job.options.all_rows and self._has_footer(path, sample):
            if places := lines.places(self._label):
                self._refuse_line(header, places.last_number)
            return self.tidy()
        return Grid(path, header, sample, delimiter=self.delimiter)

    def places(self, grid: Grid) -> Places | None:
        return self._lines(grid.header).places(self._label)

    def refuse_fault(self, grid: Grid, error: str) -> None:
        if found := _FAULTY_LINE.search(error):
            number = self._lines(grid.header).number_in_file(int(found[1]))
            self._refuse_line(grid.header, number, if_ragged=True)

    def _lines(self, header: Header) -> PlainLines:
        return PlainLines(self._file.path, header.line, self._job.options.skip_lines)

    def _refuse_line(self, header: Header, number: int, if_ragged: bool = False) -> None:
        """Raises what tidying would at this line, without parsing the millions before it."""
        head = self._first_rows(self._head, self.delimiter, grids.SAMPLE_ROWS)
        text = self._lines(header).row_at(number) if number > head[-1][0] else None
        for _, cells in self._first_rows([text] if text else [], self.delimiter, 1):
            if not if_ragged or len(cells) != header.fields:
                grids.tidy(self._job, self._label, [*head, (number, cells)])

    def _has_footer(self, path: Path, sample: list[list[str]]) -> bool:
        with path.open("rb") as stream:
            stream.seek(max(0, path.stat().st_size - _HEAD_CHARACTERS))
            tail = io.StringIO(stream.read().decode(errors="replace"), newline="").readlines()
        for line in reversed(tail):
            for _, cells in self._first_rows([line], self.delimiter, 1):
                if not grids.is_blank(cells):
                    return grids.looks_like_footer(cells, sample)
        return False

    def tidy(self) -> Grid:
        try:
            return grids.tidy(self._job, self._label, self._parse(self._text_lines(), self.delimiter))
        except _QuotingError:
            if self.delimiter != "\t":
                raise
        # In strict TSV a quote is an ordinary character.
        return grids.tidy(self._job, self._label, self._parse(self._text_lines(), "\t", quotes=False))
