"""Puts a file or a folder in place whole, or not at all. Whoever has the old one open keeps reading it."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from labbook.errors import RefusedError
from labbook.ledger import files


def refuse_inside_ledger(path: Path, notebook: Path) -> None:
    real = path.resolve()
    ledgers = (folder for folder in (real, *real.parents) if folder.name == "ledger")
    if real.is_relative_to((notebook / "ledger").resolve()) or any((f / "records").is_dir() for f in ledgers):
        raise RefusedError(f"{path} is inside ledger/, which holds only what is signed. Name another place.")


@contextmanager
def replacing_file(path: Path) -> Iterator[Path]:
    """Gives a path to write. A link to the file stays a link, and the file keeps its permissions."""
    path = path.resolve()
    with workspace(path) as folder:
        yield (draft := folder / f"new{path.suffix}")
        if path.exists():
            shutil.copymode(path, draft)
        _sync(draft)
        draft.replace(path)
    files.sync_folder(path.parent)


@contextmanager
def replacing_folder(path: Path) -> Iterator[Path]:
    """Gives an empty folder to fill. The caller has checked that the old one holds nothing of the user's."""
    path = path.resolve()
    with workspace(path) as folder:
        (draft := folder / "new").mkdir()
        yield draft
        for member in draft.rglob("*"):
            _sync(member)
        old = path.rename(folder / "old") if path.exists() else None
        try:
            draft.rename(path)
        except BaseException:
            if old and not path.exists():
                old.rename(path)
            raise
    files.sync_folder(path.parent)


@contextmanager
def workspace(beside: Path) -> Iterator[Path]:
    """A folder on the same file system, so that a rename from it is atomic."""
    folder = beside.with_name(f".labbook-{os.urandom(6).hex()}.tmp")
    try:
        folder.mkdir(parents=True, mode=0o700)
    except OSError as error:
        raise RefusedError(
            f"Cannot write in {beside.parent}: {error.strerror}. Name another place."
        ) from None
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
