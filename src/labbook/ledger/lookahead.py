"""Stamps a long folder in a child process, while a command imports its libraries and loads its index.

A thread would not do: each of thousands of `stat` calls would wait its turn for the interpreter.
"""

import os
import threading
import time
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from labbook.ledger import files

_LONG_FOLDER_BYTES = 100_000
"""The size of the folder itself, which is about a thousand names. A shorter one is not worth a process."""
_GOOD_FOR_SECONDS = 2


class _Child(Struct, frozen=True):
    process: int
    pipe: int
    started: float
    folder_stamp: int


_children: dict[Path, _Child] = {}


def start(folder: Path) -> None:
    """Only for a program of labbook's own: a library must not fork its caller."""
    with suppress(OSError):
        status = folder.stat()
        if status.st_size < _LONG_FOLDER_BYTES or folder in _children or threading.active_count() > 1:
            return
        folder_stamp, (read_end, write_end) = files.settled_stamp(status), os.pipe()
        if not (process := os.fork()):
            _report(folder, write_end)
        os.close(write_end)
        _children[folder] = _Child(process, read_end, time.monotonic(), folder_stamp)


def stamps(folder: Path) -> dict[str, int]:
    """As `files.stamps`. A child's look is used once, and only if it is recent and no file has come or gone."""
    if child := _children.pop(folder, None):
        is_recent = time.monotonic() - child.started < _GOOD_FOR_SECONDS
        with suppress(OSError, msgspec.DecodeError):
            with open(child.pipe, "rb", buffering=0) as pipe:
                report = pipe.readall()
            os.waitpid(child.process, 0)
            if is_recent and files.stamp(folder.stat()) == child.folder_stamp:
                return msgspec.msgpack.decode(report, type=dict[str, int])
    return files.stamps(folder)


def _report(folder: Path, write_end: int) -> None:
    try:
        # Whoever reads the command's output, or waits for a sibling, must not wait for this process too.
        os.dup2(write_end, 0)
        os.closerange(1, write_end + 1)
        with open(0, "wb") as pipe:
            pipe.write(msgspec.msgpack.encode(files.stamps(folder)))
    finally:
        os._exit(0)
