"""The site's folder. A new site is assembled beside it and takes its place in one step."""

import ctypes
import os
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from labbook.errors import RefusedError
from labbook.ledger.cache import Cache
from labbook.site.scaffold import is_built_site
from labbook.site.sources import key_of

_AT_WORKING_DIRECTORY, _EXCHANGE = -100, 2


def refuse_foreign(site: Path) -> None:
    if (
        site.exists()
        and any(not name.startswith(".") for name in os.listdir(site))
        and not is_built_site(site)
    ):
        raise RefusedError(
            f"{site} holds files that labbook did not build, and building would replace them. "
            "Move them, or set site_dir in mkdocs.yml to another folder."
        )


class Output:
    def __init__(self, site: Path, staging: Path, cache: Cache) -> None:
        self.site = site
        self.staging = staging
        self._cache = cache
        self._item = f"site/{key_of(str(site)).hex()[:16]}"

    def __enter__(self) -> "Output":
        refuse_foreign(self.site)
        self._clear_staging()
        self.staging.mkdir()
        return self

    def __exit__(self, *_: object) -> None:
        self._clear_staging()

    def reusable(self) -> dict[str, bytes]:
        """What each file of the last site was made from, unless something has touched the file since."""
        known = self._cache.load(self._item, dict[str, tuple[bytes, int]]) or {}
        return {path: key for path, (key, stamp) in known.items() if self._stamp(path) == stamp}

    def replace(self, keys: Mapping[str, bytes], kept: Iterable[str]) -> None:
        folders = {""}
        for path in kept:
            folder = path.rpartition("/")[0]
            if folder not in folders:
                folders.add(folder)
                os.makedirs(f"{self.staging}/{folder}", exist_ok=True)  # noqa: PTH103
            _link(f"{self.site}/{path}", f"{self.staging}/{path}")
        self.site.mkdir(parents=True, exist_ok=True)
        # As mkdocs does, leave hidden files alone: the folder may be a checkout of the published branch.
        for hidden in self.site.glob(".*"):
            if hidden.is_dir():
                shutil.copytree(hidden, self.staging / hidden.name, symlinks=True, copy_function=_link)
            else:
                _link(str(hidden), str(self.staging / hidden.name))
        _exchange(self.staging, self.site)
        self._cache.save(self._item, {path: (key, self._stamp(path) or 0) for path, key in keys.items()})

    def _stamp(self, path: str) -> int | None:
        """Without the time of the last change to the inode, which each new link moves."""
        try:
            status = os.lstat(f"{self.site}/{path}")
        except OSError:
            return None
        return hash((status.st_size, status.st_mtime_ns, status.st_ino))

    def _clear_staging(self) -> None:
        if self.staging.is_symlink():
            self.staging.unlink()
        shutil.rmtree(self.staging, ignore_errors=True)


def _link(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:  # Some file systems have no hard links.
        shutil.copy2(source, target)


def _exchange(first: Path, second: Path) -> None:
    system, one, other = ctypes.CDLL(None), os.fsencode(first), os.fsencode(second)
    if hasattr(system, "renameat2"):  # Linux
        failed = system.renameat2(_AT_WORKING_DIRECTORY, one, _AT_WORKING_DIRECTORY, other, _EXCHANGE)
    else:  # macOS
        failed = not hasattr(system, "renamex_np") or system.renamex_np(one, other, _EXCHANGE)
    if failed:
        aside = first.with_name(f"{first.name}-last")
        shutil.rmtree(aside, ignore_errors=True)
        second.rename(aside)
        try:
            first.rename(second)
        except BaseException:
            aside.rename(second)
            raise
        aside.rename(first)
