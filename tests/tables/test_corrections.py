import pytest

pytestmark = pytest.mark.usefixtures("any_size")


@pytest.fixture
def run(book):
    given = [{"id": id, "passed": False, "model": "alder"} for id in "abc"]
    return book.record(given, "runs", key="id", outcome="passed")


def grades(book, rows):
    return dict(rows(book, "SELECT id, passed FROM runs"))


def test_a_regrade_joins_on_the_key_and_leaves_other_rows(book, run, rows):
    signed = book.regrade([{"id": "c", "passed": True}, {"id": "a", "passed": False}], "runs")
    assert grades(book, rows) == {"a": False, "b": False, "c": True}
    [account] = book._snapshot().tables.accounts(signed.id)
    assert account == signed.report
    assert account.lines() == [
        "Regraded 2 of 3 rows in runs, matched on id: 1 changed, 1 not mentioned.",
        "passed: 1 changed (false -> true: 1), 1 as before (false: 1)",
    ]
    assert "partly corrected" in book._snapshot().state.entry(run.id).flags


def test_the_latest_write_wins_and_withdrawing_it_exposes_the_one_before(book, rows):
    run = book.record([{"id": 1, "score": 0, "tag": "old"}], "runs", key="id")
    first = book.regrade([{"id": 1, "score": 0.5, "tag": "new"}], "runs")
    second = book.regrade([{"id": 1, "score": 1}], "runs")
    history = "SELECT score, tag, _status, _entry FROM history.runs ORDER BY score"
    assert rows(book, history) == [
        (0, "old", "regraded", run.id),
        (0.5, "new", "regraded", first.id),
        (1, "new", "valid", second.id),
    ]
    book.new_entry("Wrong", overturns=second.name)
    assert rows(book, history)[1:] == [(0.5, "new", "valid", first.id), (1, "new", "withdrawn", second.id)]
    book.new_entry("Wrong too", overturns=first.name)
    assert rows(book, "SELECT score, tag FROM runs") == [(0, "old")]


@pytest.mark.parametrize(
    ("given", "options", "cause"),
    [
        ([{"id": "z", "passed": True}], {}, "row 1 (id=z) matches no row"),
        ([{"id": "a", "passed": True}] * 2, {}, "row 2 (id=a) is in the file more than once"),
        ([{"model": "alder", "passed": True}], {"on": "model"}, "matches 3 rows"),
        ([{"passed": True}] * 3, {}, "no column id"),
        ([{"id": "a"}], {}, "nothing to write"),
        ([{"id": "a", "pased": True}], {}, "--new-columns"),
        ([{"id": "a", "passed": "perhaps"}], {}, "passed"),
        ([{"id": "a", "passed": None}], {}, "--blanks"),
        ([{"id": "a", "passed": True}], {"on": "task"}, "--on task names no column"),
    ],
)
def test_a_bad_regrade_is_refused_by_name(book, run, refused, given, options, cause):
    assert cause in refused(book.regrade, given, "runs", **options)


def test_a_regrade_by_row_id_ignores_comments_and_cannot_change_a_key(book, run, rows, refused):
    [(row,)] = rows(book, "SELECT _row FROM runs WHERE id = 'b'")
    assert "cannot change keys" in refused(book.regrade, [{"_row": row, "id": "z", "passed": True}], "runs")
    book.regrade([{"_row": row, "id": "b", "passed": True, "# why": "private", "model": "alder"}], "runs")
    assert grades(book, rows)["b"] is True
    assert list(book.table("runs").columns) == ["id", "passed", "model"]


def test_without_a_key_a_regrade_must_say_what_to_match_on(book, refused):
    book.record([{"passed": False}], "runs")
    assert "--on" in refused(book.regrade, [{"passed": True}], "runs")


@pytest.mark.parametrize(("blanks", "expected"), [("keep", False), ("clear", None)])
def test_blanks_mean_what_the_user_says(book, run, rows, blanks, expected):
    book.regrade([{"id": "a", "passed": None}, {"id": "b", "passed": True}], "runs", blanks=blanks)
    assert grades(book, rows) == {"a": expected, "b": True, "c": False}


def test_overlays_apply_before_the_rule_and_lift_no_invalidation(book, rows):
    book.record([{"id": n, "error": "net" if n == 1 else "none"} for n in (1, 2, 3)], "runs", key="id")
    book.set_rules("runs", invalid_when="error = 'net'")
    book.invalidate("runs", "id = 2")
    book.regrade([{"id": 1, "error": "none"}, {"id": 2, "error": "fine"}, {"id": 3, "error": "net"}], "runs")
    assert rows(book, "SELECT id FROM runs") == [(1,)]
    assert rows(book, "SELECT id, error FROM invalid.runs ORDER BY id") == [(2, "fine"), (3, "net")]


def test_a_regrade_that_would_make_a_key_count_twice_is_refused(book, refused, rows):
    book.record([{"id": 1, "error": "net"}], "runs", key="id", invalid_when="error = 'net'")
    book.record([{"id": None, "error": "net"}], "runs")
    [(row,)] = rows(book, "SELECT _row FROM invalid.runs WHERE id IS NULL")
    assert "null key" in refused(book.regrade, [{"_row": row, "error": "none"}], "runs")


def test_an_invalidation_fixes_its_rows_when_signed(book, run, rows):
    book.record([{"id": "a"}, {"id": "d"}], "crashes")
    book.invalidate("runs", "id IN (SELECT id FROM crashes)")
    book.record([{"id": "d", "passed": True}], "runs")
    assert set(grades(book, rows)) == {"b", "c", "d"}


@pytest.mark.parametrize(
    ("table", "where", "cause"),
    [
        ("runs", "id = 'z'", "No valid row"),
        ("runs", " ", "empty"),
        ("runs", "nonsense = 1", "nonsense"),
        ("runs", "id IN (FROM read_csv('ids.csv'))", "read_csv"),
        ("rnus", "true", "There are: runs"),
    ],
)
def test_a_bad_invalidation_is_refused(book, run, refused, table, where, cause):
    assert cause in refused(book.invalidate, table, where)


def test_a_correction_keeps_the_data_of_the_run_and_replaces_the_correction_that_it_overturns(
    book, run, rows
):
    wide = book.invalidate("runs", "id IN ('a', 'b')", overturns=run.name)
    assert set(grades(book, rows)) == {"c"}
    book.invalidate("runs", "id = 'a'", overturns=wide.name)
    assert set(grades(book, rows)) == {"b", "c"}


@pytest.mark.parametrize("column", ["grade", "Grade"])
def test_a_withdrawn_regrade_binds_neither_the_type_nor_the_spelling_of_its_column(book, run, rows, column):
    mistake = book.regrade([{"id": "a", "grade": "good"}], "runs", new_columns=True)
    book.regrade([{"id": "b", column: 3}], "runs", new_columns=True, overturns=mistake.id)
    assert rows(book, "SELECT id, grade FROM runs ORDER BY id") == [("a", None), ("b", 3), ("c", None)]
    assert rows(book, "SELECT grade FROM history.runs WHERE _status = 'withdrawn'") == [("good",)]


def test_a_regrade_may_give_a_withdrawn_outcome_another_type(book, rows):
    mistake = book.record([{"id": 1, "score": "good"}], "runs", key="id", outcome="score")
    book.record([{"id": 2}], "runs", overturns=mistake.id)
    book.regrade([{"id": 2, "score": 1}], "runs")
    assert rows(book, "FROM runs") == [(2, 1)]


def test_an_invalidation_cannot_be_withdrawn_while_a_rerun_holds_its_key(book, run, refused, rows):
    invalidation = book.invalidate("runs", "id = 'a'")
    rerun = book.record([{"id": "a", "passed": True}], "runs")
    assert "id=a" in refused(book.new_entry, "Wrong", overturns=invalidation.name)
    book.new_entry("Wrong", overturns=[invalidation.name, rerun.name])
    assert grades(book, rows) == dict.fromkeys("abc", False)


def test_a_run_cannot_be_reinstated_beside_its_replacement(book, refused, rows):
    first = book.record([{"n": 1}], "runs")
    second = book.record([{"n": 2}], "runs", overturns=first.name)
    third = book.record([{"n": 3}], "runs", overturns=second.name)
    assert third.name in refused(book.new_entry, "Right", reinstates=first.name)
    book.new_entry("Right", reinstates=first.name, overturns=third.name)
    assert rows(book, "SELECT n FROM runs") == [(1,)]


@pytest.mark.parametrize("append", [False, True])
def test_a_run_cannot_be_reinstated_beside_its_own_file(book, refused, tmp_path, append):
    (file := tmp_path / "runs.csv").write_text("n\n1\n2\n")
    first = book.record(file, "runs")
    book.new_entry("Wrong", overturns=first.name)
    book.record(file, "runs", append=append)
    assert "the same rows" in refused(book.new_entry, "Right", reinstates=first.name)


def test_a_run_is_reinstated_beside_rows_that_were_appended_to_it(book, rows):
    first = book.record([{"n": 1}], "runs")
    book.record([{"n": 1}], "runs", append=True)
    book.new_entry("Wrong", overturns=first.name)
    book.new_entry("Right", reinstates=first.name)
    assert rows(book, "SELECT count(*) FROM runs") == [(2,)]


def test_rules_apply_to_all_rows_and_outlive_their_entry(book, run, cli, refused, rows):
    assert "model=alder" in refused(book.set_rules, "runs", key="model")
    assert "change nothing" in refused(book.set_rules, "runs", key="ID")
    assert "fails on the rows" in refused(book.set_rules, "runs", invalid_when="model::INT > 0")
    printed = cli("table", "set", "runs", "--invalid-when", "id = 'a'", "--outcome", "").out
    assert "Rules of runs: key id; invalid-when id = 'a'\nBefore: key id; outcome passed" in printed
    cli("entry", "new", "--overturns", "last", "-m", "Wrong")
    assert set(grades(book, rows)) == {"b", "c"}
    assert "id=a" in cli("table", "show", "runs").out


def test_the_honesty_sample_gives_each_steps_numbers(book, cli, samples):
    folder = samples / "honesty"

    def passes():
        query = "SELECT count(*) FILTER (passed) || '/' || count(*) AS r FROM runs WHERE model LIKE '{}'"
        return [cli("sql", query.format(m), "--json").json[0]["r"] for m in ("%", "alder", "nutmeg")]

    cli("record", folder / "runs.jsonl", "--table", "runs", "--outcome", "passed")
    cli("record", folder / "trajectories.jsonl", "--table", "trajectories")
    assert passes() == ["62/168", "10/12", "0/12"]
    crashed = "SELECT (model, latency_ms) FROM trajectories WHERE final_message LIKE 'Request failed%'"
    cli("invalidate", "--table", "runs", "--where", f"(model, latency_ms) IN ({crashed})")
    assert passes() == ["45/151", "4/6", "0/12"]
    regrade = ["--table", "runs", "--on", "model,latency_ms"]
    name = cli("regrade", folder / "regrade.jsonl", *regrade, "--json").json["name"]
    assert passes() == ["54/151", "4/6", "0/12"]
    assert "matches 2 rows" in cli("regrade", folder / "regrade-ambiguous.jsonl", *regrade, code=2).err
    cli("entry", "new", "--overturns", name, "-m", "The regrade was wrong")
    assert passes() == ["45/151", "4/6", "0/12"]


def test_the_tau_bench_sample_is_recorded_as_it_is(book, cli, samples, rows):
    file = samples / "tau-bench-airline.json.gz"
    cli("record", file, "--table", "tau", "--key", "task_id,trial", "--outcome", "reward")
    [(rate,)] = rows(book, "SELECT rate(reward) FROM tau")
    assert (rate.k, rate.n) == (84, 200)
    assert "nothing has changed" in cli("record", file, "--table", "tau", "--update", "last", code=2).err


def test_an_importers_rules_apply_to_a_new_table(book, cli, samples):
    printed = cli("record", samples / "inspect" / "popularity_5epochs_gpt5.eval", "--table", "evals").out
    assert "matches the log" in printed
    rules = book.table("evals").rules
    assert rules.outcome == "score" and rules.unit and "epoch" in rules.key


@pytest.mark.parametrize("rule", ["Error = 'net'", "COLUMNS('^err') = 'net'"])
def test_a_regrade_that_the_rule_reads_changes_which_trials_wait(book, rows, rule):
    book.record([{"id": 1, "error": "net", "passed": False}], "runs", key="id", invalid_when=rule)
    assert rows(book, "SELECT count(*) FROM invalid.runs") == [(1,)]
    book.record([{"id": 1, "error": None, "passed": True}], "runs")
    book.regrade([{"id": 1, "passed": False}], "runs")
    assert rows(book, "SELECT count(*) FROM invalid.runs") == [(0,)]
    book.regrade([{"id": 1, "error": "net"}], "runs")
    assert rows(book, "SELECT error, passed FROM invalid.runs") == [("net", False)]


def test_invalidations_and_reruns_hit_each_row_of_a_long_batch_and_no_neighbour(book, rows, monkeypatch):
    monkeypatch.setattr("labbook.tables.stretches.TAIL_ROWS", 400)

    def record(ids, attempt):
        book.record([{"id": id, "attempt": attempt} for id in ids], "runs", key="id")

    record(range(300), 1)
    book.invalidate("runs", "id % 64 IN (0, 31, 32, 63)")
    record([0, 63, *range(300, 400)], 2)
    record([64, 127, 400], 3)
    report = book.invalidate("runs", "id IN (1, 63, 127, 400)").report
    record([63], 4)
    lost = {id for id in range(300) if id % 64 in (0, 31, 32, 63)}
    assert (report.details.rows, report.details.of, len(report.touches)) == (4, 405 - len(lost), 3)
    waiting = dict.fromkeys(lost - {0, 63, 64} | {1}, 1) | {127: 3, 400: 3}
    assert dict(rows(book, "SELECT id, attempt FROM invalid.runs")) == waiting
    assert sorted(rows(book, "SELECT id FROM runs")) == [(id,) for id in range(401) if id not in waiting]
    settled = rows(book, "SELECT id, attempt FROM history.runs WHERE _status = 'settled' ORDER BY ALL")
    assert settled == [(0, 1), (63, 1), (63, 2), (64, 1), (127, 1)]
    counts = book.table("runs").counts
    assert (counts.valid, counts.invalid, counts.settled) == (401 - len(waiting), len(waiting), 5)


def test_a_regrade_by_a_row_id_that_is_misspelt_matches_no_row(book, run, rows, refused):
    [(row,)] = rows(book, "SELECT _row FROM runs WHERE id = 'b'")
    for misspelt in ("nonsense", row.replace(":", ":0"), row + "0"):
        assert "matches no row" in refused(book.regrade, [{"_row": misspelt, "passed": True}], "runs")


def test_a_condition_on_the_whole_row_does_not_see_its_id(book, run, refused):
    [(row,)] = book.query("SELECT _row FROM runs WHERE id = 'b'").rows
    assert "No valid row" in refused(book.invalidate, "runs", f"runs::VARCHAR LIKE '%{row}%'")
