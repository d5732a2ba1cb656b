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

from labbook.ledger.cache import Cache
from labbook.ledger.effects import Batch
from labbook.threads import cores

LEAST_RECORDS = 100
"""With fewer, the pages are written before another Python has started."""
MOST_ROWS = 1_000_000
"""With more, the queries need the cores and the memory to themselves."""
_BUILT_BEFORE = "built-before"


@contextmanager
def head_start(root: Path, cache: Cache) -> Iterator[Callable[[], object] | None]:
    """Gives a function that waits until the results are in the cache, or None if no process was started."""
    process = None if cache.load(_BUILT_BEFORE, bool) else _start(root)
    if process is None:
        yield None
        return
    try:
        yield process.wait
        cache.save(_BUILT_BEFORE, True)
    finally:
        process.kill()
        process.wait()


def _start(root: Path) -> "subprocess.Popen[bytes] | None":
    # Where Python is embedded in another program, starting that again would not run this module.
    is_python = Path(sys.executable or "").name.startswith("python")
    with suppress(OSError):
        if is_python and cores() > 1 and len(os.listdir(root / "ledger/records")) >= LEAST_RECORDS:
            # -P: the working folder may be a stranger's notebook, and nothing is imported from there.
            command, nowhere = [sys.executable, "-P", "-m", __name__, str(root)], subprocess.DEVNULL
            return subprocess.Popen(command, stdin=nowhere, stdout=nowhere, stderr=nowhere)
    return None


def _fill_cache(root: str) -> None:
    from labbook import engine
    from labbook.notebook.book import open as open_notebook

    # DuckDB starts first. By then the build has mostly verified the ledger, and cached its index.
    engine.check("SELECT 1")
    snapshot = open_notebook(root)._snapshot()
    if sum(sum(batch.rows) for _, batch in snapshot.state.effects(Batch)) <= MOST_ROWS:
        snapshot.findings.all()
        for name in snapshot.tables.table_names():
            snapshot.tables.summary(name)


if __name__ == "__main__":
    gc.set_threshold(1_000_000)  # As in a command, which also ends soon.
    _fill_cache(sys.argv[1])
    gc.freeze()  # Or Python would collect on its way out, while the build waits.
