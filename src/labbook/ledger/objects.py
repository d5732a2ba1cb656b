"""Objects: files named by their SHA-256. None is handed out unchecked."""

import copy
import os
from collections.abc import Container, Iterable, Mapping
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import TypeVar

import msgspec

from labbook.errors import CheckFailedError
from labbook.ledger import files, lookahead
from labbook.ledger.problems import RESTORE, Problem, damage, give_up, object_path

T = TypeVar("T")
MAX_OBJECT_BYTES = 45_000_000
# Were the file deleted, git would take its replacement for a rename, and two clones' redactions would conflict.
_STUB = b"redacted\n"
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"


class RedactedError(CheckFailedError):
    """The object was removed on purpose, and nothing stands in its place."""


class Objects:
    def __init__(self, folder: Path, checked: dict[str, int]) -> None:
        self.folder = folder
        self.checked = checked
        """The stamp that each file had when its hash was last found right."""
        self.tombstones: Mapping[str, str | None] = {}
        self.bytes_hashed = 0
        self._staged: Mapping[str, Path] = {}

    def with_staged(self, staged: Mapping[str, Path]) -> "Objects":
        """These objects and those of an entry that is not signed yet."""
        combined = copy.copy(self)
        combined._staged = staged
        return combined

    def with_tombstones(self, tombstones: Mapping[str, str | None]) -> "Objects":
        changed = copy.copy(self)
        changed.tombstones = tombstones
        return changed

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
        if name in self.checked or name in self.tombstones or name in self._staged:
            return self.path(name).read_bytes()
        content = self._read_and_hash(name)
        if isinstance(content, Problem):
            raise damage([content])
        return content

    def load(self, name: str | None, type: type[T]) -> T:
        """A JSON object, such as an effect's details."""
        try:
            return msgspec.json.decode(self.read(name) if name else b"null", type=type)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise damage([malformed(self.current(name or "") or "", str(error))]) from None

    def check_all(self, names: Iterable[str]) -> list[Problem]:
        """These, and each that was checked before. Hashes only the files that are new or have changed."""
        stamps, checked = lookahead.stamps(self.folder), self.checked
        suspects = {name for name in names if name not in checked}
        if stamps != checked:
            suspects.update(name for name, stamp in checked.items() if stamps.get(name) != stamp)
        return [
            problem for name in sorted(suspects - self.tombstones.keys()) if (problem := self.check(name))
        ]

    def forget_all_but(self, names: Container[str]) -> None:
        for name in [name for name in self.checked if name not in names]:
            del self.checked[name]

    def check(self, name: str) -> Problem | None:
        with suppress(OSError):
            if name in self.checked and files.stamp(os.stat(f"{self.folder}/{name}")) == self.checked[name]:
                return None
        content = self._read_and_hash(name)
        return content if isinstance(content, Problem) else None

    def sweep(self) -> list[str]:
        """Overwrite the redacted objects that are still here, or here again. They are never read."""
        swept = []
        for name in self.tombstones:
            with suppress(OSError):
                if files.read_regular(f"{self.folder}/{name}", len(_STUB))[0] != _STUB:
                    files.write_whole(self.folder / name, _STUB, durable=True)
                    swept.append(name)
        return swept

    def _read_and_hash(self, name: str) -> bytes | Problem:
        shown = object_path(name)
        try:
            content, stamp = files.read_regular(f"{self.folder}/{name}", MAX_OBJECT_BYTES)
        except PermissionError:
            return Problem("unreadable", shown, "you may not read it", "Mend its permissions with `chmod`.")
        except OSError:
            return Problem("missing", shown, "a record names this object, but it is gone", _repair(name))
        self.bytes_hashed += len(content or b"")
        if content is not None and sha256(content).hexdigest() == name:
            self.checked[name] = stamp
            return content
        if content and content.startswith(_LFS_POINTER) and name.encode() in content[:300]:
            return Problem("not-fetched", shown, "it is in Git LFS and not fetched", "Run `git lfs pull`.")
        if content == _STUB:
            return Problem(
                "altered", shown, "it was redacted, but no record that counts says so", _repair(name)
            )
        return Problem("altered", shown, "its content no longer matches its name", _repair(name))


def malformed(name: str, reason: str) -> Problem:
    cause = f"it is signed, but does not hold what its record says ({reason})"
    return Problem(
        "malformed", object_path(name), cause, f"Ask its signer how it was made, and {give_up(name)}."
    )


def _repair(name: str) -> str:
    return f"{RESTORE} If no copy is left, {give_up(name)}."
