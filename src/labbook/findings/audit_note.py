"""An audit in words, for the layers that show one and may not import `labbook.audit`. All of it is plain text."""

from typing import Protocol

from msgspec import Struct

from labbook.findings.finding import Finding


class AuditNote(Struct, frozen=True, kw_only=True):
    """Holds nothing from any single row, so it can always be published."""

    entry: str
    name: str
    date: str
    table: str
    grade: str
    labelled_by: str
    """Such as `model-labelled by MODEL (prompt 0123456789ab)`."""
    summary: str
    """One sentence: how many rows were read, and how often the grade was wrong."""
    since: str
    """What has happened to the table since, as a sentence; empty if nothing has."""
    regraded_since: tuple[str, ...]
    """The entries that have changed this grade since, by id."""
    facts: tuple[tuple[str, str], ...]
    """Each rate and count, after its name."""
    matrix: tuple[tuple[str, ...], ...]
    """The confusion matrix: a header, then a row for each grade."""
    rubric: str
    quotes: tuple[str, ...]
    """The tables that its disagreements may quote. Publish those only if every one of these is opted in."""

    def __str__(self) -> str:
        return f"{self.table}.{self.grade} was audited in {self.name}: {self.summary} {self.since}".rstrip()


class Disagreement(Struct, frozen=True):
    row: str
    key: str
    """What tells the row apart for a reader, such as `model=alder, trial=3`."""
    grade: str
    label: str
    reason: str


class AuditNotes(Protocol):
    def of_finding(self, finding: Finding) -> tuple[AuditNote, ...]:
        """The latest standing audit of each grade that the finding reads."""

    def of_entry(self, entry_id: str) -> AuditNote | None:
        """None unless the entry is an audit whose results have not been redacted."""

    def disagreements(self, entry_id: str) -> tuple[Disagreement, ...]: ...
