"""What this layer needs of an unsigned entry."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from labbook.ledger.effects import Effect
from labbook.readers import Options, Reading
from labbook.readers.job import Job
from labbook.readers.parts import write_parts

if TYPE_CHECKING:
    from labbook.engine.connection import Connection

_ID_BYTES = 20
_COMPRESSION = 4


class Staging(Protocol):
    effects: list[Effect]

    @property
    def scratch(self) -> Path: ...

    def put(self, content: bytes | Path) -> str: ...

    def put_json(self, value: object) -> str: ...


def write_rows(draft: Staging, cursor: "Connection", select: str, like: Reading | int) -> dict[Path, int]:
    """The query's rows as files of a size that may be stored, each with its number of rows.

    They take at most about as much room as `like`: the rows of a reading, or that many row ids.
    """
    size = (
        like * _ID_BYTES
        if isinstance(like, int)
        else _COMPRESSION * sum(p.stat().st_size for p in like.parts)
    )
    return write_parts(Job(cursor, draft.scratch, {}, (), Options(), None), "the rows", select, size)


def put_all(draft: Staging, paths: Iterable[Path]) -> tuple[str, ...]:
    return tuple(map(draft.put, paths))
