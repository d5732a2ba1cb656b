"""Objects: files named by their SHA-256. None is handed out unchecked."""

import copy
import os
import stat
from collections.abc import Iterable, Mapping
from hashlib import sha256
from pathlib import Path
from typing import TypeVar

import msgspec

from labbook.errors import CheckFailedError
from labbook.ledger import files
from labbook.ledger.problems import Problem, damage, object_path, restore

T = TypeVar("T")
MAX_OBJECT_BYTES = 45_000_000
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"


class RedactedError(CheckFailedError):
    """The object was removed on purpose, and nothing stands in its place."""


class Objects:
    def __init__(self, folder: Path, checked: dict[str, int]) -> None:
        self.folder = folder
        self.checked = checked
        """The stamp that each file had when its hash was last found right."""
        self.tombstones: dict[str, str | None] = {}
        self.bytes_hashed = 0
        self._staged: Mapping[str, Path] = {}

    def with_staged(self, staged: Mapping[str, Path]) -> "Objects":
        """These objects and those of an entry that is not signed yet."""
        combined = copy.copy(self)
        combined._staged = staged
        return combined

    def current(self, name: str) -> str | None:
        """The object that is read in place of `name` after redactions. Cache keys should use this."""
        seen = set()
        while name in self.tombstones:
            seen.add(name)
            replacement = self.tombstones[name]
            if replacement is None or replacement in seen:
                return None
            name = replacement
        return name

    def path(self, name: str) -> Path:
        current = self.current(name)
        if current is None:
            raise RedactedError(f"{object_path(name)} was redacted.")
        if current in self._staged:
            return self._staged[current]
        if problem := self.check(current):
            raise damage([problem])
        return self.folder / current

    def read(self, name: str) -> bytes:
        return self.path(name).read_bytes()

    def load(self, name: str | None, type: type[T]) -> T:
        """A JSON object, such as an effect's details."""
        try:
            return msgspec.json.decode(self.read(name) if name else b"null", type=type)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            cause = f"it is signed, but does not hold what its record says ({error})"
            repair = "Ask its signer how it was made."
            raise damage([Problem("malformed", object_path(name or ""), cause, repair)]) from None

    def check_all(self, names: Iterable[str]) -> list[Problem]:
        """Hashes only the files that changed since they were last checked."""
        stamps, checked = files.stamps(self.folder), self.checked
        changed = (n for n in names if stamps.get(n, -1) != checked.get(n) and n not in self.tombstones)
        return [problem for name in sorted(changed) if (problem := self.check(name))]

    def check(self, name: str) -> Problem | None:
        path, shown = f"{self.folder}/{name}", object_path(name)
        try:
            status = os.stat(path)
        except OSError:
            return Problem("missing", shown, "a record names this object, but it is gone", restore(shown))
        if files.stamp(status) == self.checked.get(name):
            return None
        stamp, content = files.settled_stamp(status), b"not an object"
        if stat.S_ISREG(status.st_mode) and status.st_size <= MAX_OBJECT_BYTES:
            with open(path, "rb", buffering=0) as file:
                content = file.read()
            self.bytes_hashed += len(content)
            if sha256(content).hexdigest() == name:
                self.checked[name] = stamp
                return None
        if content.startswith(_LFS_POINTER) and name.encode() in content[:300]:
            return Problem("not-fetched", shown, "it is in Git LFS and not fetched", "Run `git lfs pull`.")
        return Problem("altered", shown, "its content no longer matches its name", restore(shown))
