"""Parquet files that are derived from the ledger and kept in the cache for queries to read."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from labbook.engine.quoting import literal, packaged_sql
from labbook.tables.store import TableStore, digest_of

Kind = Literal["packs-1024", "packs-32", "patches", "trials", "ledger"]
_KEPT: dict[Kind, int] = {"packs-1024": 500, "packs-32": 200, "patches": 300, "trials": 50, "ledger": 4}
_IN_USE_SECONDS = 600
_USED = ".used"


class CachedFiles:
    """The files behind one piece of SQL."""

    def __init__(self, store: TableStore) -> None:
        self._store = store
        self._names: list[str] = []

    def file(self, kind: Kind, depends_on: object, select: Callable[[Path], str]) -> Path:
        """`select` is called, with a scratch folder, only if the file has to be made."""

        def build(path: Path) -> None:
            self._mark_used(name)  # Its folder may not have been there until now.
            query = select(path.parent)
            with self._store.cursor("The rows cannot be read") as cursor:
                cursor.execute(
                    packaged_sql("labbook.tables", "write_cached", select=query, file=literal(path))
                )
            _drop_unused(self._store.cache.folder / "tables" / kind, _KEPT[kind])

        name = f"tables/{kind}/{digest_of(depends_on)}.parquet"
        self._names.append(name)
        self._mark_used(name)
        return self._store.cache.file(name, build)

    def are_intact(self) -> bool:
        for name in self._names:
            self._mark_used(name)
        return all(map(self._store.cache.holds, self._names))

    def _mark_used(self, name: str) -> None:
        with suppress(OSError):
            (self._store.cache.folder / (name + _USED)).touch()


def _drop_unused(folder: Path, keep: int) -> None:
    """By last use and not by age: an old file may be part of a query that is about to run."""
    with suppress(OSError):
        names = os.listdir(folder)
        marks = [name for name in names if name.endswith(_USED)]
        if len(marks) > 2 * keep:
            used = sorted(((folder / name).stat().st_mtime, name.partition(".")[0]) for name in marks)
            idle = {stem for when, stem in used[:-keep] if time.time() - when > _IN_USE_SECONDS}
            for name in names:
                if name.partition(".")[0] in idle:
                    (folder / name).unlink()
