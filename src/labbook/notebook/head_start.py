"""A second process that runs the findings while a first build writes the entries' pages.

On small tables most of a query's time is Python's, so a thread would not help. The process only fills the cache,
as any command does. If it fails, the build works everything out itself, and reports what went wrong.
"""

import gc
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from labbook.ledger.effects import Batch
from labbook.notebook.snapshot import Snapshot

LEAST_RECORDS = 100
"""With fewer, the pages are written before another Python has started."""
MOST_ROWS = 1_000_000
"""With more, the queries need the cores and the memory to themselves."""


@contextmanager
def head_start(root: Path, snapshot: Snapshot) -> Iterator[Callable[[], object] | None]:
    """Gives a function that waits until the results are in the cache, or None if no process was started."""
    process = None
    if _is_worth_it(snapshot):
        # -P: the working folder may be a stranger's notebook, and nothing is imported from there.
        command = [sys.executable, "-P", "-m", __name__, str(root)]
        with suppress(OSError):
            process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
    if process is None:
        yield None
        return
    try:
        yield process.wait
    finally:
        process.kill()
        process.wait()


def _is_worth_it(snapshot: Snapshot) -> bool:
    state = snapshot.state
    return (
        # Where Python is embedded in another program, starting that again would not run this module.
        Path(sys.executable or "").name.startswith("python")
        and (os.cpu_count() or 1) > 1
        and len(state.records) >= LEAST_RECORDS
        and snapshot.findings.versions.are_all_unseen()
        and sum(sum(batch.rows) for _, batch in state.effects(Batch)) <= MOST_ROWS
    )


def _fill_cache(root: str) -> None:
    from labbook.notebook.book import open as open_notebook

    snapshot = open_notebook(root)._snapshot()
    snapshot.findings.all()
    for name in snapshot.tables.table_names():
        snapshot.tables.summary(name)


if __name__ == "__main__":
    gc.set_threshold(1_000_000)  # As in a command, which also ends soon.
    _fill_cache(sys.argv[1])
    gc.freeze()  # Or Python would collect on its way out, while the build waits.
