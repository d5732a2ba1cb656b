"""The `details` objects of the launch and receipt effects. docs/runs.md specifies them."""

from typing import Literal

from msgspec import Struct

Ending = Literal["completed", "failed", "interrupted", "unrecorded", "recovered", "discarded"]
SETTLED: tuple[Ending, ...] = ("completed", "recovered", "discarded")
"""After one of these, no rows of the run are waiting."""


class Fingerprint(Struct, frozen=True, omit_defaults=True):
    path: str
    sha256: str
    size: int
    files: int | None = None
    """For a folder, how many files it holds."""


class Output(Struct, frozen=True, omit_defaults=True):
    path: str
    state: Literal["written", "appended", "stale", "missing"]
    sha256: str | None = None
    size: int | None = None
    artifact: bool = False
    """It is hashed, but not read for rows."""


class Code(Struct, frozen=True, omit_defaults=True):
    """The working folder's git repository. The diff, if there is one, is the launch's only part."""

    commit: str | None
    """None before the first commit."""
    branch: str | None = None
    changed: int = 0
    """How many tracked files differ from the commit."""
    untracked: tuple[str, ...] = ()
    untracked_omitted: int = 0
    diff_omitted: int = 0
    """Bytes cut from the middle of a long diff."""


class LaunchDetails(Struct, frozen=True, kw_only=True, omit_defaults=True):
    command: tuple[str, ...]
    folder: str
    """The working folder, relative to the notebook if it is inside."""
    harness: bool = False
    """The rows are logged from Python, by the process that `command` started."""
    table: str | None = None
    inputs: tuple[Fingerprint, ...] = ()
    outputs: tuple[str, ...] = ()
    artifacts: tuple[str, ...] = ()
    code: Code | None = None


class Log(Struct, frozen=True, omit_defaults=True):
    """Describes the receipt's part at the same position."""

    stream: Literal["stdout", "stderr", "traceback", "refusal"]
    size: int
    omitted: int = 0


class ReceiptDetails(Struct, frozen=True, kw_only=True, omit_defaults=True):
    ending: Ending
    started_at: str | None = None
    ended_at: str | None = None
    seconds: float | None = None
    exit_code: int | None = None
    signal: str | None = None
    pid: int | None = None
    platform: str | None = None
    problem: str | None = None
    """Why it has no rows, or not all of them. It quotes no row and no log."""
    outputs: tuple[Output, ...] = ()
    changed_inputs: tuple[str, ...] = ()
    """Inputs that were written to after they were hashed."""
    logs: tuple[Log, ...] = ()
    logged: int | None = None
    """How many rows a harness logged."""
    partial: bool = False
    """Its rows are those that a run logged before it crashed."""
