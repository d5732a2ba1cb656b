import errno
import json
import os
import random
import re
import resource
import signal
import subprocess
import sys

import pytest

import labbook
from tests.ledger.killable import run_until

ROWS = 500


def assert_site_is_whole(book):
    site = book.root / "site"
    assert json.loads((site / "ledger.json").read_text())["heads"]
    assert json.loads((site / "findings.json").read_text())
    for page in site.rglob("index.html"):
        html = page.read_text()
        assert html.rstrip().endswith("</html>"), page
        for link in re.findall(r'href="([^":#?]+)', html):
            assert (page.parent / link).exists() or link in ("https", "http", "data"), (page, link)


def trials(path, tasks, passed):
    path.write_text("task,passed\n" + "".join(f"{task},{passed}\n" for task in tasks))
    return path


def test_kills_at_random_moments_lose_nothing_and_need_no_repair(study, cli, tmp_path, scale, passes):
    generator, kills, number = random.Random(2), 0, 0
    study.record(trials(tmp_path / "first.csv", range(ROWS, 2 * ROWS), "false"), "runs")
    cli("build")
    lasts, acknowledged, (k, n) = {}, set(), passes(study)
    while kills < scale(6, 200):
        number += 1
        fresh = trials(tmp_path / "new.csv", range((number + 1) * ROWS, (number + 2) * ROWS), "false")
        grades = trials(tmp_path / "grades.csv", range(ROWS, 2 * ROWS), "true" if k == 3 else "false")
        arguments, whole = [
            (["record", fresh, "--table", "runs"], (k, n + ROWS)),
            (["regrade", grades, "--table", "runs"], (3 + ROWS if k == 3 else 3, n)),
            (["build"], (k, n)),
        ][number % 3]
        name = arguments[0]
        patience = generator.uniform(0, lasts[name]) if name in lasts else None
        code, seconds = run_until(patience, ["--json", *arguments], tmp_path / "out")
        assert code in (0, -signal.SIGKILL)
        killed, out = code != 0, (tmp_path / "out").read_text()
        answer = json.loads(out) if out.endswith("\n}\n") else {}
        if not killed:
            lasts[name] = seconds
        else:
            lasts[name] *= 1.1  # So that kills go on reaching a command's last steps as the notebook grows.
        kills += killed
        acknowledged |= {answer["id"]} if "id" in answer else set()
        possible = [whole] if answer else [whole, (k, n)]
        k, n = passes(study)
        assert (k, n) in possible
        assert acknowledged <= {entry.id for entry in study.entries()}
        assert study.verify().ok
        if name == "build":
            assert_site_is_whole(study)
    cli("entry", "new", "-m", "After all that")
    cli("build")


@pytest.mark.parametrize("failure", ["full disk", "kill"])
def test_stopping_at_every_durable_step_leaves_the_entry_whole_or_absent(failure, study, tmp_path):
    """The few microseconds between two writes, which random kills seldom find."""
    (tmp_path / "log.txt").write_text("log")
    script = f"""
import errno, itertools, os, sys, labbook.cli.root as root
steps = itertools.count()
def stopping(real):
    def step(*arguments):
        if next(steps) == int(sys.argv[1]):
            {"os._exit(9)" if failure == "kill" else "raise OSError(errno.ENOSPC, 'No space left on device')"}
        return real(*arguments)
    return step
os.fsync = stopping(os.fsync)
sys.exit(root.run(["entry", "new", "-m", "Note " + sys.argv[1], "--attach", "{tmp_path}/log.txt"]))
"""
    outcomes = []
    while not outcomes or outcomes[-1][0]:
        before = len(study.entries())
        done = subprocess.run(
            [sys.executable, "-c", script, str(len(outcomes))], capture_output=True, text=True
        )
        outcomes.append((done.returncode, len(study.entries()) - before))
        assert "Traceback" not in done.stderr and study.verify().ok
    assert len(outcomes) > 3 and outcomes[0][1] == 0 and outcomes[-1] == (0, 1)
    assert (2, 1) not in outcomes, "exit 2 says that nothing was written"


@pytest.mark.parametrize("room", [0, 20_000])
def test_a_full_disk_is_a_plain_error_and_loses_nothing(room, study, cli, tmp_path, passes, ledger_files):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    cli("build")
    noise = random.Random(room)
    (tmp_path / "wide.csv").write_text(
        "task,passed,log\n" + "".join(f"{task},true,{noise.randbytes(30_000).hex()}\n" for task in (7, 8))
    )
    (tmp_path / "grades.csv").write_text(f"task,log\n1,{noise.randbytes(30_000).hex()}\n")
    study.new_entry("Not on the site yet", body=noise.randbytes(30_000).hex())
    before = ledger_files(study)
    for arguments in (
        ["record", tmp_path / "wide.csv", "--table", "runs"],
        ["regrade", tmp_path / "grades.csv", "--table", "runs"],
        ["entry", "new", "-m", "Note", "--body-file", tmp_path / "grades.csv"],
        ["build"],
    ):
        command = [sys.executable, "-B", "-m", "labbook", *arguments]
        done = subprocess.run(command, capture_output=True, text=True, preexec_fn=limit)
        assert done.returncode == 2 and "Traceback" not in done.stderr, done.stderr
        assert room == 0 or os.strerror(errno.EFBIG) in done.stderr, done.stderr
        assert ledger_files(study) == before
        assert_site_is_whole(study)
    cli("record", tmp_path / "wide.csv", "--table", "runs")
    cli("build")
    assert labbook.open(study.root).verify().ok and passes(study) == (5, 6)
