"""Writes the site's Markdown and assets from a verified ledger."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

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

_PAGE_ENDING = re.compile(r"(^|/)(index\.md|README\.md|index\.html)$|\.md$")


class Written(Struct, frozen=True):
    folder: Path
    """Holds pages/ and theme/."""
    sources: Sequence[Source]
    theme: list[bytes]
    """The keys of the theme's files."""
    updated: str
    """The day of the newest record."""
    warnings: list[str]


def write_pages(
    contents: Contents,
    settings: Settings,
    work: Path,
    banner: str = "",
    meanwhile: Callable[[Written], None] = lambda _: None,
) -> Written:
    """Into `work`/pages and `work`/theme. `banner` is Markdown for the top of every page.

    If there will be results to wait for, `meanwhile` is called as soon as the theme is written.
    """
    files = own.own_files(settings)
    edition = Edition(contents, settings, files.keys())
    refuse_links(work / "pages", work / "theme")
    write_work_folder(work)
    theme = mirror(own.theme(edition, banner), work / "theme", contents.cache)
    theme_alone = Written(work, [], [file.key for file in theme], edition.updated[:10], [])
    if contents.wait_for_results:
        edition.templates.compile_all()
        meanwhile(theme_alone)
    sources = mirror(_sources(edition, files), work / "pages", contents.cache)
    return replace(theme_alone, sources=sources, warnings=list(_warnings(edition)))


def _sources(edition: Edition, own_files: Mapping[str, Path]) -> Iterator[Source]:
    own_addresses = {_address(path): file for path, file in own_files.items()}
    for source in _generated(edition):
        if own_addresses and (file := own_addresses.get(_address(source.path))):
            raise RefusedError(f"{file} would take the place of a page that labbook writes. Rename it.")
        yield source
    for path, file in own_files.items():
        yield own.own_source(edition, path, file)


def _generated(edition: Edition) -> Iterator[Source]:
    pages = EntryPages(edition)
    yield from pages.sources()
    entries = pages.views()
    cards = cards_of(edition, {view.id: view.attachments for view in entries if view.attachments})
    corrections = corrections_of(edition, entries)
    yield from notebook_pages(edition, entries)
    yield from finding_pages(edition, cards, len(corrections))
    yield from corrections_pages(edition, entries, corrections)
    yield from data_pages(edition)
    yield from release_pages(edition)
    yield from verify_pages(edition)
    yield from downloads(edition, cards)
    yield from feeds(edition, entries, corrections)
    yield from own.assets()


def _address(path: str) -> str:
    """The same for two files that would be served from one place."""
    return _PAGE_ENDING.sub("", path).lower()


def _warnings(edition: Edition) -> Iterator[str]:
    for finding in edition.all_findings.values():
        if finding.status in ("broken", "contested"):
            yield f"{finding.name} is {finding.status} and shows no number. See `labbook finding show {finding.name}`."
    known = edition.contents.tables().table_names() if edition.settings.tables else ()
    for table in edition.settings.tables:
        if table not in known:
            yield f"extra.labbook names {table}, and there is no such table."
