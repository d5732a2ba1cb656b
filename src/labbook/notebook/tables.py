"""Recording and correcting rows."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Unpack, cast

from msgspec.structs import replace

from labbook.ledger.effects import Batch
from labbook.ledger.record import WITHDRAWING
from labbook.notebook.base import NotebookBase
from labbook.notebook.draft import Draft
from labbook.notebook.message import Message, SigningOptions
from labbook.notebook.signed import Signed

if TYPE_CHECKING:
    from collections.abc import Collection

    from labbook.readers import Input
    from labbook.state import Standing
    from labbook.tables import Invalidated, Regraded, Ruled, Tables, TableSummary
    from labbook.tables.options import RecordOptions, RegradeOptions
    from labbook.tables.recording import RecordPlan, RecordReport
    from labbook.tables.rules import RuleOptions

    class SignedRecordOptions(RecordOptions, SigningOptions, total=False):
        pass

    class SignedRegradeOptions(RegradeOptions, SigningOptions, total=False):
        pass

    class SignedRuleOptions(RuleOptions, SigningOptions, total=False):
        pass


class TableOperations(NotebookBase):
    def record(
        self, rows: "Input", table: str, **options: "Unpack[SignedRecordOptions]"
    ) -> "Signed[RecordReport]":
        """Append rows: files, folders, globs, dicts, or a pandas, polars or Arrow table.

        A table's first batch may state its rules: `key`, `outcome`, `invalid_when` and `unit`. Rows that repeat
        rows in force are refused, unless they `update` the file of an earlier entry or you `append` them.
        """
        from labbook.tables import recording
        from labbook.tables.options import RecordOptions

        own, message = _split(options, RecordOptions.__optional_keys__)
        progress = own.get("progress")
        with self._cache.scratch() as scratch:
            with self._draft(message) as rehearsal:
                tables, plan = self._plan_record(rehearsal, table, own)
                message, own = _with_refs_settled(rehearsal), own | {"update": plan.updates}
            # Reading may take minutes, so other writers are not kept waiting for it.
            reading = recording.read_rows(tables, plan, rows, scratch, progress)
            with self._draft(message) as draft:
                report = recording.stage_rows(draft, *self._plan_record(draft, table, own), reading, progress)
                return draft.sign("run", report.title, report)

    def invalidate(self, table: str, where: str, **options: Unpack[SigningOptions]) -> "Signed[Invalidated]":
        """Declare that the valid rows which meet a SQL condition never happened. It may query other tables."""
        from labbook.tables.invalidating import stage_invalidation

        with self._draft(Message.of(options)) as draft:
            report = stage_invalidation(draft, _to_correct(draft, table), table, where)
            return draft.sign("correction", f"Invalidate rows of {report.table}", report)

    def regrade(
        self, rows: "Input", table: str, **options: "Unpack[SignedRegradeOptions]"
    ) -> "Signed[Regraded]":
        """Write new values over cells. Each of `rows` names one row of the table by `_row`, the key, or `on`."""
        from labbook.tables import regrading
        from labbook.tables.options import RegradeOptions

        own, message = _split(options, RegradeOptions.__optional_keys__)
        with self._cache.scratch() as scratch:
            with self._draft(message) as rehearsal:
                tables, message = _to_correct(rehearsal, table), _with_refs_settled(rehearsal)
            reading = regrading.read_grades(tables, table, rows, own, scratch)
            with self._draft(message) as draft:
                report = regrading.stage_regrade(draft, _to_correct(draft, table), table, reading, own)
                return draft.sign("correction", f"Regrade rows of {report.table}", report)

    def set_rules(self, table: str, **options: "Unpack[SignedRuleOptions]") -> "Signed[Ruled]":
        """Change `key`, `outcome`, `invalid_when` or `unit` for all of a table's rows. "" removes a rule."""
        from labbook.tables.rules import RuleOptions, stage_rules

        own, message = _split(options, RuleOptions.__optional_keys__)
        with self._draft(message) as draft:
            report = stage_rules(draft, draft.before.tables.resolved(table), own)
            return draft.sign("correction", f"Set the rules of {report.table}", report)

    def tables(self, *, as_of: str | None = None) -> "list[TableSummary]":
        return self._snapshot(as_of).tables.summaries()

    def table(self, name: str, *, as_of: str | None = None) -> "TableSummary":
        """Its columns, rules and counts of rows, and any contests."""
        return self._snapshot(as_of).tables.summary(name)

    def _plan_record(self, draft: Draft, table: str, options: "RecordOptions") -> "tuple[Tables, RecordPlan]":
        """Refuses what can be refused before there are rows. It changes nothing in the draft."""
        from labbook.tables.recording import plan_record

        ref = options.get("update")
        updates = None if ref is None else self._resolve(draft.before.state, str(ref))
        tables = _after_links(draft, keeping={updates})
        return tables, plan_record(tables, table, options, updates)


def _split(options: Mapping[str, Any], own_names: "Collection[str]") -> tuple[Any, Message]:
    signing = {name: value for name, value in options.items() if name not in own_names}
    own = {name: value for name, value in options.items() if name in own_names}
    return own, Message.of(cast(SigningOptions, signing))


def _with_refs_settled(draft: Draft) -> Message:
    """`last` must mean what it meant when the command began, and nobody is asked twice about a date."""
    return replace(draft.message, links=tuple(draft.targets))


def _to_correct(draft: Draft, table: str) -> "Tables":
    """A correction that withdraws a run withdraws only its words; one that withdraws a correction replaces it."""
    records = draft.before.state.records
    runs = {
        target
        for _, target in draft.targets
        if any(
            isinstance(effect, Batch) and effect.table == table.lower() for effect in records[target].effects
        )
    }
    return _after_links(draft, keeping=runs)


def _after_links(draft: Draft, keeping: "Collection[str | None]") -> "Tables":
    """The tables as the draft's links will leave them, given that it keeps the data of some entries."""
    standings: dict[str, Standing] = {}
    for type, target in draft.targets:
        if type == "reinstates":
            standings[target] = "in force"
        elif type in WITHDRAWING and not draft.message.keep_data and target not in keeping:
            standings[target] = "withdrawn"
    return draft.before.tables.assuming(standings)
