"""Runs a command to its end, passing on its output and the signals that are meant to stop it."""

import os
import selectors
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Literal, cast

from msgspec import Struct

from labbook.errors import RefusedError
from labbook.receipts.excerpts import Excerpt
from labbook.receipts.secrets import MaskedStream, Secrets

Stream = Literal["stdout", "stderr"]
Echo = Callable[[Stream, bytes], object]
"""Given the command's output as it comes, with secrets masked."""

GRACE_SECONDS = 30
_LINGER_SECONDS = 1
"""How long to go on reading from a background process that the command left behind."""
_POLL_SECONDS = 0.05


class Exit(Struct, frozen=True):
    pid: int
    returncode: int
    """Minus the signal's number, if one ended it."""
    logs: dict[Stream, Excerpt]


def check_runnable(command: Sequence[str], folder: Path) -> None:
    if not command or not command[0]:
        raise RefusedError("There is no command. Give one after --, as in `labbook run -- python eval.py`.")
    if any("\0" in argument for argument in command):
        raise RefusedError("The command holds a NUL character, which no program can be given.")
    if not folder.is_dir():
        raise RefusedError(f"{folder} is not a folder, so the command cannot run there.")
    program = command[0]
    path = os.pathsep.join(str(folder / place) for place in os.get_exec_path())
    if shutil.which(folder / program if "/" in program else program, path=path):
        return
    if (folder / program).is_file():
        advice = "Put its interpreter before it, or make it executable and start its name with ./"
    elif " " in program:
        advice = "Give each argument apart, or hand the whole line to a shell: sh -c '...'"
    else:
        advice = "Check its name and PATH"
    raise RefusedError(f"{program} is not a program that can be run. {advice}.")


@contextmanager
def noting_signals() -> Iterator[list[int]]:
    """Signals that would end labbook are added to the list instead, so that it lives to sign a receipt."""
    received: list[int] = []
    stopping = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    in_main = threading.current_thread() is threading.main_thread()
    # One that is ignored, as under nohup, stays ignored for the command too.
    earlier = {
        number: signal.signal(number, lambda number, _: received.append(number))
        for number in stopping
        if in_main and signal.getsignal(number) not in (signal.SIG_IGN, None)
    }
    try:
        yield received
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


def execute(
    command: Sequence[str], folder: Path, secrets: Secrets, echo: Echo | None, signals: list[int]
) -> Exit:
    """The command stays in labbook's process group, so that it keeps the terminal and dies with the job."""
    # Python would hold back what it prints to a pipe.
    environment = {"PYTHONUNBUFFERED": "1", **os.environ, "PWD": str(folder)}
    pipe = subprocess.PIPE
    with (
        subprocess.Popen(
            command, cwd=folder, env=environment, stdout=pipe, stderr=pipe, bufsize=0
        ) as process,
        selectors.DefaultSelector() as selector,
    ):
        logs: dict[Stream, Excerpt] = {"stdout": Excerpt(), "stderr": Excerpt()}
        for name in logs:
            file = cast(IO[bytes], getattr(process, name))
            selector.register(file, selectors.EVENT_READ, (name, MaskedStream(secrets)))

        def take(key: selectors.SelectorKey, chunk: bytes) -> None:
            name, stream = key.data
            if not chunk:
                selector.unregister(key.fileobj)
            logs[name].add(shown := stream.feed(chunk))
            if echo and shown:
                with suppress(OSError):  # A reader that went away must not end the run.
                    echo(name, shown)

        stopper, deadline = _Stopper(process, signals), None
        try:
            while selector.get_map() or process.poll() is None:
                stopper.act()
                if not selector.get_map():
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(_POLL_SECONDS)
                    continue
                is_last = deadline is not None and time.monotonic() > deadline
                for key, _ in selector.select(_POLL_SECONDS):
                    take(key, os.read(key.fd, 1 << 20))
                if is_last:
                    for key in list(selector.get_map().values()):
                        take(key, b"")
                elif deadline is None and process.poll() is not None:
                    deadline = time.monotonic() + _LINGER_SECONDS
        except BaseException:
            stopper.send(signal.SIGKILL)
            raise
    return Exit(process.pid, process.returncode, logs)


class _Stopper:
    """Passes on the first signal. A second, or the end of the grace, kills."""

    def __init__(self, process: "subprocess.Popen[bytes]", signals: list[int]) -> None:
        self._process, self._signals = process, signals
        self._since: float | None = None
        self._seen = 0

    def act(self) -> None:
        if self._signals and self._since is None:
            self._since = time.monotonic()
            if not (self._signals[0] == signal.SIGINT and _has_terminal()):  # Ctrl-C has reached it already.
                self.send(self._signals[0])
        elif self._since is not None:
            waited = time.monotonic() - self._since
            # `timeout` and schedulers signal the process and then its group, which is one request.
            if waited > GRACE_SECONDS or (len(self._signals) > self._seen and waited > 0.2):
                self.send(signal.SIGKILL)
        self._seen = len(self._signals)

    def send(self, number: int) -> None:
        """To the command and all that it started: a shell does not pass signals on."""
        import psutil

        if self._process.poll() is not None:
            return
        with suppress(psutil.Error):
            command = psutil.Process(self._process.pid)
            for process in (command, *command.children(recursive=True)):
                with suppress(psutil.Error):
                    process.send_signal(number)


def _has_terminal() -> bool:
    """Whether this is the job that the terminal's Ctrl-C goes to."""
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
