"""A table at a glance."""

from msgspec import Struct

from labbook.state import Standing
from labbook.tables.contests import Contest
from labbook.tables.rows import Rows
from labbook.tables.scans import listed, sql
from labbook.tables.stored import Columns, TableRules
from labbook.tables.table import Table

WAITING_SHOWN = 20


class BatchSummary(Struct, frozen=True, gc=False):
    id: str
    entry: str
    rows: int
    """How many it stores, retired ones included."""
    standing: Standing
    exhaustive: bool
    updates: str | None


class Counts(Struct, frozen=True, kw_only=True):
    valid: int
    invalid: int
    """Trials that wait for a re-run."""
    settled: int
    """Invalid trials that have been run again."""
    regraded: int
    retired: int
    withdrawn: int
    waiting: tuple[dict[str, str | None], ...]
    """The key, or else the `_row`, of the first few invalid trials."""


class TableSummary(Struct, frozen=True, kw_only=True):
    name: str
    columns: Columns
    rules: TableRules
    batches: int
    """Those in force."""
    counts: Counts | None
    """None while it is contested."""
    contests: tuple[Contest, ...]


def count_rows(table: Table) -> Counts:
    rows, log = Rows(table), table.log
    stored = sum(sum(act.effect.rows) for act in log.batches if act.counts)
    valid, invalid, regraded, in_force, waiting = stored, 0, 0, stored, []
    if rows.may_have_invalid or rows.patch.cells.regrades or rows.patch.retirements:
        with table.store.cursor(f"Table {table.name} cannot be read") as cursor:
            [(valid, invalid, regraded, in_force)] = cursor.execute(
                sql("counts", trials=rows.trials, recorded=rows.recorded)
            ).fetchall()
            names = table.key or ("_row",)
            first = sql(
                "waiting", names=listed(names), trials=rows.for_queries(rows.trials), limit=WAITING_SHOWN
            )
            found = cursor.execute(first).fetchall() if invalid else []
            waiting = [dict(zip(names, values, strict=True)) for values in found]
    return Counts(
        valid=valid,
        invalid=invalid,
        settled=in_force - valid - invalid,
        regraded=regraded,
        retired=stored - in_force,
        withdrawn=log.stored_rows - stored,
        waiting=tuple(waiting),
    )
