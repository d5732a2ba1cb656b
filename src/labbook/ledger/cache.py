"""What need not be worked out twice. Any of it may be deleted at any time.

It lives in the user's cache folder and is sealed with a secret from their config folder, so an item that was
edited, or copied from another machine or notebook, is ignored and made again.
"""

import hmac
import os
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from hashlib import sha256
from pathlib import Path
from typing import TypeVar

import msgspec

from labbook.ledger import files, home

T = TypeVar("T")
_SEAL_BYTES = 32
_ABANDONED_AFTER_SECONDS = 24 * 3600


class Cache:
    """Item names are relative paths such as `findings/<digest>`. A name must cover all that the item depends on."""

    def __init__(self, notebook: Path) -> None:
        self._key = sha256(os.fsencode(notebook)).hexdigest()[:24]
        self._emptied: list[Path] = []
        weakref.finalize(self, _remove_empty, self._emptied)

    @property
    def folder(self) -> Path:
        return self._place[0]

    def load(self, name: str, type: type[T]) -> T | None:
        try:
            content = (self.folder / name).read_bytes()
            payload = memoryview(content)[_SEAL_BYTES:]
            if hmac.compare_digest(content[:_SEAL_BYTES], self._seal(name, payload)):
                return msgspec.msgpack.decode(payload, type=type)
        except (OSError, msgspec.DecodeError):
            pass
        return None

    def save(self, name: str, value: object) -> None:
        payload = msgspec.msgpack.encode(value)
        path = self.folder / name
        with suppress(OSError):  # A full disk costs speed, not the command.
            path.parent.mkdir(parents=True, exist_ok=True)
            files.write_whole(path, self._seal(name, payload) + payload)

    def file(self, name: str, build: Callable[[Path], object]) -> Path:
        """A file for another program to read, made by `build` unless an untouched one is here."""
        path = self.folder / name
        if not self.holds(name):
            path.parent.mkdir(parents=True, exist_ok=True)
            with self.scratch() as scratch:
                draft = scratch / path.name
                build(draft)
                digest = files.hash_file(draft)
                draft.replace(path)
            self.save(f"{name}.seal", (digest, files.UNSETTLED))
        return path

    def holds(self, name: str) -> bool:
        """Whether `file` made this file and nothing has changed it since."""
        sealed = self.load(f"{name}.seal", tuple[str, int])
        if sealed is None:
            return False
        try:
            status = (self.folder / name).stat()
            if files.stamp(status) == sealed[1]:
                return True
            stamp = files.settled_stamp(status)
            if files.hash_file(self.folder / name) != sealed[0]:
                return False
        except OSError:
            return False
        self.save(f"{name}.seal", (sealed[0], stamp))
        return True

    def prune(self, subfolder: str, keep: int) -> None:
        """Drop all but the newest `keep` files."""
        with suppress(OSError):
            paths = list((self.folder / subfolder).iterdir())
            if len(paths) > keep:
                for path in sorted(paths, key=lambda path: -path.stat().st_mtime_ns)[keep:]:
                    path.unlink()

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A folder for one job. It is here, and not in /tmp, so that a redaction reaches what a crash left."""
        folder = self._scratch_root / os.urandom(8).hex()
        try:
            self._emptied.pop().rename(folder)
        except (IndexError, OSError):
            folder.mkdir(parents=True)
        try:
            yield folder
        finally:
            # Removing a folder is slow, so it is kept for the next job, which gets it under a new name.
            with suppress(OSError):
                for name in os.listdir(folder):
                    _remove(folder / name)
                self._emptied.append(folder)

    @contextmanager
    def blank(self) -> Iterator["Cache"]:
        """A cache that holds nothing, and is thrown away afterwards."""
        with self.scratch() as folder:
            blank = Cache(folder)
            blank._place = folder, os.urandom(32)
            yield blank

    def clear(self) -> None:
        """Jobs that are running keep their scratch folders."""
        for path in self.folder.glob("*"):
            if path.name != "scratch":
                _remove(path)

    def clear_everywhere(self, notebook_id: str) -> None:
        """With what crashes left, and for the notebook's other clones and former folders on this machine."""
        for folder in {
            self.folder,
            *(label.parent for label in self.folder.parent.glob(f"*/notebook-{notebook_id}")),
        }:
            for path in folder.glob("*"):
                _remove(path)

    def label(self, notebook_id: str) -> None:
        with suppress(OSError):
            (self.folder / f"notebook-{notebook_id}").touch()

    @cached_property
    def _scratch_root(self) -> Path:
        root = self.folder / "scratch"
        with suppress(OSError):
            for left in root.iterdir():
                if time.time() - left.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                    _remove(left)
        return root

    @cached_property
    def _place(self) -> tuple[Path, bytes]:
        try:
            secret, folder = home.config_folder() / "cache-seal", home.cache_folder() / self._key
            if not secret.exists():
                home.create_secret(secret, os.urandom(32))
            folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            if os.access(folder, os.W_OK):
                return folder, secret.read_bytes()
        except (OSError, RuntimeError):
            pass
        # No home to write to, as in some containers: the cache lasts as long as the process.
        import tempfile

        self._temporary = tempfile.TemporaryDirectory(prefix="labbook-")
        return Path(self._temporary.name), os.urandom(32)

    def _seal(self, name: str, payload: bytes | memoryview) -> bytes:
        seal = hmac.new(self._place[1], f"{_build()}\0{self._key}\0{name}\0".encode(), "sha256")
        seal.update(payload)
        return seal.digest()


@cache
def _build() -> int:
    """Changes with the installed code, so that no version trusts what another worked out."""
    package, libraries = Path(__file__).parents[1], Path(msgspec.__file__).parents[1]
    # Installing or upgrading anything, DuckDB included, changes the folder that holds the libraries.
    stamps = [files.stamp(libraries.stat()), files.stamp(Path(__file__).stat())]
    if package.parent != libraries:  # A checkout, which an edit or a pull changes in place.
        for folder, subfolders, names in os.walk(package):
            subfolders[:] = [name for name in subfolders if name != "__pycache__"]
            with suppress(FileNotFoundError):
                stamps += [files.stamp(os.stat(f"{folder}/{name}")) for name in names]
    return hash(frozenset(stamps))


def _remove_empty(folders: list[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        import shutil

        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
