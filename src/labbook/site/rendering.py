"""Runs mkdocs.

Material spends most of a build drawing the same frame round every page. So it is given the user's own pages and
one stand-in for each place that a page of labbook's can have, and those frames are filled afterwards.
"""

import logging
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import jinja2
from mkdocs.commands.build import build
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import MkDocsException
from mkdocs.plugins import BasePlugin
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.nav import Navigation

from labbook.errors import RefusedError
from labbook.site.scaffold import WORK
from labbook.site.settings import Settings, load_config
from labbook.site.sources import Source
from labbook.site.templating import compiled_templates
from labbook.site.writing import Written


def run_mkdocs(
    settings: Settings, written: Written, stand_ins: Mapping[str, str] | None, into: Path, cache: Path
) -> list[str]:
    """Without `stand_ins` it renders every page. Gives its warnings."""
    with _logged() as warnings:
        try:
            config = _configure(settings, written.folder, into)
            config.plugins["labbook"] = _Plugin(written, stand_ins, config, cache)
            build(config)
        except (MkDocsException, jinja2.TemplateError) as error:
            causes = "\n  ".join([*warnings, str(error)])
            raise RefusedError(
                f"mkdocs could not build the site:\n  {causes}\nMend {settings.file.name} or the page named."
            ) from None
    return warnings


def add_theme(config: MkDocsConfig, theme: Path) -> None:
    """Under the user's own `custom_dir`, if they have one."""
    if str(theme) not in config.theme.dirs:
        config.theme.dirs.insert(1 if config.theme.custom_dir else 0, str(theme))


def keep_out_of_navigation(files: Files, sources: Sequence[Source]) -> Files:
    """The navigation is part of every page, so entries in it would make the site grow with their square."""
    for source in sources:
        if not source.own and (file := files.src_uris.get(source.path)):
            file.inclusion = _inclusion(source.path)
    return files


def date_pages(files: Files, updated: str) -> None:
    """The sitemap would otherwise carry the day of the build."""
    for file in files.documentation_pages():
        if file.page:
            file.page.update_date = updated


def _inclusion(path: str) -> InclusionLevel:
    return InclusionLevel.NOT_IN_NAV if path.count("/") > 1 else InclusionLevel.INCLUDED


def _configure(settings: Settings, work: Path, into: Path) -> MkDocsConfig:
    raw = load_config(settings.file, run_tags=True)
    plugins = raw.get("plugins", ["search"])
    if isinstance(plugins, dict):
        plugins = [{name: options} for name, options in plugins.items()]
    raw["plugins"] = [p for p in plugins or () if "labbook" not in (p if isinstance(p, dict) else [p])]
    if isinstance(theme := raw.get("theme"), dict) and theme.get("custom_dir") == f"{WORK}/theme":
        theme["custom_dir"] = str(work / "theme")  # A preview has its own.
    config = MkDocsConfig(config_file_path=str(settings.file))
    config.load_dict(
        raw | {"docs_dir": str(work / "pages"), "site_dir": str(into), "site_url": settings.url or None}
    )
    errors, doubts = config.validate()
    if errors or (doubts and config.strict):
        raise MkDocsException("; ".join(f"{name}: {problem}" for name, problem in errors or doubts))
    for name, doubt in doubts:
        logging.getLogger("mkdocs").warning("%s: %s", name, doubt)
    add_theme(config, work / "theme")
    return config


class _Loader(jinja2.FileSystemLoader):
    def list_templates(self) -> list[str]:
        """Leaves out hidden folders. mkdocs discards their files anyway, and Material has 14,000 icons in one."""
        found = set()
        for top in self.searchpath:
            for folder, inner, names in os.walk(top):
                inner[:] = [name for name in inner if not name.startswith(".")]
                found |= {f"{folder}/{name}"[len(top) + 1 :] for name in names}
        return sorted(found)


class _SomeFiles(Files):
    """Renders the files that it is given, and lets them link to the rest."""

    def __init__(self, files: list[File], rest: set[str], make: Callable[[str], File]) -> None:
        super().__init__(files)
        self._rest, self._make = rest, make

    def get_file_from_path(self, path: str) -> File | None:
        return super().get_file_from_path(path) or (self._make(path) if path in self._rest else None)


class _Plugin(BasePlugin):  # type: ignore[type-arg, no-untyped-call]
    def __init__(
        self, written: Written, stand_ins: Mapping[str, str] | None, config: MkDocsConfig, cache: Path
    ) -> None:
        self._written, self._stand_ins = written, stand_ins
        environment = config.theme.get_env()
        environment.loader = _Loader(config.theme.dirs)
        environment.bytecode_cache = compiled_templates(cache)
        environment.optimized = False  # As for labbook's own templates.
        config.theme.get_env = lambda: environment  # type: ignore[method-assign]

    def on_pre_build(self, *, config: MkDocsConfig) -> None:
        if self._stand_ins is not None:
            # Empty, so mkdocs is spared listing pages that it will not render.
            config.docs_dir = config.site_dir

    def on_files(self, files: Files, /, *, config: MkDocsConfig) -> Files:
        sources = self._written.sources
        if self._stand_ins is None:
            return keep_out_of_navigation(files, sources)
        config.docs_dir = str(self._written.folder / "pages")

        def make(path: str) -> File:
            return File(path, config.docs_dir, config.site_dir, config.use_directory_urls)

        own = {source.path for source in sources if source.own}
        chosen = [file for file in files if file.src_uri not in own] + [make(path) for path in sorted(own)]
        for path, markdown in self._stand_ins.items():
            chosen.append(file := make(path))
            file.content_string, file.inclusion = markdown, _inclusion(path)
        return _SomeFiles(chosen, {source.path for source in sources}, make)

    def on_nav(self, nav: Navigation, /, *, config: MkDocsConfig, files: Files) -> None:
        date_pages(files, self._written.updated)


class _Collector(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())


@contextmanager
def _logged() -> Iterator[list[str]]:
    logger, collector = logging.getLogger("mkdocs"), _Collector()
    logger.addHandler(collector)
    try:
        yield collector.messages
    finally:
        logger.removeHandler(collector)
