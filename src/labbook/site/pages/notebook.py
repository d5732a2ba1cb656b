"""The notebook by date, a month to a page."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from msgspec import Struct

from labbook.site.edition import Edition, Ref
from labbook.site.pages.entries import EntryPage
from labbook.site.sources import Source
from labbook.site.templating import month

MOST_ON_A_PAGE = 200
LATEST = 100
_LINKS_SHOWN = 3


class Item(Struct, frozen=True):
    ref: Ref
    author: str
    flags: tuple[str, ...]
    links: tuple[tuple[str, Ref], ...]


class Leaf(Struct, frozen=True):
    url: str
    label: str


class MonthPage(Struct, frozen=True):
    here: Leaf | None
    """None for the front page, which has the latest entries of any month."""
    items: Sequence[Item]
    """Newest first, like `leaves`."""
    leaves: Sequence[Leaf]
    filters: dict[str, list[str]]


def notebook_pages(edition: Edition, entries: Sequence[EntryPage]) -> Iterator[Source]:
    items = [Item(view.ref, view.author, view.flags, view.links[:_LINKS_SHOWN]) for view in entries]
    filters = {
        "kind": sorted({item.ref.kind for item in items}),
        "author": sorted({item.author for item in items}),
        "status": sorted({status for item in items for status in (item.ref.status, *item.flags)}),
    }
    pages: dict[Leaf, list[Item]] = {}
    for key, group in groupby(items, key=lambda item: item.ref.date[:7]):
        of_month = list(group)
        # Cut from the month's start, so that a new entry changes its last page only.
        for part, start in enumerate(range(0, len(of_month), MOST_ON_A_PAGE), 1):
            url, label = (
                (f"{key}-part-{part}", f"{month(key)}, part {part}") if part > 1 else (key, month(key))
            )
            pages[Leaf(f"notebook/{url}/", label)] = of_month[start : start + MOST_ON_A_PAGE][::-1]
    leaves = list(reversed(pages))
    page = edition.templates.page
    for leaf, shown in pages.items():
        yield page(leaf.url, "notebook.html", leaf.label, MonthPage(leaf, shown, leaves, filters), search=0)
    front = MonthPage(None, items[-LATEST:][::-1], leaves, filters)
    yield edition.templates.section("notebook/", "notebook.html", front)
