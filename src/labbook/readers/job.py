"""The state that one call of `read` shares among the readers."""

import os
from bisect import bisect_right
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from labbook.errors import RefusedError
from labbook.readers.reading import Cells, Headline, Options, Progress, SuggestedRules

if TYPE_CHECKING:
    from labbook.engine.connection import Connection


class Column(Struct, frozen=True):
    name: str
    type: str
    sql: str


class Piece(Struct, frozen=True):
    """The rows of neighbouring inputs of one kind, written out."""

    parts: dict[Path, int]
    """Each file with its number of rows."""
    columns: dict[str, str]
    locate: Callable[[int], str]
    cells: Cells | None = None


class Places:
    """Where each row came from, kept as runs of consecutive line numbers."""

    def __init__(self) -> None:
        self.rows = 0
        self._starts: list[int] = []
        self._runs: list[tuple[str, int | None]] = []
        self._next: tuple[str, int] | None = None

    def add(self, label: str, number: int | None = None, count: int = 1) -> None:
        if (label, number) != self._next:
            self._starts.append(self.rows)
            self._runs.append((label, number))
        self._next = None if number is None else (label, number + count)
        self.rows += count

    @property
    def last_number(self) -> int:
        return self._next[1] - 1 if self._next else 0

    def locate(self, row: int) -> str:
        run = bisect_right(self._starts, row) - 1
        label, number = self._runs[run]
        return label if number is None else f"{label} {number + row - self._starts[run]}"


class Job:
    def __init__(
        self,
        connection: "Connection",
        scratch: Path,
        existing: Mapping[str, str],
        key: Collection[str],
        options: Options,
        progress: Progress | None,
    ) -> None:
        self.connection = connection
        self.options = options
        self.progress = progress
        self.set_values: dict[str, object] = {}
        self.constants: list[Column] = []
        self.defaults: set[str] = set()
        """The constants that give way to an input's own column, in lower case."""
        self.overridden: set[str] = set()
        """The defaults that did."""
        self.notes: list[str] = []
        self.remarks: list[str] = []
        self.headlines: list[Headline] = []
        self.rules: SuggestedRules | None = None
        self._related: tuple[str, set[str]] | None = None
        self._scratch = scratch.absolute()
        self._types = {name.lower(): kind for name, kind in existing.items()}
        self._spellings = {name.lower(): name for name in existing}
        self._key = {name.lower() for name in key}
        self._text = {name.lower() for name in options.text}

    def new_path(self, suffix: str = "") -> Path:
        return self._scratch / f"{os.urandom(8).hex()}{suffix}"

    def existing_type(self, name: str) -> str | None:
        return self._types.get(name.lower())

    def spelling(self, name: str) -> str:
        """The first spelling seen of a column's name: SQL does not tell `Score` from `score`."""
        return self._spellings.setdefault(name.lower(), name)

    def is_key(self, name: str) -> bool:
        return name.lower() in self._key

    def wants_text(self, name: str) -> bool:
        return name.lower() in self._text or name.lower() == "_row"

    def constants_beside(self, columns: Collection[str]) -> list[Column]:
        own = self.defaults.intersection(map(str.lower, columns))
        self.overridden |= own
        return [constant for constant in self.constants if constant.name.lower() not in own]

    def check_belongs(self, file: str, columns: Collection[str]) -> None:
        """A configuration or a summary that lies beside the results must not become a trial."""
        names = {name.strip().lower() for name in columns} - {""}
        first, known = self._related = self._related or (file, set())
        if (
            known
            and names
            and 2 * len(names & known) <= min(len(names), len(known))
            and not self.options.all_rows
        ):
            raise RefusedError(
                f"{file} has few columns in common with {first}, so it may not hold the same kind of rows. "
                "Name only the files of results, or add --all-rows if they all are."
            )
        known |= names

    def report(self, doing: str, done: float | None = None) -> None:
        if self.progress:
            self.progress(doing, done)


def quoted(value: object) -> str:
    """A user's value, short and safe enough for a message."""
    text = repr(value)
    return text if len(text) <= 60 else text[:56] + "..." + text[-1]
