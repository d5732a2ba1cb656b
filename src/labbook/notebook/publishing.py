"""Building, previewing and publishing the site."""

from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from labbook.errors import RefusedError
from labbook.ledger import files
from labbook.ledger.effects import Redact
from labbook.ledger.folder import read_wording
from labbook.ledger.record import Wording
from labbook.notebook import entry_copies
from labbook.notebook.base import NotebookBase
from labbook.notebook.snapshot import Snapshot

if TYPE_CHECKING:
    from labbook.site.building import Built
    from labbook.site.edition import Contents
    from labbook.site.settings import Settings
    from labbook.site.writing import Written

_DRAFTS_BANNER = (
    "**Preview with drafts.** Unsigned edits are shown, and marked. `labbook build` leaves them out."
)
_STILL_IN_HISTORY = "Earlier commits there may hold what was redacted. `labbook publish --fresh` drops them."


class Published(Struct, frozen=True, kw_only=True):
    built: "Built"
    remote: str
    branch: str
    commit: str
    changed: bool
    """False if the branch held this very site already."""


class SiteOperations(NotebookBase):
    def build(self) -> "Built":
        """Verify the ledger and build the site from what is signed. If anything fails, the last site stays."""
        # The lock is on the notebook's folder, so that of two builds the later one reads the ledger later.
        with files.locked(self.root):
            return self._build()

    def serve(
        self,
        *,
        host: str = "127.0.0.1",
        port: int = 8000,
        ready: Callable[[str], None] = lambda _: None,
        report: Callable[[str], None] = lambda _: None,
    ) -> None:
        """Preview the site with unsigned edits marked as drafts, and follow changes until interrupted.

        `ready` is given the address, and `report` anything that goes wrong. Port 0 is any free one.
        """
        from labbook.site.building import build_site
        from labbook.site.serving import Preview

        settings = self._settings()
        with self._cache.scratch() as scratch:
            work, site = scratch.resolve() / "work", scratch.resolve() / "site"

            def build() -> None:
                contents, unreadable = self._contents_with_drafts()
                shown = replace(self._settings(), site=site, url=preview.url)
                drafted = contents.drafts or any(finding.entry is None for finding in contents.findings.all())
                built = build_site(contents, shown, work, _DRAFTS_BANNER if drafted else "")
                for warning in (*unreadable, *built.warnings):
                    report(f"Warning: {warning}")

            with closing(Preview(host, port, site, settings.url)) as preview:
                folders = (self.root / name for name in ("entries", "findings", "queries"))
                watched = [*self._site_inputs(settings), settings.file, *folders]
                preview.run(build, self.root, watched, ready, report)

    def publish(self, *, remote: str = "origin", branch: str = "gh-pages", fresh: bool = False) -> Published:
        """Verify, build, and push the site to a branch. `fresh` replaces the branch and its history."""
        try:
            from labbook.site.pushing import Branch
        except ImportError:
            raise RefusedError("Publishing needs git, which is not installed.") from None

        with files.locked(self.root):
            state, notebook = self._snapshot().state, self._ledger.chain.notebook
            with self._cache.scratch() as scratch:
                target = Branch(self.root, remote, branch, scratch)
                earlier = target.check_replaceable(notebook, state.records, fresh=fresh)
                built = self._build()
                heads = " ".join(head[:12] for head in self._current().state.heads)
                pushed = target.push(built.path, f"Publish the notebook at {heads}", fresh=fresh)
        unseen = (
            record_id
            for record_id, _ in state.effects(Redact)
            if not any(head == record_id or state.graph.precedes(record_id, head) for head in earlier)
        )
        if earlier and not fresh and any(unseen):
            built = replace(built, warnings=(*built.warnings, _STILL_IN_HISTORY))
        return Published(
            built=built, remote=remote, branch=branch, commit=pushed.commit, changed=pushed.changed
        )

    def _build(self) -> "Built":
        from labbook.notebook.head_start import head_start

        with head_start(self.root, self._cache) as wait:
            snapshot = self._snapshot()
            from labbook.site.building import build_site
            from labbook.site.scaffold import WORK

            contents = replace(self._contents(snapshot), wait_for_results=wait)
            settings, left_out = self._settings(), self._unsigned_copies(snapshot)
            return replace(build_site(contents, settings, self.root / WORK), left_out=left_out)

    def _unsigned_copies(self, snapshot: Snapshot) -> tuple[str, ...]:
        from labbook.findings import copies

        entries, findings = (
            entry_copies.survey(self.root, snapshot),
            copies.survey(self.root, snapshot.findings),
        )
        return (
            *(f"entries/{snapshot.state.address(entry_id)}.md" for entry_id in entries.edited),
            *(f"entries/{name}" for name in entries.unknown),
            *map(copies.page_path, sorted({*findings.unsigned, *findings.conflicted, *findings.unreadable})),
            *findings.orphans,
        )

    def _write_pages(self, settings: "Settings") -> "Written":
        """For mkdocs to render by itself."""
        from labbook.site.scaffold import WORK
        from labbook.site.writing import write_pages

        with files.locked(self.root):
            return write_pages(self._contents(self._snapshot()), settings, self.root / WORK)

    def _settings(self) -> "Settings":
        from labbook.site.scaffold import config_path, write_site_files
        from labbook.site.settings import read_settings

        if not config_path(self.root).exists():
            state = self._snapshot().state
            write_site_files(self.root, title=state.entry(next(iter(state.records))).title, workflow=False)
        return read_settings(config_path(self.root), self._cache)

    def _site_inputs(self, settings: "Settings") -> list[Path]:
        return [self.root / "ledger", *filter(None, [settings.own_pages])]

    def _contents(self, snapshot: Snapshot) -> "Contents":
        from labbook.ledger.provenance import provenance
        from labbook.ledger.published import heads_file
        from labbook.notebook.audits import audits_in
        from labbook.site.edition import Contents

        return Contents(
            state=snapshot.state,
            objects=snapshot.objects,
            cache=snapshot.cache,
            findings=snapshot.findings,
            tables=lambda: snapshot.tables,
            provenance=provenance(self._ledger.chain, snapshot.objects),
            heads_file=heads_file(self._ledger.chain),
            audits=audits_in(snapshot),
        )

    def _contents_with_drafts(self) -> "tuple[Contents, list[str]]":
        """And why any working copy could not be read."""
        from labbook.findings import copies

        snapshot = self._snapshot()
        state, findings = snapshot.state, snapshot.findings
        unreadable = list(copies.survey(self.root, findings).unreadable.values())
        drafts: dict[str, Wording] = {}
        for entry_id in entry_copies.survey(self.root, snapshot).edited:
            try:
                words = entry_copies.read(entry_copies.path_of(self.root, state, entry_id))
            except RefusedError as error:
                unreadable.append(str(error))
                continue
            signed = read_wording(snapshot.objects, state.records[state.wordings(entry_id)[-1]])
            numbers = signed.numbers
            with suppress(RefusedError):
                numbers = findings.freeze(words.body, numbers)
            drafts[entry_id] = replace(signed, title=words.title, body=words.body, numbers=numbers)
        drafted = findings.with_drafts(copies.drafts(self.root, findings))
        return replace(self._contents(snapshot), findings=drafted, drafts=drafts), unreadable
