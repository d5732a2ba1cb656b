import subprocess
import sys
import time

import pytest


@pytest.fixture
def python():
    """The end of a `labbook run` line that runs some Python."""
    return lambda source: ["--", sys.executable, "-c", source]


@pytest.fixture
def stored():
    """Every object of a notebook's ledger, end to end."""
    return lambda book: b"\n".join(path.read_bytes() for path in (book.root / "ledger/objects").iterdir())


@pytest.fixture
def log_of():
    return lambda book, stream: (book.root / "ledger/objects" / book.receipt("last").logs[stream]).read_text()


@pytest.fixture
def count():
    def rows(book, table="t"):
        return next((summary.counts.valid for summary in book.tables() if summary.name == table), 0)

    return rows


@pytest.fixture
def start():
    """Starts Python in the background, and ends it after the test if it is still there."""
    started = []

    def begin(*arguments):
        command = [sys.executable, *map(str, arguments)]
        pipe = subprocess.PIPE
        started.append(subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True))
        return started[-1]

    yield begin
    for process in started:
        process.kill()
        process.__exit__(None, None, None)


@pytest.fixture
def eventually():
    def wait(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.02)

    return wait
