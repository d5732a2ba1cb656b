import json
import shutil
import subprocess
import sys

import pytest

import labbook
from labbook.tables import doubles


def trials(*ids, **columns):
    return [{"id": id, "passed": True, **columns} for id in ids]


def test_a_timeout_is_a_failure_and_a_transport_error_is_no_trial(book, rows):
    outcomes = [(True, None)] * 3 + [(False, None), (False, "timeout"), (False, "net")]
    signed = book.record(
        [{"passed": passed, "error": error} for passed, error in outcomes],
        "runs",
        invalid_when="error = 'net'",
    )
    assert rows(book, "SELECT count(*) FILTER (passed), count(*) FROM runs") == [(3, 5)]
    assert rows(book, "SELECT error FROM invalid.runs") == [("net",)]
    assert signed.report.invalid == 1


def test_only_transport_errors_give_no_estimate(book, rows):
    book.record(trials(*range(5), error="net"), "runs", outcome="passed", invalid_when="error = 'net'")
    assert rows(book, "SELECT avg(passed::INT), count(*) FROM runs") == [(None, 0)]
    assert book.table("runs").counts.invalid == 5


def test_a_rule_on_a_column_with_no_values_yet_holds_once_it_has_some(book, rows):
    book.record(trials(1, error=None), "runs", invalid_when="error LIKE 'net%'")
    book.record(trials(2, error="network"), "runs")
    book.record(trials(3), "runs")
    assert rows(book, "SELECT id FROM runs ORDER BY id") == [(1,), (3,)]


def test_record_prints_what_it_read(book, cli):
    cli(
        "record",
        "-",
        "--table",
        "Runs",
        "--key",
        "id",
        "--set",
        "model=alder",
        stdin="id,score\n1,0.5\n2,1\n",
    )
    printed = cli("record", "-", "--table", "RUNS", "--set", "model=elm", stdin="id,score\n3,0.5\n").out
    assert "Recorded 1 row in runs" in printed
    assert [line.split() for line in printed.splitlines() if line.startswith("  ")] == [
        ["id", "BIGINT"],
        ["score", "DOUBLE"],
        ["model", "VARCHAR"],
    ]
    [table] = cli("table", "list", "--json").json
    assert (table["name"], table["counts"]["valid"], table["rules"]) == ("runs", 3, {"key": ["id"]})


def test_rows_keep_their_order_and_have_stable_ids(book, rows):
    first = book.record(trials(5, 3), "runs")
    second = book.record(trials(4), "runs")
    one, two = first.report.batch.batch, second.report.batch.batch
    assert rows(book, "SELECT id, _row, _entry FROM runs") == [
        (5, f"{one}:0", first.id),
        (3, f"{one}:1", first.id),
        (4, f"{two}:0", second.id),
    ]


def test_repeats_are_refused_naming_both_ways_on(book, refused, rows):
    first = book.record(trials(1, 2), "runs")
    message = refused(book.record, trials(3, 2), "runs")
    assert "row 2" in message and f"--update {first.name}" in message and "--append" in message
    assert "repeat" in refused(book.record, trials(1, 2, note="a new column"), "runs")
    book.record(trials(3, 2), "runs", append=True)
    assert rows(book, "SELECT count(*) FROM runs") == [(4,)]


def test_recording_a_file_again_does_not_revive_its_invalidated_rows(book, refused):
    book.record(trials(1), "runs", key="id")
    book.invalidate("runs", "id = 1")
    assert "repeat" in refused(book.record, trials(1), "runs")


def test_a_replacement_may_repeat_what_it_withdraws(book, rows):
    first = book.record(trials(1, 2), "runs", key="id")
    book.record(trials(1, 3), "runs", overturns=first.name)
    assert rows(book, "SELECT id, _status FROM history.runs ORDER BY ALL") == [
        (1, "valid"),
        (1, "withdrawn"),
        (2, "withdrawn"),
        (3, "valid"),
    ]
    assert rows(book, "SELECT id FROM runs", as_of=first.name) == [(1,), (2,)]


def test_a_rerun_settles_an_invalid_trial_and_two_failed_attempts_are_one_trial(book, rows):
    book.record(trials(1, 2, error="net"), "runs", key="id", invalid_when="error IS NOT NULL")
    book.record([*trials(1), *trials(2, error="net again"), *trials(None, None, error="net")], "runs")
    assert rows(book, "SELECT id FROM runs") == [(1,)]
    assert rows(book, "SELECT id, error FROM invalid.runs ORDER BY id") == [
        (2, "net again"),
        (None, "net"),
        (None, "net"),
    ]
    assert rows(book, "SELECT id FROM history.runs WHERE _status = 'settled' ORDER BY id") == [(1,), (2,)]
    counts = book.table("runs").counts
    assert (counts.valid, counts.invalid, counts.settled, counts.waiting[0]) == (1, 3, 2, {"id": "2"})


@pytest.mark.parametrize("warm", [False, True])
@pytest.mark.parametrize(
    ("given", "options", "cause"),
    [
        (trials(7, 8, 7), {}, "Row 1 and row 3 have the same key (id=7)"),
        (trials(7, None), {}, "Row 2 has no value for the key"),
        ([{"passed": True}], {}, "no value for the key"),
        ([{"id": 1, "passed": False}], {}, "id=1"),
        (trials(1), {"append": True}, "keys of their own"),
        ([{"id": 7, "passed": "maybe"}], {}, "passed"),
        (trials(7), {"key": "id,passed"}, "labbook table set runs --key id,passed"),
        (trials(7), {"update": "nothing"}, "No entry matches"),
        (trials(7, _lb_place=1), {}, "_lb_place"),
        ("missing.csv", {}, "missing.csv"),
    ],
)
def test_bad_rows_leave_the_ledger_as_it_was(book, refused, given, options, cause, warm):
    book.record(trials(1), "runs", key="id")
    for id in (2, 3, 4) * warm:
        book.record(trials(id), "runs")
    assert cause in refused(book.record, given, "runs", **options)


@pytest.mark.parametrize(
    ("table", "options", "cause"),
    [
        ("my runs", {}, "cannot name a table"),
        ('x"; DROP TABLE y', {}, "cannot name a table"),
        ("runs", {"key": "idd"}, "--key idd names no column"),
        ("runs", {"key": 3}, "--key 3 names no column"),
        ("runs", {"outcome": "score"}, "--outcome score names no column"),
        ("runs", {"invalid_when": "eror = 'net'"}, "eror"),
        ("runs", {"invalid_when": "id >"}, "id >"),
        ("runs", {"invalid_when": "random() < 0.5"}, "random"),
        ("runs", {"invalid_when": "model::INT > 0"}, "alder"),
    ],
)
def test_bad_names_and_rules_are_refused(book, refused, table, options, cause):
    assert cause in refused(book.record, trials(1, model="alder"), table, **options)


def test_equal_rules_may_be_given_again(book):
    book.record(trials(1), "runs", key="id", invalid_when="id<0")
    book.record(trials(2), "runs", key=["ID"], invalid_when="id < 0 -- never")
    assert book.table("runs").counts.valid == 2


def test_a_warm_process_sees_what_another_recorded(book, refused):
    for id in range(4):
        book.record(trials(id), "runs")
    labbook.open(book.root).record(trials(9), "runs")
    assert "repeat" in refused(book.record, trials(9), "runs")
    book.record(trials(10), "runs", dry_run=True)
    book.record(trials(10), "runs")
    assert "repeat" in refused(book.record, trials(10), "runs")


def test_types_widen_and_a_withdrawn_batch_no_longer_binds_them(book, rows):
    book.record([{"score": 1}], "runs")
    wider = book.record([{"Score": 0.4}], "runs")
    assert rows(book, "SELECT sum(score) FROM runs") == [(1.4,)]
    book.record([{"score": "high"}], "runs", overturns=[wider.name, book.entries()[-2].name])
    assert rows(book, "SELECT score FROM history.runs ORDER BY 1") == [("0.4",), ("1",), ("high",)]


def test_a_table_whose_rows_are_all_withdrawn_keeps_its_columns(book, rows):
    run = book.record(trials(1), "runs")
    book.new_entry("Wrong", overturns=run.name)
    assert rows(book, "SELECT count(passed) FROM runs") == [(0,)]


def test_awkward_column_names_stay_names(book, rows):
    names = [
        "c1",
        "c0",
        "file_row_number",
        "file_index",
        "graded",
        "file",
        "trials",
        "hashed",
        'a"; b',
        "{x}",
    ]
    first = book.record(
        [dict.fromkeys(names, n) for n in (1, 2)], "select", key=names[1:], invalid_when="c1 < 0"
    )
    book.record([dict.fromkeys(names, 3)], "select")
    book.regrade([dict.fromkeys(names, 2) | {"c1": 9}], "select")
    book.invalidate("select", "c0 = 1")
    book.record([dict.fromkeys(names, n) | {"c1": 5} for n in (1, 2, 4)], "select", update=first.name)
    assert rows(book, 'SELECT c0, c1, "a""; b" FROM "select" ORDER BY c0') == [
        (2, 9, 2),
        (3, 3, 3),
        (4, 5, 4),
    ]
    assert rows(book, 'SELECT count(*) FROM history."select"') == [(7,)]


def test_packed_batches_give_the_same_rows_with_any_cache(book, rows):
    runs = [
        book.record(trials(n, **({"extra": n / 2} if n % 3 else {})), "runs", key="id") for n in range(70)
    ]
    book.new_entry("Wrong", overturns=runs[5].name)
    book.regrade([{"id": 6, "passed": False}], "runs")
    book.invalidate("runs", "id = 40")
    query = "SELECT id, passed, extra, _entry FROM runs ORDER BY id"
    expected = [(n, n != 6, n / 2 if n % 3 else None, runs[n].id) for n in range(70) if n not in (5, 40)]
    assert rows(book, query) == expected
    packs = list(book._cache.folder.glob("tables/packs-32/*.parquet"))
    assert len(packs) >= 2
    for pack in packs:
        pack.write_bytes(packs[0].read_bytes() + b"doctored")
    assert rows(book, query) == expected
    shutil.rmtree(book._cache.folder / "tables")
    assert rows(book, query) == expected


def test_key_checks_in_several_passes_miss_nothing(book, refused, monkeypatch):
    monkeypatch.setattr(doubles, "ROWS_A_PASS", 10)
    book.record(trials(*range(50)), "runs", key="id")
    for id in (0, 1, 2, 3):
        assert f"id={100 + id}" in refused(book.record, trials(*range(100, 150), 100 + id), "runs")
        assert f"id={id}" in refused(book.record, trials(*range(100, 150), id, note="x"), "runs")


def test_the_digest_changes_with_the_table_and_nothing_else(book):
    digests = []

    def has_changed():
        digests.append(book._snapshot().tables.digest("runs"))
        return digests[-1] not in digests[:-1]

    run = book.record(trials(1, 2), "runs")
    assert has_changed()
    book.new_entry("A note", supplements=run.name)
    book.record(trials(1), "other")
    book.new_entry("Only its words", overturns=run.name, keep_data=True)
    assert not has_changed()
    book.set_rules("runs", key="id")
    assert has_changed()
    correction = book.invalidate("runs", "id = 1")
    assert has_changed()
    book.new_entry("Wrong", overturns=correction.name)
    assert has_changed()


def test_a_cached_summary_needs_no_duckdb(book, cli):
    book.record(trials(1, 2), "runs", invalid_when="id = 2")
    cli("table", "list")
    script = (
        "import labbook, sys; print(labbook.open().table('runs').counts.invalid, 'duckdb' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["1", "False"]


def test_the_ledger_can_be_queried(book, rows):
    run = book.record(trials(1), "runs", title="First")
    note = book.new_entry("Wrong", overturns=run.name, body="It crashed.")
    assert rows(book, "SELECT title, status, data, body FROM ledger.entries WHERE kind <> 'note'") == [
        ("First", "overturned", "withdrawn", ""),
        ("Wrong", "current", "in force", "It crashed."),
    ]
    assert rows(book, "SELECT source, type, target FROM ledger.links") == [(note.id, "overturns", run.id)]


_WRITER = """
import json, sys, labbook
from labbook.errors import RefusedError
book, writer, won = labbook.open(), int(sys.argv[1]), []
for n in range(25):
    book.record([{"id": writer * 100 + n, "writer": writer}], "runs", key="id")
    if n % 5 == 0:
        try:
            book.record([{"id": n, "writer": writer}], "raced", key="id")
            won.append(n)
        except RefusedError:
            pass
print(json.dumps(won))
"""


def test_four_processes_append_at_once_and_one_wins_each_key(book, rows, cli):
    writers = [
        subprocess.Popen([sys.executable, "-c", _WRITER, str(n)], stdout=subprocess.PIPE) for n in range(4)
    ]
    won = [(id, n) for n, writer in enumerate(writers) for id in json.loads(writer.communicate()[0])]
    assert rows(book, "SELECT count(*), count(DISTINCT id), count(DISTINCT _entry) FROM runs") == [
        (100, 100, 100)
    ]
    assert rows(book, "SELECT id, writer FROM raced ORDER BY id") == sorted(won)
    assert sorted(id for id, _ in won) == [0, 5, 10, 15, 20]
    cli("verify")


@pytest.mark.parametrize("earlier", [0, 3])
def test_an_empty_text_repeats_a_missing_one(book, refused, earlier):
    book.record([{"id": 0, "error": None}, {"id": -1, "error": "net"}], "runs")
    for n in range(earlier):
        book.record([{"id": n + 1, "error": ""}], "runs")
    assert "repeat" in refused(book.record, [{"id": 0, "error": ""}], "runs")
