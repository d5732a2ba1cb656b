"""Hashes what a run is given."""

import os
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from pathlib import Path

from labbook.errors import RefusedError
from labbook.ledger import files
from labbook.receipts.details import Fingerprint
from labbook.receipts.masking import Mask

MAX_FILES = 1_000_000
_NOT_INPUTS = frozenset({".git", "__pycache__", ".DS_Store", ".unfinished-runs"})


class Inputs:
    def __init__(self, paths: Sequence[Path], mask: Mask) -> None:
        """The paths are absolute."""
        self._stamps: dict[Path, tuple[str, dict[Path, int]]] = {}
        self.fingerprints = tuple(self._fingerprint(path, mask.path(path)) for path in dict.fromkeys(paths))

    def changed(self) -> tuple[str, ...]:
        """The inputs of which a file has been written to or removed since it was hashed."""
        return tuple(shown for shown, stamps in self._stamps.values() if _stamps(stamps) != stamps)

    def _fingerprint(self, path: Path, shown: str) -> Fingerprint:
        if not (path.is_file() or path.is_dir()):
            cause = "it is not a file or a folder" if path.exists() else "there is no such file or folder"
            raise RefusedError(
                f"Cannot hash the input {shown}: {cause}. Check the name and the current folder."
            )
        try:
            members = sorted(files_in(path), key=os.fsencode) if path.is_dir() else [path]
            self._stamps[path] = shown, _stamps(members)
            digests = [files.hash_file(member) for member in members]
            size = sum(member.stat().st_size for member in members)
        except OSError as error:
            raise RefusedError(f"Cannot hash the input {error.filename}: {error.strerror}.") from None
        if not path.is_dir():
            return Fingerprint(shown, digests[0], size)
        listing = sha256()
        for digest, member in zip(digests, members, strict=True):
            listing.update(os.fsencode(f"{digest}  {member.relative_to(path)}\0"))
        return Fingerprint(shown, listing.hexdigest(), size, len(members))


def files_in(folder: Path) -> Iterator[Path]:
    """The regular files below a folder. Links are followed, to each folder once."""

    def fail(error: OSError) -> None:
        raise error

    seen, count = {os.path.realpath(folder)}, 0
    for parent, folders, names in os.walk(folder, onerror=fail, followlinks=True):
        real = {os.path.realpath(f"{parent}/{n}"): n for n in sorted(folders) if n not in _NOT_INPUTS}
        folders[:] = [name for path, name in real.items() if path not in seen]
        seen.update(real)
        if (count := count + len(names)) > MAX_FILES:
            raise RefusedError(f"{folder} holds over {MAX_FILES:,} files, the limit. Name an archive of it.")
        paths = (Path(parent, name) for name in names if name not in _NOT_INPUTS)
        yield from filter(Path.is_file, paths)


def _stamps(paths: Iterable[Path]) -> dict[Path, int]:
    return {path: files.stamp(path.stat()) for path in paths if path.exists()}
