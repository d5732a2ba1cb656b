"""A run whose rows are logged from Python."""

import os
import threading
import traceback
from collections.abc import Mapping
from contextlib import ExitStack, closing
from types import TracebackType
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from labbook.errors import LabbookError, RefusedError
from labbook.ledger.record import RULINGS
from labbook.notebook.launches import Preparation, Request
from labbook.notebook.run_reports import RunFailedError, RunReport
from labbook.notebook.signed import Signed
from labbook.receipts import Ending, journal
from labbook.receipts.journal import Journal
from labbook.receipts.process import Stopwatch
from labbook.receipts.rows import RowChecker, logged_rows
from labbook.tables.options import reader_options

if TYPE_CHECKING:
    from labbook.notebook.book import Notebook


class Run:
    """Use it in a `with` block. Entering signs the launch, and leaving signs the rows."""

    signed: Signed[RunReport]
    """The run's entry, once the block has ended."""

    def __init__(self, book: "Notebook", request: Request) -> None:
        self._book, self._request = book, request
        self._lock = threading.Lock()
        self._journal: Journal | None = None
        self._stack: ExitStack | None = None

    def __enter__(self) -> "Run":
        if self._stack:
            raise RefusedError("A run is entered once. Start another with `with book.run(...)`.")
        preparation = Preparation(self._book, self._request)
        recording = preparation.recording
        assert recording
        # What an update carries over is only a default, which a row may give or leave out.
        defaults = {name.lower() for name in recording.inherited}
        constants = {name.lower() for name in recording.set} - defaults
        key = recording.rules.key
        # An invalid trial may lack its key, or share it with its re-run.
        if recording.rules.invalid_when or any(name.lower() in defaults for name in key):
            key = ()
        self._checker = RowChecker(
            recording.columns,
            unique=[name for name in key if name.lower() not in constants],
            text=reader_options(recording.options).text,
            constants=constants,
        )
        self._pid, self._stack = os.getpid(), ExitStack()
        self._run = run = self._stack.enter_context(closing(preparation.launch()))
        self._journal = run.journal
        if self._journal is None:
            scratch = self._stack.enter_context(self._book._cache.scratch())
            self._journal = self._stack.enter_context(closing(Journal(scratch / "dry-run.jsonl", run.plan)))
        self._stopwatch = Stopwatch(preparation.inputs)
        return self

    def log(self, row: Mapping[str, Any] | object = None, /, **fields: Any) -> None:
        """Add a row: a dict, dataclass or named tuple, or keywords. Once this returns, no crash loses it."""
        if fields and not (row is None or isinstance(row, Mapping)):
            raise RefusedError("Keywords can be added only to a dict. Log the row by itself.")
        with self._lock:
            # A forked worker does not see the block end, only that the journal is gone.
            if self._journal is None or (os.getpid() != self._pid and self._journal.is_gone):
                raise RefusedError("This run is not open. Log rows inside `with book.run(...) as run:`.")
            line, key = self._checker.line({**(row or {}), **fields} if fields else row)  # type: ignore[dict-item]
            self._journal.append(line)
            self._checker.accept(key)

    @property
    def rows(self) -> int:
        """How many this process has logged."""
        return self._checker.rows if self._stack else 0

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if os.getpid() != self._pid:  # A forked worker shares the journal, but the run is its parent's.
            return
        with self._lock:
            held, self._journal = self._journal, None
        assert held and self._stack
        with self._stack:
            held.restore()
            logged = journal.count_rows(held.path)
            if error:
                self._crashed(error, logged)
                return
            if not logged:
                options = {
                    k: v for k, v in self._run.plan.options.items() if k not in (*RULINGS, "keep_data")
                }
                self._run.plan = replace(self._run.plan, options=options)
            receipt = self._stopwatch.receipt("completed", pid=self._pid, logged=logged)
            self.signed = self._run.complete(receipt, (), logged_rows(held.path) if logged else None)
        if self.signed.report.advice:
            raise RunFailedError(self.signed)

    def _crashed(self, error: BaseException, logged: int) -> None:
        """The harness's own error goes on to its caller, with a note."""
        problem = f"The harness stopped on {type(error).__name__}."
        ending: Ending = "failed" if isinstance(error, Exception) else "interrupted"
        receipt = self._stopwatch.receipt(ending, pid=self._pid, logged=logged, problem=problem)
        log = self._run.log_of("traceback", "".join(traceback.format_exception(error)))
        try:
            self.signed = self._run.give_up(receipt, [log])
            error.add_note(f"labbook: {self.signed.report.advice}")
        except (LabbookError, OSError) as failure:
            error.add_note(f"labbook: no receipt was signed ({failure}). See `labbook run --unfinished`.")
