"""Clears a small batch without reading the table, so that a process's ten-thousandth run costs what its first did.

It remembers a hash for every row that it has seen and forgets none. That is more than is in force, so it can only
clear a batch: any hit is left to the exact checks.
"""

from labbook.tables.arrivals import Arrival
from labbook.tables.log import TableLog
from labbook.tables.rows import any_null
from labbook.tables.scans import SMALL_BATCH_ROWS, Scanner, listed
from labbook.tables.stored import Columns

MOST_ROWS = 1_000_000


class _Hashes:
    def __init__(self) -> None:
        self.hashes: set[int] = set()
        self.batches: set[str] = set()
        self._log: TableLog | None = None
        self._seen = 0

    def catch_up(self, arrival: Arrival, columns: Columns) -> None:
        table = arrival.table
        unseen = table.log.batches[self._seen if self._log is table.log else 0 :]
        if missing := [act for act in unseen if act.counts and act.effect.id not in self.batches]:
            rows = arrival.comparable(Scanner(table).scan(missing, columns))
            query = f"SELECT list(DISTINCT hash({listed(columns)})) FROM ({rows})"
            self.hashes.update(arrival.cursor.execute(query).fetchall()[0][0] or ())
            self.batches.update(act.effect.id for act in missing)
        self._log, self._seen = table.log, len(table.log.batches)


def invalid_if_clear(arrival: Arrival, batch: str, columns: Columns) -> int | None:
    """The number of invalid rows in a batch that is sure to pass every check; None if that is not sure."""
    table, key = arrival.table, arrival.key
    # With a key, a repeated row has a repeated key.
    hashed = {name: columns[name] for name in key or arrival.compared}
    if not hashed or arrival.count > SMALL_BATCH_ROWS or table.log.stored_rows > MOST_ROWS:
        return None
    if table.has_rewritten_rows or any(name.lower() in table.regraded for name in key):
        return None
    memory, name = (
        table.store.memory,
        (table.name, frozenset(hashed.items()), arrival.texts, len(table.objects.tombstones)),
    )
    if name not in memory:
        # A process that records once is better off with the exact checks.
        memory[name] = _Hashes()
        return None
    known: _Hashes = memory[name]
    hashed = dict(sorted(hashed.items()))
    known.catch_up(arrival, hashed)
    query = (
        f"SELECT hash({listed(hashed)}), _valid, {any_null(key)} FROM ({arrival.comparable(arrival.rows)})"
    )
    rows = arrival.cursor.execute(query).fetchall()
    hashes = {row[0] for row in rows}
    breaks_key = key and (len(hashes) < len(rows) or any(lacks_key for *_, lacks_key in rows))
    is_clear = not breaks_key and known.hashes.isdisjoint(hashes)
    known.hashes |= hashes
    known.batches.add(batch)
    return sum(not valid for _, valid, _ in rows) if is_clear else None
