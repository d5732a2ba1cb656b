"""Long folders are looked at by child processes and read by threads. Nothing may be missed by that."""

import subprocess
import sys
import time

import psutil
import pytest

import labbook


@pytest.fixture
def long(book, process):
    """Files that labbook passes over make the folders long, and take less time than entries would."""
    book.record([{"trial": 1, "passed": True}], "runs", title="First run")
    for folder in ("ledger/records", "ledger/objects", "entries"):
        for number in range(1000):
            (book.root / folder / f".{number:0200}").touch()
    time.sleep(0.05)  # A file that changed in the clock's last tick is read again anyway.
    assert "Nothing waits" in process("status").out
    return book


@pytest.mark.parametrize("folder", ["records", "objects"])
def test_a_file_that_is_altered_in_place_is_noticed(long, process, folder):
    path = max((long.root / "ledger" / folder).glob("[0-9a-f]*"))
    with path.open("r+b") as file:
        file.write(b"!")
    assert path.name in process("sql", "SELECT count(*) FROM runs", code=1).err


def test_an_edited_working_copy_is_noticed(long, process):
    (copy,) = (long.root / "entries").glob("*.md")
    with copy.open("a") as file:
        file.write("\nAn afterthought.\n")
    assert [concern["state"] for concern in process("status", "--json").json["unsigned"]] == ["edited"]


def test_an_entry_that_is_signed_while_a_command_waits_for_its_query_counts(long):
    command = [sys.executable, "-m", "labbook", "sql", "--csv"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as waiting:
        deadline, resting = time.monotonic() + 60, (psutil.STATUS_SLEEPING, psutil.STATUS_ZOMBIE)
        while sum(child.status() in resting for child in psutil.Process(waiting.pid).children()) < 2:
            assert time.monotonic() < deadline, "it never had its folders looked at"
            time.sleep(0.01)
        long.record([{"trial": 2, "passed": False}], "runs")
        assert waiting.communicate("SELECT count(*) AS n FROM runs")[0].split() == ["n", "2"]


def test_the_python_api_starts_no_process(long):
    before = psutil.Process().children()
    assert labbook.open(long.root).status().entries == 1
    assert psutil.Process().children() == before


def test_many_records_are_checked_in_shares_and_each_fault_is_named(book, monkeypatch):
    monkeypatch.setattr("labbook.ledger.reading._FILES_A_SHARE", 2)
    for number in range(8):
        book.new_entry(f"Note {number}")
    assert book.verify().records == 9
    spoiled = sorted((book.root / "ledger/records").iterdir())[::4]
    for path in spoiled:
        path.write_bytes(path.read_bytes() + b"\n")
    assert [problem.path for problem in book.verify().problems] == [
        f"ledger/records/{p.name}" for p in spoiled
    ]
