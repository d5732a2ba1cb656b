"""Tells what a command wrote from what was there before it started. No file is moved, changed or deleted."""

import glob
import mmap
import os
import time
from collections.abc import Collection, Sequence
from contextlib import ExitStack, suppress
from hashlib import sha256
from pathlib import Path
from typing import Literal

from msgspec import Struct

from labbook.errors import RefusedError
from labbook.ledger import files
from labbook.receipts.details import Output
from labbook.receipts.inputs import files_in
from labbook.receipts.journal import Plan
from labbook.receipts.masking import Mask

_MOST_WATCHED = 100
_BLOCK_BYTES = 1 << 20


class Produced(Struct, frozen=True):
    outputs: tuple[Output, ...]
    to_read: dict[str, str]
    """The absolute path and the hash of each file that holds the run's rows."""
    problem: str | None
    """Why those files may not be recorded unasked."""
    is_whole: bool
    """Every output that was declared to hold rows was written."""


class _Earlier:
    """A file that was there before the launch."""

    def __init__(self, path: Path, stack: ExitStack, watch: bool) -> None:
        if files.settled_stamp(path.stat()) == files.UNSETTLED:
            # A write within the same tick of the file system's clock would not show.
            time.sleep(0.025 if path.stat().st_ctime_ns % 1_000_000_000 else 2)
        self._path, self._status = path, path.stat()
        self._digest = files.hash_file(path)
        self._page: mmap.mmap | None = None
        if watch and self._status.st_size:
            # A private change to a mapped page is lost when the file is truncated, as opening it to write
            # does. Nothing else tells a rewrite with the same bytes from `touch`, or from an append.
            with suppress(OSError, ValueError), path.open("rb") as file:
                self._page = stack.enter_context(mmap.mmap(file.fileno(), 1, access=mmap.ACCESS_COPY))
                self._page[0] = self._mark = self._page[0] ^ 0xFF

    def state(self) -> Literal["written", "appended", "stale"]:
        before, now = self._status, self._path.stat()
        if files.stamp(now) == files.stamp(before):
            return "stale"
        if now.st_ino != before.st_ino or now.st_size < before.st_size or not before.st_size:
            return "written"
        if (self._page is not None and self._page[0] != self._mark) or not self._starts_as_before():
            return "written"
        return "appended" if now.st_size > before.st_size else "stale"

    def _starts_as_before(self) -> bool:
        digest, left = sha256(), self._status.st_size
        with self._path.open("rb") as file:
            while block := file.read(min(left, _BLOCK_BYTES)):
                digest.update(block)
                left -= len(block)
        return digest.hexdigest() == self._digest


class Outputs(ExitStack):
    def __init__(self, outputs: Sequence[Path], artifacts: Sequence[Path], mask: Mask) -> None:
        """Each path is absolute, and is a file, a folder or a glob."""
        super().__init__()
        self._declared = dict.fromkeys(artifacts, True) | dict.fromkeys(outputs, False)
        self._mask = mask
        if odd := next((p for p in self._declared if p.exists() and not (p.is_file() or p.is_dir())), None):
            raise RefusedError(
                f"The output {odd} is not a file or a folder. Have the command write to a file."
            )
        found = {path for declared in self._declared for path in _matching(declared)}
        newest = sorted(found, key=lambda path: -path.stat().st_mtime_ns)
        self._earlier = {path: _Earlier(path, self, n < _MOST_WATCHED) for n, path in enumerate(newest)}

    def produced(self, resumed: Collection[Path]) -> Produced:
        """`resumed` are the files or folders that the command is meant to add to."""
        outputs, to_read, problems, is_whole = [], {}, [], True
        artifacts = {
            p for declared, artifact in self._declared.items() if artifact for p in _matching(declared)
        }
        for declared, artifact in self._declared.items():
            found = _matching(declared)
            states = {
                path: self._earlier[path].state() if path in self._earlier else "written" for path in found
            }
            fresh = [path for path in found if states[path] != "stale"]
            holding_rows = [] if artifact else _holding_rows(declared, fresh, artifacts)
            for path in fresh:
                shown, digest = self._mask.path(path), files.hash_file(path)
                outputs.append(
                    Output(shown, states[path], digest, path.stat().st_size, path not in holding_rows)
                )
                if path in holding_rows:
                    to_read[str(path)] = digest
                    if states[path] == "appended" and not any(map(path.is_relative_to, resumed)):
                        problems.append(f"{shown} still starts with what it held before the command ran.")
            shown = self._mask.path(declared)
            if not fresh:
                outputs.append(Output(shown, "stale" if found else "missing", artifact=artifact))
            if not artifact and not holding_rows:
                stale = " What is there is from before it ran." if found and not fresh else ""
                problems.append(f"The command wrote no results to {shown}.{stale}")
                is_whole = False
        return Produced(tuple(dict.fromkeys(outputs)), to_read, " ".join(problems) or None, is_whole)


def sources(notebook: Path, plan: Plan, scratch: Path) -> list[Path]:
    """What to read for a command's rows. A folder is read as a folder, through links to its new files alone."""
    outputs = (Path(os.path.normpath(notebook / name)) for name in plan.outputs)
    mirrors = {path: scratch / f"output-{n}" / path.name for n, path in enumerate(outputs) if path.is_dir()}
    found = []
    for path in (Path(os.path.normpath(notebook / name)) for name in plan.written):
        folder = next((folder for folder in mirrors if path.is_relative_to(folder)), None)
        if folder:
            link = mirrors[folder] / path.relative_to(folder)
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(path)
        found.append(mirrors[folder] if folder else path)
    return list(dict.fromkeys(found))


def _matching(declared: Path) -> list[Path]:
    """A name that exists is never taken for a glob."""
    if declared.is_dir():
        return sorted(files_in(declared))
    if declared.exists() or not glob.has_magic(str(declared)):
        return [declared] if declared.is_file() else []
    base = next(parent for parent in declared.parents if parent.is_dir())
    return sorted(filter(Path.is_file, base.glob(str(declared.relative_to(base)))))


def _holding_rows(declared: Path, fresh: list[Path], artifacts: Collection[Path]) -> Collection[Path]:
    if declared.is_file():
        return fresh
    from labbook.readers.files import is_result_file

    in_folder = declared.is_dir()
    return {
        path
        for path in fresh
        if path not in artifacts and (not in_folder or is_result_file(path.relative_to(declared)))
    }
