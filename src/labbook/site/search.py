"""The index that the theme's search reads. Only pages that changed are indexed again."""

import re
from collections.abc import Callable, Mapping
from html import escape, unescape
from urllib.parse import quote

import msgspec

from labbook.ledger.cache import Cache
from labbook.site.page_files import PageFile
from labbook.site.sources import Source, key_of

INDEX = "search/search_index.json"
_UNSEARCHED = re.compile(
    r"""<(\w++)[^>]*\ (?:data-search-exclude|id="(?!table-))[^>]*+>  # a marked element, or a section's heading
    [^<]*+(?:<(?!/\1>)[^<]*+)*+</\1>  # up to the first tag that closes one of its kind""",
    re.VERBOSE,
)
_INLINE_TAG = re.compile(r"</?(?:a|b|i|em|strong|s|code|span|ins)\b[^>]*>")
_TAG = re.compile(r"<[^>]*>")


def index(own: bytes, pages: Mapping[str, Source], read: Callable[[str], PageFile], cache: Cache) -> Source:
    """`own` is the theme's index of the user's own pages. `pages` are by address."""

    def make() -> bytes:
        known = cache.load("site/search", dict[bytes, bytes]) or {}
        documents = {
            page.key: known[page.key] if page.key in known else _document(url, read(url))
            for url, page in pages.items()
        }
        cache.save("site/search", documents)
        whole = msgspec.json.decode(own)
        whole["docs"] += [msgspec.Raw(document) for document in documents.values() if document]
        return msgspec.json.encode(whole)

    return Source(INDEX, key_of(own, [page.key for page in pages.values()]), make)


def _document(url: str, page: PageFile) -> bytes:
    if not page.weight:
        return b""
    text = unescape(_TAG.sub(" ", _INLINE_TAG.sub("", _UNSEARCHED.sub("", page.html))))
    title, words = (escape(" ".join(each.split()), quote=False) for each in (unescape(page.title), text))
    return msgspec.json.encode(
        {"location": quote(url), "title": title, "text": f"<p>{words}</p>", "boost": page.weight}
    )
