"""The files outside the ledger after a redaction: working copies are mended, and the user's own are pointed out."""

import fcntl
import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from labbook.errors import RefusedError
from labbook.findings import copies
from labbook.ledger import files
from labbook.ledger.effects import Amend, Version
from labbook.ledger.folder import read_wording
from labbook.ledger.objects import MAX_OBJECT_BYTES
from labbook.notebook import entry_copies
from labbook.notebook.snapshot import Snapshot
from labbook.receipts import journal
from labbook.redaction.entries import EntryRedaction
from labbook.redaction.search import Search
from labbook.redaction.secret import Secret

_WORKING_FOLDERS = ("entries", "findings", "queries", journal.FOLDER)
_NEVER_SEARCHED = (".git", ".venv", "node_modules", "__pycache__")


def scrub_copies(root: Path, secret: Secret) -> None:
    """In place, so that edits which are not signed yet are kept."""
    if secret.is_empty:
        return
    for path in (path for folder in _WORKING_FOLDERS for path in _files_under(root / folder)):
        # A run that is going on holds its journal's lock. That file is reported instead.
        with suppress(BlockingIOError), path.open("rb", buffering=0) as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            content = file.read()
            if (scrubbed := secret.scrub_bytes(content)) != content:
                files.write_whole(path, scrubbed, durable=True)


def rename_copies(root: Path, after: Snapshot) -> None:
    """A copy's file name holds its entry's name. The start of the id, which ends it, never changes."""
    state = after.state
    renamed = {
        entry_id[:8]: entry_id
        for entry_id in state.listed()
        if state.records[entry_id].text in after.objects.tombstones
    }
    for path in _files_under(root / "entries"):
        if path.suffix == ".md" and (entry_id := renamed.get(path.stem[-8:])):
            path.replace(entry_copies.path_of(root, state, entry_id))


def reword_copy(root: Path, after: Snapshot, entry: EntryRedaction) -> None:
    state = after.state
    path = entry_copies.path_of(root, state, entry.entry_id)
    if path.exists() and {"title", "prose"}.intersection(entry.pieces):
        wording = read_wording(after.objects, state.records[state.wordings(entry.entry_id)[-1]])
        with suppress(RefusedError):
            words = entry_copies.read(path)
            wording = entry.reworded(replace(wording, title=words.title, body=words.body))
        entry_copies.write(root, state, entry.entry_id, wording)


def findings_of(snapshot: Snapshot, record_ids: Collection[str]) -> set[str]:
    return {
        e.finding for i in record_ids for e in snapshot.state.records[i].effects if isinstance(e, Version)
    }


def rewrite_copies(
    root: Path, after: Snapshot, record_ids: Collection[str], findings: Collection[str]
) -> None:
    """From what is signed, for copies that a merge or a marker has left saying something else."""
    state = after.state
    amended = (e.target for i in record_ids for e in state.records[i].effects if isinstance(e, Amend))
    for entry_id in {*record_ids, *amended}:
        if entry_copies.path_of(root, state, entry_id).exists():
            wording = read_wording(after.objects, state.records[state.wordings(entry_id)[-1]])
            entry_copies.write(root, state, entry_id, wording)
    differing = [name for name in findings if copies.is_edited(root, after.findings, name)]
    for name in differing:
        if signed := copies.last_signed(after.findings, name):
            for path in (copies.page_path(name), copies.query_path(name, signed.query)):
                (root / path).unlink(missing_ok=True)
    if differing:
        copies.restore(root, after.findings)


def files_holding(root: Path, search: Search, paths: Iterator[Path] | None = None) -> list[Path]:
    """By content or by name; by default, among all in the notebook's folder but the ledger."""
    if not search.secret.texts:
        return []
    found = []
    for path in paths or _files_under(root, besides=["ledger"]):
        with suppress(OSError):
            content = path.read_bytes() if path.stat().st_size <= MAX_OBJECT_BYTES else b""
            if search.secret.is_in(path.name) or search.file(path, content) != content:
                found.append(path)
    return sorted(found)


def unnamed_objects(root: Path, named: Collection[str]) -> Iterator[Path]:
    """What crashed writers left."""
    return _files_under(root / "ledger" / "objects", besides=named)


def _files_under(folder: Path, besides: Collection[str] = ()) -> Iterator[Path]:
    """`besides` are names in the folder itself. No link is followed: a stranger's could point at any file."""
    if folder.is_symlink():
        return
    with suppress(OSError), os.scandir(folder) as found:
        for each in [each for each in found if each.name not in besides]:
            if each.is_file(follow_symlinks=False):
                yield folder / each.name
            elif each.is_dir() and each.name not in _NEVER_SEARCHED:
                yield from _files_under(folder / each.name)
