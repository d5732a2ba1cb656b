"""Commits a built site to a branch of a remote, without the work tree, the index or any local branch."""

import os
from collections.abc import Collection
from pathlib import Path

import git
import msgspec
from msgspec import Struct

from labbook.errors import RefusedError
from labbook.ledger.published import PublishedHeads
from labbook.site.sources import walk

_FALLBACK_IDENTITY = {"name": "labbook", "email": "labbook@localhost"}


class Pushed(Struct, frozen=True):
    commit: str
    changed: bool
    """False if the branch held this very site already."""


class Branch:
    def __init__(self, root: Path, remote: str, name: str, scratch: Path) -> None:
        try:
            self._repository = git.Repo(root, search_parent_directories=True)
        except git.GitError:
            raise RefusedError(
                f"{root} is not in a git repository. Run `git init`, and add a remote."
            ) from None
        self._remote, self._name, self._scratch = remote, name, scratch
        self._ref = f"refs/heads/{name}"
        self._repository.git.set_persistent_git_options(c=["core.fsmonitor=false", "core.splitIndex=false"])
        if remote not in [each.name for each in self._repository.remotes] or remote.startswith("-"):
            raise RefusedError(
                f"There is no git remote called {remote}. Add one with `git remote add {remote} URL`."
            )
        self._git("check-ref-format", self._ref, doing=f"{name!r} is not a branch name")
        self._tip = self._fetch()

    def check_replaceable(self, notebook: str, records: Collection[str], *, fresh: bool) -> tuple[str, ...]:
        """Gives the heads that are published. A clone that lacks any would take back their corrections."""
        if self._tip is None:
            return ()
        where = f"{self._remote}/{self._name}"
        head = self._repository.head
        holds_ledger = any(path.endswith("ledger/records") for path in self._listing("-d", "-r"))
        if holds_ledger or (not head.is_detached and head.reference.name == self._name):
            raise RefusedError(f"{where} holds your work, not a site. Publish to another branch.")
        try:
            published = msgspec.json.decode(self._read("ledger.json") or b"", type=PublishedHeads)
        except msgspec.DecodeError:
            published = None
        if published and published.notebook == notebook:
            if not all(head in records for head in published.heads):
                raise RefusedError(
                    f"{where} was built from records that this clone lacks, and publishing would undo them. "
                    "Merge them first (`git pull`)."
                )
            return published.heads
        if not fresh and any(name != "CNAME" and not name.startswith(".") for name in self._listing()):
            raise RefusedError(
                f"{where} holds another site. Choose another with --branch, or replace it with --fresh."
            )
        return ()

    def push(self, site: Path, message: str, *, fresh: bool) -> Pushed:
        """`fresh` starts the branch's history again."""
        tree = self._tree(site)
        if self._tip and not fresh and tree == self._git("rev-parse", f"{self._tip}^{{tree}}"):
            return Pushed(self._tip, changed=False)
        parent = ["-p", self._tip] if self._tip and not fresh else []
        commit = self._git("commit-tree", *parent, "-m", message, tree, env=self._identity())
        lease = f"--force-with-lease={self._ref}:{self._tip or ''}"
        self._git(
            "push", lease, self._remote, f"{commit}:{self._ref}", doing=f"Cannot push to {self._remote}"
        )
        return Pushed(commit, changed=True)

    def _fetch(self) -> str | None:
        doing = f"Cannot read from {self._remote}"
        listed = self._git("ls-remote", self._remote, self._ref, doing=doing).splitlines()
        tip = next((line.split()[0] for line in listed if line.split()[1] == self._ref), None)
        if tip:
            self._git("fetch", "--no-tags", "--no-write-fetch-head", self._remote, self._ref, doing=doing)
        return tip

    def _tree(self, site: Path) -> str:
        """Byte for byte: no ignore rule, attribute or line-ending setting of the repository applies."""
        files = {path: file.path for path, file in walk(site) if not path.startswith(".")}
        # GitHub Pages would otherwise run Jekyll on the site, and forget its custom domain.
        for name, content in {".nojekyll": b"", "CNAME": self._read("CNAME")}.items():
            if content is not None and name not in files:
                (self._scratch / name).write_bytes(content)
                files[name] = str(self._scratch / name)
        blobs = self._git(
            "hash-object", "-w", "--no-filters", "--stdin-paths", given="\n".join(files.values())
        )
        listing = "".join(f"100644 {blob}\t{path}\0" for path, blob in zip(files, blobs.split(), strict=True))
        index = {"GIT_INDEX_FILE": str(self._scratch / "index")}
        self._git("update-index", "-z", "--index-info", given=listing, env=index)
        return self._git("write-tree", env=index)

    def _listing(self, *options: str) -> list[str]:
        return self._git("ls-tree", "--name-only", *options, self._tip or "").splitlines()

    def _read(self, name: str) -> bytes | None:
        if self._tip is None or name not in self._listing():
            return None
        return self._git("cat-file", "blob", f"{self._tip}:{name}").encode(errors="replace") + b"\n"

    def _identity(self) -> dict[str, str]:
        """A CI runner has none."""
        configured = self._repository.git.var("GIT_COMMITTER_IDENT", with_exceptions=False)
        roles = () if configured else ("AUTHOR", "COMMITTER")
        return {
            f"GIT_{role}_{field.upper()}": value
            for role in roles
            for field, value in _FALLBACK_IDENTITY.items()
        }

    def _git(
        self,
        command: str,
        *arguments: str,
        given: str = "",
        env: dict[str, str] | None = None,
        doing: str = "",
    ) -> str:
        (feed := self._scratch / "input").write_bytes(os.fsencode(given))
        try:
            with feed.open("rb") as stream:
                run = getattr(self._repository.git, command.replace("-", "_"))
                return str(run(*arguments, istream=stream, env=env))
        except git.GitCommandError as error:
            said = str(error.stderr).strip().removeprefix("stderr: ").strip("'")
            raise RefusedError(
                f"{doing or f'git {command} failed'}. Nothing was published.\n{said}".rstrip()
            ) from None
