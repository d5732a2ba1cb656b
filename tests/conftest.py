import io
import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import labbook
from labbook.cli.root import run

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")
# A run that is started in the background ignores Ctrl-C, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


def isolated_environment(home):
    """Keys, caches and git settings of a user who has never run labbook."""
    return {
        "XDG_CONFIG_HOME": str(home / "config"),
        "XDG_CACHE_HOME": str(home / "cache"),
        "LABBOOK_AUTHOR": "Test author",
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_AUTHOR_NAME": "Test author",
        "GIT_AUTHOR_EMAIL": "author@example.invalid",
        "GIT_COMMITTER_NAME": "Test author",
        "GIT_COMMITTER_EMAIL": "author@example.invalid",
    }


@pytest.fixture(scope="session", autouse=True)
def session_home(tmp_path_factory):
    """Fixtures of wider scope must not reach the real home either."""
    with pytest.MonkeyPatch.context() as patch:
        for name, value in isolated_environment(tmp_path_factory.mktemp("home")).items():
            patch.setenv(name, value)
        for name in ("LABBOOK_KEY", "GIT_EDITOR", "VISUAL", "EDITOR", "SSH_AUTH_SOCK"):
            patch.delenv(name, raising=False)
        for name in [name for name in os.environ if name.startswith("ANTHROPIC_")]:
            patch.delenv(name)
        yield


@pytest.fixture(scope="session")
def samples():
    folder = os.environ.get("LABBOOK_SAMPLES")
    if not folder or not Path(folder).is_dir():
        pytest.skip("LABBOOK_SAMPLES does not name the folder of sample files")
    return Path(folder).resolve()


@pytest.fixture
def book(tmp_path, monkeypatch):
    """An empty notebook, which is also the working directory."""
    book = labbook.init(tmp_path / "notebook")
    monkeypatch.chdir(book.root)
    return book


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def _checked(outcome, code):
    assert code in (None, outcome.code), f"exit {outcome.code}, not {code}:\n{outcome.out}{outcome.err}"
    assert "Traceback" not in outcome.err
    return outcome


@pytest.fixture(scope="session")
def cli():
    """Runs a command line in this process and checks its exit code (`code=None` takes any)."""

    def invoke(*arguments, code=0, stdin=""):
        out, err = (io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True) for _ in range(2))
        with pytest.MonkeyPatch.context() as patch, redirect_stdout(out), redirect_stderr(err):
            given = stdin if isinstance(stdin, bytes) else stdin.encode()
            patch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(given), encoding="utf-8"))
            exit_code = run([str(argument) for argument in arguments])
        return _checked(
            Outcome(exit_code, out.buffer.getvalue().decode(), err.buffer.getvalue().decode()), code
        )

    return invoke


@pytest.fixture(scope="session")
def process():
    """Like `cli`, in a process of its own."""

    def invoke(*arguments, code=0, stdin="", env=None, cwd=None):
        command = [sys.executable, "-m", "labbook", *map(str, arguments)]
        environment = os.environ | (env or {})
        done = subprocess.run(command, input=stdin, capture_output=True, text=True, env=environment, cwd=cwd)
        return _checked(Outcome(done.returncode, done.stdout, done.stderr), code)

    return invoke


@pytest.fixture(scope="session")
def git():
    def invoke(folder, *arguments):
        done = subprocess.run(["git", "-C", folder, *map(str, arguments)], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return invoke


@pytest.fixture(scope="session")
def ledger_files():
    """Every file of a notebook's ledger with its content, to show that a refusal wrote nothing."""
    return lambda book: {
        path: path.read_bytes() for path in (book.root / "ledger").rglob("*") if path.is_file()
    }


@pytest.fixture(scope="session")
def program():
    """Finds a program that a test needs. CI installs them all, so there a missing one fails."""

    def find(name):
        if not (path := shutil.which(name)):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
        return path

    return find


@pytest.fixture(scope="module")
def browser(program):
    """Not for the whole session: Playwright's event loop would block later tests that start their own."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program("chromium"))
        yield chromium
        chromium.close()
