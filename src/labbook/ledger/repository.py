"""Reads a notebook's git history. The repository may be a stranger's, so nothing that it configures is run."""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from labbook.errors import CheckFailedError
from labbook.ledger import files

# Plumbing commands that run no hook, filter, diff driver or signature program. What is left for a repository to
# configure is a file-system monitor, started when the index is read, and fetching what a partial clone lacks.
_GIT = ("git", "--no-pager", "-c", "core.fsmonitor=false", "-c", "core.commitGraph=false")
_ENVIRONMENT = {
    "GIT_ALLOW_PROTOCOL": "none",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_GRAFT_FILE": f"{os.devnull}/none",
    "GIT_WORK_TREE": "/",
    "GIT_FLUSH": "0",
    "LC_ALL": "C",
}
_MAX_POINTER_BYTES = 4096


class UnreadableHistoryError(CheckFailedError):
    pass


class Committed(Struct, frozen=True, gc=False):
    """One version of a file under ledger/."""

    path: str
    """Relative to the notebook."""
    commit: str
    blob: str


class Repository:
    def __init__(self, git_folder: Path, prefix: str) -> None:
        self._folder = git_folder
        self._prefix = prefix
        # A linked work tree has its own HEAD and shares the rest.
        self._shared = git_folder / _line(git_folder / "commondir")

    @classmethod
    def around(cls, root: Path) -> "Repository | None":
        for top in (root, *root.parents):
            marker = top / ".git"
            if os.path.lexists(marker):
                folder = marker if marker.is_dir() else top / _line(marker).removeprefix("gitdir: ")
                return cls(folder, "".join(f"{part}/" for part in root.relative_to(top).parts))
        return None

    def head_mark(self) -> str:
        """Changes whenever HEAD names another commit. Found without running git."""
        head = _line(self._folder / "HEAD")
        branch = _line(self._shared / head.removeprefix("ref: ")) if head.startswith("ref: ") else ""
        tables = [folder / "reftable" / "tables.list" for folder in (self._shared, self._folder)]
        return ascii((head, branch, *map(_stamp, (self._shared / "packed-refs", *tables))))

    def depth_mark(self) -> int:
        """0 for a whole clone; for a shallow one it changes when more history is fetched."""
        return _stamp(self._shared / "shallow")

    def commits(self, *revisions: str) -> list[str]:
        """Oldest first. With no path given, git leaves out no side of a merge."""
        return self._git(
            "rev-list", "--date-order", "--reverse", "--ignore-missing", *revisions, "--"
        ).split()

    def added(self, commits: list[str], folder: str, *, follow_moves: bool = False) -> list[Committed]:
        """Each version of each file that the commits put in the notebook's `folder`, oldest first."""
        found = self._changes(commits, "AMT", self._prefix, folder)
        seen = {self._prefix}
        while (
            follow_moves and found and (prefix := self._moved_from(found)) is not None and prefix not in seen
        ):
            seen.add(prefix)
            found = self._changes(self.commits(found[0].commit), "AMT", prefix, folder) + found
        return found

    def contents(self, blobs: Collection[str]) -> dict[str, bytes]:
        """Blobs that a partial clone lacks are left out."""
        found: dict[str, bytes] = {}
        with suppress(UnreadableHistoryError):
            listing, start = self._run(("cat-file", "--batch"), blobs), 0
            while start < len(listing):
                end = listing.index(b"\n", start)
                blob, *described = listing[start:end].decode().split()
                start = end + 1
                if described[-1].isdigit():
                    found[blob] = listing[start : start + int(described[-1])]
                    start += len(found[blob]) + 1
        return found

    def setting(self, name: str) -> str:
        return self._git("config", "--default=", "--get", name).strip()

    def _moved_from(self, found: list[Committed]) -> str | None:
        """The folder that the oldest of these files left in the commit that brought them."""
        arrived = {file.path for file in found if file.commit == found[0].commit}
        for left in self._changes([found[0].commit], "D", "", ""):
            prefix, ledger, rest = left.path.rpartition("ledger/records/")
            if ledger + rest in arrived:
                return prefix
        return None

    def _changes(self, commits: list[str], kinds: str, prefix: str, folder: str) -> list[Committed]:
        if not commits:
            return []
        options = ("--stdin", "--root", "-m", "-r", "-z", "--raw", "--no-abbrev", "--no-renames")
        paths = [f":(top,literal){prefix}{folder}"] if folder else []
        fields = iter(
            self._git("diff-tree", *options, f"--diff-filter={kinds}", "--", *paths, lines=commits).split(
                "\0"
            )
        )
        found, commit = [], ""
        for field in fields:
            if field.startswith(":"):
                found.append(Committed(next(fields).removeprefix(prefix), commit, field.split()[3]))
            else:
                commit = field
        return found

    def _git(self, *arguments: str, lines: Iterable[str] = ()) -> str:
        return os.fsdecode(self._run(arguments, lines))

    def _run(self, arguments: tuple[str, ...], lines: Iterable[str]) -> bytes:
        import subprocess

        # A hook that calls labbook has set GIT_DIR and its like for its own purposes.
        kept = {
            k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k.startswith("GIT_CONFIG_")
        }
        own = {"GIT_DIR": str(self._folder), "GIT_INDEX_FILE": str(self._folder / "labbook-reads-no-index")}
        given = "".join(f"{line}\n" for line in lines).encode()
        try:
            # Not in the notebook: a relative folder on PATH would find a program there.
            done = subprocess.run(
                (*_GIT, *arguments), input=given, capture_output=True, env=kept | own | _ENVIRONMENT, cwd="/"
            )
        except OSError as error:
            raise UnreadableHistoryError(f"git cannot be run ({error.strerror})") from None
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise UnreadableHistoryError(f"git cannot read it ({said})")
        return done.stdout


def _line(path: Path) -> str:
    with suppress(OSError, ValueError):
        if path.is_file():
            with open(path, "rb") as file:
                return os.fsdecode(file.readline(_MAX_POINTER_BYTES)).strip()
    return ""


def _stamp(path: Path) -> int:
    try:
        return files.stamp(path.stat())
    except OSError:
        return 0
