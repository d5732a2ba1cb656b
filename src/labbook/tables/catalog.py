"""The notebook's tables at one point of its ledger."""

from collections.abc import Mapping

from labbook.engine.catalog import TableSource
from labbook.errors import RefusedError
from labbook.ledger.objects import Objects
from labbook.ledger.record import IDENTIFIER, RULINGS
from labbook.state import Standing
from labbook.tables import ledger_views
from labbook.tables.accounts import Account, account_of
from labbook.tables.cached_files import CachedFiles
from labbook.tables.contests import Contest, refuse_contests
from labbook.tables.disagreements import find_contests
from labbook.tables.log import Logs, TableLog
from labbook.tables.rows import Rows
from labbook.tables.store import TableStore
from labbook.tables.stored import Columns, TableRules
from labbook.tables.summaries import BatchSummary, Counts, TableSummary, contributions, count_rows
from labbook.tables.table import Table


class Tables:
    """A table's name may be given in any case. Entries are named by id."""

    def __init__(self, logs: Logs, objects: Objects, store: TableStore) -> None:
        self.state = logs.state
        self.assumed = logs.assumed
        self.objects = objects
        self.store = store
        self._logs = logs
        self._tables: dict[str, Table] = {}
        self._sources: dict[str, tuple[TableSource, CachedFiles]] = {}
        self._contests: dict[str, tuple[Contest, ...]] = {}
        self._records = len(self.state.records)

    def folders(self) -> list[str]:
        return [str(self.objects.folder.absolute()), str(self.store.cache.folder.absolute())]

    def table_names(self) -> list[str]:
        return sorted(name for name, log in self._logs.current().items() if log.batches)

    def table(self, name: str) -> TableSource:
        """Raises ContestedError rather than let one side of a contest win."""
        table = self.resolved(name)
        refuse_contests(self.contests(name))
        if table.name not in self._sources or not self._sources[table.name][1].are_intact():
            rows = Rows(table)
            self._sources[table.name] = rows.source(), rows.scanner.files
        return self._sources[table.name][0]

    def ledger_view(self, name: str) -> str:
        return ledger_views.ledger_view(name, self.state, self.objects, self.store)

    def digest(self, name: str) -> str:
        """Changes when the table's rows, history or rules do, and only then. A missing table has one too."""
        return self.resolved_or_new(name).digest

    def rows_digest(self, name: str) -> str:
        """For what cannot see `_entry`: unlike `digest`, it is the same for an entry's preview and once signed."""
        return self.resolved_or_new(name).rows_digest

    def rules(self, name: str) -> TableRules:
        return self.resolved(name).rules

    def columns(self, name: str) -> Columns:
        return self.resolved(name).columns

    def batches(self, name: str) -> list[BatchSummary]:
        """In ledger order, withdrawn ones included."""
        return [
            BatchSummary(batch.id, act.entry, sum(batch.rows), act.standing, batch.exhaustive, batch.updates)
            for act in self.resolved_or_new(name).log.batches
            for batch in (act.effect,)
        ]

    def entries(self, name: str) -> list[str]:
        """Every entry that recorded or corrected its rows or set its rules, in ledger order, withdrawn or not."""
        table = self.resolved_or_new(name)
        return list(table.in_order(act.entry for act in table.log.acts()))

    def contests(self, name: str | None = None) -> tuple[Contest, ...]:
        """Those of one table, or of all."""
        if name is None:
            return tuple(contest for each in self.table_names() for contest in self.contests(each))
        table = self.resolved_or_new(name)
        if table.name not in self._contests:
            self._contests[table.name] = find_contests(table)
        return self._contests[table.name]

    def summary(self, name: str) -> TableSummary:
        table, contests = self.resolved(name), self.contests(name)
        question = ("counts", table.rows_digest)
        return TableSummary(
            name=table.name,
            columns=table.columns_ever if any(c.kind == "types" for c in contests) else table.columns,
            rules=table.rules,
            batches=len(table.log.counting),
            entries=contributions(table),
            counts=None if contests else self.store.answer(question, Counts, lambda: count_rows(table)),
            contests=contests,
        )

    def summaries(self) -> list[TableSummary]:
        return [self.summary(name) for name in self.table_names()]

    def accounts(self, entry_id: str) -> list[Account]:
        """What the entry did to tables. It needs no DuckDB."""
        effects = self.state.records[entry_id].effects
        found = (
            account_of(self.resolved_or_new(name), effect, entry_id)
            for effect in effects
            if (name := getattr(effect, "table", None))
        )
        return [account for account in found if account]

    def check_change(self, before: "Tables") -> None:
        """Refuses an unsigned entry that would make rows count twice or break a key, unless it settles a contest."""
        for name in self.table_names():
            if self.digest(name) == before.digest(name):
                continue
            if self._only_corrects(name, before):
                continue
            now = {(c.kind, c.entries): c for c in find_contests(self.resolved(name), unsigned=True)}
            earlier = {(c.kind, c.entries) for c in before.contests(name)} if now else set()
            if earlier < now.keys():
                raise RefusedError(next(c for found, c in now.items() if found not in earlier).refusal())

    def _only_corrects(self, name: str, before: "Tables") -> bool:
        """Whether all that is new is an entry that makes no row valid, changes no key and brings no row back."""
        table = self.resolved(name)
        entry = table.log.last_entry
        if entry in before.state.records or self.objects.tombstones != before.objects.tombstones:
            return False
        record = self.state.records[entry]
        harmless = [act.effect for act in table.log.invalidations if act.entry == entry]
        harmless_regrades = [
            a.effect for a in table.regrades if a.entry == entry and not table.bears_on_validity(a)
        ]
        return not any(link.type in RULINGS for link in record.links) and all(
            effect in (*harmless, *harmless_regrades) for effect in record.effects
        )

    def assuming(self, standings: Mapping[str, Standing]) -> "Tables":
        """The tables as they would be if those entries were withdrawn or reinstated."""
        return Tables(Logs(self.state, standings), self.objects, self.store) if standings else self

    def resolved(self, name: str) -> Table:
        table = self.resolved_or_new(name)
        if not table.log.batches:
            names = self.table_names()
            hint = (
                f"There are: {', '.join(names)}." if names else "`labbook record FILE --table T` makes one."
            )
            raise RefusedError(f"There is no table {name}. {hint}")
        return table

    def resolved_or_new(self, name: str) -> Table:
        if self._records != len(self.state.records):
            self._records, self._tables, self._sources, self._contests = len(self.state.records), {}, {}, {}
        name = name.lower()
        if name not in self._tables:
            log = self._logs.current().get(name) or TableLog(name, {})
            self._tables[name] = Table(log, self.state, self.objects, self.store)
        return self._tables[name]


def table_name(given: str) -> str:
    if not (given.isascii() and IDENTIFIER.fullmatch(given.lower())):
        raise RefusedError(
            f"{given!r} cannot name a table. Use up to 63 letters, digits and underscores, starting with a "
            "letter, as in honesty_runs."
        )
    return given.lower()
