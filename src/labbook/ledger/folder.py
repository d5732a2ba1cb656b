"""The ledger folder: reads what changed since it was last verified, and appends to it."""

import copy
import os
import threading
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import Struct

from labbook.errors import DamagedError, RefusedError
from labbook.ledger import files, trust
from labbook.ledger import record as records
from labbook.ledger.cache import Cache
from labbook.ledger.chain import Chain, check_chain, object_names
from labbook.ledger.effects import Recover
from labbook.ledger.graph import in_order
from labbook.ledger.history import Checkpoint, History
from labbook.ledger.labels import Label
from labbook.ledger.members import is_accepted
from labbook.ledger.objects import Objects, malformed
from labbook.ledger.problems import Problem, damage, object_path
from labbook.ledger.reading import read_changed
from labbook.ledger.record import Record, Wording
from labbook.ledger.tombstones import tombstones_of

_GIT_FILES = {
    ".gitattributes": "# Git must not change a byte here: files are named by their hashes.\n"
    "* -text -merge -ident -working-tree-encoding\n",
    ".gitignore": "# No ignore rule from above may drop a file from the ledger.\n!*\n/.incoming\n.DS_Store\n",
}


class _Index(Struct):
    """What has been verified, with the stamp that each file had then."""

    chain: Chain | None = None
    record_stamps: dict[str, int] = {}
    object_stamps: dict[str, int] = {}
    covered: int = 0
    """How many of the chain's first records have each of their objects in `object_stamps`, or redacted."""
    labels: dict[str, Label] = {}
    tombstones: dict[str, str | None] = {}
    checkpoint: Checkpoint | None = None


class Ledger:
    chain: Chain
    """Set by `refresh`. It is a new object whenever it has to be folded again."""
    history: History
    """The latest look at git."""

    def __init__(self, root: Path, cache: Cache | None) -> None:
        """Without a cache, every byte is read and checked."""
        self.root = root
        self.folder = root / "ledger"
        self.found: Mapping[str, Record] = {}
        """The records that are whole and signed, even if the ledger as a whole fails."""
        self.given_up: Collection[str] = ()
        """Objects that are about to be signed as lost, so their absence must not stop the signing."""
        self.swept: list[str] = []
        self._records_folder = self.folder / "records"
        self._cache = cache
        self._index = (cache and cache.load("index", _Index)) or _Index()
        self.objects = Objects(self.folder / "objects", self._index.object_stamps)
        self._folder_mark: int | None = None
        self._unsaved = 0
        """Work that a fresh process would have to redo, in units of about one signature check."""
        self._mutex = threading.RLock()
        self._locked = False

    @property
    def labels(self) -> Mapping[str, Label]:
        """By record id."""
        return self._index.labels

    def create(self) -> None:
        if History(self.root).held_a_notebook():
            raise RefusedError(
                f"Git's history holds a notebook in {self.root}, and a new one may not take its place. "
                "Name another folder, or bring it back with `git log -- ledger` and `git checkout COMMIT -- ledger`."
            )
        for folder in (self._records_folder, self.objects.folder):
            folder.mkdir(parents=True, exist_ok=True)
        for name, content in _GIT_FILES.items():
            files.write_whole(self.folder / name, content.encode(), durable=True)
        for folder in (self.folder, self.root, self.root.parent):
            with suppress(PermissionError):
                files.sync_folder(folder)

    def refresh(self, *, objects: bool) -> None:
        """Take in what changed, or raise DamagedError. Whatever shows a number must ask for `objects` too."""
        with self._mutex:
            if self.problems(objects=objects):
                with self.lock():  # A listing made during another process's write can look damaged.
                    if problems := self.problems(objects=objects):
                        raise damage(problems)

    def catch_up(self) -> None:
        """`refresh` for a writer that holds the lock: free if no record came or went since it last looked."""
        if self._folder_mark != self._records_folder.stat().st_mtime_ns:
            self.refresh(objects=False)

    def problems(self, *, objects: bool) -> list[Problem]:
        self._folder_mark = None
        self.history = History(self.root)
        listed = self._records_folder.stat()
        mark = None if files.settled_stamp(listed) == files.UNSETTLED else listed.st_mtime_ns
        hashed, settled = self.objects.bytes_hashed, len(self.objects.checked)
        if linked := self._linked_folders():
            return linked
        problems = self._check_records()
        if problems:
            self.objects.tombstones = tombstones_of(self.found, ()).successors
        else:
            self._apply_tombstones()
            problems = self._read_labels()
        if objects:
            problems += self._check_objects(chain_is_sound=not problems)
            problems = problems or _rival_redactions(self.chain)
        self._unsaved += len(self.objects.checked) - settled + (self.objects.bytes_hashed - hashed) // 20_000
        if not problems:
            self._folder_mark = mark
            self._save_index()
        return list({problem.path: problem for problem in reversed(problems)}.values())[::-1]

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
        self, record: Record, signature: bytes, objects: Mapping[str, bytes | Path], wording: Wording
    ) -> str:
        """Under the lock. Objects are made durable first and the record last, so an entry is whole or absent."""
        payload = records.encode(record)
        record_id = records.record_id(payload)
        path = f"{self._records_folder}/{record_id}.txt"
        if record.kind == "key" and any(isinstance(effect, Recover) for effect in record.effects):
            trust.accept([record_id])
        added = []
        try:
            for name, content in objects.items():
                if problem := self.objects.check(name):
                    if problem.kind == "missing":
                        added.append(f"{self.objects.folder}/{name}")
                    self.write(f"{self.objects.folder}/{name}", content)
            files.sync_folder(self.objects.folder)
            self.write(path, payload + signature)
            files.sync_folder(self._records_folder)
        except BaseException:
            for unacknowledged in (path, *added):
                Path(unacknowledged).unlink(missing_ok=True)
            raise
        self._take_in(record_id, record, Label.of(wording))
        return record_id

    def write(self, path: Path | str, content: bytes | Path) -> None:
        """Under the lock."""
        data = content if isinstance(content, bytes) else content.read_bytes()
        files.write_whole(path, data, through=f"{self.folder}/.incoming", durable=True)

    def _take_in(self, record_id: str, record: Record, label: Label) -> None:
        if not (self._index.chain and self._index.chain.extend(record_id, record)):
            # The record is signed and stays so. Damage that this uncovers is the next command's to report.
            with suppress(DamagedError):
                self.refresh(objects=False)
            return
        self._index.labels[record_id] = label
        # The kernel's own times are coarse. A time of our choosing shows even a write in the same tick.
        with suppress(OSError):
            mark = time.time_ns()
            os.utime(self._records_folder, ns=(mark, mark))
            self._folder_mark = mark

    def _linked_folders(self) -> list[Problem]:
        """Through a link, a stranger's tombstones could overwrite the objects of another notebook."""
        cause, repair = (
            "it is a symbolic link, which git does not follow",
            "Put the folder itself in its place.",
        )
        folders = (self.folder, self._records_folder, self.objects.folder)
        return [
            Problem("linked", str(f.relative_to(self.root)), cause, repair) for f in folders if f.is_symlink()
        ]

    def _check_records(self) -> list[Problem]:
        index = self._index
        known = index.chain.records if index.chain else {}
        if not known:
            self.history.read_ahead()
        reading = read_changed(self._records_folder, index.record_stamps)
        new = {record_id: record for record_id, record in reading.records.items() if record_id not in known}
        vanished = len(known) + len(new) != len(reading.stamps)
        self._unsaved += len(reading.records)
        if vanished:
            index.checkpoint = None
        if reading.problems or vanished or not self._extend(new):
            self.found = {name[:64]: known.get(name[:64]) or new[name[:64]] for name in reading.stamps}
            chain = check_chain(
                self.found, self.history.founding(self.found), trust.accepted(), reading.unreadable
            )
            problems = reading.problems + ([] if isinstance(chain, Chain) else chain)
            if problems or not isinstance(chain, Chain):
                dropped = self.history.dropped(self.found, trust.accepted())
                return problems + [p for p in dropped if records.id_in(p.path) not in reading.unreadable]
            index.chain, index.covered = chain, 0
            self._unsaved += len(chain.records)
        assert index.chain
        self.chain, self.found, index.record_stamps = index.chain, index.chain.records, reading.stamps
        return self._check_history()

    def _extend(self, new: Mapping[str, Record]) -> bool:
        """The usual case, which costs only what is new."""
        chain = self._index.chain
        if chain is None:
            return False
        if recoveries := chain.members.recoveries:
            accepted = trust.accepted()
            if not all(
                is_accepted(record_id, chain.records[record_id], accepted) for record_id in recoveries
            ):
                return False
        if new:
            chain = self._index.chain = copy.copy(chain)
        return all(chain.extend(record_id, new[record_id]) for record_id in in_order(new))

    def _check_history(self) -> list[Problem]:
        since = self._index.checkpoint
        if since and self.history.is_at(since):
            return []
        checked = self.history.check(self.found, trust.accepted(), since)
        if isinstance(checked, list):
            return checked
        self._index.checkpoint = checked
        self._unsaved += 30 if checked else 0
        return []

    def _check_objects(self, *, chain_is_sound: bool) -> list[Problem]:
        index, objects = self._index, self.objects
        if (
            chain_is_sound
            and index.covered
            and not objects.check_all(object_names(self.found, index.covered))
        ):
            index.covered = len(self.found)
            return []
        # Only what a record names can be a problem.
        index.covered, named = 0, object_names(self.found)
        objects.forget_all_but(named)
        problems = objects.check_all(named)
        if chain_is_sound and not problems:
            index.covered = len(self.found)
            self._unsaved += len(self.found)
        return problems

    def _read_labels(self) -> list[Problem]:
        labels, chain, problems = self._index.labels, self.chain, []
        objects = self.objects.with_tombstones({**self.objects.tombstones, **dict.fromkeys(self.given_up)})
        for record_id in chain.records.keys() - labels.keys():
            record = chain.records[record_id]
            try:
                labels[record_id] = Label.of(read_wording(objects, record))
            except DamagedError:
                name = objects.current(record.text) or record.text
                problems.append(objects.check(name) or malformed(name, "it is not an entry's wording"))
        return sorted(problems, key=str)

    def _apply_tombstones(self) -> None:
        """Also finishes a redaction that was made in another clone, or cut short by a crash."""
        successors = self.objects.tombstones = self.chain.tombstones.successors
        self.swept += self.objects.sweep()
        if successors != self._index.tombstones:
            self._index.tombstones, self._index.covered = successors, 0
            self._index.labels.clear()
            self._unsaved += len(self.chain.records)
            if self._cache:
                self._cache.clear()

    def _save_index(self) -> None:
        # Rewriting a large index costs more than checking a few records again.
        if self._cache and not self.given_up and self._unsaved > len(self.chain.records) // 200:
            self._cache.save("index", self._index)
            self._cache.label(self.chain.notebook)
            self._unsaved = 0


def read_wording(objects: Objects, record: Record) -> Wording:
    if objects.current(record.text) is None:
        return Wording(name=f"{record.date}-{record.kind}", title="(redacted)")
    return objects.load(record.text, Wording)


def _rival_redactions(chain: Chain) -> list[Problem]:
    cause = "merged branches redacted it differently, so each one's copy holds what the other removed"
    repair = "Keep only what both kept with `labbook redact --settle`."
    return [Problem("rival-redactions", object_path(name), cause, repair) for name in chain.tombstones.rivals]
