"""What this layer needs of an unsigned entry."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from labbook.ledger.effects import Effect
from labbook.readers import Options

if TYPE_CHECKING:
    from labbook.engine.connection import Connection

_BYTES_A_CELL = 20


class Staging(Protocol):
    effects: list[Effect]

    @property
    def scratch(self) -> Path: ...

    def put(self, content: bytes | Path) -> str: ...

    def put_json(self, value: object) -> str: ...


def write_rows(draft: Staging, cursor: "Connection", select: str, cells: int) -> dict[Path, int]:
    """The query's rows as Parquet files of a size that may be stored, each with its number of rows."""
    from labbook.readers.job import Job
    from labbook.readers.parts import write_parts

    job = Job(cursor, draft.scratch, {}, (), Options(), None)
    return write_parts(job, "the rows", select, cells * _BYTES_A_CELL)


def put_all(draft: Staging, paths: Sequence[Path] | dict[Path, int]) -> tuple[str, ...]:
    return tuple(map(draft.put, paths))
