"""Runs with a receipt."""

import os
import shlex
import sys
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Unpack, cast

from labbook.errors import RefusedError
from labbook.notebook.base import NotebookBase
from labbook.notebook.message import SigningOptions
from labbook.notebook.run_reports import RunReport
from labbook.notebook.signed import Signed

if TYPE_CHECKING:
    from labbook.notebook.book import Notebook
    from labbook.notebook.harness import Run
    from labbook.notebook.tables import SignedRecordOptions
    from labbook.receipts import RunReceipt, UnfinishedRun
    from labbook.receipts.command import Echo
    from labbook.receipts.worktree import Worktrees

PathLike = str | os.PathLike[str]
Paths = PathLike | Sequence[PathLike]


class RunOperations(NotebookBase):
    def run(self, table: str, *, inputs: Paths = (), **options: "Unpack[SignedRecordOptions]") -> "Run":
        """For a harness: `with book.run("trials") as run: run.log(row)`. It takes the options of `record`.

        The rows are signed when the block ends. If it raises or the process dies, they wait for `recover_run`
        or `discard_run`, and count for nothing until then.
        """
        from labbook.notebook.harness import Run
        from labbook.notebook.launches import Request

        if not isinstance(table, str):
            raise RefusedError("`run` takes a table's name. To run a command, use `run_command`.")
        folder = Path.cwd()
        request = Request(
            command=tuple(sys.orig_argv) or ("python",),
            folder=folder,
            table=table,
            options=options,
            inputs=_absolute(folder, inputs),
            harness=True,
        )
        return Run(self._whole, request)

    def run_command(
        self,
        command: str | Sequence[object],
        table: str | None = None,
        *,
        inputs: Paths = (),
        outputs: Paths = (),
        artifacts: Paths = (),
        cwd: PathLike = ".",
        echo: "Echo | None" = None,
        **options: "Unpack[SignedRecordOptions]",
    ) -> Signed[RunReport]:
        """Sign a launch, run the command (with no shell), then sign its receipt and the rows of its `outputs`.

        Paths are relative to `cwd`. `echo(stream, chunk)` is given the output as it comes. A run that fails
        raises RunFailedError, and one that a signal stops raises RunInterrupted; both hold the signed receipt.
        """
        from labbook.notebook.commands import run_command
        from labbook.notebook.launches import Request

        folder = Path(cwd).expanduser().resolve()
        request = Request(
            command=tuple(shlex.split(command) if isinstance(command, str) else map(str, command)),
            folder=folder,
            table=table,
            options=options,
            inputs=_absolute(folder, inputs),
            outputs=_absolute(folder, outputs),
            artifacts=_absolute(folder, artifacts),
        )
        return run_command(self._whole, request, echo)

    def receipt(self, ref: str) -> "RunReceipt | None":
        """What the entry's run was given and how it ended; None for an entry that has no receipt."""
        from labbook.receipts import receipt_of

        snapshot = self._snapshot(numbers=False)
        return receipt_of(snapshot.state, snapshot.objects, self._resolve(snapshot.state, ref))

    def unfinished_runs(self) -> "list[UnfinishedRun]":
        """Launches that have no receipt, and runs whose rows wait to be recorded or discarded."""
        from labbook.receipts import unfinished_runs

        snapshot = self._snapshot(numbers=False)
        return unfinished_runs(snapshot.state, snapshot.objects, self.root)

    def recover_run(
        self, ref: str, table: str | None = None, **options: "Unpack[SignedRecordOptions]"
    ) -> Signed[RunReport]:
        """Record the rows that a run left, with the options that it was launched with and any given here."""
        from labbook.notebook.recovery import recover

        return recover(self._whole, ref, table, options)

    def discard_run(self, ref: str, **options: Unpack[SigningOptions]) -> Signed[RunReport]:
        """Close an unfinished run without its rows. Logged rows are deleted; a command's files are not."""
        from labbook.notebook.recovery import discard

        return discard(self._whole, ref, options)

    @property
    def _whole(self) -> "Notebook":
        """A run also records rows, which is another part of the notebook's work."""
        return cast("Notebook", self)

    @cached_property
    def _worktrees(self) -> "Worktrees":
        from labbook.receipts.worktree import Worktrees

        return Worktrees(self.root)


def _absolute(folder: Path, given: Paths) -> list[Path]:
    paths = [given] if isinstance(given, str | os.PathLike) else list(given)
    if not all(map(os.fspath, paths)):
        raise RefusedError("An input or output has an empty name. Is a shell variable unset?")
    joined = (folder / Path(path).expanduser() for path in paths)
    # After a link, `..` does not mean what it seems to.
    return [path.resolve() if ".." in path.parts else path for path in joined]
