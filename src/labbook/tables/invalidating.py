"""Declaring that some trials never happened."""

from labbook.errors import RefusedError
from labbook.ledger.effects import Invalidate
from labbook.tables.accounts import Invalidated
from labbook.tables.catalog import Tables
from labbook.tables.conditions import find_matching
from labbook.tables.contests import refuse_contests
from labbook.tables.rows import Rows
from labbook.tables.staging import Staging, put_all, write_rows
from labbook.tables.stored import Invalidation


def stage_invalidation(draft: Staging, tables: Tables, name: str, where: str) -> Invalidated:
    table = tables.resolved(name)
    # Invalidating the rows that should not count is one way to settle a key.
    refuse_contests([contest for contest in tables.contests(name) if contest.kind != "key"])
    if not (where := where.strip()):
        raise RefusedError("The condition is empty. Say which rows, as in --where \"error = 'net'\".")
    rows = Rows(table)
    matching, count = find_matching(draft, tables, rows.source(), where)
    if not count:
        raise RefusedError(
            f"No valid row of table {table.name} meets that condition, so there is nothing to invalidate. "
            f'Try it out with `labbook sql "SELECT * FROM {table.name} WHERE ..."`.'
        )
    with table.store.cursor(f"Table {table.name} cannot be read") as cursor:
        [(entries,)] = cursor.execute(f"SELECT list(DISTINCT _entry) FROM {matching}").fetchall()
        parts = put_all(draft, write_rows(draft, cursor, f"SELECT _row FROM {matching}", count))
    details, touches = Invalidation(where, count, rows.validity.valid), table.with_first_entries(entries)
    draft.effects.append(
        Invalidate(table=table.name, touches=touches, details=draft.put_json(details), parts=parts)
    )
    return Invalidated(table=table.name, touches=tuple(table.names(touches)), details=details)
