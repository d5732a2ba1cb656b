"""What the Python API hands back. Each shows well at a prompt and in Jupyter."""

from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace

from labbook.engine import Result
from labbook.findings import copies, display, jupyter
from labbook.findings.audit_note import AuditNote, AuditNotes
from labbook.findings.finding import Finding
from labbook.findings.findings import Findings
from labbook.findings.move import Diff
from labbook.findings.pieces import Number
from labbook.findings.release import Release


class ShownResult(Result, frozen=True):
    @classmethod
    def of(cls, result: Result) -> "ShownResult":
        return cls(**asdict(result))

    def __repr__(self) -> str:
        return "\n".join(display.text_lines(self))

    def _repr_html_(self) -> str:
        return jupyter.result_html(self)


class FindingView(Finding, frozen=True, kw_only=True):
    """A finding with the names of the entries around it."""

    signed_by: str
    rests_on: tuple[str, ...]
    last_corrected: str | None
    audits: tuple[AuditNote, ...]
    unresolved: tuple[Number, ...]
    """The calls in its words that give no number today."""
    edited: bool
    """Whether its working copies have edits that are not signed."""


class FindingList(list[Finding]):
    def __repr__(self) -> str:
        return "\n\n".join(map(repr, self)) or "[]"

    def _repr_html_(self) -> str:
        return "".join(map(jupyter.finding_html, self))


class Recorded(Struct, frozen=True):
    finding: Finding
    changed: bool
    """False if nothing was signed, because the version that stands says the same."""
    other_tables: tuple[str, ...] = ()
    """If it waits for a table, those that there are: its name may be mistyped."""


class ReleaseSummary(Struct, frozen=True):
    name: str
    findings: tuple[str, ...]
    without_result: dict[str, str]
    """How each finding stands that is released with no number."""

    @classmethod
    def of(cls, name: str, findings: list[Finding]) -> "ReleaseSummary":
        without = {finding.name: finding.standing for finding in findings if not finding.result}
        return cls(name, tuple(finding.name for finding in findings), without)


class ReleaseView(Struct, frozen=True):
    release: Release
    findings: tuple[Finding, ...]
    since: Diff


def view(findings: Findings, name: str, root: Path | None, audits: AuditNotes | None) -> FindingView:
    finding, name_of = findings.get(name), findings.state.name
    corrected = findings.last_corrected(name)
    return FindingView(
        **asdict(replace(finding, result=finding.result and ShownResult.of(finding.result))),
        signed_by=name_of(finding.entry or ""),
        rests_on=tuple(map(name_of, findings.rests_on(name))) if finding.result else (),
        last_corrected=corrected and name_of(corrected),
        audits=audits.of_finding(finding) if audits else (),
        unresolved=findings.unresolved(name) if finding.result else (),
        edited=root is not None and copies.is_edited(root, findings, name),
    )


def as_json(finding: Finding) -> dict[str, Any]:
    """The form that programs read: flat, with each row as an object."""
    fields, result = asdict(finding), finding.result
    definition = fields.pop("definition")
    del fields["result"]
    return fields | {
        "sql": definition.sql,
        "claim": definition.claim,
        "exhaustive": finding.exhaustive,
        "columns": result.columns if result else (),
        "rows": finding.rows,
        "ranks": result.ranks if result else (),
        "left_out": result.left_out if result else (),
        "invalid": result.invalid if result else {},
        "dropped": result.dropped if result else (),
    }


def diff_as_json(diff: Diff) -> list[dict[str, Any]]:
    return [
        asdict(move)
        | {
            "flipped": move.flipped,
            "summary": move.summary,
            "moved_by": [{"id": entry, "name": diff.names[entry]} for entry in diff.causes[move.finding]],
        }
        for move in diff.moves
    ]
