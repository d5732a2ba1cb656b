"""The tools that change nothing."""

from typing import Annotated, Any, Literal

from msgspec import Meta
from msgspec.structs import asdict

from labbook.findings import display, views
from labbook.ledger.record import ListedKind
from labbook.mcp.tool import REF, AsOf, FindingName, Limit, Offset, Tool, confined
from labbook.notebook import Notebook
from labbook.state import Status


class ListFindings(Tool, frozen=True, kw_only=True):
    """List the findings: each one's title with today's numbers, its status and its verdict."""

    tool_name = "list_findings"
    offset: Offset = 0
    limit: Limit = 100
    as_of: AsOf = None

    def run(self, book: Notebook) -> dict[str, Any]:
        findings = book.findings(as_of=self.as_of)
        fields = ("name", "title", "version", "status", "verdict", "labels", "reason", "tables")
        page = findings[self.offset : self.offset + self.limit]
        return {
            "total": len(findings),
            "findings": [{name: getattr(f, name) for name in fields} for f in page],
        }


class GetFinding(Tool, frozen=True, kw_only=True):
    """Read one finding, computed on the rows that stand now: its result rows with their intervals, its verdict,
    SQL and limits, the entries that it rests on, and its latest audits. Unless `status` is `current` it has no
    rows, and no number of it should be quoted."""

    tool_name = "get_finding"
    name: FindingName
    offset: Offset = 0
    limit: Limit = 100
    as_of: AsOf = None

    def run(self, book: Notebook) -> dict[str, Any]:
        view = book.finding(self.name, as_of=self.as_of)
        fields, page = views.as_json(view), slice(self.offset, self.offset + self.limit)
        paged = {name: fields[name][page] for name in ("rows", "ranks", "left_out")}
        return fields | paged | {"total_rows": len(fields["rows"])}


class FindingHistory(Tool, frozen=True, kw_only=True):
    """List a finding's versions and the corrections that moved it, newest first, each with before and after."""

    tool_name = "finding_history"
    name: FindingName
    offset: Offset = 0
    limit: Limit = 20

    def run(self, book: Notebook) -> dict[str, Any]:
        events = book.finding_history(self.name)[::-1]
        return {"total": len(events), "events": events[self.offset : self.offset + self.limit]}


class ListEntries(Tool, frozen=True, kw_only=True):
    """List entries, newest first. To search their prose, query `ledger.entries` with `sql`."""

    tool_name = "list_entries"
    kind: Annotated[ListedKind | None, Meta(description="Only entries of this kind.")] = None
    status: Annotated[
        Status | Literal["partly corrected", "needs review"] | None,
        Meta(description="Only entries that stand so."),
    ] = None
    offset: Offset = 0
    limit: Limit = 50
    as_of: AsOf = None

    def run(self, book: Notebook) -> dict[str, Any]:
        entries = book.entries(kind=self.kind, status=self.status, as_of=self.as_of)[::-1]
        fields = ("name", "id", "kind", "date", "title", "status", "flags")
        page = entries[self.offset : self.offset + self.limit]
        return {"total": len(entries), "entries": [{name: getattr(e, name) for name in fields} for e in page]}


class GetEntry(Tool, frozen=True, kw_only=True):
    """Read one entry: its prose, signer and status, its links both ways, and what it moved. Check `status`
    before you rely on it: an overturned entry stays readable."""

    tool_name = "get_entry"
    ref: Annotated[str, Meta(description=f"The entry: {REF}.")]

    def run(self, book: Notebook) -> dict[str, Any]:
        view = book.entry(self.ref)
        fields = asdict(view)
        del fields["entry"], fields["source"], fields["earlier_wordings"]
        return asdict(view.entry) | fields


class ListTables(Tool, frozen=True, kw_only=True):
    """List the result tables with their columns, types, rules and counts of rows. Call it before writing SQL."""

    tool_name = "list_tables"
    table: Annotated[str | None, Meta(description="Only this table.")] = None
    as_of: AsOf = None

    def run(self, book: Notebook) -> dict[str, Any]:
        tables = [book.table(self.table, as_of=self.as_of)] if self.table else book.tables(as_of=self.as_of)
        fields = ("name", "columns", "rules", "batches", "counts", "contests")
        return {"tables": [{name: getattr(table, name) for name in fields} for table in tables]}


class Sql(Tool, frozen=True, kw_only=True):
    """Run one DuckDB SELECT on the notebook. A table's name gives its valid, corrected rows; `invalid.T` the
    trials that wait for a re-run; `history.T` every version; `findings.NAME` a finding's rows; `ledger.entries`
    and `ledger.links` the notebook itself. Prefer the aggregates rate(x), average(x), percentile(x, 0.5),
    difference(x, arm, 'a', 'b') and pass_at(x, k, task) to avg(): they give an interval. It can read no file
    and change nothing, and is stopped after 30 seconds."""

    tool_name = "sql"
    query: Annotated[str, Meta(description="Such as: SELECT model, rate(passed) FROM runs GROUP BY model")]
    limit: Limit = 100
    as_of: AsOf = None

    def run(self, book: Notebook) -> dict[str, Any]:
        result = confined(book, self.query, max_rows=self.limit, as_of=self.as_of)
        return {
            "columns": result.columns,
            "rows": result.records(),
            "more_rows": result.truncated,
            "notes": display.notes(result),
        }


TOOLS: tuple[type[Tool], ...] = (
    ListFindings,
    GetFinding,
    FindingHistory,
    ListEntries,
    GetEntry,
    ListTables,
    Sql,
)
