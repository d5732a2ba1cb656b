"""The files that mkdocs reads, and keeping a folder of them up to date at the cost of what changed."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from hashlib import sha256
from operator import attrgetter
from pathlib import Path

import msgspec
from msgspec import Struct

from labbook.errors import RefusedError
from labbook.ledger import files
from labbook.ledger.cache import Cache

_KEPT = ".gitkeep"


class Source(Struct, frozen=True):
    path: str
    key: bytes
    """Covers all that the content depends on, so the content is made only when this changes."""
    make: Callable[[], bytes | Path]
    own: bool = False
    """Whether the user wrote it."""

    @classmethod
    def of(cls, path: str, content: bytes, *, own: bool = False) -> "Source":
        return cls(path, sha256(content).digest(), lambda: content, own)

    @classmethod
    def copy(cls, path: str, file: Path, *, own: bool = False) -> "Source":
        return cls(path, key_of(files.settled_stamp(file.stat()) or files.hash_file(file)), lambda: file, own)


def key_of(*values: object) -> bytes:
    """It need not cover the code: keys are kept only in the cache, which other code does not trust."""
    try:
        encoded = msgspec.msgpack.encode(values, enc_hook=repr)
    except OverflowError:  # A result can hold integers past 64 bits.
        encoded = msgspec.json.encode(values, enc_hook=repr)
    return sha256(encoded).digest()


def walk(folder: Path | str, prefix: str = "") -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Each file below the folder with its relative path. A link is listed, never followed."""
    with os.scandir(folder) as listing:
        found = list(listing)
    for item in found:
        if item.is_dir(follow_symlinks=False):
            yield from walk(item.path, f"{prefix}{item.name}/")
        else:
            yield prefix + item.name, item


def refuse_links(*folders: Path) -> None:
    """A clone could hold a link to any folder, which `mirror` would then empty."""
    for folder in folders:
        if folder.resolve() != folder:
            raise RefusedError(
                f"{folder} is or lies behind a symbolic link. Remove the link: labbook writes here."
            )


def mirror(sources: Iterable[Source], folder: Path, memory: Cache) -> list[Source]:
    """Make the folder hold these files and no others. Each is made as it comes. Gives them by path."""
    item = f"site/{key_of(str(folder)).hex()[:16]}"
    known = memory.load(item, dict[str, tuple[bytes, int]]) or {}
    present = {path: files.stamp(file.stat(follow_symlinks=False)) for path, file in walk(folder)}
    present.pop(_KEPT, None)
    given, written, changed = [], {}, []
    for source in sources:
        given.append(source)
        written[source.path] = (source.key, present.pop(source.path, 0))
        if known.get(source.path) != written[source.path]:
            changed.append((source, source.make()))  # All are made first, so a failure changes nothing.
    for path in present:
        remove_file(folder, path)
    for source, content in changed:
        write_file(path := f"{folder}/{source.path}", content)
        written[source.path] = (source.key, files.stamp(os.stat(path)))
    if changed or present:
        memory.save(item, written)
    return sorted(given, key=attrgetter("path"))


def remove_file(folder: Path, path: str) -> None:
    """With the folders that this leaves empty."""
    (folder / path).unlink(missing_ok=True)
    with suppress(OSError):
        for parent in Path(path).parents[:-1]:
            (folder / parent).rmdir()


def write_file(path: str, content: bytes | Path) -> None:
    """Always a new file: the old one could be a link to another."""
    try:
        os.makedirs(path.rpartition("/")[0])  # noqa: PTH103
    except FileExistsError:
        Path(path).unlink(missing_ok=True)
    if isinstance(content, Path):
        shutil.copyfile(content, path)
    else:
        with open(path, "xb") as file:
            file.write(content)
