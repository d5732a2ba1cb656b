import dataclasses
import datetime
import math
import shutil
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path

import pytest

import labbook
from labbook.notebook.run_reports import RunFailedError

KILLED = """
import labbook, os
with labbook.open().run("t", key="n", exhaustive=True, title="Sweep") as run:
    for n in range(50):
        run.log(n=n, passed=n % 2 == 0)
    os.kill(os.getpid(), 9)
"""


def crash(book, error, **options):
    with pytest.raises(type(error)) as raised, book.run("t", **options) as run:
        run.log(n=1)
        run.log(n=2)
        raise error
    return raised.value


def test_logged_rows_are_signed_when_the_block_ends(book, count):
    @dataclasses.dataclass
    class Trial:
        n: int

    with book.run("t", key="n", set={"model": "m"}, title="Sweep") as run:
        run.log({"n": 1})
        run.log(n=2)
        run.log(Trial(3))
        assert (count(book), run.rows, book.unfinished_runs()[0].state) == (0, 3, "running")
    receipt = book.receipt(run.signed.id)
    assert (count(book), run.signed.title, receipt.launch.harness, receipt.end.logged) == (
        3,
        "Sweep",
        True,
        3,
    )
    assert book.unfinished_runs() == []
    with pytest.raises(labbook.RefusedError, match="not open"):
        run.log(n=4)


def test_a_logged_row_is_stored_as_record_would_store_it(book):
    row = {
        "day": datetime.date(2026, 1, 2),
        "at": datetime.datetime(2026, 1, 2, 3, tzinfo=datetime.UTC),
        "far": math.inf,
        "id": 10**20 + 1,
        "text": "line\u2028\nnext é",
        "nested": {"steps": [1, 2]},
    }
    book.record([row], "direct")
    with book.run("logged") as run:
        run.log(row)
    assert book.table("logged").columns == book.table("direct").columns
    names = ", ".join(f'"{name}"' for name in row)
    assert book.query(f"SELECT {names} FROM logged").rows == book.query(f"SELECT {names} FROM direct").rows


def test_threads_lose_no_row(book):
    with book.run("t", key="n") as run, ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: run.log(n=n, text="x" * n), range(3000)))
    assert book.query("SELECT count(*), sum(length(text)) FROM t").rows == ((3000, sum(range(3000))),)


def deep(levels):
    value = []
    for _ in range(levels):
        value = [value]
    return value


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ([1, 2], "must be a dict"),
        ({}, "no fields"),
        ({"n": 2, "score": object()}, "cannot be stored"),
        ({"n": 2, "score": "timeout"}, "holds numbers"),
        ({"n": 2, "_row": 1}, "is taken"),
        ({"n": 2, "a": 1, "A": 2}, "two fields"),
        ({"n": 2, "tree": deep(150)}, "levels deep"),
        ({"n": 1, "score": 0.0}, "repeats the key"),
        ({"n": None, "score": 0.0}, "part of the key"),
        ({"score": 0.0}, "key"),
    ],
)
def test_a_bad_row_is_refused_as_it_is_logged_and_the_run_goes_on(book, count, row, cause):
    with book.run("t", key="n") as run:
        run.log(n=1, score=0.5)
        run.log(n=5, score="NA")
        with pytest.raises(labbook.RefusedError, match=cause):
            run.log(row)
        run.log(n=2, score=1)
    assert count(book) == 3


def test_an_invalid_trial_may_share_its_key_with_its_rerun(book, count):
    with book.run("t", key="n", invalid_when="error = 'net'") as run:
        run.log(n=1, error="net")
        run.log(n=1, error=None)
    assert count(book) == 1


@pytest.mark.parametrize(
    ("error", "ending"),
    [(ValueError("boom"), "failed"), (KeyboardInterrupt(), "interrupted"), (SystemExit(0), "interrupted")],
)
def test_the_rows_of_a_crash_wait_and_the_error_says_so(book, cli, count, log_of, error, ending):
    raised = crash(book, error)
    (waiting,) = book.unfinished_runs()
    assert (waiting.state, waiting.rows, count(book)) == (ending, 2, 0)
    assert f"labbook run --recover {waiting.name}" in raised.__notes__[0]
    assert "raise error" in log_of(book, "traceback")
    assert "2 logged rows" in cli("run", "--unfinished").out


def test_kill_9_loses_no_row_and_they_are_recorded_as_partial(book, cli, git, start, count):
    assert start("-c", KILLED).wait(60) == -9
    (waiting,) = book.unfinished_runs()
    assert (waiting.state, waiting.rows, count(book)) == ("unfinished", 50, 0)
    with open(waiting.journal, "a") as journal:
        journal.write('{"n": 50, "pas')
    shutil.rmtree(book._cache.folder)
    git(book.root, "add", ".")
    assert ".unfinished-runs" not in git(book.root, "ls-files")
    kept = Path(waiting.journal).read_bytes()
    cli("run", "--recover", waiting.name, "--dry-run")
    signed = cli("run", "--recover", waiting.name, "--json").json
    assert (signed["title"], count(book), book.table("t").rules.key) == ("Partial: Sweep", 50, ("n",))
    assert book.receipt("last").end.partial
    assert not signed["report"]["recorded"]["batch"]["exhaustive"]
    Path(waiting.journal).write_bytes(kept)  # As if labbook had died between signing and tidying up.
    assert book.unfinished_runs() == []
    assert "already" in cli("run", "--recover", waiting.name, "--append", code=2).err


def test_some_of_a_runs_rows_do_not_replace_a_whole_run(book, count):
    whole = book.record([{"n": n} for n in range(10, 15)], "t")
    crash(book, ValueError(), supersedes=whole.name)
    book.recover_run("last")
    assert (book.entry(whole.name).entry.status, count(book)) == ("current", 7)


def test_discarding_drops_the_rows_and_says_how_many(book, count):
    crash(book, ValueError())
    journal = Path(book.unfinished_runs()[0].journal)
    book.discard_run("last")
    end = book.receipt("last").end
    assert (end.ending, end.logged, count(book), journal.exists()) == ("discarded", 2, 0, False)


def test_rows_that_the_table_refuses_are_kept_for_another_try(book, count):
    book.record([{"n": 1}], "t", key="n")
    with pytest.raises(RunFailedError, match="--recover"), book.run("t") as run:
        run.log(n=1)
    book.recover_run(run.signed.name, "u")
    assert (count(book), count(book, "u"), book.receipt("last").end.partial) == (1, 1, False)


def test_a_run_that_logs_nothing_replaces_nothing(book, count):
    whole = book.record([{"n": 1}], "t")
    with book.run("t", supersedes=whole.name) as run:
        pass
    assert (run.signed.report.recorded, count(book)) == (None, 1)


def test_a_dry_run_checks_the_rows_and_writes_nothing(book, ledger_files):
    before = ledger_files(book)
    with book.run("t", dry_run=True) as run:
        run.log(n=1)
    assert (run.signed.id, run.signed.report.recorded.rows) == (None, 1)
    assert (ledger_files(book), book.unfinished_runs()) == (before, [])


def test_cleaning_the_work_tree_under_a_live_run_loses_no_row(book, count):
    with book.run("t") as run:
        run.log(n=1)
        shutil.rmtree(".unfinished-runs")
        run.log(n=2)
    assert count(book) == 2


def test_forked_workers_may_log(book, start, count):
    script = """
import labbook, multiprocessing
def work(n):
    run.log(n=n)
with labbook.open().run("t", key="n") as run, multiprocessing.get_context("fork").Pool(2) as pool:
    pool.map(work, range(200))
"""
    assert start("-c", script).wait(60) == 0
    assert count(book) == 200


def test_what_a_receipt_states_quotes_no_row(book, log_of):
    crash(book, ValueError("private answer"))
    assert "private" in log_of(book, "traceback")
    assert "private" not in str(book.receipt("last").end)
    book.record([{"name": "private"}], "u", key="name")
    with pytest.raises(RunFailedError), book.run("u") as run:
        run.log(name="private", more=1)
    assert "private" in log_of(book, "refusal")
    assert "private" not in str(book.receipt("last").end)


def test_a_row_of_an_update_may_give_a_column_that_was_set_before(book):
    first = book.record([{"task": 1, "passed": True}], "trials", key="model,task", set={"model": "a"})
    with book.run("trials", update=first.name) as run:
        run.log(model="a", task=1, passed=True)
        run.log(model="b", task=1, passed=False)
    assert book.sql("SELECT model, passed FROM trials ORDER BY model").fetchall() == [
        ("a", True),
        ("b", False),
    ]


def test_logged_and_recovered_values_are_stored_as_recorded_ones_are(book):
    row = {"took": datetime.timedelta(days=-1, microseconds=5), "laps": [datetime.timedelta(seconds=3)]}
    constants = {"price": Decimal("0.10"), "limit": math.inf, "pause": datetime.timedelta(minutes=1)}
    book.record([row], "recorded", set=constants)
    with book.run("logged", set=constants) as run:
        run.log(row)
    with pytest.raises(KeyError), book.run("recovered", set=constants) as run:
        run.log(row)
        raise KeyError
    book.recover_run("last")
    recorded, *others = (book.query(f"FROM {table}") for table in ("recorded", "logged", "recovered"))
    assert [(other.columns, other.rows) for other in others] == [(recorded.columns, recorded.rows)] * 2
