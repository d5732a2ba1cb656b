"""Work off the main thread that Ctrl-C still stops. On it, DuckDB may not notice until a long step ends."""

import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Generic, TypeVar

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Connection

T = TypeVar("T")


class _Worker(threading.Thread, Generic[T]):
    def __init__(self, jobs: "list[tuple[int, Callable[[], T]]]") -> None:
        """It takes jobs from the end of the list, which other workers share."""
        super().__init__(daemon=True)
        self.results: dict[int, T] = {}
        self.error: BaseException | None = None
        self.connection: Connection | None = None
        # Not `join`, which takes a thread for finished once Ctrl-C has cut a wait short.
        self.finished = threading.Event()
        self._jobs = jobs

    def run(self) -> None:
        try:
            while job := self._next():
                self.results[job[0]] = job[1]()
        except BaseException as error:
            self.error = error
            self._jobs.clear()
        self.finished.set()

    def stop(self) -> None:
        self._jobs.clear()
        # An interrupt that falls between two statements is lost, so it is repeated.
        while not self.finished.is_set():
            if connection := self.connection:
                with suppress(Exception):  # It may have been closed just now.
                    connection.interrupt()
            self.finished.wait(0.05)

    def _next(self) -> "tuple[int, Callable[[], T]] | None":
        try:
            return self._jobs.pop()
        except IndexError:
            return None


def cores() -> int:
    """Those that this process may use, which a job scheduler often makes fewer than the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def together(jobs: Sequence[Callable[[], T]], at_once: int) -> list[T]:
    """Each job's result, in order. Ctrl-C stops them all, and none starts after one has failed."""
    waiting = list(enumerate(jobs))[::-1]
    workers: list[_Worker[T]] = []
    try:
        for _ in range(min(at_once, len(jobs))):
            (worker := _Worker(waiting)).start()
            workers.append(worker)
        for worker in workers:
            # Importing polars makes a wait with no time limit deaf to Ctrl-C.
            while not worker.finished.wait(0.1):
                pass
    finally:
        waiting.clear()
        for worker in workers:
            worker.stop()
    for worker in workers:
        if worker.error:
            raise worker.error
    results = {place: result for worker in workers for place, result in worker.results.items()}
    return [results[place] for place in range(len(jobs))]


def interruptibly(connection: "Connection", work: Callable[[], T]) -> T:
    worker = threading.current_thread()
    if not isinstance(worker, _Worker):
        return together([lambda: interruptibly(connection, work)], 1)[0]
    worker.connection = connection
    return work()
