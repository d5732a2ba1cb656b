"""Defining and reading findings."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypedDict, Unpack, cast

from msgspec.structs import replace

from labbook.errors import RefusedError
from labbook.ledger.effects import Audit, Version
from labbook.notebook.audits import audits_in
from labbook.notebook.draft import Draft
from labbook.notebook.message import Message, SigningOptions
from labbook.notebook.releases import ReleaseOperations
from labbook.notebook.signed import Signed

if TYPE_CHECKING:
    from labbook.findings import Diff, Event, Finding, Series
    from labbook.findings.copies import Survey
    from labbook.findings.views import FindingView, Recorded


class _Parts(TypedDict, total=False):
    """As in the front matter. A part that is left out stays as it is, and None removes it."""

    sql: str
    prose: str | None
    claim: str | None
    chart: str | dict[str, str] | None
    rank: bool | str | dict[str, Any] | None
    limits: str | Sequence[str] | None
    post_hoc: bool
    allow_joins: str | Sequence[str] | None


class FindingParts(_Parts, total=False):
    title: str


class RecordingOptions(_Parts, SigningOptions, total=False):
    """Here `title` is the finding's, and `message` is the title of the entry that signs it."""

    message: str | None


class FindingOperations(ReleaseOperations):
    def new_finding(
        self, name: str, /, *, table: str | None = None, **parts: Unpack[FindingParts]
    ) -> list[str]:
        """Write working copies to start from, and give their paths. Nothing is signed."""
        from labbook.findings import copies, front_matter, scaffold

        name, findings = copies.checked_name(name), self._snapshot().findings
        if unknown := parts.keys() - FindingParts.__optional_keys__:
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        page, query = copies.page_path(name), copies.query_path(name, None)
        has_query = (self.root / query).exists()
        if findings.versions.exists(name) or (self.root / page).exists() or (has_query and "sql" in parts):
            raise RefusedError(
                f"There is a finding called {name} already. Edit {page} and {query}, then sign them with "
                f"`labbook finding record {name}`."
            )
        given: dict[str, Any] = dict(parts)
        if "sql" not in given and not has_query:
            given["sql"] = scaffold.query_on(findings.catalog, scaffold.table_for(findings.catalog, table))
        definition = copies.read(self.root, name, None, given)
        contents = {page: front_matter.write(definition) if parts.keys() - {"sql"} else scaffold.page(name)}
        if not has_query:
            contents[query] = f"{definition.sql}\n"
        copies.write(self.root, contents)
        return list(contents)

    def record_finding(self, name: str, /, **options: Unpack[RecordingOptions]) -> "Signed[Recorded]":
        """Sign the working copies as a new version, with any parts that are given written into them.

        If that would change no more than layout and comments, nothing is signed, and the answer names the
        version that stands, with `report.changed` false.
        """
        from labbook.findings import copies
        from labbook.findings.recording import check
        from labbook.findings.views import Recorded

        name, signing = copies.checked_name(name), dict[str, Any](options)
        if signing.get("title", "") is None:
            del signing["title"]
        given = {part: signing.pop(part) for part in FindingParts.__optional_keys__ if part in signing}
        signing["title"] = signing.pop("message", None)
        self._snapshot()
        with self._draft(Message.of(cast(SigningOptions, signing))) as draft:
            before = draft.before.findings
            definition = copies.read(self.root, name, copies.last_signed(before, name), given)
            contents = copies.updates(self.root, name, definition, before)
            standing = before.versions.standing(name) if before.versions.exists(name) else None
            if (
                standing
                and standing.status == "current"
                and not before.versions.changes(standing.definition, definition)
            ):
                signed = _unchanged(draft, Recorded(before.get(name), changed=False))
            else:
                draft.effects.append(Version(finding=name, details=draft.put_json(definition)))
                finding = check(draft.preview().findings, name)
                title = f"Finding {name}, version {finding.version}"
                tables = tuple(before.catalog.table_names()) if finding.waiting_for else ()
                signed = draft.sign("finding", title, Recorded(finding, changed=True, other_tables=tables))
                # The draft had a passing id of its own.
                signed = replace(
                    signed, report=replace(signed.report, finding=replace(finding, entry=signed.id))
                )
            if not signed.dry_run:
                copies.write(self.root, contents)
            return signed

    def finding(self, name: str, *, as_of: str | None = None) -> "FindingView":
        """The version that stands, run on the rows that stand."""
        from labbook.findings.views import view

        snapshot = self._snapshot(as_of)
        findings, audits = snapshot.findings, audits_in(snapshot) if snapshot.state.effects(Audit) else None
        return view(findings, self._recorded(findings.names(), name), None if as_of else self.root, audits)

    def findings(self, *, as_of: str | None = None, drafts: bool = False) -> "list[Finding]":
        """With `drafts`, as they would be if the working copies were signed."""
        from labbook.findings import copies
        from labbook.findings.views import FindingList

        findings = self._snapshot(as_of).findings
        if drafts:
            findings = findings.with_drafts(copies.drafts(self.root, findings))
        return FindingList(findings.all())

    def finding_history(self, name: str) -> "tuple[Event, ...]":
        """Each version and each correction that moved it, oldest first."""
        findings = self._snapshot().findings
        return findings.history(self._recorded(findings.names(), name))

    def finding_over_time(self, name: str) -> "tuple[Series, ...]":
        """For each cell that an entry has moved, its value on both sides of each such entry, and today."""
        findings = self._snapshot().findings
        return findings.over_time(self._recorded(findings.names(), name))

    def finding_copies(self) -> "Survey":
        """The working copies that are unsigned, missing, conflicted or unreadable."""
        from labbook.findings import copies

        return copies.survey(self.root, self._snapshot(numbers=False).findings)

    def restore_findings(self) -> list[str]:
        """Write the working copies that are missing, and give their paths."""
        from labbook.findings import copies

        return copies.restore(self.root, self._snapshot(numbers=False).findings)

    def diff(self, earlier: str, later: str | None = None) -> "Diff":
        """What moved from one entry to another, or to now, and which entries moved it."""
        now = self._snapshot()
        before, after = (
            now if ref is None else now.at(now.state.as_of(self._resolve(now.state, ref)))
            for ref in (earlier, later)
        )
        return after.findings.diff_since(before.findings)

    def _recorded(self, names: list[str], given: str) -> str:
        from labbook.findings import copies

        name = copies.checked_name(given.lower().removeprefix("findings."))
        if name not in names and (self.root / copies.page_path(name)).exists():
            raise RefusedError(
                f"{name} has no signed version here. Sign one with `labbook finding record {name}`."
            )
        return name


def _unchanged(draft: Draft, report: "Recorded") -> "Signed[Recorded]":
    finding, message = report.finding, draft.message
    if message.links or message.attach or message.body:
        raise RefusedError(
            f"{finding.name} has not changed since version {finding.version}, so there is nothing to sign. "
            "To add words or links, use `labbook entry new`."
        )
    entry = draft.before.state.entry(finding.entry or "")
    return Signed(
        id=entry.id,
        name=entry.name,
        kind=entry.kind,
        title=entry.title,
        date=entry.date,
        links=(),
        moves=None,
        needs_review=(),
        dry_run=message.dry_run,
        report=report,
    )
