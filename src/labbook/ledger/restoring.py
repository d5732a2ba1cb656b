"""Takes lost and altered files back from git. A version is taken only if it is what its name says."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from labbook.errors import LabbookError
from labbook.ledger import files
from labbook.ledger import record as records
from labbook.ledger.folder import Ledger
from labbook.ledger.repository import Repository, UnreadableHistoryError

_RESTORABLE = ("missing", "altered", "dropped")


class Archive:
    """Every version of a ledger file that any branch, stash or reflog of the repository holds."""

    def __init__(self, root: Path) -> None:
        self._repository = Repository.around(root)
        self._blobs: dict[str, dict[str, None]] = {}
        self._commits: dict[str, str] = {}
        with suppress(UnreadableHistoryError):
            if repository := self._repository:
                commits = repository.commits("HEAD", "--all", "--reflog")
                for file in repository.added(commits, "ledger", follow_moves=True):
                    self._blobs.setdefault(file.path, {})[file.blob] = None
                    self._commits.setdefault(file.path, file.commit)

    def __contains__(self, path: str) -> bool:
        return path in self._blobs

    def first_commit(self, path: str) -> str | None:
        return self._commits.get(path)

    def sound_version(self, path: str) -> bytes | None:
        return next((content for content in self._versions(path) if _is_sound(path, content)), None)

    def _versions(self, path: str) -> Iterator[bytes]:
        for blob in self._blobs.get(path, ()):
            if self._repository:
                yield from self._repository.contents([blob]).values()


def restore(root: Path, wanted: Collection[str] = ()) -> list[str]:
    """Gives the paths that were restored. Each record that comes back may name more files."""
    archive, ledger = Archive(root), Ledger(root, None)
    restored: list[str] = []
    tried: set[str] = set()
    with ledger.lock():
        while True:
            problems = ledger.problems(objects=True)
            if any(problem.kind == "linked" for problem in problems):
                return restored
            lost = {problem.path for problem in problems if problem.kind in _RESTORABLE}.union(wanted) - tried
            # Records first: one of them may be the tombstone of an object that must stay gone.
            lost = set(filter(records.id_in, lost)) or lost
            if not lost:
                return restored
            tried |= lost
            for path in sorted(lost):
                if (content := archive.sound_version(path)) is not None:
                    (root / path).parent.mkdir(exist_ok=True)
                    ledger.write(root / path, content)
                    files.sync_folder((root / path).parent)
                    restored.append(path)


def _is_sound(path: str, content: bytes) -> bool:
    if record_id := records.id_in(path):
        with suppress(LabbookError):
            return bool(records.read(content, record_id))
        return False
    return path == f"ledger/objects/{sha256(content).hexdigest()}"
