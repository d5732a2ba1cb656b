"""The ledger folder: reads what changed since it was last verified, and appends to it."""

import os
import stat
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import Struct

from labbook.errors import CheckFailedError
from labbook.ledger import files
from labbook.ledger import record as records
from labbook.ledger.cache import Cache
from labbook.ledger.chain import Chain, check_chain
from labbook.ledger.objects import Objects
from labbook.ledger.problems import Problem, damage, record_path, restore
from labbook.ledger.record import HASH, MAX_RECORD_BYTES, NewerFormatError, Record, Wording

_GIT_FILES = {
    ".gitattributes": "# Git must not change line endings here: files are named by their hashes.\n* -text\n",
    ".gitignore": "# No ignore rule from above may drop a file from the ledger.\n!*\n/.incoming\n.DS_Store\n",
}
Label = tuple[str, str]
"""An entry's name and title."""


class _Index(Struct):
    """What has been verified, with the stamp that each file had then."""

    records: dict[str, Record] = {}
    record_stamps: dict[str, int] = {}
    object_stamps: dict[str, int] = {}
    labels: dict[str, Label] = {}
    tombstones: dict[str, str | None] = {}


class Ledger:
    chain: Chain
    """Set by `refresh`. It is a new object whenever it has to be folded again."""

    def __init__(self, root: Path, cache: Cache | None) -> None:
        """Without a cache, every byte is read and checked."""
        self.folder = root / "ledger"
        self._records_folder = self.folder / "records"
        self._cache = cache
        self._index = (cache and cache.load("index", _Index)) or _Index()
        self.objects = Objects(self.folder / "objects", self._index.object_stamps)
        self._checked = False
        self._folder_mark: int | None = None
        self._saved = self._work()
        self._mutex = threading.RLock()
        self._locked = False

    @property
    def labels(self) -> Mapping[str, Label]:
        """By record id."""
        return self._index.labels

    def create(self) -> None:
        for folder in (self._records_folder, self.objects.folder):
            folder.mkdir(parents=True, exist_ok=True)
        for name, content in _GIT_FILES.items():
            (self.folder / name).write_text(content)

    def refresh(self, *, objects: bool) -> None:
        """Take in what changed, or raise DamagedError. Whatever shows a number must ask for `objects` too."""
        with self._mutex:
            if self.problems(objects=objects):
                with self.lock():  # A listing made during another process's write can look damaged.
                    if problems := self.problems(objects=objects):
                        raise damage(problems)

    def catch_up(self) -> None:
        """`refresh` for a writer that holds the lock: free if no record came or went since its last append."""
        if self._folder_mark != self._records_folder.stat().st_mtime_ns:
            self.refresh(objects=False)

    def problems(self, *, objects: bool) -> list[Problem]:
        self._folder_mark = None
        problems = self._read_records()
        if not problems and objects:
            problems = self.objects.check_all(self.chain.object_names())
        if not problems:
            self._read_labels()
            self._save_index()
        return problems

    @contextmanager
    def lock(self) -> Iterator[None]:
        with self._mutex:
            if self._locked:
                yield
                return
            with files.locked(self.folder):
                self._locked = True
                try:
                    yield
                finally:
                    self._locked = False

    def append(
        self, record: Record, signature: bytes, objects: Mapping[str, bytes | Path], label: Label
    ) -> str:
        """Under the lock. Objects are made durable first and the record last, so an entry is whole or absent."""
        payload = records.encode(record)
        record_id = records.record_id(payload)
        path = self._records_folder / f"{record_id}.txt"
        added = []
        try:
            for name, content in objects.items():
                if problem := self.objects.check(name):
                    if problem.kind == "missing":
                        added.append(self.objects.folder / name)
                    self._write(self.objects.folder / name, content)
            files.sync_folder(self.objects.folder)
            self._write(path, payload + signature)
        except BaseException:
            if not path.exists():
                for unnamed in added:
                    unnamed.unlink(missing_ok=True)
            raise
        files.sync_folder(self._records_folder)
        self._take_in(record_id, record, label)
        return record_id

    def _write(self, path: Path, content: bytes | Path) -> None:
        data = content if isinstance(content, bytes) else content.read_bytes()
        files.write_whole(path, data, through=self.folder / ".incoming", durable=True)

    def _take_in(self, record_id: str, record: Record, label: Label) -> None:
        plain = self._checked and record.kind not in ("key", "redaction")
        if not (plain and record.signer in self.chain.members.admissions):
            self.refresh(objects=False)
            return
        self.chain.records[record_id] = self._index.records[record_id] = record
        self.chain.graph.add(record_id, record.parents)
        self._index.labels[record_id] = label
        # The kernel's own times are coarse. A time of our choosing shows even a write in the same tick.
        with suppress(OSError):
            mark = time.time_ns()
            os.utime(self._records_folder, ns=(mark, mark))
            self._folder_mark = mark

    def _read_records(self) -> list[Problem]:
        index = self._index
        found: dict[str, Record] = {}
        unreadable, problems = set(), []
        for name, stamp in files.stamps(self._records_folder).items():
            record_id = name.removesuffix(".txt")
            if index.record_stamps.get(name) == stamp:
                found[record_id] = index.records[record_id]
            elif not name.startswith("."):
                read = self._read_record(name)
                if isinstance(read, Problem):
                    problems.append(read)
                    unreadable.add(record_id)
                else:
                    found[record_id] = index.records[record_id] = read
        if self._checked and not problems and found.keys() == self.chain.records.keys():
            return []
        self._checked = False
        chain = check_chain(found, unreadable)
        if not isinstance(chain, Chain):
            return sorted(problems, key=str) + chain
        self.chain, self._checked = chain, True
        self.objects.tombstones = chain.tombstones()
        if self.objects.tombstones != index.tombstones:
            self._forget_redacted()
        return []

    def _read_record(self, name: str) -> Record | Problem:
        record_id, shown = name.removesuffix(".txt"), f"ledger/records/{name}"
        if shown != record_path(record_id) or not HASH.fullmatch(record_id):
            return Problem(
                "stray", shown, "it is not named as a record", "Give it its name back, or remove it."
            )
        path = f"{self._records_folder}/{name}"
        status = os.stat(path)
        stamp = files.settled_stamp(status)
        try:
            if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_RECORD_BYTES:
                raise records.MalformedError(f"it is not a file of at most {MAX_RECORD_BYTES:,} bytes")
            with open(path, "rb", buffering=0) as file:
                payload, signature = records.split(file.read())
            if records.record_id(payload) != record_id:
                raise records.MalformedError("its content no longer matches its name")
            record = records.parse(payload, signature)
        except NewerFormatError as error:
            raise NewerFormatError(f"Cannot read {shown}: {error}. Please upgrade labbook.") from None
        except CheckFailedError as error:
            return Problem("altered", shown, str(error), restore(shown))
        self._index.record_stamps[name] = stamp
        return record

    def _read_labels(self) -> None:
        labels = self._index.labels
        for record_id in self.chain.records.keys() - labels.keys():
            wording = read_wording(self.objects, self.chain.records[record_id])
            labels[record_id] = (wording.name, wording.title)

    def _forget_redacted(self) -> None:
        self._index.tombstones = self.objects.tombstones
        self._index.labels.clear()
        self._saved = None
        if self._cache:
            self._cache.clear()

    def _work(self) -> int | None:
        """Grows with what a fresh process would have to redo, in units of about one signature check."""
        index = self._index
        stamps = (*index.record_stamps.values(), *index.object_stamps.values())
        return len(stamps) - stamps.count(files.UNSETTLED) + self.objects.bytes_hashed // 100_000

    def _save_index(self) -> None:
        # Rewriting a large index costs more than checking a few records again.
        work = self._work() or 0
        if self._cache and (self._saved is None or work - self._saved > len(self._index.records) // 200):
            self._cache.save("index", self._index)
            self._saved = work


def read_wording(objects: Objects, record: Record) -> Wording:
    if objects.current(record.text) is None:
        return Wording(name=f"{record.date}-{record.kind}", title="(redacted)")
    return objects.load(record.text, Wording)
