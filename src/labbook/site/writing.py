"""Writes the site's Markdown and assets from a verified ledger."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from labbook.errors import RefusedError
from labbook.site.edition import Contents, Edition
from labbook.site.pages import own
from labbook.site.pages.corrections import corrections_of, corrections_pages
from labbook.site.pages.data import data_pages
from labbook.site.pages.downloads import downloads
from labbook.site.pages.entries import EntryPages
from labbook.site.pages.feeds import feeds
from labbook.site.pages.findings import cards_of, finding_pages
from labbook.site.pages.notebook import notebook_pages
from labbook.site.pages.releases import release_pages
from labbook.site.pages.verify import verify_pages
from labbook.site.scaffold import write_work_folder
from labbook.site.settings import Settings
from labbook.site.sources import Source, mirror, refuse_links


class Written(Struct, frozen=True):
    folder: Path
    """Holds pages/ and theme/."""
    sources: Sequence[Source]
    theme: list[bytes]
    """The keys of the theme's files."""
    updated: str
    """The day of the newest record."""
    warnings: list[str]


def write_pages(contents: Contents, settings: Settings, work: Path, banner: str = "") -> Written:
    """Into `work`/pages and `work`/theme. `banner` is Markdown for the top of every page."""
    files = own.own_files(settings)
    edition = Edition(contents, settings, files.keys())
    sources = {source.path: source for source in _generated(edition)}
    taken = {_address(path) for path in sources} if files else set()
    for path, file in files.items():
        if _address(path) in taken:
            raise RefusedError(f"{file} would take the place of a page that labbook writes. Rename it.")
        sources[path] = own.own_source(edition, path, file)
    refuse_links(work / "pages", work / "theme")
    write_work_folder(work)
    mirror(sources.values(), work / "pages", contents.cache)
    theme = list(own.theme(edition, banner))
    mirror(theme, work / "theme", contents.cache)
    ordered = [sources[path] for path in sorted(sources)]
    return Written(
        work, ordered, sorted(file.key for file in theme), edition.updated[:10], list(_warnings(edition))
    )


def _generated(edition: Edition) -> Iterator[Source]:
    entries = EntryPages(edition)
    cards = cards_of(edition, {view.id: view.attachments for view in entries.views if view.attachments})
    corrections = corrections_of(edition, entries.views)
    yield from entries.sources()
    yield from notebook_pages(edition, entries.views)
    yield from finding_pages(edition, cards, len(corrections))
    yield from corrections_pages(edition, entries.views, corrections)
    yield from data_pages(edition)
    yield from release_pages(edition)
    yield from verify_pages(edition)
    yield from downloads(edition, cards)
    yield from feeds(edition, entries.views, corrections)
    yield from own.assets()


def _address(path: str) -> str:
    """The same for two files that would be served from one place."""
    for ending in ("index.md", "README.md", "index.html", ".md"):
        if f"/{path}".endswith(f"/{ending}" if ending != ".md" else ending):
            return path.removesuffix(ending).rstrip("/").lower()
    return path.lower()


def _warnings(edition: Edition) -> Iterator[str]:
    for finding in edition.all_findings.values():
        if finding.status in ("broken", "contested"):
            yield f"{finding.name} is {finding.status} and shows no number. See `labbook finding show {finding.name}`."
    known = edition.contents.tables().table_names() if edition.settings.tables else ()
    for table in edition.settings.tables:
        if table not in known:
            yield f"extra.labbook names {table}, and there is no such table."
