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
from labbook.tables.validity import fetched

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
    """The keys of the first few invalid trials, if the table has a key."""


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
    rows = Rows(table)
    valid, invalid, settled = rows.validity.valid, rows.validity.invalid, rows.validity.settled
    regraded = rows.regraded()
    return Counts(
        valid=valid,
        invalid=invalid,
        settled=settled,
        regraded=fetched(table, f"SELECT count(*) FROM ({regraded})")[0][0] if regraded else 0,
        retired=rows.at_most - valid - invalid - settled,
        withdrawn=table.log.stored_rows - rows.at_most,
        waiting=_first_waiting(rows) if invalid and table.key else (),
    )


def _first_waiting(rows: Rows) -> tuple[dict[str, str | None], ...]:
    names = rows.table.key
    query = sql("waiting", names=listed(names), trials=rows.queried, limit=WAITING_SHOWN)
    return tuple(dict(zip(names, values, strict=True)) for values in fetched(rows.table, query))
