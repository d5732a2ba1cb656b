"""Has a plain `mkdocs build` or `mkdocs serve` verify the ledger and write the pages first. It adds no content."""

import logging
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.plugins import BasePlugin, event_priority
from mkdocs.structure.files import Files
from mkdocs.structure.nav import Navigation

from labbook.errors import LabbookError
from labbook.notebook.book import open as open_notebook
from labbook.site.output import refuse_foreign
from labbook.site.rendering import add_theme, date_pages, keep_out_of_navigation
from labbook.site.scaffold import WORK
from labbook.site.settings import read_settings


class LabbookPlugin(BasePlugin):  # type: ignore[type-arg, no-untyped-call]
    @event_priority(100)
    def on_config(self, config: MkDocsConfig) -> None:
        file = Path(config.config_file_path).resolve()
        try:
            book, settings = open_notebook(file.parent), read_settings(file)
            refuse_foreign(Path(config.site_dir))
            self._written = book._write_pages(settings)
        except LabbookError as error:
            raise PluginError(str(error)) from None
        for warning in self._written.warnings:
            logging.getLogger("mkdocs.plugins.labbook").warning(warning)
        add_theme(config, book.root / WORK / "theme")
        config.watch += [str(path) for path in book._site_inputs(settings) if path.exists()]

    def on_files(self, files: Files, /, *, config: MkDocsConfig) -> None:
        keep_out_of_navigation(files, self._written.sources)

    def on_nav(self, nav: Navigation, /, *, config: MkDocsConfig, files: Files) -> None:
        date_pages(files, self._written.updated)
