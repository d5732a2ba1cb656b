"""Clears a small batch without reading the table, so that a process's ten-thousandth run costs what its first did.

It remembers a hash for every row that it has seen and forgets none. That is more than is in force, so it can only
clear a batch: any hit is left to the exact checks.
"""

from labbook.readers import NULL_TYPE, Reading
from labbook.tables.arrivals import Arrival
from labbook.tables.log import TableLog
from labbook.tables.rows import any_null
from labbook.tables.scans import SMALL_BATCH_ROWS, Scanner, listed
from labbook.tables.stored import Columns

MOST_ROWS = 1_000_000
MOST_CELLS_IN_PYTHON = 2_000_000
_ROWS_AT_A_TIME = 2_000
_NUMBERS = {"BOOLEAN", "BIGINT", "DOUBLE"}
_PLAIN_TYPES = {*_NUMBERS, "VARCHAR", NULL_TYPE}


class _Hashes:
    """By DuckDB's `hash`, which takes any type."""

    def __init__(self, columns: Columns) -> None:
        self.columns = columns
        self._hashes: set[int] = set()
        self._batches: set[str] = set()
        self._log: TableLog | None = None
        self._seen = 0

    def clears(self, arrival: Arrival, batch: str, reading: Reading) -> bool:
        self._catch_up(arrival)
        hashes, has_null = self._of_arriving(arrival, reading)
        breaks_key = arrival.key and (has_null or len(hashes) < arrival.count)
        is_clear = not breaks_key and self._hashes.isdisjoint(hashes)
        self._hashes |= hashes
        self._batches.add(batch)
        return is_clear

    def _catch_up(self, arrival: Arrival) -> None:
        table = arrival.table
        unseen = table.log.batches[self._seen if self._log is table.log else 0 :]
        if missing := [act for act in unseen if act.counts and act.effect.id not in self._batches]:
            self._hashes |= self._of_stored(arrival, Scanner(table).scan(missing, self.columns))
            self._batches.update(act.effect.id for act in missing)
        self._log, self._seen = table.log, len(table.log.batches)

    def _of_stored(self, arrival: Arrival, rows: str) -> set[int]:
        query = f"SELECT list(DISTINCT hash({listed(self.columns)})) FROM ({arrival.comparable(rows)})"
        return set(arrival.cursor.execute(query).fetchall()[0][0] or ())

    def _of_arriving(self, arrival: Arrival, reading: Reading) -> tuple[set[int], bool]:
        """Also whether any of the rows lacks part of the key."""
        selected = f"hash({listed(self.columns)}), {any_null(arrival.key)}"
        rows = arrival.cursor.execute(
            f"SELECT {selected} FROM ({arrival.comparable(arrival.rows)})"
        ).fetchall()
        return {hashed for hashed, _ in rows}, any(lacks_key for _, lacks_key in rows)


class _PythonHashes(_Hashes):
    """For plain cells that are at hand. Those that SQL finds equal are equal in Python too: True, 1 and 1.0."""

    def _of_stored(self, arrival: Arrival, rows: str) -> set[int]:
        found = arrival.cursor.execute(f"SELECT {listed(self.columns)} FROM ({arrival.comparable(rows)})")
        hashes: set[int] = set()
        while some := found.fetchmany(_ROWS_AT_A_TIME):
            hashes.update(map(hash, some))
        return hashes

    def _of_arriving(self, arrival: Arrival, reading: Reading) -> tuple[set[int], bool]:
        cells = reading.cells or {}
        columns = [
            [text or None for text in cells[name]] if name in arrival.texts else cells[name]
            for name in self.columns
        ]
        return set(map(hash, zip(*columns, strict=True))), any(None in column for column in columns)


def is_clear(arrival: Arrival, batch: str, columns: Columns, reading: Reading) -> bool:
    """Whether the batch is sure to pass every check against the table."""
    table, key = arrival.table, arrival.key
    # With a key, a repeated row has a repeated key.
    hashed = {name: columns[name] for name in sorted(key or arrival.compared)}
    if not hashed or arrival.count > SMALL_BATCH_ROWS or table.log.stored_rows > MOST_ROWS:
        return False
    if table.has_rewritten_rows or any(name.lower() in table.regraded for name in key):
        return False
    in_python = table.log.stored_rows * len(hashed) <= MOST_CELLS_IN_PYTHON and _are_at_hand(hashed, reading)
    kind = _PythonHashes if in_python else _Hashes
    name = (kind, table.name, tuple(hashed.items()), arrival.texts, len(table.objects.tombstones))
    if name not in table.store.memory:
        # A process that records once is better off with the exact checks.
        table.store.memory[name] = kind(hashed)
        return False
    known: _Hashes = table.store.memory[name]
    return known.clears(arrival, batch, reading)


def _are_at_hand(columns: Columns, reading: Reading) -> bool:
    """Whether the reading holds each column's cells, and the table's types would leave them equal."""
    if reading.cells is None or not _PLAIN_TYPES.issuperset(columns.values()):
        return False
    pairs = ((reading.columns.get(name), kind) for name, kind in columns.items())
    return all(read in (kind, NULL_TYPE) or {read, kind} <= _NUMBERS for read, kind in pairs)
