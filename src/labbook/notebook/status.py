"""What waits for attention."""

from typing import TYPE_CHECKING

from msgspec import Struct

from labbook.ledger.effects import Batch, Launch
from labbook.ledger.folder import read_wording
from labbook.notebook import entry_copies
from labbook.notebook.base import NotebookBase
from labbook.notebook.snapshot import Snapshot
from labbook.state import Entry

if TYPE_CHECKING:
    from labbook.receipts import UnfinishedRun
    from labbook.tables import Contest


class Concern(Struct, frozen=True):
    subject: str
    """An entry, a finding or a file."""
    state: str
    advice: str


class Reruns(Struct, frozen=True):
    table: str
    invalid: int
    examples: tuple[dict[str, str | None], ...]
    """The keys of the first few, if the table has a key."""


class Status(Struct, frozen=True, kw_only=True):
    entries: int
    tables: int
    findings: int
    heads: tuple[str, ...]
    unsigned: tuple[Concern, ...]
    """Working copies that differ from what is signed."""
    unsettled: tuple[Concern, ...]
    """Entries and findings that need review, are contested, broken or set aside, or quote numbers that moved."""
    contests: "tuple[Contest, ...]"
    reruns: tuple[Reruns, ...]
    runs: "tuple[UnfinishedRun, ...]"
    restored: tuple[str, ...]


class StatusOperations(NotebookBase):
    def status(self, *, restore: bool = False) -> Status:
        """With `restore`, missing working copies are written first. No file that is there is touched."""
        import labbook.findings  # noqa: F401 (before the snapshot, whose files a command is looking at meanwhile)

        restored = self._restore_copies() if restore else ()
        snapshot = self._snapshot()
        state = snapshot.state
        summaries = snapshot.tables.summaries() if state.effects(Batch) else []
        runs: list[UnfinishedRun] = []
        if state.effects(Launch):
            from labbook.receipts import unfinished_runs

            runs = unfinished_runs(state, snapshot.objects, self.root)
        return Status(
            entries=len(state.listed()),
            tables=len(summaries),
            findings=len(state.finding_names()),
            heads=state.heads,
            unsigned=(*self._unsigned_entries(snapshot), *self._unsigned_findings(snapshot)),
            unsettled=(
                *_unsettled_entries(snapshot),
                *_unsettled_findings(snapshot),
                *_stale_entries(snapshot),
            ),
            contests=tuple(contest for summary in summaries for contest in summary.contests),
            reruns=tuple(
                Reruns(s.name, s.counts.invalid, s.counts.waiting)
                for s in summaries
                if s.counts and s.counts.invalid
            ),
            runs=tuple(runs),
            restored=restored,
        )

    def _restore_copies(self) -> tuple[str, ...]:
        from labbook.findings import copies

        with self._ledger.lock():
            snapshot = self._snapshot()
            state, missing = snapshot.state, entry_copies.survey(self.root, snapshot).missing
            for entry_id in missing:
                wording = read_wording(snapshot.objects, state.records[state.wordings(entry_id)[-1]])
                entry_copies.write(self.root, state, entry_id, wording)
            written = (f"entries/{state.address(entry_id)}.md" for entry_id in missing)
            return (*written, *copies.restore(self.root, snapshot.findings))

    def _unsigned_entries(self, snapshot: Snapshot) -> list[Concern]:
        survey, state = entry_copies.survey(self.root, snapshot), snapshot.state
        return [
            *(
                Concern(f"entries/{state.address(e)}.md", "edited", f"labbook entry amend {state.name(e)}")
                for e in survey.edited
            ),
            *(
                Concern(f"entries/{state.address(e)}.md", "missing", "labbook status --restore")
                for e in survey.missing
            ),
            *(
                Concern(f"entries/{name}", "no entry", "sign it with `labbook entry new --body-file`")
                for name in survey.unknown
            ),
        ]

    def _unsigned_findings(self, snapshot: Snapshot) -> list[Concern]:
        from labbook.findings import copies

        survey = copies.survey(self.root, snapshot.findings)
        return [
            *(
                Concern(f"finding {name}", "edited", f"labbook finding record {name}")
                for name in survey.unsigned
            ),
            *(Concern(f"finding {name}", "missing", "labbook status --restore") for name in survey.missing),
            *(
                Concern(f"finding {name}", "merge conflict", "take out git's markers")
                for name in survey.conflicted
            ),
            *(Concern(f"finding {name}", "unreadable", why) for name, why in survey.unreadable.items()),
            *(Concern(path, "no finding", "start one with `labbook finding new`") for path in survey.orphans),
        ]


def _unsettled_entries(snapshot: Snapshot) -> list[Concern]:
    concerns = []
    for entry in snapshot.state.needing_attention():
        name = entry.name
        if entry.status == "set aside":
            concerns.append(Concern(name, "set aside", "its key was revoked; record it again if it is sound"))
        if "contested" in (entry.status, entry.data):
            concerns.append(
                Concern(name, "contested", f"labbook entry new --overturns {name}, or --reinstates")
            )
        if entry.wording_contested:
            concerns.append(Concern(name, "wording contested", f"labbook entry amend {name}"))
        if entry.needs_review:
            concerns.append(Concern(name, "needs review", f"overturn it, or labbook entry reaffirm {name}"))
    return concerns


def _unsettled_findings(snapshot: Snapshot) -> list[Concern]:
    findings = snapshot.findings.all() if snapshot.state.finding_names() else []
    return [
        Concern(f"finding {finding.name}", finding.status, finding.reason or "")
        for finding in findings
        if finding.status in ("broken", "contested")
    ]


def _stale_entries(snapshot: Snapshot) -> list[Concern]:
    """Standing entries whose frozen numbers are no longer today's."""
    state = snapshot.state

    def has_moved(entry: Entry) -> bool:
        wording = read_wording(snapshot.objects, state.records[entry.wordings[-1]])
        _, is_stale = snapshot.findings.thaw_as_text(wording)
        return is_stale

    return [
        Concern(entry.name, "numbers moved", f"labbook entry show {entry.name}")
        for entry in map(state.entry, state.quoting_numbers() if state.finding_names() else ())
        if entry.status == "current" and has_moved(entry)
    ]
