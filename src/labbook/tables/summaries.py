"""A table at a glance."""

from msgspec import Struct

from labbook.ledger.effects import Batch, Invalidate, Regrade, Rules
from labbook.phrases import count
from labbook.state import Standing
from labbook.tables.contests import Contest
from labbook.tables.rows import Rows
from labbook.tables.scans import listed, sql
from labbook.tables.stored import Columns, TableRules
from labbook.tables.table import Table

WAITING_SHOWN = 20
_DEEDS: dict[type, str] = {Regrade: "regrade", Invalidate: "invalidation", Rules: "rules"}


class BatchSummary(Struct, frozen=True, gc=False):
    id: str
    entry: str
    rows: int
    """How many it stores, retired ones included."""
    standing: Standing
    exhaustive: bool
    updates: str | None


class Contribution(Struct, frozen=True, gc=False):
    """What one entry did to a table."""

    id: str
    name: str
    did: tuple[str, ...]
    standing: Standing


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
    entries: tuple[Contribution, ...]
    counts: Counts | None
    """None while it is contested."""
    contests: tuple[Contest, ...]


def contributions(table: Table) -> tuple[Contribution, ...]:
    did: dict[str, list[str]] = {}
    standings: dict[str, Standing] = {}
    for act in table.log.acts():
        effect = act.effect
        if isinstance(effect, Batch):
            deed = "update" if effect.updates else count(sum(effect.rows), "row")
        else:
            deed = _DEEDS.get(type(effect), "")
        did.setdefault(act.entry, []).extend([deed] if deed else [])
        standings.setdefault(act.entry, act.standing)
    name = table.state.name
    return tuple(Contribution(e, name(e), tuple(did[e]), standings[e]) for e in table.in_order(did))


def count_rows(table: Table) -> Counts:
    rows, log = Rows(table), table.log
    stored = rows.at_most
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
