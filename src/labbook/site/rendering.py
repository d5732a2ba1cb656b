"""Runs mkdocs over the pages that changed. The result is the same, byte for byte, as running it over all."""

import logging
import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import msgspec
from mkdocs.commands.build import build
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import MkDocsException
from mkdocs.plugins import BasePlugin
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.nav import Navigation
from mkdocs.structure.pages import Page

from labbook.errors import RefusedError
from labbook.site.scaffold import WORK
from labbook.site.settings import Settings
from labbook.site.sources import Source, key_of, walk
from labbook.site.templating import compiled_templates

SEARCH_INDEX = "search/search_index.json"
_LIBRARIES = ("mkdocs", "mkdocs-material")


class Rendered(msgspec.Struct, frozen=True):
    keys: dict[str, bytes]
    """For each file of the site that has a source, what it was made from."""
    kept: list[str]
    """The files that were not written, since the last site has them."""
    pages_kept: int
    warnings: list[str]


class Job(msgspec.Struct, frozen=True, kw_only=True):
    settings: Settings
    sources: Sequence[Source]
    work: Path
    """Holds pages/ and theme/."""
    into: Path
    last_site: Path
    reusable: Mapping[str, bytes]
    """The `keys` of those files of the last site that are untouched."""
    updated: str
    cache: Path


def render(job: Job) -> Rendered:
    with _logged() as warnings:
        try:
            config = _configure(job)
            plugin = config.plugins["labbook"] = _OnlyChanged(job, config)
            build(config, dirty=True)
        except (MkDocsException, jinja2.TemplateError) as error:
            causes = "\n  ".join([*warnings, str(error)])
            raise RefusedError(
                f"mkdocs could not build the site:\n  {causes}\nMend {job.settings.file.name} or the page named."
            ) from None
    kept = [file.dest_uri for file in plugin.files if not file.changed]
    kept_pages = {file.url for file in plugin.files if file.page and not file.changed}
    _merge_search(job, kept_pages)
    return Rendered(plugin.keys | {SEARCH_INDEX: b""}, kept, len(kept_pages), warnings)


def add_theme(config: MkDocsConfig, theme: Path) -> None:
    """Under the user's own `custom_dir`, if they have one."""
    if str(theme) not in config.theme.dirs:
        config.theme.dirs.insert(1 if config.theme.custom_dir else 0, str(theme))


def keep_out_of_navigation(files: Files, sources: Sequence[Source]) -> Files:
    """The navigation is part of every page, so entries in it would make the site grow with their square."""
    for source in sources:
        if not source.own and (file := files.get_file_from_path(source.path)):
            file.inclusion = (
                InclusionLevel.NOT_IN_NAV if source.path.count("/") > 1 else InclusionLevel.INCLUDED
            )
    return files


def date_pages(files: Files, updated: str) -> None:
    """The sitemap would otherwise carry the day of the build."""
    for file in files.documentation_pages():
        if file.page:
            file.page.update_date = updated


def _configure(job: Job) -> MkDocsConfig:
    raw = dict(job.settings.raw)
    plugins = raw.get("plugins", ["search"])
    if isinstance(plugins, dict):
        plugins = [{name: options} for name, options in plugins.items()]
    if isinstance(plugins, list):
        raw["plugins"] = [
            p for p in plugins if p != "labbook" and not (isinstance(p, dict) and "labbook" in p)
        ]
    config = MkDocsConfig(config_file_path=str(job.settings.file))
    config.load_dict(raw | {"docs_dir": str(job.work / "pages"), "site_dir": str(job.into)})
    errors, doubts = config.validate()
    if errors or (doubts and config.strict):
        raise MkDocsException("; ".join(f"{name}: {problem}" for name, problem in errors or doubts))
    for name, doubt in doubts:
        logging.getLogger("mkdocs").warning("%s: %s", name, doubt)
    published = str(job.settings.file.parent / WORK / "theme")
    config.theme.dirs = [str(job.work / "theme") if d == published else d for d in config.theme.dirs]
    add_theme(config, job.work / "theme")
    return config


class _File(File):
    changed = True

    def is_modified(self) -> bool:
        return self.changed


class _Loader(jinja2.FileSystemLoader):
    def list_templates(self) -> list[str]:
        """Leaves out hidden folders. mkdocs discards their files anyway, and Material has 14,000 icons in one."""
        found = set()
        for top in self.searchpath:
            for folder, inner, names in os.walk(top):
                inner[:] = [name for name in inner if not name.startswith(".")]
                found |= {f"{folder}/{name}"[len(top) + 1 :] for name in names}
        return sorted(found)


class _OnlyChanged(BasePlugin):  # type: ignore[type-arg, no-untyped-call]
    def __init__(self, job: Job, config: MkDocsConfig) -> None:
        self.job = job
        self.sources = {source.path: source for source in job.sources}
        self.files: list[_File] = []
        self.keys: dict[str, bytes] = {}
        # What another plugin puts in a page could depend on anything.
        self.alone = set(config.plugins) <= {"material/search"}
        environment = config.theme.get_env()
        environment.loader = _Loader(config.theme.dirs)
        environment.bytecode_cache = compiled_templates(job.cache)
        config.theme.get_env = lambda: environment  # type: ignore[method-assign]

    def on_pre_build(self, *, config: MkDocsConfig) -> None:
        # The sources are known, so mkdocs is spared searching the folder for them.
        if self.alone:
            config.docs_dir = str(self.job.into)

    def on_files(self, files: Files, /, *, config: MkDocsConfig) -> Files:
        if not self.alone:
            return keep_out_of_navigation(files, self.job.sources)
        config.docs_dir = str(self.job.work / "pages")
        make = partial(_File, dest_dir=config.site_dir, use_directory_urls=config.use_directory_urls)
        self.files = [make(f.src_uri, f.src_dir) for f in files if f.src_uri not in self.sources]
        self.files += [make(path, config.docs_dir) for path in self.sources]
        return keep_out_of_navigation(Files(self.files), self.job.sources)

    def on_nav(self, nav: Navigation, /, *, config: MkDocsConfig, files: Files) -> Navigation:
        date_pages(files, self.job.updated)
        self.files = [file for file in self.files if file.inclusion.is_included()]
        frame = self._frame(nav, config)
        search_is_lost = "material/search" in config.plugins and SEARCH_INDEX not in self.job.reusable
        for file in self.files:
            source = self.sources.get(file.src_uri)
            key = self.keys[file.dest_uri] = frame + (source.key if source else b"")
            is_page = file.page is not None
            # The user's Markdown may include other files, and its links are checked as it is rendered.
            always = is_page and (not source or source.own or search_is_lost)
            file.changed = always or self.job.reusable.get(file.dest_uri) != key
        return nav

    def on_pre_page(self, page: Page, /, *, config: MkDocsConfig, files: Files) -> Page:
        source = self.sources.get(page.file.src_uri)
        if source and not source.own:
            page.render = partial(_take_as_written, page)  # type: ignore[method-assign]
        return page

    def _frame(self, nav: Navigation, config: MkDocsConfig) -> bytes:
        """All that surrounds a page's own content: settings, theme and navigation."""
        listed = []
        for page in nav.pages:
            page.read_source(config)
            source = self.sources.get(page.file.src_uri)
            listed.append((page.url, page.title, source.key if source and source.own else None))
        custom = [folder for folder in config.theme.dirs if "site-packages" not in Path(folder).parts]
        theme = [sorted((path, Path(file).read_bytes()) for path, file in walk(f)) for f in custom]
        return key_of(self.job.settings.fingerprint, [version(name) for name in _LIBRARIES], listed, theme)[
            :12
        ]


def _take_as_written(page: Page, *_: object) -> None:
    """A page of labbook's is one block of HTML, which Markdown would parse only to hand back."""
    page.content = (page.markdown or "").strip()


def _merge_search(job: Job, kept_urls: Collection[str]) -> None:
    path = job.into / SEARCH_INDEX
    if not path.exists():
        return
    index: dict[str, Any] = msgspec.json.decode(path.read_bytes())
    by_page = defaultdict(list)
    if kept_urls:
        for section in msgspec.json.decode((job.last_site / SEARCH_INDEX).read_bytes())["docs"]:
            url = section["location"].partition("#")[0]
            if (url or "./") in kept_urls:
                by_page[url].append(section)
    for section in index["docs"]:
        by_page[section["location"].partition("#")[0]].append(section)
    index["docs"] = [section for url in sorted(by_page) for section in by_page[url]]
    path.write_bytes(msgspec.json.encode(index))


class _Collector(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())


@contextmanager
def _logged() -> Iterator[list[str]]:
    """mkdocs' warnings, but for the one against partial builds: their gaps are filled here."""

    def is_news(record: logging.LogRecord) -> bool:
        return not str(record.msg).startswith("A 'dirty' build")

    everything, building = logging.getLogger("mkdocs"), logging.getLogger(build.__module__)
    collector = _Collector()
    everything.addHandler(collector)
    building.addFilter(is_news)
    try:
        yield collector.messages
    finally:
        everything.removeHandler(collector)
        building.removeFilter(is_news)
