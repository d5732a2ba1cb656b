"""Releases, each at an address of its own, under a notice of what has moved since."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from labbook.findings import Finding, Piece, Release
from labbook.site.edition import Edition, Ref
from labbook.site.pages.downloads import findings_json
from labbook.site.pages.findings import ROWS_ON_ITS_PAGE
from labbook.site.pages.moves import MoveTable, move_tables
from labbook.site.pages.results import Shown, shown
from labbook.site.prose import Number, Prose
from labbook.site.sources import Source

_MOVED_ROWS = 12


class AsReleased(Struct, frozen=True):
    finding: Finding
    title: Prose
    prose: Prose
    since: MoveTable | None
    causes: tuple[Ref, ...]


class ReleasePage(Struct, frozen=True):
    release: Release
    url: str
    ref: Ref
    withdrawn_by: tuple[Ref, ...]
    author: str
    findings: tuple[AsReleased, ...]
    notebook: str
    address: str


def release_pages(edition: Edition) -> Iterator[Source]:
    page, listed = edition.templates.page, []
    for release in reversed(edition.findings.releases()):
        view = _view(edition, release)
        listed.append((release, view.url, sum(each.since is not None for each in view.findings)))
        yield page(view.url, "release.html", f"Release {release.name}", view, search=0, fetch=_results)
        described = findings_json([each.finding for each in view.findings], release=release.name)
        yield Source.of(f"{view.url}findings.json", described)
    yield edition.templates.section("releases/", "releases.html", listed)


def _view(edition: Edition, release: Release) -> ReleasePage:
    since, entry = edition.findings.since_release(release), edition.entry(release.entry)
    moved = {table.finding: table for table in move_tables(edition, since.moves, _MOVED_ROWS)}

    def as_released(piece: Piece) -> str | Number:
        if isinstance(piece, str):
            return piece
        then = release.numbers.get(piece.call)
        # A call that showed nothing at the release must not show today's number as if it had.
        return Number(then and piece.today, None if then == piece.today else then)

    def words(text: str) -> Prose:
        return replace(edition.prose(text), pieces=tuple(map(as_released, edition.findings.prose(text))))

    released = {finding.name: finding for finding in edition.findings.released(release)}
    # One that was set aside since has no page today, but the release still holds it.
    ordered = dict.fromkeys([*edition.all_findings, *released])
    findings = tuple(
        AsReleased(
            finding,
            words(finding.definition.title),
            words(finding.definition.prose),
            moved.get(finding.name),
            edition.refs(since.causes.get(finding.name, ())[-5:]),
        )
        for finding in (released[name] for name in ordered if name in released)
    )
    url, settings = f"releases/{release.address}/", edition.settings
    return ReleasePage(
        release,
        url,
        edition.ref(release.entry),
        edition.refs(entry.withdrawn_by),
        edition.authors[entry.signer],
        findings,
        settings.name,
        settings.url and settings.url + url,
    )


def _results(view: ReleasePage) -> list[Shown | None]:
    return [shown(each.finding, ROWS_ON_ITS_PAGE) for each in view.findings]
