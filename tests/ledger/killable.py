"""Runs a command line in a process that can be killed. Imports are done beforehand, so a kill lands in real work."""

import multiprocessing
import sys
import time

from labbook.cli.root import run

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    ["duckdb", "sqlglot", "jinja2", "scipy.special", "mkdocs.commands.build", "labbook.cli.root", "pytest"]
)


def _command(arguments, output, started):
    with open(output, "w") as sys.stdout:
        started.send(True)
        sys.exit(run(arguments))


def run_until(seconds, arguments, output):
    """Gives the exit code and how long it ran."""
    waiting, started = _FORKS.Pipe(duplex=False)
    child = _FORKS.Process(target=_command, args=(list(map(str, arguments)), output, started))
    child.start()
    started.close()
    waiting.recv()
    start = time.monotonic()
    child.join(seconds)
    child.kill()
    child.join()
    return child.exitcode, time.monotonic() - start
