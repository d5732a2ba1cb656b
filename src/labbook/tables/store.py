"""What is worth keeping from one operation on tables to the next."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from hashlib import sha256
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from labbook.ledger.cache import Cache
from labbook.ledger.objects import Objects
from labbook.state import State
from labbook.tables.log import Logs

if TYPE_CHECKING:
    from labbook.engine.connection import Connection
    from labbook.tables.catalog import Tables

T = TypeVar("T")
_ANSWERS_KEPT = 1_000


class TableStore:
    def __init__(self, cache: Cache) -> None:
        self.cache = cache
        self.memory: dict[object, Any] = {}
        """Values that their keys determine, such as a parsed object under its hash."""
        self._logs: Logs | None = None
        self._databases: dict[int, tuple[Connection, dict[str, Connection]]] = {}

    def at(self, state: State, objects: Objects) -> "Tables":
        from labbook.tables.catalog import Tables

        if self._logs is None or self._logs.state is not state:
            self._logs = Logs(state)
        return Tables(self._logs, objects, self)

    @contextmanager
    def cursor(self, doing: str, *, reuse: bool = False) -> Iterator["Connection"]:
        """A connection whose errors become `RefusedError("DOING: cause")`.

        Its temporary tables end with it, unless the job is so small that it asks to `reuse` a connection.
        """
        from labbook.engine.connection import connect, quiet, refusing

        # A forked worker cannot use its parent's threads.
        if os.getpid() not in self._databases:
            self._databases[os.getpid()] = connect(), {}
        database, idle = self._databases[os.getpid()]
        cursor = (idle.pop("cursor", None) if reuse else None) or quiet(database.cursor())
        with refusing(doing), nullcontext() if reuse else cursor:
            yield cursor
        if reuse:
            idle["cursor"] = cursor

    def answer(self, question: object, type: type[T], work_out: Callable[[], T]) -> T:
        """A small result from the cache. `question` must cover all that it depends on."""
        name = f"tables/answers/{digest_of(question)}"
        answer = self.cache.load(name, type)
        if answer is None:
            answer = work_out()
            if name.endswith("00"):  # Now and then: pruning looks at every file.
                self.cache.prune("tables/answers", _ANSWERS_KEPT)
            self.cache.save(name, answer)
        return answer


def digest_of(value: object) -> str:
    return sha256(msgspec.msgpack.encode(value)).hexdigest()
