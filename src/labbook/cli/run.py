"""`labbook run`."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, BinaryIO

import click
from msgspec.structs import asdict

from labbook.cli.options import completing, open_notebook, signing_options
from labbook.cli.output import print_json, say, say_columns, warn
from labbook.cli.reading_options import progress_line
from labbook.cli.record import record_options_with, show_recorded
from labbook.cli.signed import show_signed
from labbook.errors import RefusedError
from labbook.notebook.message import SigningOptions
from labbook.notebook.run_reports import RunFailedError, RunInterrupted, RunReport
from labbook.notebook.signed import Signed

if TYPE_CHECKING:
    from labbook.receipts.command import Echo
    from labbook.tables.options import RecordOptions

_complete_launch = completing(lambda book: [run.name for run in book.unfinished_runs()])
_PATHS: dict[str, Any] = {"metavar": "PATH", "multiple": True, "type": click.Path()}


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, type=click.UNPROCESSED, metavar="-- CMD...")
@click.option("--input", "inputs", help="A file or folder to hash before the launch.", **_PATHS)
@click.option("--output", "outputs", help="A file, folder or glob that CMD writes its rows to.", **_PATHS)
@click.option("--artifact", "artifacts", help="Another thing that CMD writes: hashed, not read.", **_PATHS)
@click.option("--unfinished", is_flag=True, help="List the runs that wait to be recovered or discarded.")
@click.option("--recover", metavar="LAUNCH", shell_complete=_complete_launch, help="Record what it left.")
@click.option("--discard", metavar="LAUNCH", shell_complete=_complete_launch, help="Close it with no rows.")
@record_options_with(required=False)
@signing_options
def run(
    command: tuple[str, ...],
    inputs: tuple[str, ...],
    outputs: tuple[str, ...],
    artifacts: tuple[str, ...],
    unfinished: bool,
    recover: str | None,
    discard: str | None,
    table: str | None,
    recording: "RecordOptions",
    signing: SigningOptions,
    as_json: bool,
) -> int:
    """Run a command, and sign its receipt and its rows.

    The inputs' hashes and the git commit and diff are signed before it starts. A command that fails or is
    interrupted gets a receipt too, and adds no rows.

    \b
    Examples:
      labbook run --input tasks/ --output out.jsonl --table trials \\
        --key model,task --outcome passed -- python eval.py
      labbook run --unfinished
      labbook run --recover 2026-10-26-launch-sweep
    """
    launching = bool(command or inputs or outputs or artifacts)
    if launching + unfinished + (recover is not None) + (discard is not None) > 1:
        raise RefusedError("Give one of these at a time: a command, --unfinished, --recover or --discard.")
    book = open_notebook()
    options: Any = {**recording, **signing}
    if unfinished:
        runs = book.unfinished_runs()
        if as_json:
            print_json(runs)
        else:
            say("\n".join(map(str, runs)) or "No run is unfinished.")
        return 0
    try:
        with progress_line() as options["progress"], _echoing(as_json) as echo:
            if recover is not None:
                signed = book.recover_run(recover, table, **options)
            elif discard is not None:
                signed = book.discard_run(discard, **signing)
            else:
                signed = book.run_command(
                    command, table, inputs=inputs, outputs=outputs, artifacts=artifacts, echo=echo, **options
                )
    except RunFailedError as error:
        return _show_failure(error.signed, as_json, error.exit_code)
    except RunInterrupted as interruption:
        return _show_failure(interruption.signed, as_json, 128 + interruption.signal)
    show_signed(signed, as_json, _show_report)
    return 0


@contextmanager
def _echoing(as_json: bool) -> Iterator["Echo"]:
    """Byte for byte, colours and progress bars included: the user chose to run this program on this terminal."""
    last_bytes: dict[BinaryIO, bytes] = {}

    def write(file: BinaryIO, chunk: bytes) -> None:
        file.write(chunk)
        file.flush()
        last_bytes[file] = chunk[-1:]

    try:
        yield lambda stream, chunk: write(
            (sys.stderr if as_json or stream == "stderr" else sys.stdout).buffer, chunk
        )
    finally:
        for file in [file for file, last in last_bytes.items() if last != b"\n"]:
            with suppress(OSError):
                write(file, b"\n")


def _show_report(report: RunReport) -> None:
    if report.receipt is None:
        say("  The command was not started.")
        return
    from labbook.receipts.views import end_facts

    say_columns(
        (fact for fact in end_facts(report.receipt) if fact[0] not in ("started", "platform", "problem")),
        indent="  ",
    )
    if report.recorded:
        show_recorded(report.recorded)


def _show_failure(signed: Signed[RunReport], as_json: bool, exit_code: int) -> int:
    try:
        if as_json:
            print_json(asdict(signed) | {"error": signed.report.advice, "exit_code": exit_code})
        else:
            show_signed(signed, as_json, _show_report)
    except BrokenPipeError:  # A reader that left early must not turn a failure into exit code 0.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    with suppress(BrokenPipeError):
        warn(f"Error: {signed.report.advice}")
    return exit_code
