"""What an export holds, whatever its format: sheets of rows, and a manifest that says what they are."""

from collections.abc import Collection, Sequence
from importlib.metadata import version
from typing import TYPE_CHECKING

from msgspec import Struct

from labbook.engine import Result
from labbook.engine.estimate_type import STRUCT, rows_from_json
from labbook.engine.quoting import identifier
from labbook.errors import ContestedError, RefusedError
from labbook.ledger.objects import RedactedError
from labbook.readers import NULL_TYPE
from labbook.state import State

if TYPE_CHECKING:
    from labbook.findings import Finding, Findings

SIGNATURE = "This is a labbook export."
"""Marks a file as one that a later export may replace."""


class Sheet(Struct, frozen=True):
    schema: str
    name: str
    sql: str
    result: Result | None = None
    """For a finding."""

    @property
    def label(self) -> str:
        """Its name in SQL."""
        return self.name if self.schema == "main" else f"{self.schema}.{self.name}"


class TableNote(Struct, frozen=True, kw_only=True):
    name: str
    status: str
    reason: str | None = None
    """Why its rows are left out."""
    key: tuple[str, ...] = ()
    outcome: str | None = None
    unit: str | None = None


class FindingNote(Struct, frozen=True, kw_only=True):
    name: str
    version: int
    status: str
    reason: str | None
    """Why it has no result."""
    title: str | None
    """None without a result, since a title may state the number."""
    verdict: str | None
    timing: str | None
    notes: tuple[str, ...]
    entry: str | None
    sql: str


class Manifest(Struct, frozen=True, kw_only=True):
    about: str = SIGNATURE
    labbook: str
    notebook: str
    heads: tuple[str, ...]
    as_of: str | None
    tables: tuple[TableNote, ...]
    findings: tuple[FindingNote, ...]
    files: tuple[str, ...] = ()


class Contents(Struct, frozen=True):
    manifest: Manifest
    sheets: tuple[Sheet, ...]


class Exported(Struct, frozen=True, kw_only=True):
    path: str
    format: str
    heads: tuple[str, ...]
    rows: dict[str, int]
    """For each sheet, under its name in SQL."""
    left_out: dict[str, str]
    """The tables and findings that carry no number, with the reason."""


def gather(
    state: State, findings: "Findings", as_of: str | None, tables: Collection[str], named: Collection[str]
) -> Contents:
    """Everything, unless some `tables` or findings are `named`."""
    catalog, is_whole = findings.catalog, not (tables or named)
    sheets, table_notes, finding_notes = [], [], []
    for name in _chosen("table", catalog.table_names(), tables, is_whole):
        try:
            source = catalog.table(name)
        except (ContestedError, RedactedError) as error:
            status = "contested" if isinstance(error, ContestedError) else "redacted"
            table_notes.append(TableNote(name=name, status=status, reason=str(error)))
            continue
        table_notes.append(
            TableNote(name=name, status="current", key=source.key, outcome=source.outcome, unit=source.unit)
        )
        trials = f"SELECT {', '.join(map(identifier, source.columns))}, _row, _entry FROM ({source.trials})"
        sheets += [
            Sheet("main", name, f"{trials} WHERE _valid"),
            Sheet("invalid", name, f"{trials} WHERE {'NOT _valid' if source.may_have_invalid else 'false'}"),
            Sheet("history", name, source.history),
        ]
    for finding in map(findings.get, _chosen("finding", findings.names(), named, is_whole)):
        finding_notes.append(_note(finding))
        if finding.result:
            sheets.append(Sheet("findings", finding.name, _result_sql(finding.result), finding.result))
    if is_whole:
        sheets += [Sheet("ledger", view, catalog.ledger_view(view)) for view in ("entries", "links")]
    manifest = Manifest(
        labbook=version("labbook"),
        notebook=next(iter(state.records.values())).notebook,
        heads=state.heads,
        as_of=as_of,
        tables=tuple(table_notes),
        findings=tuple(finding_notes),
    )
    return Contents(manifest, tuple(sheets))


def values_sql(columns: dict[str, str], rows: Sequence[object]) -> str:
    """A SELECT of rows that are JSON objects."""
    fields = (f"{identifier(name)} {kind.replace(NULL_TYPE, 'VARCHAR')}" for name, kind in columns.items())
    return rows_from_json(rows, f"STRUCT({', '.join(fields)})")


def _chosen(kind: str, known: Collection[str], wanted: Collection[str], is_whole: bool) -> list[str]:
    chosen = sorted(known if is_whole else {name.lower() for name in wanted})
    if unknown := [name for name in chosen if name not in known]:
        raise RefusedError(
            f"There is no {kind} {unknown[0]}. There are: {', '.join(sorted(known)) or 'none'}."
        )
    return chosen


def _note(finding: "Finding") -> FindingNote:
    from labbook.findings.display import notes

    return FindingNote(
        name=finding.name,
        version=finding.version,
        status="waiting" if finding.waiting_for else finding.status,
        reason=finding.reason,
        title=finding.title if finding.result else None,
        verdict=finding.verdict,
        timing=finding.timing,
        notes=tuple(notes(finding.result)) if finding.result else (),
        entry=finding.entry,
        sql=finding.definition.sql,
    )


def _result_sql(result: Result) -> str:
    columns = {column.name: STRUCT if column.is_estimate else column.type for column in result.columns}
    rows = result.records()
    rank = "STRUCT(place BIGINT, best BIGINT, worst BIGINT, tied_with_leader BOOLEAN)"
    left_out = result.left_out if any(result.left_out) else ()
    for name, kind, values in (("_rank", rank, result.ranks), ("_left_out", "BIGINT", left_out)):
        if values and name not in columns:
            columns[name] = kind
            for row, value in zip(rows, values, strict=True):
                row[name] = value
    return values_sql(columns, rows)
