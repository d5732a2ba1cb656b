"""Notices edits by looking, as mkdocs does, since not every file system reports them.

mkdocs' own watcher never rests, and on a long ledger it takes most of a core from the rebuild that it asked for.
"""

import os
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from labbook.ledger import files

_LEAST_REST_SECONDS = 0.25
_RESTS_A_LOOK = 3


class Watcher(threading.Thread):
    def __init__(self, root: Path, paths: Sequence[Path], changed: Callable[[], None]) -> None:
        """Each path is a file or a folder. Any change from now on is noticed once the thread is started."""
        super().__init__(daemon=True)
        self.paused = threading.Lock()
        """Hold it to keep the watcher from looking. What changes meanwhile is noticed afterwards."""
        self.stopped = threading.Event()
        self._root, self._paths, self._changed = root, paths, changed
        self._seen = self._look()

    def run(self) -> None:
        took = 0.0
        while not self.stopped.wait(max(_LEAST_REST_SECONDS, _RESTS_A_LOOK * took)):
            with self.paused:
                start = time.monotonic()
                before, self._seen = self._seen, self._look()
                took = time.monotonic() - start
            if self._seen != before:
                self._changed()

    def _look(self) -> dict[str, int]:
        stamps: dict[str, int] = {}
        for path in self._paths:
            self._add_stamps(str(path), stamps, follows_links=True)
        return stamps

    def _add_stamps(self, path: str, stamps: dict[str, int], *, follows_links: bool) -> None:
        """As in a build, a link leads only to a folder within the notebook, and no second link is followed."""
        with suppress(OSError):
            stamps[path] = files.stamp(os.stat(path))
            with os.scandir(path) as listing:
                for item in listing:
                    if item.is_dir(follow_symlinks=False):
                        self._add_stamps(item.path, stamps, follows_links=follows_links)
                    elif follows_links and item.is_dir() and self._root in Path(item).resolve().parents:
                        self._add_stamps(item.path, stamps, follows_links=False)
                    else:
                        with suppress(OSError):
                            stamps[item.path] = files.stamp(item.stat())
