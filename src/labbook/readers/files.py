"""Finds the files that the user means, fingerprints them, and unpacks them to plain bytes."""

import glob
import gzip
import hashlib
import os
import shutil
import stat
import sys
import threading
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Literal

from labbook.errors import RefusedError
from labbook.readers import limits
from labbook.readers.job import Job
from labbook.readers.reading import Source

# Inspect's archives use zstd, which the standard library reads only from Python 3.14.
if sys.version_info >= (3, 14):
    import zipfile

    from compression import zstd
else:
    from backports import zstd
    from backports.zstd import zipfile

Format = Literal["delimited", "json", "parquet", "workbook", "inspect"]

BLOCK_BYTES = 1 << 20
_PACKED_SUFFIXES = (".gz", ".gzip", ".zst", ".zstd")
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_TABLE_SUFFIXES = (".csv", ".tsv", ".tab")
_BINARY_SUFFIXES = (".parquet", ".pq", ".xlsx", ".xlsm", ".eval")
_SUFFIXES = (*_JSON_SUFFIXES, *_TABLE_SUFFIXES, *_BINARY_SUFFIXES)
_HIDDEN = (".", "~$", "__MACOSX")
_GZIP, _ZSTD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
_UNREADABLE = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel workbook. Save it as .xlsx or CSV",
    b"\xfd7zXZ": "compressed with xz. Unpack it, or use gzip or zstd",
    b"BZh91AY": "compressed with bzip2. Unpack it, or use gzip or zstd",
    b"SQLite format 3": "a SQLite database. Export the table as CSV",
    b"%PDF-": "a PDF. Export the table as CSV",
    b"ARROW1": "an Arrow file. Save it as Parquet",
    b"version https://git-lfs": "a Git LFS pointer. Fetch the file with `git lfs pull`",
}


class File:
    """One input. `path` leads to its unpacked bytes, by a name that means nothing to DuckDB."""

    def __init__(
        self, job: Job, name: str, stored: Path, origin: Path | None, in_folder: bool = False
    ) -> None:
        self.name = os.fsencode(name).decode(errors="replace")
        self.origin = origin
        self.in_folder = in_folder
        self.suffix = _plain_suffix(name)
        self._stored = stored
        self._before = stored.stat()
        self._digest = ""
        self._hashing = threading.Thread(target=self._hash, daemon=True)
        self.path = _unpack(job, self.name, stored)
        self.format = self._recognise()
        if job.options.encoding and self.format in ("delimited", "json"):
            self.path = _transcode(job, self.name, self.path, job.options.encoding)
            self.format = self._recognise()
        self.size = self.path.stat().st_size
        if self._before.st_size > BLOCK_BYTES:
            self._hashing.start()

    def _hash(self) -> None:
        with self._stored.open("rb") as stream:
            self._digest = hashlib.file_digest(stream, "sha256").hexdigest()

    def source(self) -> Source:
        """To be called once the rows are read: it vouches that they and the hash are of the same bytes."""
        if self._hashing.ident:
            self._hashing.join()
        if not self._digest:
            self._hash()
        after = self._stored.stat()
        if any(getattr(after, f) != getattr(self._before, f) for f in ("st_size", "st_mtime_ns", "st_ino")):
            raise RefusedError(
                f"{self.name} changed while it was read. Record it once its writer has finished."
            )
        return Source(self.name, self._digest, after.st_size)

    def _recognise(self) -> Format:
        with self.path.open("rb") as stream:
            head = stream.read(4096)
        if head.startswith(b"PAR1"):
            return "parquet"
        if head.startswith(b"PK\x03\x04"):
            with archive(self) as members:
                names = set(members.namelist())
            if names & {"header.json", "_journal/start.json"}:
                return "inspect"
            if "xl/workbook.xml" in names:
                return "workbook"
            raise RefusedError(
                f"{self.name} is a zip archive, not a workbook or an Inspect log. Unpack it first."
            )
        for magic, what in _UNREADABLE.items():
            if head.startswith(magic):
                raise RefusedError(f"{self.name} is {what}.")
        if head[257:262] == b"ustar" and b"\0" in head:
            raise RefusedError(f"{self.name} is a tar archive. Unpack it, and record the folder.")
        if not head:
            raise RefusedError(f"{self.name} is empty. Check that what writes it has finished.")
        if self.suffix in _BINARY_SUFFIXES:
            raise RefusedError(f"{self.name} is damaged, or is not a {self.suffix} file. Export it again.")
        start = b"".join(head.removeprefix(b"\xef\xbb\xbf").split())[:2]
        is_json = start in (b'{"', b"[{") or (start[:1] in b"{[" and self.suffix not in _TABLE_SUFFIXES)
        return "json" if is_json or self.suffix in _JSON_SUFFIXES else "delimited"


def _plain_suffix(name: str) -> str:
    path = Path(name.lower())
    return Path(path.stem).suffix if path.suffix in _PACKED_SUFFIXES else path.suffix


def find(job: Job, given: str) -> Iterator[tuple[Path, bool]]:
    """Each file, and whether it was found in a folder. A name that exists is never taken for a glob."""
    exact = Path(given).expanduser() if given.startswith("~/") else Path(given)
    if given and os.path.lexists(exact):
        matches = [exact]
    else:
        matches = [Path(match) for match in sorted(glob.glob(str(exact), recursive=True)) if given]  # noqa: PTH207
    if not matches:
        verb = "No file matches" if glob.has_magic(given) else "There is no file"
        raise RefusedError(f"{verb} {given or repr(given)}. Check the name and the current folder.")
    if len(matches) > 1 and any(_plain_suffix(match.name) in _SUFFIXES for match in matches):
        others = {
            match for match in matches if match.is_file() and _plain_suffix(match.name) not in _SUFFIXES
        }
        _remark_on_others(job, sorted(match.name for match in others))
        matches = [match for match in matches if match not in others]
    for match in matches:
        if match.is_dir():
            yield from ((path, True) for path in _result_files(job, match))
        else:
            yield match, False


def is_result_file(relative: Path) -> bool:
    """Whether reading a folder takes the file at this path inside it."""
    return _plain_suffix(relative.name) in _SUFFIXES and not any(
        p.startswith(_HIDDEN) for p in relative.parts
    )


def _result_files(job: Job, folder: Path) -> list[Path]:
    def fail(error: OSError) -> None:
        raise error

    found: list[Path] = []
    others: list[str] = []
    for parent, folders, names in os.walk(folder, onerror=fail):
        folders[:] = sorted(name for name in folders if not name.startswith(_HIDDEN))
        for name in sorted(name for name in names if not name.startswith(_HIDDEN)):
            if _plain_suffix(name) in _SUFFIXES:
                found.append(Path(parent, name))
            else:
                others.append(name)
        check_count(len(found))
    if not found:
        raise RefusedError(f"The folder {folder} holds no result file ({', '.join(_SUFFIXES)}).")
    _remark_on_others(job, others)
    return found


def _remark_on_others(job: Job, names: list[str]) -> None:
    if names:
        job.remarks.append(f"Not read, as they are not result files: {listed(names)}.")


def check_count(files: int) -> None:
    if files > limits.FILES:
        raise RefusedError(
            f"That is more than {limits.FILES:,} files, the limit. Record them in several steps."
        )


def listed(names: list[str]) -> str:
    return ", ".join(names[:8]) + (f" and {len(names) - 8:,} more" if len(names) > 8 else "")


def several(files: Sequence[File]) -> str:
    return files[0].name + (f" and {len(files) - 1:,} more" if len(files) > 1 else "")


def open_path(job: Job, path: Path, in_folder: bool = False) -> File:
    if not stat.S_ISREG(path.stat().st_mode):
        with path.open("rb") as pipe:
            return open_stream(job, pipe, path.name)
    path.open("rb").close()  # So that an error names the user's file and not the link.
    link = job.new_path()
    link.symlink_to(path.absolute())
    return File(job, path.name, link, path, in_folder)


def open_stream(job: Job, stream: IO[bytes], name: str) -> File:
    if stream.isatty():
        raise RefusedError("Standard input is a terminal. Pipe the rows in, or name a file.")
    job.report(f"Reading {name}")
    with (path := job.new_path()).open("wb") as copy:
        while block := stream.read(BLOCK_BYTES):
            copy.write(block.encode() if isinstance(block, str) else block)
    return File(job, name, path, None)


def check_expansion(name: str, packed: int, unpacked: int) -> None:
    if unpacked > max(limits.EXPANSION_FLOOR_BYTES, packed * limits.EXPANSION):
        raise RefusedError(
            f"{name} unpacks to more than {limits.EXPANSION} times its size, which is the limit. "
            "If that is right, unpack it yourself and record the result."
        )


def _unpack(job: Job, name: str, path: Path) -> Path:
    with path.open("rb") as packed:
        magic = packed.read(4)
        if not magic.startswith((_GZIP, _ZSTD)):
            return path
        size = path.stat().st_size
        packed.seek(0)
        try:
            with (
                gzip.GzipFile(fileobj=packed) if magic.startswith(_GZIP) else zstd.ZstdFile(packed) as stream,
                (plain := job.new_path()).open("wb") as copy,
            ):
                while block := stream.read(BLOCK_BYTES):
                    copy.write(block)
                    check_expansion(name, size, copy.tell())
                    job.report(f"Unpacking {name}", packed.tell() / size)
        except (EOFError, gzip.BadGzipFile, zlib.error, zstd.ZstdError) as error:
            raise RefusedError(
                f"{name} is cut short or damaged ({error}). Copy or export it again."
            ) from None
    return plain


def _transcode(job: Job, name: str, path: Path, encoding: str) -> Path:
    try:
        with (
            path.open(encoding=encoding, newline="") as text,
            (plain := job.new_path()).open("w", encoding="utf-8", newline="") as copy,
        ):
            shutil.copyfileobj(text, copy)
    except (LookupError, UnicodeError) as error:
        raise RefusedError(f"{name} cannot be read as {encoding}: {error}. Check --encoding.") from None
    return plain


def not_utf8(where: str) -> RefusedError:
    return RefusedError(
        f"{where} is not UTF-8 text. Save it as UTF-8, or name its encoding, "
        "such as --encoding cp1252 or --encoding utf-16."
    )


@contextmanager
def archive(file: File) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(file.path) as members:
            unpacked = sum(member.file_size for member in members.infolist())
            check_expansion(file.name, file.path.stat().st_size, unpacked)
            yield members
    except (zipfile.BadZipFile, EOFError, NotImplementedError, zlib.error, zstd.ZstdError) as error:
        raise RefusedError(
            f"{file.name} is cut short or damaged ({error}). Copy or export it again."
        ) from None
