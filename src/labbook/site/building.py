"""One build: write the pages, render those that changed, and put the new site in place."""

from pathlib import Path

from msgspec import Struct

from labbook.site.edition import Contents
from labbook.site.frames import draw_frames_ahead, site_files
from labbook.site.output import refuse_foreign, replace_site
from labbook.site.settings import Settings
from labbook.site.sources import refuse_links
from labbook.site.writing import write_pages

_REMEMBERED = 30  # Each preview is built in a new folder, and leaves its lists of files in the cache.


class Built(Struct, frozen=True, kw_only=True):
    path: Path
    pages: int
    rendered: int
    """The pages that had changed since the last build."""
    warnings: tuple[str, ...]
    left_out: tuple[str, ...] = ()
    """Working copies whose edits are not signed, and so are not on the site."""


def build_site(contents: Contents, settings: Settings, work: Path, banner: str = "") -> Built:
    """If it fails or is killed, the last site is as it was."""
    refuse_foreign(settings.site)
    refuse_links(work / "next")
    written = write_pages(
        contents, settings, work, banner, lambda theme: draw_frames_ahead(settings, theme, contents.cache)
    )
    with contents.cache.scratch() as scratch:
        files, warnings = site_files(settings, written, contents.cache, scratch)
        changed = replace_site(settings.site, work / "next", files, contents.cache)
    contents.cache.prune("site", keep=_REMEMBERED)
    return Built(
        path=settings.site,
        pages=sum(file.path.endswith(".html") for file in files),
        rendered=sum(path.endswith(".html") for path in changed),
        warnings=(*written.warnings, *warnings),
    )
