"""Atom feeds: one of every entry, and one of corrections alone."""

from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from labbook.site.edition import Edition, Ref
from labbook.site.pages.corrections import Correction
from labbook.site.pages.entries import EntryPage
from labbook.site.pages.moves import MoveTable
from labbook.site.sources import Source

MOST_ENTRIES = 50
MOST_CORRECTIONS = 200
_LISTED = 4
_LONGEST_SUMMARY = 1000


class Post(Struct, frozen=True):
    id: str
    ref: Ref
    author: str
    published: str
    updated: str
    summary: str
    links: tuple[tuple[str, Ref], ...]
    moves: tuple[MoveTable, ...]
    more_findings: int


class Feed(Struct, frozen=True):
    id: str
    title: str
    base: str
    path: str
    updated: str
    posts: Sequence[Post]


def feeds(
    edition: Edition, entries: Sequence[EntryPage], corrections: Sequence[Correction]
) -> Iterator[Source]:
    # By when each last changed, so that a reader also hears of an old entry's fall.
    newest = sorted(entries, key=lambda view: _updated(edition, view.id))[-MOST_ENTRIES:]
    posts = [_post(edition, view, str(view.words.prose)) for view in newest]
    yield _feed(edition, "feed.xml", "", posts)
    newest_corrections = sorted(corrections, key=lambda each: _updated(edition, each.id))[-MOST_CORRECTIONS:]
    posts = [_post(edition, each, str(each.prose)) for each in newest_corrections]
    yield _feed(edition, "corrections.xml", ": corrections", posts)


def _feed(edition: Edition, path: str, suffix: str, posts: list[Post]) -> Source:
    posts.sort(key=lambda post: (post.updated, post.published, post.id), reverse=True)
    founded = next(iter(edition.state.records.values()))
    updated = posts[0].updated if posts else founded.recorded_at
    settings = edition.settings
    view = Feed(f"{founded.notebook}:{path}", settings.name + suffix, settings.url, path, updated, posts)
    return edition.templates.file(path, "feed.xml", view)


def _updated(edition: Edition, record_id: str) -> str:
    entry = edition.entry(record_id)
    if not entry.backlinks and len(entry.wordings) == 1:
        return entry.recorded_at
    touching = (
        *entry.wordings,
        *entry.withdrawn_by,
        *(k.source for k in entry.backlinks if k.type == "reinstates"),
    )
    return max(edition.state.records[each].recorded_at for each in touching)


def _post(edition: Edition, view: EntryPage | Correction, prose: str) -> Post:
    summary = prose if len(prose) <= _LONGEST_SUMMARY else prose[:_LONGEST_SUMMARY] + "…"
    moves = tuple(
        replace(table, moved=table.moved[:_LISTED], more=table.more + len(table.moved[_LISTED:]))
        for table in view.moves[:_LISTED]
    )
    return Post(
        id=view.id,
        ref=view.ref,
        author=view.author,
        published=view.recorded_at,
        updated=_updated(edition, view.id),
        summary=summary,
        links=view.links[:_LISTED],
        moves=moves,
        more_findings=len(edition.moves(view.id)) - len(moves),
    )
