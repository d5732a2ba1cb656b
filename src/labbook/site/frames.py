"""The theme's frame for each place in the site, and pages set in those frames.

A framed page is the one that `mkdocs build` makes of the same Markdown.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import quote

from msgspec import Struct

from labbook.errors import RefusedError
from labbook.ledger import files
from labbook.ledger.cache import Cache
from labbook.site import search, sitemap
from labbook.site.page_files import PageFile
from labbook.site.pages import SECTIONS
from labbook.site.settings import Settings
from labbook.site.sources import Source, key_of, walk
from labbook.site.writing import Written

_SLOT = "labbook-slot-"
_CONTENT = f"<h1>{_SLOT}content</h1>"
_SLOTS = re.compile(f"({_CONTENT}|{_SLOT}(?:title|1|3))")
# Every second step of an address is a name, and a page's frame differs from its siblings' in that name alone.
_PLACES = (
    "entries/{1}/",
    "notebook/{1}/",
    "corrections/{1}/",
    "findings/{1}/",
    "findings/{1}/rows/{3}/",
    "data/{1}/",
    "releases/{1}/",
)


class _Frames(Struct, frozen=True):
    key: bytes
    frames: dict[str, list[str]]
    """By the stand-in's address: text and slots in turn."""
    files: dict[str, bytes]
    """All else that mkdocs made."""
    warnings: list[str]


def site_files(
    settings: Settings, written: Written, cache: Cache, scratch: Path
) -> tuple[list[Source], list[str]]:
    """Every file of the site, and mkdocs' warnings. Some files are read from `scratch`."""
    if not settings.plain:
        return _rendered_whole(settings, written, cache, scratch)
    generated = [source for source in written.sources if not source.own]
    pages = {s.path.removesuffix("index.md"): s for s in generated if s.path.endswith(".md")}
    read = partial(PageFile.read, written.folder / "pages")
    listed = SECTIONS | {url: read(url).title for url in pages if f"{url}index.md" in settings.nav}
    made = _frames(settings, written, listed, cache, scratch)
    found = {path: Source.of(path, content) for path, content in made.files.items()}
    found |= {s.path: s for s in _files_in(scratch) if s.path not in found}

    def framed(url: str) -> bytes:
        page, steps = read(url), quote(url).split("/")
        names = {f"{_SLOT}{index}": steps[index] for index in range(1, len(steps) - 1, 2)}
        place = (
            url
            if url in listed
            else "/".join(f"{_SLOT}{i}" if i % 2 and s else s for i, s in enumerate(steps))
        )
        filling = names | {_CONTENT: page.html, f"{_SLOT}title": page.title}
        return "".join(filling.get(piece, piece) for piece in made.frames[place]).encode()

    for url, source in pages.items():
        found[f"{url}index.html"] = Source(f"{url}index.html", made.key + source.key, partial(framed, url))
    for source in generated:
        if not source.path.endswith(".md"):
            found[source.path] = Source(
                source.path, source.key, partial((written.folder / "pages").joinpath, source.path)
            )
    if search.INDEX in found:
        found[search.INDEX] = search.index(made.files[search.INDEX], pages, read, cache)
    own = [url for url in sitemap.addresses_in(made.files[sitemap.PATH]) if _SLOT not in url]
    found |= {s.path: s for s in sitemap.sitemaps(settings.url, pages, own, written.updated)}
    return list(found.values()), made.warnings


def draw_frames_ahead(settings: Settings, theme_alone: Written, cache: Cache) -> None:
    """Caches the frames of a site with no pages of the user's. For any other, the theme is at least compiled."""
    if settings.plain:
        # In strict mode mkdocs refuses a navigation whose pages are not written yet.
        with cache.scratch() as scratch, suppress(RefusedError):
            _frames(settings, theme_alone, SECTIONS, cache, scratch)


def _rendered_whole(
    settings: Settings, written: Written, cache: Cache, scratch: Path
) -> tuple[list[Source], list[str]]:
    from labbook.site.rendering import run_mkdocs

    warnings = run_mkdocs(settings, written, None, scratch, cache.folder)
    return list(_files_in(scratch)), warnings


def _frames(
    settings: Settings, written: Written, listed: dict[str, str], cache: Cache, scratch: Path
) -> _Frames:
    own = [(source.path, source.key) for source in written.sources if source.own]
    pages = [page for page in own if page[0].endswith(".md")]
    key = key_of(settings.fingerprint, settings.url, _installed(), written.theme, listed, pages)[:16]
    # The user's Markdown may include other files, and its links are checked as it is rendered.
    if not own and (known := cache.load("site/frames", _Frames)) and known.key == key:
        return known
    from labbook.site.rendering import run_mkdocs

    places = {place.format(*(f"{_SLOT}{index}" for index in range(4))): f"{_SLOT}title" for place in _PLACES}
    stand_ins = {
        f"{url}index.md": PageFile(title, 0, _CONTENT).text() for url, title in (places | listed).items()
    }
    warnings = run_mkdocs(settings, written, stand_ins, scratch, cache.folder)
    frames = {url: _SLOTS.split(_take(scratch / url / "index.html").decode()) for url in places | listed}
    wanted = [search.INDEX, sitemap.PATH] if own else [path for path, _ in walk(scratch)]
    made = _Frames(key, frames, {p: _take(scratch / p) for p in wanted if (scratch / p).exists()}, warnings)
    if not own:
        cache.save("site/frames", made)
    return made


def _take(path: Path) -> bytes:
    content = path.read_bytes()
    path.unlink()
    return content


def _files_in(folder: Path) -> Iterator[Source]:
    for path, file in walk(folder):
        yield Source(path, bytes.fromhex(files.hash_file(file.path)), partial(Path, file.path))


def _installed() -> list[int]:
    """Changes when mkdocs or Material is installed again, and imports neither."""
    specs = (find_spec(name) for name in ("mkdocs", "material"))
    return [files.stamp(Path(spec.origin).stat()) for spec in specs if spec and spec.origin]
