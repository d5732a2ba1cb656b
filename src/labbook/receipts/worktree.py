"""The commit that a run starts from, and what differs from it."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, cast

from msgspec import Struct

from labbook.errors import RefusedError
from labbook.ledger import files
from labbook.receipts.details import Code
from labbook.receipts.excerpts import Excerpt
from labbook.receipts.journal import FOLDER
from labbook.receipts.masking import Mask
from labbook.receipts.secrets import MaskedStream

MOST_UNTRACKED = 100
_NOTEBOOK_FILES = (
    "ledger",
    "entries",
    "findings",
    "queries",
    "pages",
    "site",
    "mkdocs.yml",
    ".labbook",
    FOLDER,
)
_PLAIN_DIFF = ("--no-color", "--no-ext-diff", "--no-textconv", "--src-prefix=a/", "--dst-prefix=b/")


class Checkout(Struct, frozen=True):
    code: Code | None = None
    diff: bytes = b""


class Worktrees:
    """Asks git again only when a file that its last answer rested on has changed."""

    def __init__(self, notebook: Path) -> None:
        self._notebook = notebook
        self._question: object = None
        self._stamps: dict[str, int | None] = {}
        self._answer = Checkout()

    def describe(self, folder: Path, outputs: Sequence[Path], mask: Mask) -> Checkout:
        top = next((path for path in (folder, *folder.parents) if os.path.lexists(f"{path}/.git")), None)
        if top is None:
            return Checkout()
        question = (folder, tuple(outputs), mask.secrets)
        repeated = question == self._question
        if repeated and self._is_unchanged():
            return self._answer
        if not shutil.which("git"):
            return Checkout()
        own = (self._notebook / name for name in _NOTEBOOK_FILES)
        inside = (path.relative_to(top) for path in (*own, *outputs) if top in path.parents)
        paths = ["--", ".", *(f":(exclude,literal){path}" for path in inside)]
        stamps = _stamps(_rested_on(top, paths)) if repeated else {}
        answer = _ask(top, paths, mask)
        self._question, self._stamps, self._answer = question, stamps, answer
        return answer

    def _is_unchanged(self) -> bool:
        known = self._stamps
        return bool(known) and files.UNSETTLED not in known.values() and _stamps(known) == known


def _ask(top: Path, paths: list[str], mask: Mask) -> Checkout:
    status = _git(
        top,
        "status",
        "--porcelain=v2",
        "--branch",
        "--no-renames",
        "--no-ahead-behind",
        "-unormal",
        "-z",
        *paths,
    )
    lines = status.split("\0")
    headers = dict(line[2:].split(" ", 1) for line in lines if line.startswith("# "))
    untracked = [line[2:] for line in lines if line.startswith("? ")]
    changed = sum(line.startswith(("1 ", "u ")) for line in lines)
    commit = None if headers["branch.oid"] == "(initial)" else headers["branch.oid"]
    diff, omitted = _diff(top, commit, paths, mask) if changed else (b"", 0)
    code = Code(
        commit=commit,
        branch=None if headers["branch.head"] == "(detached)" else mask.text(headers["branch.head"]),
        changed=changed,
        untracked=tuple(map(mask.text, untracked[:MOST_UNTRACKED])),
        untracked_omitted=max(0, len(untracked) - MOST_UNTRACKED),
        diff_omitted=omitted,
    )
    return Checkout(code, diff)


def _diff(top: Path, commit: str | None, paths: list[str], mask: Mask) -> tuple[bytes, int]:
    base = commit or _git(top, "hash-object", "-t", "tree", os.devnull).strip()
    stream, excerpt = MaskedStream(mask.secrets), Excerpt()
    for chunk in _git_output(top, "diff", *_PLAIN_DIFF, "--submodule=diff", base, *paths):
        excerpt.add(stream.feed(chunk))
    excerpt.add(stream.feed(b""))
    return excerpt.stored(mask)


def _rested_on(top: Path, paths: list[str]) -> set[str]:
    """Tracked files, the folders in which a new one could appear, and git's own record of the branch."""
    if (top / ".gitmodules").exists():
        return set()
    listed = _git(top, "ls-files", "-z", "--cached", "--others", "--directory", "--exclude-standard", *paths)
    members = {Path(name) for name in listed.split("\0") if name}
    members |= {parent for member in members for parent in member.parents}
    private, common = (
        top / _git(top, "rev-parse", which).removesuffix("\n") for which in ("--git-dir", "--git-common-dir")
    )
    own = [private / "HEAD", private / "index", top]
    own += [common / name for name in ("packed-refs", "reftable/tables.list", "config", "info/exclude")]
    own += [common / "refs/heads", *(common / "refs/heads").rglob("*")]
    return {*(str(top / member) for member in members), *map(str, own)}


def _git(top: Path, *arguments: str) -> str:
    return os.fsdecode(b"".join(_git_output(top, *arguments)))


def _git_output(top: Path, *arguments: str) -> Iterator[bytes]:
    """Not through GitPython, whose import would be a fifth of a short run."""
    # With locks, runs that start together would fight over the index. The ceiling keeps git from taking a
    # repository further up for a damaged one here.
    environment = os.environ | {"GIT_OPTIONAL_LOCKS": "0", "GIT_CEILING_DIRECTORIES": str(top.parent)}
    with (
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(
            ["git", *arguments],
            cwd=top,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
        ) as git,
    ):
        while chunk := cast(IO[bytes], git.stdout).read(1 << 16):
            yield chunk
        if git.wait():
            errors.seek(0)
            cause = errors.read().decode(errors="replace").strip()
            raise RefusedError(f"git cannot read {top}: {cause}. Mend that and run again.")


def _stamps(paths: Iterable[str]) -> dict[str, int | None]:
    stamps: dict[str, int | None] = {}
    for path in paths:
        try:
            stamps[path] = files.settled_stamp(os.lstat(path))
        except OSError:
            stamps[path] = None
    return stamps
