"""One build: write the pages, render those that changed, and put the new site in place."""

from pathlib import Path

from msgspec import Struct

from labbook.site.edition import Contents
from labbook.site.output import Output
from labbook.site.rendering import Job, render
from labbook.site.settings import Settings
from labbook.site.writing import write_pages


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
    written = write_pages(contents, settings, work, banner)
    with Output(settings.site, work / "next", contents.cache) as output:
        job = Job(
            settings=settings,
            sources=written.sources,
            work=work,
            into=output.staging,
            last_site=output.site,
            reusable=output.reusable(),
            updated=written.updated,
            cache=contents.cache.folder,
        )
        rendered = render(job)
        output.replace(rendered.keys, rendered.kept)
    pages = sum(source.path.endswith(".md") for source in written.sources)
    warnings = (*written.warnings, *rendered.warnings)
    return Built(path=settings.site, pages=pages, rendered=pages - rendered.pages_kept, warnings=warnings)
