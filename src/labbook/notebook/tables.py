"""Recording and correcting rows."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Unpack, cast

from msgspec.structs import replace

from labbook.ledger.record import WITHDRAWING
from labbook.notebook.base import NotebookBase
from labbook.notebook.draft import Draft
from labbook.notebook.message import Message, SigningOptions
from labbook.notebook.signed import Signed

if TYPE_CHECKING:
    from collections.abc import Collection

    from labbook.readers import Input
    from labbook.state import Standing
    from labbook.tables import Tables, TableSummary
    from labbook.tables.options import ReadOptions, RecordOptions
    from labbook.tables.recording import RecordPlan, RecordReport
    from labbook.tables.rules import RuleOptions

    class SignedRecordOptions(RecordOptions, SigningOptions, total=False):
        pass

    class SignedReadOptions(ReadOptions, SigningOptions, total=False):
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

    def _record_into(
        self, draft: Draft, rows: "Input", table: str, options: "RecordOptions"
    ) -> "RecordReport":
        """`record` for a caller that signs the draft itself. A refusal leaves the draft's effects as they were."""
        from labbook.tables import recording

        tables, plan = self._plan_record(draft, table, options)
        reading = recording.read_rows(tables, plan, rows, draft.scratch, options.get("progress"))
        return recording.stage_rows(draft, tables, plan, reading, options.get("progress"))


def _split(options: Mapping[str, Any], own_names: "Collection[str]") -> tuple[Any, Message]:
    signing = {name: value for name, value in options.items() if name not in own_names}
    own = {name: value for name, value in options.items() if name in own_names}
    return own, Message.of(cast(SigningOptions, signing))


def _with_refs_settled(draft: Draft) -> Message:
    """`last` must mean what it meant when the command began, and nobody is asked twice about a date."""
    return replace(draft.message, links=tuple(draft.targets))


def _after_links(draft: Draft, keeping: "Collection[str | None]") -> "Tables":
    """The tables as the draft's links will leave them, given that it keeps the data of some entries."""
    standings: dict[str, Standing] = {}
    for type, target in draft.targets:
        if type == "reinstates":
            standings[target] = "in force"
        elif type in WITHDRAWING and not draft.message.keep_data and target not in keeping:
            standings[target] = "withdrawn"
    return draft.before.tables.assuming(standings)
