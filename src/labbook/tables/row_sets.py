"""Sets of rows as bitmaps: a word of 64 bits for each 64 neighbours in a batch.

A join to ten million ids takes several times as long as the scan that it filters, and a gigabyte of memory.
"""

from collections.abc import Callable, Sequence
from typing import Literal

from msgspec import Struct

from labbook.readers.parts import parquet_sql
from labbook.tables.cached_files import CachedFiles
from labbook.tables.scans import sql, union

_COLUMNS = {"version": ("_batch", "_ordinal"), "row": ("_lb_batch", "_lb_ordinal")}


class RowSet(Struct, frozen=True):
    words: str
    """SQL in which each word comes once."""

    @property
    def size(self) -> str:
        return f"SELECT coalesce(sum(bit_count(_lb_bits)), 0) FROM ({self.words})"

    def marking(self, rows: str, flag: str, by: Literal["version", "row"]) -> str:
        """A scan's rows with one more column, which says whether the set holds that version, or the row's id."""
        batch, ordinal = _COLUMNS[by]
        return sql("set_marked", rows=rows, words=self.words, flag=flag, batch=batch, ordinal=ordinal)

    def versions_inside(self, rows: str) -> str:
        return self._filtered(rows, "_lb_in_set")

    def versions_outside(self, rows: str) -> str:
        return self._filtered(rows, "NOT _lb_in_set")

    def _filtered(self, rows: str, condition: str) -> str:
        marked = self.marking(rows, "_lb_in_set", "version")
        return f"SELECT * EXCLUDE (_lb_in_set) FROM ({marked}) WHERE {condition}"


def words_of(ids: str) -> str:
    """From `_batch` and `_ordinal`, for `cached_set`."""
    return sql("set_words", ids=ids)


def cached_set(files: CachedFiles, depends_on: object, words: Callable[[], Sequence[str]]) -> RowSet:
    """The union of some sets' words. They are asked for only if the cache lacks it."""
    path = files.file("patches", ("set", depends_on), lambda _: sql("set_union", words=union(words())))
    return RowSet(f"SELECT * FROM {parquet_sql([path])}")
