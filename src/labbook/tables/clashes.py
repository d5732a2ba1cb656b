"""The contests that only the rows can show: a broken key, rows recorded twice, two grades for one cell."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

from msgspec import Struct

from labbook.errors import RefusedError
from labbook.ledger.effects import Batch
from labbook.tables.contests import Contest, ContestKind, between, setting
from labbook.tables.doubles import as_text, described, suspects
from labbook.tables.log import Act
from labbook.tables.patches import row_ids
from labbook.tables.rows import Rows, any_null
from labbook.tables.scans import ROW_ID, listed, sql, union
from labbook.tables.scorers import holds_logs, mixed_scorers
from labbook.tables.stored import Origin
from labbook.tables.table import Table

if TYPE_CHECKING:
    from labbook.engine.connection import Connection

_Holder = tuple[int, int | None]
"""The place of a batch that holds a row, and of a withdrawn retirement that lists the row, if one does."""


class _Clash(Struct, frozen=True):
    """Cached, so it holds no names of entries: a merge can change those."""

    kind: ContestKind
    entries: tuple[str, ...]
    problem: str


class _FailingRuleError(RefusedError):
    pass


def find_clashes(table: Table) -> list[Contest]:
    try:
        clashes = table.store.answer(("clashes", table.digest), list[_Clash], lambda: _search(table))
    except _FailingRuleError as error:
        command = setting(table.name, {"invalid-when": ""})
        entries = tuple(table.rival_rules.values())
        return [
            Contest(table=table.name, kind="rules", entries=entries, problem=str(error), commands=(command,))
        ]
    others = {
        "key": (setting(table.name, {"key": ""}),),
        "grades": (f"labbook regrade FILE --table {table.name}",),
    }
    return [between(table, c.kind, c.entries, c.problem, *others.get(c.kind, ())) for c in clashes]


def _search(table: Table) -> list[_Clash]:
    rows = Rows(table)
    with table.store.cursor(f"Table {table.name} cannot be checked") as cursor:
        if table.rules.invalid_when:
            _try_rule(rows, cursor)
        found = [*_broken_key(rows, cursor), *_Repeats(rows).find(cursor), *_rival_grades(rows, cursor)]
        found += _rival_scorers(rows, cursor)
    return list({(clash.kind, frozenset(clash.entries)): clash for clash in reversed(found)}.values())[::-1]


def _try_rule(rows: Rows, cursor: "Connection") -> None:
    from labbook.engine.connection import refusing

    _ = rows.recorded
    try:
        with refusing("The invalid-when rule fails on the rows"):
            cursor.execute(f"SELECT count(*) FROM ({rows.graded}) WHERE _valid").fetchall()
    except RefusedError as error:
        raise _FailingRuleError(str(error).rstrip(".") + ".") from None


def _broken_key(rows: Rows, cursor: "Connection") -> Iterator[_Clash]:
    if not (key := rows.table.key):
        return
    valid = f"FROM ({rows.graded}) WHERE _valid"
    keyless = f"SELECT _entry, min({as_text(key)}) FROM ({valid}) WHERE {any_null(key)} GROUP BY 1 ORDER BY 1"
    for entry, values in cursor.execute(keyless).fetchall():
        yield _Clash("key", (entry,), f"holds a valid row with a null key ({described(key, values)})")
    keyed = f"FROM ({valid}) WHERE NOT {any_null(key)}"
    for entries, values in _groups(cursor, rows, key, keyed):
        verb = "hold valid rows" if len(entries) > 1 else "holds several valid rows"
        yield _Clash("key", entries, f"{verb} with one key ({described(key, values)})")


def _groups(
    cursor: "Connection", rows: Rows, names: Sequence[str], among: str
) -> list[tuple[tuple[str, ...], list[str | None]]]:
    """Sets of entries that hold rows equal in the named columns, each with the least such row.

    Where there are very many, the rest show once these are settled.
    """
    for suspect in suspects(cursor, names, rows.at_most, among):
        query = sql("equal_groups", names=listed(names), text=as_text(names), rows=among, suspect=suspect)
        if found := cursor.execute(query).fetchall():
            return sorted((tuple(entries), values) for entries, values in found)
    return []


def _rival_grades(rows: Rows, cursor: "Connection") -> Iterator[_Clash]:
    cells, graph = rows.patch.cells, rows.table.state.graph
    if all(graph.precedes(one.entry, other.entry) for one, other in pairwise(cells.regrades)):
        return
    for column, field in cells.fields.items():
        query = sql("rival_grades", field=field, writes=cells.writes(), rows=rows.recorded, row_id=ROW_ID)
        for grades, row in cursor.execute(query).fetchall():
            grade_of = dict(grades)
            latest = graph.latest(grade_of)
            if len({grade_of[entry] for entry in latest}) > 1:
                yield _Clash("grades", tuple(latest), f"give different values of {column} to one row ({row})")


def _rival_scorers(rows: Rows, cursor: "Connection") -> Iterator[_Clash]:
    mixed = mixed_scorers(cursor, rows.recorded) if holds_logs(rows.table) else {}
    for task, (one, other, *_) in mixed.items():
        if one.entries[0] != other.entries[0]:
            problem = f"score the task {task} differently ({one.scorer}, {other.scorer})"
            yield _Clash("scorers", (one.entries[0], other.entries[0]), problem)


class _Repeats:
    """Equal rows are a clash only if the signer of the later could not have seen the earlier in force."""

    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        self._table = rows.table
        self._log = rows.table.log
        self._precedes = rows.table.state.graph.precedes

    def find(self, cursor: "Connection") -> Iterator[_Clash]:
        rows, log, current = self._rows, self._log, self._table.objects.current
        undone = [act for act in log.retirements if not act.counts and all(map(current, act.effect.parts))]
        in_line = all(self._precedes(one.entry, other.entry) for one, other in pairwise(rows.batches))
        if in_line and not undone and not any(act.entry in log.rulings for act in rows.batches):
            return
        if any(act.effect.updates for act in rows.batches):
            for entries, _ in _groups(cursor, rows, ("_lb_batch", "_lb_ordinal"), rows.recorded):
                yield _Clash("repeats", entries, "hold two versions of one row")
        revived = [f"SELECT *, {act.place} FROM ({row_ids(self._table, [act])})" for act in undone]
        names = list(self._table.columns)
        groups: set[tuple[_Holder, ...]] = set()
        for suspect in suspects(cursor, names, rows.at_most, rows.recorded, at_once=True):
            query = sql(
                "holders",
                names=listed(names),
                rows=rows.recorded,
                revived=union(revived or ["SELECT -1, -1, NULL::INTEGER"]),
                suspect=suspect,
            )
            groups.update(tuple(holders) for (holders,) in cursor.execute(query).fetchall())
        pairs = {pair for holders in groups for pair in self._unseen_pairs(holders)}
        for earlier, later in sorted(pairs):
            yield _Clash(
                "repeats", (log.batches[earlier].entry, log.batches[later].entry), "hold the same rows"
            )

    def _unseen_pairs(self, holders: Sequence[_Holder]) -> Iterator[tuple[int, int]]:
        batches = self._log.batches
        last_of_file: dict[object, _Holder] = {}
        for holder in holders:
            later = batches[holder[0]]
            origin = self._origin(later)
            # To append is to say that equal rows are new trials; it does not say so of the very same file.
            files = [(source.sha256, repr(origin.set)) for source in origin.sources]
            same_file = [last_of_file[file] for file in files if file in last_of_file]
            last_of_file |= dict.fromkeys(files, holder)
            for place, retirement in same_file if origin.appended else holders:
                if place >= later.place or self._saw(later.entry, batches[place].entry, retirement):
                    continue
                excused = self._origin(batches[place]).appended and (place, retirement) not in same_file
                if not excused or self._precedes(batches[place].entry, later.entry):
                    yield place, later.place

    def _origin(self, act: Act[Batch]) -> Origin:
        return self._table.load_unless_redacted(act.effect.details, Origin) or Origin()

    def _saw(self, signer: str, entry: str, retirement: int | None) -> bool:
        was_retired = retirement is not None and self._stood(self._log.retirements[retirement].entry, signer)
        return self._stood(entry, signer) and not was_retired

    def _stood(self, entry: str, when: str) -> bool:
        """Whether the entry's data was in force once `when` was signed, as far as its signer knew."""
        rulings = self._log.rulings.get(entry, {})
        latest = self._table.state.graph.latest(r for r in rulings if r == when or self._precedes(r, when))
        return self._precedes(entry, when) and not (latest and all(rulings[r] for r in latest))
