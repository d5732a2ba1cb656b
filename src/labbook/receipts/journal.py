"""What a run needs if its process dies: how its rows are to be recorded, and those logged so far.

It is the only copy of those rows, so it is kept in the notebook and not in a cache. Its writer holds a lock on
it, which is how others tell a run that is going on from one that was killed.
"""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from labbook.errors import RefusedError
from labbook.ledger import files
from labbook.ledger.record import HASH
from labbook.receipts import tagged_json
from labbook.receipts.details import ReceiptDetails

FOLDER = ".unfinished-runs"
_IGNORE = (
    b"# Rows of runs that are not in the ledger yet. Do not delete: see `labbook run --unfinished`.\n*\n"
)
_SYNC_SECONDS = 1
_FLAGS = os.O_RDWR | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW


class Plan(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A journal's first line."""

    table: str | None
    options: dict[str, Any] = {}
    """For recording and for signing, with each REF resolved to an id."""
    outputs: tuple[str, ...] = ()
    """Like the paths of `written`, relative to the notebook."""
    written: dict[str, str] = {}
    """The hash of each file that holds a finished command's rows."""
    partial: bool = False
    """The command left another of its outputs unwritten."""
    receipt: ReceiptDetails | None = None
    """How the command ended, in case labbook is killed while it reads the rows."""


class BusyError(RefusedError):
    """Another process has the journal."""


def path_of(notebook: Path, launch: str) -> Path:
    return notebook / FOLDER / f"{launch}.jsonl"


def launches(notebook: Path) -> list[str]:
    """The ids of those that have a journal here."""
    try:
        names = os.listdir(notebook / FOLDER)
    except FileNotFoundError:
        return []
    return [name[:-6] for name in sorted(names) if name.endswith(".jsonl") and HASH.fullmatch(name[:-6])]


def prepare(notebook: Path) -> None:
    ignore = notebook / FOLDER / ".gitignore"
    if not ignore.exists():
        ignore.parent.mkdir(exist_ok=True)
        files.write_whole(ignore, _IGNORE)


def is_held(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


def read_plan(path: Path) -> Plan | None:
    unreadable = (FileNotFoundError, msgspec.ValidationError, *tagged_json.DECODING_ERRORS)
    with suppress(*unreadable), path.open("rb") as file:
        return msgspec.convert(tagged_json.decode(file.readline()), Plan)
    return None


def _plan_line(plan: Plan) -> bytes:
    fields = msgspec.to_builtins(plan, builtin_types=tagged_json.TAGGED_TYPES)
    return f"{tagged_json.encode(fields)}\n".encode()


def lines(path: Path) -> Iterator[bytes]:
    """One for each row. A last line with no end was being written when the process died: `log` never returned."""
    with suppress(FileNotFoundError), path.open("rb") as file:
        file.readline()
        yield from (line for line in file if line.endswith(b"\n") and not line.isspace())


def count_rows(path: Path) -> int:
    return sum(1 for _ in lines(path))


class Journal:
    def __init__(self, path: Path, plan: Plan | None = None) -> None:
        """Starts a journal with `plan`, or takes over one whose writer is gone."""
        self.path = path
        self._descriptor = os.open(path, _FLAGS, 0o600)
        self._synced = time.monotonic()
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | (0 if plan else fcntl.LOCK_NB))
        except BlockingIOError:
            os.close(self._descriptor)
            raise BusyError("That run is still going on. Wait for it, or stop it first.") from None
        if plan:
            self.append(_plan_line(plan))

    def append(self, line: bytes) -> None:
        """One system call: the line outlives this process at once, and the machine after the next sync."""
        written = os.write(self._descriptor, line)
        if written < len(line):
            os.ftruncate(self._descriptor, os.fstat(self._descriptor).st_size - written)
            raise RefusedError(f"The row was not logged: the disk that holds {self.path.parent} is full.")
        if time.monotonic() - self._synced > _SYNC_SECONDS:
            self.sync()

    def replan(self, plan: Plan) -> None:
        """For a command's journal, which has no rows."""
        os.ftruncate(self._descriptor, 0)
        self.append(_plan_line(plan))

    @property
    def is_gone(self) -> bool:
        return not os.fstat(self._descriptor).st_nlink

    def restore(self) -> None:
        """Write it back if it was deleted under a live run, as `git clean -x` would."""
        if self.is_gone:
            prepare(self.path.parent.parent)
            with open(self._descriptor, "rb") as deleted:
                self._descriptor = os.open(self.path, _FLAGS, 0o600)
                fcntl.flock(self._descriptor, fcntl.LOCK_EX)
                deleted.seek(0)
                with open(self._descriptor, "ab", closefd=False) as restored:
                    restored.writelines(deleted)

    def sync(self) -> None:
        self.restore()
        os.fsync(self._descriptor)
        files.sync_folder(self.path.parent)
        self._synced = time.monotonic()

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)

    def close(self) -> None:
        fcntl.flock(self._descriptor, fcntl.LOCK_UN)  # A forked worker may still have it open.
        os.close(self._descriptor)
