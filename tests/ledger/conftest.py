import hashlib
import os
import subprocess
from contextlib import contextmanager

import pytest
from msgspec.structs import replace

import labbook
from labbook.ledger import record as records
from labbook.ledger.keys import ensure_key, load_signer

RATE = "SELECT rate(passed) AS rate FROM runs"


@pytest.fixture(scope="session")
def scale():
    """Picks the quick count, or the full one under LABBOOK_LONG_TESTS=1."""
    return lambda quick, full: full if os.environ.get("LABBOOK_LONG_TESTS") else quick


@pytest.fixture(scope="session")
def commit(git):
    def commit_all(folder):
        folder = folder.root if isinstance(folder, labbook.Notebook) else folder
        git(folder, "add", "-A")
        git(folder, "commit", "-q", "--allow-empty", "-m", "Work")

    return commit_all


@pytest.fixture(scope="session")
def fill():
    """Gives a notebook four rows, of which three pass, and a finding on them."""

    def fill_in(book):
        rows = [{"task": task, "passed": task != 4} for task in (1, 2, 3, 4)]
        book.record(rows, "runs", key="task", outcome="passed", title="Sweep")
        book.record_finding("rate", sql=RATE, title="Pass rate")
        return book

    return fill_in


@pytest.fixture
def study(book, fill, commit):
    commit(fill(book))
    return book


@pytest.fixture
def new_key(tmp_path):
    return lambda name: ensure_key(tmp_path / "keys" / name)


@pytest.fixture
def clone(tmp_path, git, commit):
    def clone_of(book, name="clone", *options, key=None):
        commit(book)
        git(tmp_path, "clone", "-q", *options, book.root.as_uri(), name)
        return labbook.open(tmp_path / name, key=key)

    return clone_of


@pytest.fixture
def pull(git, commit):
    """Commits both sides and merges. A conflict fails the test."""

    def merge(into, source):
        commit(into)
        commit(source)
        git(into.root, "pull", "-q", "--no-rebase", "--no-edit", source.root, "HEAD")

    return merge


@pytest.fixture
def reader(tmp_path):
    """Another user of this machine, with their own key, trust and caches."""

    @contextmanager
    def as_reader(name="reader"):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("XDG_CONFIG_HOME", str(tmp_path / name / "config"))
            patch.setenv("XDG_CACHE_HOME", str(tmp_path / name / "cache"))
            yield

    return as_reader


@pytest.fixture(scope="session")
def stored():
    """A notebook's records by id, oldest first, read with no check between them."""

    def read(book):
        paths = (book.root / "ledger/records").glob("*.txt")
        found = {path.stem: records.read(path.read_bytes(), path.stem) for path in paths}
        return dict(sorted(found.items(), key=lambda item: item[1].recorded_at))

    return read


@pytest.fixture(scope="session")
def forge(stored):
    """Writes a record that labbook itself would refuse to, after the newest one. Gives its path."""

    def write(book, key=None, objects=(), **fields):
        newest_id, newest = list(stored(book).items())[-1]
        signer = load_signer(key)
        usual = {"parents": (newest_id,), "kind": "note", "effects": (), "links": (), "moves": None}
        record = replace(newest, **usual | fields, signer=signer.key, nonce=os.urandom(16).hex())
        for content in objects:
            (book.root / "ledger/objects" / hashlib.sha256(content).hexdigest()).write_bytes(content)
        payload = records.encode(record)
        path = book.root / "ledger/records" / f"{records.record_id(payload)}.txt"
        path.write_bytes(payload + signer.sign(payload))
        return path

    return write


@pytest.fixture(scope="session")
def passes():
    """The finding's (k, n), from a notebook opened afresh."""

    def count(book):
        ((rate,),) = labbook.open(book.root).query(RATE).rows
        return rate.k, rate.n

    return count


@pytest.fixture(scope="session")
def shell():
    def run(command, cwd):
        return subprocess.run(["sh", "-ec", command], cwd=cwd, capture_output=True, text=True)

    return run


@pytest.fixture(scope="session")
def serving():
    """Runs a loopback server that answers each request with `answer(path, body)`, or 404 for None."""
    import threading
    from http.server import BaseHTTPRequestHandler, HTTPServer

    @contextmanager
    def serve(answer):
        class Handler(BaseHTTPRequestHandler):
            def respond(self):
                content = answer(self.path, self.rfile.read(int(self.headers.get("Content-Length", 0))))
                self.send_response(404 if content is None else 200)
                self.end_headers()
                self.wfile.write(content or b"")

            do_GET = do_POST = respond

            def log_message(self, *_):
                pass

        with HTTPServer(("127.0.0.1", 0), Handler) as server, pytest.MonkeyPatch.context() as patch:
            patch.setenv("no_proxy", "127.0.0.1")
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            try:
                yield f"http://127.0.0.1:{server.server_port}"
            finally:
                server.shutdown()

    return serve
