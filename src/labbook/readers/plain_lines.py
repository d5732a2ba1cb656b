"""The lines of a large CSV file, counted and cut as bytes. That is far quicker than parsing them.

A line is a row only if no quoted value spans it, so each answer here is checked, or is None.
"""

from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from labbook.readers import limits
from labbook.readers.files import BLOCK_BYTES
from labbook.readers.job import Places


class _UncountableError(Exception):
    pass


class PlainLines:
    def __init__(self, path: Path, header_line: int, skipped: Collection[int]) -> None:
        self._path = path
        self._header_line = header_line
        self._skipped = {number for number in skipped if number > header_line}
        self.left_out = sorted({*range(1, header_line), *self._skipped})

    def copy_table(self, target: Path) -> Path | None:
        """The file from its header on, without the skipped lines."""
        with suppress(_UncountableError), target.open("wb") as copy:
            for number, _, text, is_row in self._runs(self._skipped):
                if number not in self._skipped:
                    copy.write(text)
                elif not is_row:
                    return None
            return target
        return None

    def number_in_file(self, number_in_copy: int) -> int:
        number = number_in_copy
        for left_out in self.left_out:
            number += left_out <= number
        return number

    def row_at(self, wanted: int) -> str | None:
        with suppress(_UncountableError):
            for number, _, text, is_row in self._runs({wanted}):
                if number == wanted:
                    return text.decode(errors="replace") if is_row else None
        return None

    def places(self, label: str) -> Places | None:
        """Right if it counts as many rows as were read."""
        places = Places()
        with suppress(_UncountableError):
            for number, count, text, _ in self._runs(self._skipped):
                if number > self._header_line and number not in self._skipped and not text.isspace():
                    places.add(label, number, count)
            return places
        return None

    def _runs(self, apart: Collection[int]) -> Iterator[tuple[int, int, bytes, bool]]:
        """Runs of lines from the header on: the first's number, how many, their text, whether quotes close.

        The header, empty lines and the lines numbered in `apart` each make a run alone.
        """
        number, quotes = 1, 0
        for block in self._blocks():
            count = block.count(b"\n")
            is_one_run = number > self._header_line and not (
                block.startswith((b"\n", b"\r"))
                or b"\n\n" in block
                or b"\n\r" in block
                or any(number <= each < number + count for each in apart)
            )
            for text in [block] if is_one_run else block.splitlines(keepends=True):
                lines = count if is_one_run else 1
                if number >= self._header_line:
                    before, quotes = quotes, quotes + (text.count(b'"') if b'"' in text else 0)
                    yield number, lines, text, before % 2 == quotes % 2 == 0
                number += lines

    def _blocks(self) -> Iterator[bytes]:
        with self._path.open("rb") as stream:
            while block := stream.read(BLOCK_BYTES):
                block += (rest := stream.readline(limits.ROW_BYTES))
                ending = b"\r\n" if b"\r\n" in block else b"\n"
                has_bare_return = b"\r" in block and block.count(b"\r") != block.count(b"\r\n")
                if has_bare_return or len(rest) == limits.ROW_BYTES:
                    raise _UncountableError
                yield block if block.endswith(b"\n") else block + ending
