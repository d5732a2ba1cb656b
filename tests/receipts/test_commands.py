import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from pathlib import Path

import psutil
import pytest

import labbook
from labbook.notebook.run_reports import RunFailedError

ROWS = "task,passed\na,1\nb,0\n"
WRITE = f"open('out.csv', 'w').write({ROWS!r})"
RUN = ("run", "--output", "out.csv", "--table", "t")
WAIT = f"{WRITE}; import sys; print('ready'); sys.stdin.read()"


def test_a_run_signs_its_inputs_and_then_its_receipt_and_rows(book, cli, python, count, log_of):
    Path("tasks.txt").write_text("a\nb\n")
    script = f"{WRITE}; import os, sys; print(os.getpid()); print('careful', file=sys.stderr)"
    shown = cli(*RUN, "--input", "tasks.txt", "--key", "task", "-m", "Sweep", *python(script))
    receipt = book.receipt("last")
    assert [(f.path, f.sha256) for f in receipt.launch.inputs] == [
        ("tasks.txt", sha256(b"a\nb\n").hexdigest())
    ]
    assert [(f.path, f.sha256) for f in receipt.end.outputs] == [
        ("out.csv", sha256(ROWS.encode()).hexdigest())
    ]
    assert (receipt.end.ending, receipt.end.exit_code) == ("completed", 0)
    assert receipt.launched_at <= receipt.end.started_at <= receipt.end.ended_at
    assert log_of(book, "stdout") == f"{receipt.end.pid}\n" == shown.out[: shown.out.index("\n") + 1]
    assert log_of(book, "stderr") == "careful\n" == shown.err
    assert (count(book), book.table("t").rules.key) == (2, ("task",))
    assert [entry.title for entry in book.entries()] == ["Sweep"]
    assert book.unfinished_runs() == []


def test_the_launch_is_in_the_ledger_and_the_lock_is_free_while_the_command_runs(book, cli, python, log_of):
    cli(
        "run",
        *python("import labbook; b = labbook.open(); b.new_entry('In'); print(b.unfinished_runs()[0].state)"),
    )
    assert log_of(book, "stdout") == "running\n"


def test_under_json_the_logs_stay_off_standard_output(book, cli, python):
    shown = cli(*RUN, "--json", *python(f"{WRITE}; print('hello')"))
    assert shown.json["report"]["recorded"]["rows"] == 2
    assert shown.err == "hello\n"


def test_options_after_the_command_are_its_own(book, cli, log_of):
    cli("run", "echo", "--json", "-m", "x")
    assert log_of(book, "stdout") == "--json -m x\n"


def test_a_failed_command_gets_a_receipt_adds_no_rows_and_replaces_nothing(book, cli, python, count):
    first = book.record([{"task": "z", "passed": 1}], "t")
    shown = cli(*RUN, "--supersedes", first.name, "--json", *python(f"{WRITE}; exit(3)"), code=1)
    end = book.receipt(shown.json["id"]).end
    assert (end.ending, end.exit_code, count(book)) == ("failed", 3, 1)
    assert book.entry(first.name).entry.status == "current"
    assert book.entries()[-1].title.startswith("Failed: ")
    assert Path("out.csv").read_text() == ROWS
    assert book.unfinished_runs() == []


def test_a_ref_means_what_it_meant_at_the_launch(book, cli, python):
    first = book.record([{"task": "z", "passed": 1}], "t")
    cli(
        *RUN,
        "--supersedes",
        "last",
        *python(f"{WRITE}; import labbook; labbook.open().new_entry('Meanwhile')"),
    )
    assert [entry.id for entry in book.entries(status="superseded")] == [first.id]


def test_in_python_a_failure_raises(book):
    with pytest.raises(RunFailedError, match="killed by SIGKILL") as failure:
        book.run_command(["sh", "-c", "kill -9 $$"])
    assert book.receipt(failure.value.signed.id).end.signal == "SIGKILL"


def test_a_script_that_cannot_start_gets_a_receipt(book, cli):
    Path("go").write_text("#!/no/such/interpreter\n")
    Path("go").chmod(0o755)
    assert "could not be started" in cli("run", "./go", code=1).err
    assert book.receipt("last").end.ending == "failed"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--input", "absent.txt", "--", "true"], "no such file"),
        (["--input", "", "--", "true"], "empty name"),
        (["--", "no-such-program"], "not a program"),
        (["--", "echo hello"], "sh -c"),
        ([], "no command"),
        (["--table", "t", "--", "true"], "needs --output"),
        (["--output", "o.csv", "--", "true"], "needs --table"),
        (["--key", "task", "--", "true"], "need --table"),
        (["--output", "o.csv", "--table", "no good", "--", "true"], "cannot name a table"),
        (["--output", "o.csv", "--table", "t", "--key", "passed", "--", "true"], "other rules"),
        (["--output", "o.csv", "--table", "u", "--invalid-when", "error = = 1", "--", "true"], ""),
        (["--output", "o.csv", "--table", "t", "--update", "nothing", "--", "true"], "No entry matches"),
        (["--output", "ledger/o.csv", "--table", "t", "--", "true"], "in the ledger"),
        (["--output", "/dev/null", "--table", "t", "--", "true"], "not a file"),
        (["--overturns", "nothing", "--", "true"], "No entry matches"),
        (["--reinstates", "last", "--", "true"], "nothing to reinstate"),
        (["-m", "T", "-m", '{{ finding("absent").rate }}', "--", "true"], "absent"),
        (["--date", "soon", "--", "true"], "not a date"),
        (["--unfinished", "--", "true"], "one of these"),
    ],
)
def test_what_can_be_refused_is_refused_before_the_launch(book, cli, ledger_files, arguments, cause):
    book.record([{"task": "z", "passed": 1}], "t", key="task")
    before = ledger_files(book)
    assert cause in cli("run", *arguments, code=2).err
    assert ledger_files(book) == before


def test_a_dry_run_starts_nothing(book, cli, python, ledger_files):
    before = ledger_files(book)
    assert "not started" in cli(*RUN, "--dry-run", *python(WRITE)).out
    assert ledger_files(book) == before
    assert not Path("out.csv").exists()


@pytest.mark.parametrize("script", ["pass", "import os; os.utime('out.csv')", "open('out.csv', 'a')"])
def test_a_stale_output_is_not_taken_for_a_new_one(book, cli, python, count, script):
    Path("out.csv").write_text(ROWS)
    assert "from before it ran" in cli(*RUN, *python(script), code=1).err
    assert [output.state for output in book.receipt("last").end.outputs] == ["stale"]
    assert (count(book), Path("out.csv").read_text()) == (0, ROWS)


def test_a_missing_output_is_named(book, cli, python):
    assert "wrote no results to out.csv" in cli(*RUN, *python("pass"), code=1).err


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere such a file waits for --recover")
@pytest.mark.parametrize("earlier", [ROWS, ROWS[:16], "task,passed\nq,1\nr,1\n"])
def test_an_output_that_is_written_anew_counts_even_with_the_same_bytes(book, cli, python, count, earlier):
    Path("out.csv").write_text(earlier)
    cli(*RUN, *python(WRITE))
    assert count(book) == 2


def test_rows_appended_to_an_old_output_wait_unless_it_is_also_an_input(book, cli, python, count):
    Path("out.csv").write_text(ROWS)
    append = python("open('out.csv', 'a').write('c,1\\n')")
    assert "what it held before" in cli(*RUN, *append, code=1).err
    assert count(book) == 0
    Path("out.csv").write_text(ROWS)
    cli(*RUN, "--input", "out.csv", *append)
    assert count(book) == 3


@pytest.mark.parametrize("output", ["logs", "logs/*.csv"])
def test_only_the_new_files_of_a_folder_or_glob_are_recorded(book, cli, python, count, output):
    Path("logs").mkdir()
    Path("logs/old.csv").write_text("task,passed\nold,1\n")
    script = f"open('logs/new.csv', 'w').write({ROWS!r}); open('logs/plot.png', 'w').write('x')"
    cli("run", "--output", output, "--artifact", "logs/plot.png", "--table", "t", *python(script))
    assert count(book) == 2
    outputs = {output.path: output.artifact for output in book.receipt("last").end.outputs}
    assert outputs == {"logs/new.csv": False, "logs/plot.png": True}


def test_output_that_is_refused_leaves_a_receipt_and_can_be_recorded_later(book, cli, python, count, log_of):
    shown = cli(*RUN, "--key", "tusk", "--exhaustive", *python(f"{WRITE}; print('done')"), code=1)
    (waiting,) = book.unfinished_runs()
    assert "tusk" in shown.err
    assert f"labbook run --recover {waiting.name}" in shown.err
    assert (waiting.state, count(book), log_of(book, "stdout")) == ("unrecorded", 0, "done\n")
    cli("run", "--recover", waiting.name, code=2)
    signed = cli("run", "--recover", waiting.name, "--key", "task", "--json").json
    assert signed["report"]["recorded"]["batch"]["exhaustive"]
    assert (count(book), book.receipt("last").end.partial, book.unfinished_runs()) == (2, False, [])
    assert "already" in cli("run", "--recover", waiting.name, code=2).err


def test_an_output_that_changed_since_is_not_recorded_under_the_receipt(book, cli, python, count):
    cli(*RUN, "--key", "tusk", *python(WRITE), code=1)
    Path("out.csv").write_text(ROWS.replace("0", "1"))
    assert "has changed since" in cli("run", "--recover", "last", "--key", "task", code=2).err
    cli("run", "--discard", "last")
    assert (count(book), Path("out.csv").exists(), book.unfinished_runs()) == (0, True, [])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_command_is_recorded_as_such_even_if_it_exits_0(book, start, python, count, number):
    script = f"import os, signal; signal.signal({number:d}, lambda *_: os._exit(0)); {WAIT}"
    process = start("-m", "labbook", *RUN, *python(script))
    assert process.stdout.readline() == "ready\n"
    process.send_signal(number)
    assert process.wait(60) == 128 + number
    end = book.receipt("last").end
    assert (end.ending, end.signal, end.exit_code, count(book)) == ("interrupted", number.name, 0, 0)


def test_a_signal_reaches_what_the_command_started(book, start, eventually):
    process = start("-m", "labbook", "run", "--", "sh", "-c", "sleep 100 & echo $!; wait")
    grandchild = psutil.Process(int(process.stdout.readline()))
    process.terminate()
    assert process.wait(60) == 143
    eventually(lambda: not grandchild.is_running() or grandchild.status() == psutil.STATUS_ZOMBIE)


def test_a_background_process_does_not_keep_the_run_open(book, log_of):
    book.run_command(["sh", "-c", "sleep 100 & echo $!"])
    left_behind = psutil.Process(int(log_of(book, "stdout")))
    assert left_behind.status() != psutil.STATUS_ZOMBIE
    left_behind.kill()


def test_a_launch_whose_labbook_was_killed_shows_as_unfinished(book, cli, start, python, count):
    process = start("-m", "labbook", *RUN, *python(WAIT))
    assert process.stdout.readline() == "ready\n"
    (running,) = book.unfinished_runs()
    assert running.state == "running"
    assert "still going on" in cli("run", "--discard", running.name, code=2).err
    assert "is writing to" in cli(*RUN, *python(WRITE), code=2).err
    process.kill()
    process.wait()
    assert f"{running.name} is unfinished" in cli("run", "--unfinished").out
    assert "left no rows" in cli("run", "--recover", running.name, code=2).err
    cli("run", "--discard", running.name)
    assert (book.unfinished_runs(), count(book)) == ([], 0)


def test_ten_run_at_once(book, count):
    """Each waits until all ten have started."""
    script = (
        'touch up/$0; until [ $(ls up | wc -l) = 10 ]; do sleep 0.1; done; printf "worker\\n$0\\n" > $0.csv'
    )
    Path("up").mkdir()

    def work(number):
        return labbook.open().run_command(
            ["sh", "-c", script, number], "t", outputs=f"{number}.csv", key="worker"
        )

    with ThreadPoolExecutor(10) as pool:
        names = {signed.name for signed in pool.map(work, range(10))}
    assert (len(names), count(book)) == (10, 10)


def test_a_long_log_keeps_its_start_and_its_end(book, log_of):
    shown = []
    script = "for n in range(40): print(''.join(f'line {n}.{m}\\n' for m in range(10000)), end='')"
    book.run_command([sys.executable, "-c", script], echo=lambda _, chunk: shown.append(len(chunk)))
    log, (described,) = log_of(book, "stdout"), book.receipt("last").end.logs
    assert log.startswith("line 0.0\n") and log.endswith("line 39.9999\n")
    assert f"[{described.omitted:,} bytes left out]" in log
    assert len(log) < 1_000_100 < described.size == sum(shown)


def test_a_folder_has_one_hash_wherever_it_is_and_an_input_that_changes_is_named(book):
    for folder in ("one", "two"):
        Path(folder, "deep").mkdir(parents=True)
        Path(folder, "deep", "a.txt").write_text("a")
        Path(folder, "deep", "loop").symlink_to("..")
    book.run_command(["sh", "-c", "echo b >> two/deep/a.txt"], inputs=["one", "two"])
    receipt = book.receipt("last")
    listing = f"{sha256(b'a').hexdigest()}  deep/a.txt\0".encode()
    assert {(given.sha256, given.files) for given in receipt.launch.inputs} == {
        (sha256(listing).hexdigest(), 1)
    }
    assert receipt.end.changed_inputs == ("two",)


def test_recovery_names_an_output_that_is_gone(book, cli):
    line = """mkdir out; echo '{"n": 1}' > out/a.jsonl; echo '{"n": 2}' > out/b.jsonl"""
    cli("run", "--output", "out", "--table", "t", "--key", "typo", "--", "sh", "-c", line, code=1)
    (book.root / "out/b.jsonl").unlink()
    refusal = cli("run", "--recover", "last", "--key", "n", code=2).err
    assert "out/b.jsonl is gone" in refusal and "--discard" in refusal
