"""A preview that follows the notebook. It is built apart from the site, so no draft can be published."""

import html
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from mkdocs.livereload import LiveReloadServer

from labbook.errors import LabbookError, RefusedError
from labbook.site.watching import Watcher

_FAILURE_PAGE = (
    '<!doctype html><meta charset="utf-8"><meta http-equiv="refresh" content="2">'
    '<title>No preview</title><pre style="white-space: pre-wrap">{}</pre>'
)


class _Server(LiveReloadServer):
    def ask_for_rebuild(self) -> None:
        with self._rebuild_cond:
            self._want_rebuild = True
            self._rebuild_cond.notify_all()

    def server_bind(self) -> None:
        """Bound once, ahead of serving, so that the port is known and a busy one is refused first."""
        if not getattr(self, "server_port", None):
            super().server_bind()


class Preview:
    def __init__(self, host: str, port: int, site: Path, site_url: str) -> None:
        self._site = site
        self._failure: str | None = None
        mount = urlsplit(site_url or "/").path
        try:
            self._server = _Server(lambda: None, host, port, str(site), mount)
            self._server.server_bind()
            self._server.server_activate()
        except (OSError, OverflowError) as error:
            raise RefusedError(
                f"Cannot listen on {host} port {port}: {error}. Choose another with --port."
            ) from None
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self._server.server_port}{mount}"
        self._server.error_handler = self._error_page

    def run(
        self,
        build: Callable[[], object],
        root: Path,
        watched: Sequence[Path],
        ready: Callable[[str], None],
        report: Callable[[str], None],
    ) -> None:
        """Builds, and again after each change, until interrupted. A first build that fails ends it."""

        def rebuild() -> None:
            try:
                with watcher.paused:
                    build()
                self._failure = None
            except (LabbookError, OSError) as error:
                # The last preview may hold numbers that no longer stand, so the error takes its place.
                shutil.rmtree(self._site, ignore_errors=True)
                self._failure = str(error)
                report(f"Error: {error}")

        self._server.builder = rebuild
        watcher = Watcher(root, watched, self._server.ask_for_rebuild)
        build()
        watcher.start()
        try:
            with suppress(KeyboardInterrupt):
                ready(self.url)
                self._server.serve()  # type: ignore[no-untyped-call]
        finally:
            watcher.stopped.set()

    def close(self) -> None:
        self._server.shutdown()

    def _error_page(self, code: int) -> bytes | None:
        if self._failure:
            return _FAILURE_PAGE.format(html.escape(self._failure)).encode()
        missing = self._site / f"{code}.html"
        return missing.read_bytes() if missing.exists() else None
