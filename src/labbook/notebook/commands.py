"""Running a command under a receipt."""

import os
import signal
from contextlib import closing
from typing import TYPE_CHECKING

from msgspec.structs import replace

from labbook.errors import RefusedError
from labbook.notebook.endings import OpenRun
from labbook.notebook.launches import Preparation, Request
from labbook.notebook.run_reports import RunFailedError, RunInterrupted, RunReport
from labbook.notebook.signed import Signed
from labbook.receipts import Log, ReceiptDetails
from labbook.receipts.command import Echo, Exit, check_runnable, execute, noting_signals
from labbook.receipts.outputs import Outputs
from labbook.receipts.process import Stopwatch, signal_name
from labbook.tables.options import RecordOptions

if TYPE_CHECKING:
    from labbook.notebook.book import Notebook


def run_command(book: "Notebook", request: Request, echo: Echo | None) -> Signed[RunReport]:
    _check(book, request)
    preparation = Preparation(book, request)
    mask = preparation.mask
    with Outputs(request.outputs, request.artifacts, mask) as outputs, closing(preparation.launch()) as run:
        if run.journal is None:
            return run.rehearse()
        stopwatch = Stopwatch(preparation.inputs)
        with noting_signals() as signals:
            try:
                ended = execute(request.command, request.folder, mask.secrets, echo, signals)
            except OSError as error:
                problem = f"The command could not be started: {error.strerror}."
                raise RunFailedError(run.give_up(stopwatch.receipt("failed", problem=problem), ())) from None
            receipt = _receipt(stopwatch, ended, signals)
            stored = ((stream, log.size, *log.stored(mask)) for stream, log in ended.logs.items() if log.size)
            logs = [(Log(stream, size, omitted), content) for stream, size, content, omitted in stored]
            receipt = _with_outputs(receipt, outputs, request, run)
            if receipt.ending != "completed":
                signed = run.give_up(receipt, logs)
                if receipt.ending == "interrupted":
                    raise RunInterrupted(signed, signals[0] if signals else signal.SIGINT)
                raise RunFailedError(signed)
        if signals:  # It came too late to stop the command, but is still a request to stop.
            raise run.interrupt_recording(receipt, logs, signals[0])
        signed = run.complete(receipt, logs)
    if signed.report.advice:
        raise RunFailedError(signed)
    return signed


def _check(book: "Notebook", request: Request) -> None:
    check_runnable(request.command, request.folder)
    if request.table is not None and not request.outputs:
        raise RefusedError("--table needs --output: the file or folder to which the command writes its rows.")
    if request.outputs and request.table is None:
        raise RefusedError("--output needs --table. To hash a file that holds no rows, use --artifact.")
    if request.table is None and any(
        request.options.get(name) for name in RecordOptions.__optional_keys__ - {"progress"}
    ):
        raise RefusedError("The options for rows need --table and --output. Add both, or leave them out.")
    for path in (*request.outputs, *request.artifacts):
        real = path.resolve()
        if real.is_relative_to(book.root / "ledger") or book.root.is_relative_to(real):
            raise RefusedError(
                f"The output {path} is in the ledger or holds it. Give the command a folder of its own."
            )


def _receipt(stopwatch: Stopwatch, ended: Exit, signals: list[int]) -> ReceiptDetails:
    """A command that catches the signal and exits 0 was still cut short."""
    code = ended.returncode
    number = signals[0] if signals else -code if code < 0 else None
    name = signal_name(number) if number else None
    facts = {"pid": ended.pid, "exit_code": code if code >= 0 else None, "signal": name}
    if signals or number == signal.SIGINT:
        return stopwatch.receipt("interrupted", problem=f"The command was interrupted by {name}.", **facts)
    if code:
        problem = f"The command was killed by {name}." if name else f"The command exited with {code}."
        return stopwatch.receipt("failed", problem=problem, **facts)
    return stopwatch.receipt("completed", **facts)


def _with_outputs(
    receipt: ReceiptDetails, outputs: Outputs, request: Request, run: OpenRun
) -> ReceiptDetails:
    """Notes in the journal which files hold the rows, so that they can be recorded later if not now."""
    try:
        produced = outputs.produced(request.outputs if run.plan.options.get("update") else request.inputs)
    except (OSError, RefusedError) as error:
        problem = receipt.problem or f"Its output cannot be read: {error}."
        return replace(
            receipt, ending="unrecorded" if receipt.ending == "completed" else receipt.ending, problem=problem
        )
    receipt = replace(receipt, outputs=produced.outputs)
    if receipt.ending != "completed":
        return receipt
    if produced.to_read and run.journal:
        written = {os.path.relpath(path, run.root): digest for path, digest in produced.to_read.items()}
        run.plan = replace(run.plan, written=written, partial=not produced.is_whole, receipt=receipt)
        run.journal.replan(run.plan)
    return replace(receipt, ending="unrecorded", problem=produced.problem) if produced.problem else receipt
