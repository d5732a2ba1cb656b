import json
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener


@contextmanager
def running(*arguments):
    server = subprocess.Popen([sys.executable, "-m", *arguments], stdout=subprocess.PIPE, text=True)
    try:
        yield server
    finally:
        server.send_signal(signal.SIGINT)
        try:
            server.communicate(timeout=60)
        finally:
            server.kill()


def once_it_shows(url, words):
    body = ""
    for _ in range(600):
        with suppress(OSError):
            try:
                body = build_opener(ProxyHandler({})).open(url, timeout=60).read().decode()
            except HTTPError as error:
                body = error.read().decode()
        if words in body:
            return body
        time.sleep(0.1)
    raise AssertionError(f"{url} never showed {words!r}:\n{body}")


def test_serve_follows_the_notebook_and_marks_drafts(copy_of_study, files_of):
    book = copy_of_study
    (copy,) = book.root.glob("entries/*first-sweep*")
    with running("labbook", "serve", "--port", "0", "--json") as server:
        url = json.loads("".join(server.stdout.readline() for _ in range(3)))["url"]
        assert url.startswith("http://127.0.0.1:")
        assert "Preview with drafts" not in once_it_shows(url, "24/34")

        book.invalidate("runs", "task = 39")
        assert "24/34" not in once_it_shows(url, "7 invalid")

        copy.write_text(copy.read_text() + "\nUnsigned musing\n")
        (book.root / "queries/gap.sql").write_text("SELECT count(*) + 4000 AS gap FROM runs")
        (book.root / "findings/gap.md").write_text("---\ntitle: Unsigned title\n---\n")
        (book.root / "queries/new.sql").write_text("SELECT rate(passed) AS passed FROM runs")
        (book.root / "findings/new.md").write_text("---\ntitle: Unsigned and new\n---\n")
        assert "<b>Draft.</b>" in once_it_shows(f"{url}findings/new/", "Unsigned and new")
        assert "<b>Draft.</b>" in once_it_shows(f"{url}findings/gap/", "Unsigned title")
        entry = once_it_shows(f"{url}entries/{copy.stem}/", "Unsigned musing")
        assert "<b>Draft.</b>" in entry
        assert "Preview with drafts" in entry
        assert not any(b"Unsigned" in content for content in files_of(book.root / ".labbook").values())
        assert not (book.root / "site").exists()

        (book.root / "pages/deeper").mkdir(parents=True)
        (book.root / "pages/deeper/late.md").write_text("# A late page")
        once_it_shows(f"{url}deeper/late/", "A late page")

        (book.root / "study").mkdir()
        (book.root / "study/linked.md").write_text("# As it was")
        (book.root / "pages/study").symlink_to("../study")
        once_it_shows(f"{url}study/linked/", "As it was")
        (book.root / "study/linked.md").write_text("# As it is")
        once_it_shows(f"{url}study/linked/", "As it is")

        victim = min((book.root / "ledger/objects").iterdir())
        content = victim.read_bytes()
        victim.write_bytes(b"damaged")
        assert "7 invalid" not in once_it_shows(url, "fails verification")
        victim.write_bytes(content)
        once_it_shows(url, "7 invalid")
    assert server.returncode == 0


def test_plain_mkdocs_serve_follows_the_ledger(copy_of_study):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    copy_of_study.build()
    with running("mkdocs", "serve", "-q", "--livereload", "-a", address):
        once_it_shows(f"http://{address}/", "24/34")
        copy_of_study.invalidate("runs", "task = 39")
        assert "24/34" not in once_it_shows(f"http://{address}/", "7 invalid")


def test_a_busy_port_is_refused(book, cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in cli("serve", "--port", taken.getsockname()[1], code=2).err
