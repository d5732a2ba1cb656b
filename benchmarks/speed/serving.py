"""How long a reader of `labbook serve` waits, on loopback."""

import json
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

from benchmarks.speed.bench import Bench
from benchmarks.speed.timing import FailedError, Sample

_POLL_SECONDS = 0.02
_PATIENCE_SECONDS = 300


def first_page(bench: Bench, book: Path, _: int) -> Sample:
    start = time.perf_counter()
    with _serving(bench, book) as url:
        _wait_for(url, "Finding 0")
        return Sample(time.perf_counter() - start)


def new_page(bench: Bench, book: Path, number: int) -> Sample:
    """From the moment that `entry new` is started."""
    with _serving(bench, book) as url:
        signing = bench.labbook(book, "entry", "new", "-m", f"Previewed {number}", "--json")
        start, signed = time.perf_counter(), signing.answer
        _wait_for(f"{url}entries/{signed['name']}-{signed['id'][:8]}/", signed["title"])
        return Sample(signing.seconds + time.perf_counter() - start)


@contextmanager
def _serving(bench: Bench, book: Path) -> Iterator[str]:
    command = [bench.programs("labbook") / "labbook", "serve", "--port", "0", "--json"]
    with subprocess.Popen(
        command, cwd=book, env=bench.variables(book), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as server:
        try:
            announced = b"".join(server.stdout.readline() for _ in range(3))
            if b'"url"' not in announced:
                raise FailedError(f"`labbook serve` gave no address: {announced!r}")
            yield json.loads(announced)["url"]
        finally:
            server.terminate()


def _wait_for(url: str, text: str) -> None:
    deadline, opener = time.monotonic() + _PATIENCE_SECONDS, build_opener(ProxyHandler({}))
    while time.monotonic() < deadline:
        with suppress(HTTPError), opener.open(url, timeout=_PATIENCE_SECONDS) as page:
            if text not in page.read().decode():
                raise FailedError(f"{url} does not show {text!r}.")
            return
        time.sleep(_POLL_SECONDS)
    raise FailedError(f"{url} never came.")
