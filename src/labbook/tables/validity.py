"""How many rows are valid, and which invalid trials have been run again. Each is worked out once and cached."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from labbook.engine.quoting import identifier
from labbook.tables.cached_files import CachedFiles
from labbook.tables.row_sets import RowSet, cached_set, words_of
from labbook.tables.scans import listed, sql
from labbook.tables.stretches import Stretch, rows_in
from labbook.tables.table import Table


class Validity:
    def __init__(self, table: Table, files: CachedFiles, stretches: Sequence[Stretch]) -> None:
        self._table = table
        self._files = files
        self._stretches = stretches

    @property
    def valid(self) -> int:
        return sum(valid for valid, _ in self._tallies)

    @property
    def invalid(self) -> int:
        """The trials that wait for a re-run."""
        return self._failed - self.settled

    @cached_property
    def settled(self) -> int:
        """The invalid trials that have been run again. Mostly there are none, and then queries join nothing."""
        if not (self._table.key and self._failed):
            return 0
        return self._table.store.answer(
            ("settled", self._digests), int, lambda: fetched(self._table, self.settled_versions.size)[0][0]
        )

    @cached_property
    def settled_versions(self) -> RowSet:
        return cached_set(self._files, ("settled", self._digests), self._settled_words)

    @property
    def _digests(self) -> list[str]:
        return [stretch.validity_digest for stretch in self._stretches]

    @property
    def _failed(self) -> int:
        return sum(failed for _, failed in self._tallies)

    @cached_property
    def _tallies(self) -> list[tuple[int, int]]:
        return list(map(self._tally, self._stretches))

    def _tally(self, stretch: Stretch) -> tuple[int, int]:
        """Its valid rows, and the others."""
        if not (stretch.patch.may_have_invalid or stretch.patch.retirements):
            return rows_in(stretch.batches), 0

        def count() -> tuple[int, int]:
            counts = "count(*) FILTER (_valid), count(*) FILTER (NOT _valid)"
            return fetched(self._table, f"SELECT {counts} FROM ({stretch.graded})")[0]

        return self._table.store.answer(("tally", stretch.validity_digest), tuple[int, int], count)

    def _settled_words(self) -> list[str]:
        """Another row with its key settles a trial. Either both are in the bulk, or the tail holds that key."""
        key = listed(self._table.key)
        if len(self._stretches) == 1:
            return [self._settled_among(sql("rivals_of_invalid", graded=self._stretches[0].graded, key=key))]
        bulk, tail = self._stretches
        words = [self._settled_among(sql("rivals_of_tail", bulk=bulk.graded, tail=tail.graded, key=key))]
        within_bulk = Validity(self._table, self._files, [bulk])
        return [*words, within_bulk.settled_versions.words] if within_bulk.settled else words

    def _settled_among(self, rivals: str) -> str:
        key = self._table.key
        has_key = " AND ".join(f"{identifier(name)} IS NOT NULL" for name in key)
        return words_of(sql("settled", rivals=rivals, key=listed(key), has_key=has_key))


def fetched(table: Table, query: str) -> list[tuple[Any, ...]]:
    with table.store.cursor(f"Table {table.name} cannot be read") as cursor:
        return cursor.execute(query).fetchall()
