"""Durable writes, and telling cheaply whether a file has changed since it was checked."""

import os
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import file_digest
from pathlib import Path

UNSETTLED = 0
"""The stamp of a file that must be read again next time."""


def stamp(status: os.stat_result) -> int:
    """Changes whenever the file does: no ordinary program can set a file's ctime back."""
    return hash((status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)) or 1


def settled_stamp(status: os.stat_result) -> int:
    """Take this before reading the file. One changed within the clock's last tick could change again unseen."""
    tick_ns = 20_000_000 if status.st_ctime_ns % 1_000_000_000 else 2_000_000_000
    return stamp(status) if abs(time.time_ns() - status.st_ctime_ns) > tick_ns else UNSETTLED


def stamps(folder: Path) -> dict[str, int]:
    """The stamp of each file in the folder, by name. A link to nowhere is left out, like a missing folder."""
    found = {}
    try:
        with _opened(folder) as descriptor:
            for name in os.listdir(descriptor):
                try:
                    found[name] = stamp(os.stat(name, dir_fd=descriptor))
                except OSError:
                    continue
    except FileNotFoundError:
        pass
    return found


def read_regular(path: str, limit: int) -> tuple[bytes | None, int]:
    """A file's content and stamp. No content if it is over the limit, or a pipe or device that could hang."""
    status = os.stat(path)
    stamp = settled_stamp(status)
    if not stat.S_ISREG(status.st_mode) or status.st_size > limit:
        return None, stamp
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        content = b""
        while len(content) < status.st_size and (more := os.read(descriptor, status.st_size - len(content))):
            content += more
        return content, stamp
    finally:
        os.close(descriptor)


def hash_file(path: Path | str) -> str:
    with open(path, "rb", buffering=0) as file:
        return file_digest(file, "sha256").hexdigest()


def write_whole(
    path: Path | str, content: bytes, *, through: Path | str | None = None, durable: bool = False
) -> None:
    """The file is whole or absent. A durable one also needs `sync_folder` before it is acknowledged."""
    draft = through or Path(path).with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        # Never opened if it exists: a leftover could be a link to some other file.
        with suppress(FileNotFoundError):
            os.unlink(draft)
        with open(draft, "xb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        os.replace(draft, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(draft)
        raise


def sync_folder(folder: Path) -> None:
    with _opened(folder) as descriptor:
        os.fsync(descriptor)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Exclude other processes. The lock is on the folder itself, so a crash leaves nothing to clean up."""
    import fcntl

    with _opened(folder) as descriptor:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
