"""The site's folder. A new site is assembled beside it and takes its place in one step.

Files that did not change are hard links. The folder that was swapped out is kept as the start of the next site,
since making and removing a folder for every page would cost more than all the rest of a small rebuild.
"""

import ctypes
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from labbook.errors import RefusedError
from labbook.ledger.cache import Cache
from labbook.site.scaffold import is_built_site
from labbook.site.sources import Source, key_of, remove_file, walk, write_file

_AT_WORKING_DIRECTORY, _EXCHANGE = -100, 2


def refuse_foreign(site: Path) -> None:
    visible = site.exists() and any(not name.startswith(".") for name in os.listdir(site))
    if visible and not is_built_site(site):
        raise RefusedError(
            f"{site} holds files that labbook did not build, and building would replace them. "
            "Move them, or set site_dir in mkdocs.yml to another folder."
        )


def replace_site(site: Path, spare: Path, files: Sequence[Source], cache: Cache) -> list[str]:
    """Gives the paths of the files that had to be written."""
    item = f"site/{key_of(str(site)).hex()[:16]}"
    known = cache.load(item, dict[str, tuple[bytes, int, int, int]]) or {}
    kept = {f.path: known[f.path] for f in files if known.get(f.path) == (f.key, *_stamp(f"{site}/{f.path}"))}
    spare.mkdir(exist_ok=True)
    missing = set(kept)
    for path, file in list(walk(spare)):
        if path in kept and file.inode() == kept[path][-1]:
            missing.remove(path)
        else:
            remove_file(spare, path)
    for path in missing:
        os.makedirs(f"{spare}/{path}".rpartition("/")[0], exist_ok=True)  # noqa: PTH103
        _link(f"{site}/{path}", f"{spare}/{path}")
    written = {}
    for source in files:
        if source.path not in kept:
            write_file(f"{spare}/{source.path}", source.make())
            written[source.path] = (source.key, *_stamp(f"{spare}/{source.path}"))
    site.mkdir(parents=True, exist_ok=True)
    # As mkdocs does, leave hidden files alone: the folder may be a checkout of the published branch.
    hidden = list(site.glob(".*"))
    for each in hidden:
        if each.is_dir():
            shutil.copytree(each, spare / each.name, symlinks=True, copy_function=_link, dirs_exist_ok=True)
        else:
            _link(str(each), str(spare / each.name))
    _exchange(spare, site)
    cache.save(item, kept | written)
    # Nothing that the new site lacks stays behind.
    if hidden or not kept:
        shutil.rmtree(spare)
    else:
        for path in known.keys() - kept.keys():
            remove_file(spare, path)
    return list(written)


def _stamp(path: str) -> tuple[int, int, int]:
    """Without the time of the last change to the inode, which each new link moves."""
    try:
        status = os.lstat(path)
    except OSError:
        return -1, 0, 0
    return status.st_size, status.st_mtime_ns, status.st_ino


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
