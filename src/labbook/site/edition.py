"""All that one build shows, and how its pages refer to one another."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote

from msgspec import Struct

from labbook.findings import Finding, Findings, Move, Piece
from labbook.findings.audit_note import AuditNotes
from labbook.ledger.cache import Cache
from labbook.ledger.effects import Rules, Version
from labbook.ledger.folder import read_wording
from labbook.ledger.objects import Objects
from labbook.ledger.provenance import Provenance
from labbook.ledger.record import LISTED_KINDS, Wording
from labbook.site.pages import SECTIONS
from labbook.site.pages.attachments import Attachment
from labbook.site.prose import Number, Prose
from labbook.site.settings import Settings
from labbook.site.templating import Templates
from labbook.state import Entry, State
from labbook.tables.stored import TableRules

if TYPE_CHECKING:
    from labbook.tables import Tables

_DESTINATION = re.compile(r"\][(:]\s*(?:<([^>\n]{1,300})>|([^\s)]{1,300}))")


class Contents(Struct, frozen=True, kw_only=True):
    """A verified ledger, as the notebook hands it over."""

    state: State
    objects: Objects
    cache: Cache
    findings: Findings
    tables: "Callable[[], Tables]"
    provenance: Provenance
    heads_file: bytes
    audits: AuditNotes
    wait_for_results: Callable[[], object] | None = None
    """Set if another process is running the findings. All that needs no result is best done first."""
    drafts: Mapping[str, Wording] = {}
    """Unsigned edits of entries, by id. Only a preview has any."""


class Ref(Struct, frozen=True):
    """What one page says of an entry when it links to it."""

    url: str
    title: str
    date: str
    kind: str
    status: str

    @property
    def fallen(self) -> bool:
        return self.status in ("overturned", "superseded", "set aside")


class Edition:
    def __init__(self, contents: Contents, settings: Settings, own_paths: Collection[str]) -> None:
        self.contents = contents
        self.settings = settings
        self.state = contents.state
        self.objects = contents.objects
        self.findings = contents.findings
        self.templates = Templates(contents.cache.folder)
        self.entries = {entry.id: entry for entry in self.state.entries()}
        """By date, oldest first."""
        self.authors = {member.key: member.name for member in contents.provenance.members}
        self._own_paths = own_paths
        self._refs: dict[str, Ref] = {}

    @cached_property
    def updated(self) -> str:
        return max(record.recorded_at for record in self.state.records.values())

    @cached_property
    def all_findings(self) -> dict[str, Finding]:
        """Those that the settings put first, then the rest as they were first recorded."""
        found = {finding.name: finding for finding in self.findings.all()}
        recorded = (version.finding for _, version in self.state.effects(Version))
        ordered = dict.fromkeys([*self.settings.first, *recorded, *found])
        return {name: found[name] for name in ordered if name in found}

    def publishes_rows_of(self, tables: Collection[str]) -> bool:
        return bool(tables) and set(tables) <= set(self.settings.tables)

    def wording(self, record_id: str) -> Wording:
        return self._wordings[self.objects.current(self.state.records[record_id].text) or record_id]

    @cached_property
    def _wordings(self) -> dict[str, Wording]:
        """By object. They are kept in one cache item, as opening a file for each entry would slow every rebuild."""
        known = self.contents.cache.load("site/wordings", dict[str, Wording]) or {}
        records = {
            self.objects.current(r.text) or record_id: r for record_id, r in self.state.records.items()
        }
        found = {
            name: known.get(name) or read_wording(self.objects, record) for name, record in records.items()
        }
        # Saving all for the sake of a few would cost more than reading those again.
        if len(found.keys() ^ known.keys()) > len(found) // 50:
            self.contents.cache.save("site/wordings", found)
        return found

    def outcome_of(self, table: str) -> str:
        """The name of its outcome column in lower case, or nothing."""
        stated = [rules.details for _, rules in self.state.effects(Rules) if rules.table == table]
        readable = stated and self.objects.current(stated[-1] or "")
        return (self.objects.load(stated[-1], TableRules).outcome or "").lower() if readable else ""

    def moves_were_redacted(self, record_id: str) -> bool:
        stored = self.state.records[record_id].moves
        return stored is not None and self.objects.current(stored) is None

    def moves(self, record_id: str) -> tuple[Move, ...]:
        return self.findings.signed_moves(record_id) if self.state.records[record_id].moves else ()

    def entry(self, record_id: str) -> Entry:
        return self.entries.get(record_id) or self.state.entry(record_id)

    def ref(self, record_id: str) -> Ref:
        if record_id not in self._refs:
            entry = self.entry(record_id)
            # Keys and redactions have no page of their own.
            url = quote(f"entries/{entry.address}/") if entry.kind in LISTED_KINDS else "verify/"
            title = (
                self.contents.drafts[record_id].title if record_id in self.contents.drafts else entry.title
            )
            self._refs[record_id] = Ref(url, title, entry.date, entry.kind, entry.status)
        return self._refs[record_id]

    def refs(self, record_ids: Iterable[str]) -> tuple[Ref, ...]:
        return tuple(map(self.ref, dict.fromkeys(record_ids))) if record_ids else ()

    def prose(
        self, text: str, frozen: dict[str, str] | None = None, attached: Sequence[Attachment] = ()
    ) -> Prose:
        """Its numbers are live, unless they are `frozen`."""
        quotes = "{{" in text and frozen != {}
        pieces = tuple(map(_piece, self.findings.prose(text, frozen))) if quotes else (text,)
        if "]" not in text:
            return Prose(pieces)
        named = {unquote(a or b) for a, b in _DESTINATION.findall(text)}
        files = {each.name: each.url for each in attached}
        images = {each.name: each.image for each in attached}
        links, shown = {}, {}
        for name in sorted(named):
            file = posixpath.basename(name)
            if (url := files.get(name) or self._page_named(name)) is not None or (url := files.get(file)):
                links[name] = url
            if image := images.get(file) or (url if url and unquote(url) in self._own_paths else None):
                shown[name] = image
        return Prose(pieces, links, shown)

    def _page_named(self, destination: str) -> str | None:
        path, _, fragment = destination.partition("#")
        url = self._addresses.get(_plain(path)) if path and ":" not in path else None
        return url and quote(url) + (f"#{quote(fragment)}" if fragment else "")

    @cached_property
    def _addresses(self) -> dict[str, str]:
        """Pages by what an author might write in a link: a working copy's path, a name, or an address."""
        found = {url.rstrip("/"): url for url in SECTIONS if url}
        for entry in self.entries.values():
            for name in (entry.name, entry.address):
                found[name] = found[f"entries/{name}"] = f"entries/{entry.address}/"
        for name in self.state.finding_names():
            found[f"findings/{name}"] = found[name] = f"findings/{name}/"
        folders = self.settings.directory_urls
        for path in self._own_paths:
            page = f"{_plain(path)}/" if folders or path.endswith("index.md") else f"{path[:-3]}.html"
            found[_plain(path)] = page if path.endswith(".md") else path
        return found


def _plain(path: str) -> str:
    return re.sub(r"^(\.*/)+|(/index\.html|/index\.md|/README\.md|\.md|/)$", "", path)


def _piece(piece: Piece) -> str | Number:
    return piece if isinstance(piece, str) else Number(piece.today, piece.frozen if piece.stale else None)
