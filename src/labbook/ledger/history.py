"""Holds the ledger against git: no record that was committed on this branch may be gone."""

import threading
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from labbook.errors import CheckFailedError
from labbook.ledger import record as records
from labbook.ledger.chain import examine
from labbook.ledger.graph import in_order
from labbook.ledger.problems import RESTORE, Problem, record_path
from labbook.ledger.record import NewerFormatError, Record, id_in
from labbook.ledger.repository import Committed, Repository, UnreadableHistoryError
from labbook.phrases import count

_RECORDS = "ledger/records"


class Checkpoint(Struct, frozen=True):
    """Every record committed up to `commit` was found in the ledger, or can never count."""

    head_mark: str
    depth_mark: int
    commit: str | None
    accepted: frozenset[str]


class History:
    """One look at git. Git is run only for what is asked."""

    def __init__(self, root: Path) -> None:
        self.repository = Repository.around(root)
        self.unreadable: str | None = None
        self._reader: threading.Thread | None = None
        self._walked: tuple[list[str], list[Committed]] | None = None
        self._marks = (
            (self.repository.head_mark(), self.repository.depth_mark()) if self.repository else ("", 0)
        )

    def read_ahead(self) -> None:
        """Have git walk the whole history while the signatures are being checked."""
        self._reader = threading.Thread(target=self._walk, daemon=True)
        self._reader.start()

    def is_at(self, checkpoint: Checkpoint) -> bool:
        return self._marks == (checkpoint.head_mark, checkpoint.depth_mark)

    def check(
        self, found: Mapping[str, Record], accepted: frozenset[str], since: Checkpoint | None
    ) -> Checkpoint | list[Problem] | None:
        """`since` may be given only if no record has left the ledger since. None if git could not say."""
        if self.repository and since and since.commit and since.depth_mark == self._marks[1]:
            with suppress(UnreadableHistoryError):
                commits = self.repository.commits("HEAD", f"^{since.commit}")
                if since.accepted == accepted and not _gone(self.repository.added(commits, _RECORDS), found):
                    return Checkpoint(*self._marks, commits[-1] if commits else since.commit, accepted)
        if problems := self.dropped(found, accepted):
            return problems
        commits = self._all[0]
        return (
            None if self.unreadable else Checkpoint(*self._marks, commits[-1] if commits else None, accepted)
        )

    def founding(self, found: Mapping[str, Record]) -> str | None:
        """Of several first records, the one committed first, and else the one with most records behind it."""
        starts = sorted(record_id for record_id, record in found.items() if not record.parents)
        sizes = Counter(record.notebook for record in found.values()) if len(starts) > 1 else None
        if not sizes:
            return starts[0] if starts else None
        earliest = {id_in(file.path) for file in self._earliest}
        return min(starts, key=lambda i: (i not in earliest, -sizes[found[i].notebook], found[i].recorded_at))

    def held_a_notebook(self) -> bool:
        return any(not record.parents for record in self._read(self._earliest, ())[0].values())

    def dropped(self, found: Mapping[str, Record], accepted: Collection[str]) -> list[Problem]:
        """The committed records that are gone and would count. A stranger's, once removed, is not missed."""
        gone = _gone(self._all[1], found)
        if not gone:
            return []
        commits = {id_in(file.path): file.commit[:10] for file in reversed(gone)}
        former, unknown = self._read(gone, {record.signer for record in found.values()})
        both = {**found, **former}
        founding = self.founding(both)
        if founding and founding in former and any(not record.parents for record in found.values()):
            cause = f"commit {commits[founding]} began a notebook here, and another has taken its place"
            repair = (
                f"Move the present ledger/ elsewhere, then run `git checkout {commits[founding]} -- ledger` "
                "and `labbook verify --restore`."
            )
            return [Problem("replaced", record_path(founding), cause, repair)]
        void: set[str] = set()
        if founding:
            own = {i: r for i, r in both.items() if r.notebook == both[founding].notebook}
            void = {problem.path for problem in examine(own, founding, accepted)[1]}
            void |= _parentless(own, unknown)
            void |= {record_path(i) for i in both.keys() - own.keys()}
            void |= {record_path(i) for i, r in own.items() if not (r.parents or i == founding)}
        return [
            Problem("dropped", record_path(record_id), f"commit {commit} holds it, but it is gone", RESTORE)
            for record_id, commit in commits.items()
            if record_id
            and (record_path(record_id) not in void if record_id in former else record_id in unknown)
        ]

    def summary(self) -> str:
        """What the check against git covered."""
        if not self.repository:
            return "not checked: the notebook is not in a git repository"
        commits = len(self._all[0])
        if self.unreadable:
            return f"not checked: {self.unreadable}"
        if not self._all[1]:
            return "no record is committed yet"
        checked = f"{count(commits, 'commit')} checked"
        return f"{checked}; older ones are not in this shallow clone" if self._marks[1] else checked

    @property
    def _all(self) -> tuple[list[str], list[Committed]]:
        """This branch's commits, and each record file that they added."""
        if self._reader:
            self._reader.join()
        return self._walked or self._walk()

    def _walk(self) -> tuple[list[str], list[Committed]]:
        walked: tuple[list[str], list[Committed]] = [], []
        try:
            if self.repository:
                commits = self.repository.commits("HEAD")
                walked = commits, self.repository.added(commits, _RECORDS, follow_moves=True)
        except UnreadableHistoryError as error:
            self.unreadable = str(error)
        self._walked = walked
        return walked

    @property
    def _earliest(self) -> list[Committed]:
        committed = [file for file in self._all[1] if id_in(file.path)]
        return [file for file in committed if file.commit == committed[0].commit]

    def _read(
        self, committed: list[Committed], signers: Collection[str]
    ) -> tuple[dict[str, Record], set[str]]:
        """Those that are whole and signed, and those that cannot be judged. The rest were never records."""
        contents = (
            self.repository.contents({f.blob for f in committed}) if self.repository and committed else {}
        )
        found, unknown = {}, set()
        for file in committed:
            record_id = id_in(file.path) or ""
            try:
                found[record_id] = records.read(contents[file.blob], record_id)
            except NewerFormatError as newer:
                if newer.signer in signers:
                    unknown.add(record_id)
            except KeyError:
                unknown.add(record_id)
            except CheckFailedError:
                continue
        return found, unknown


def _gone(committed: Iterable[Committed], found: Collection[str]) -> list[Committed]:
    return [file for file in committed if (record_id := id_in(file.path)) and record_id not in found]


def _parentless(own: Mapping[str, Record], unknown: Collection[str]) -> set[str]:
    """Records that follow one which neither the ledger nor git has, and so could never be verified."""
    cut_off: set[str] = set()
    for record_id in in_order(own):
        if any(p in cut_off or not (p in own or p in unknown) for p in own[record_id].parents):
            cut_off.add(record_id)
    return set(map(record_path, cut_off))
