import pytest


def results(count, replaced=()):
    return [{"id": n, "passed": False, "ms": 1000 + n if n in replaced else n} for n in range(count)]


@pytest.mark.parametrize("key", ["id", None])
def test_a_file_with_17_replaced_rows_keeps_its_size_and_its_regrades(book, refused, rows, key):
    first = book.record(results(100), "runs", key=key)
    book.regrade([{"id": 50, "passed": True}], "runs", on="id")
    untouched = "SELECT id, _row, passed FROM runs WHERE id >= 17 ORDER BY id"
    before = rows(book, untouched)
    edited = results(100, replaced=range(17))[::-1]
    assert "--update" in refused(book.record, edited, "runs")
    update = book.record(edited, "runs", update=first.name)
    assert rows(book, "SELECT count(*), count(*) FILTER (ms >= 1000) FROM runs") == [(100, 17)]
    assert rows(book, untouched) == before
    assert update.report.batch.rows == 17
    book.new_entry("Wrong", overturns=update.name)
    assert rows(book, "SELECT count(*), max(ms) FROM runs") == [(100, 99)]


@pytest.mark.parametrize("rows_a_pass", [1, 100])
def test_equal_rows_match_as_a_multiset(book, rows, monkeypatch, rows_a_pass):
    monkeypatch.setattr("labbook.tables.updates._ROWS_A_PASS", rows_a_pass)
    first = book.record([{"n": 1}] * 3 + [{"n": 2}], "runs")
    second = book.record([{"n": 1}] * 2 + [{"n": 2}] * 2, "runs", update=first.name)
    delta = second.report.batch.origin.delta
    assert (delta.unchanged, delta.added, delta.retired) == (3, 1, 1)
    book.record([{"n": 2}], "runs", update=second.name)
    assert rows(book, "SELECT n, _entry FROM runs") == [(2, first.id)]
    assert book.table("runs").counts.retired == 4


def test_an_edited_row_keeps_its_id_and_regrades_and_the_entry_says_so(book, rows):
    first = book.record(results(3), "runs", key="id")
    book.regrade([{"id": 0, "passed": True}, {"id": 2, "passed": True}], "runs")
    [(row,)] = rows(book, "SELECT _row FROM runs WHERE id = 0")
    update = book.record(results(2, replaced=[0]), "runs", update=first.name)
    assert rows(book, "SELECT _row, passed, ms FROM runs WHERE id = 0") == [(row, True, 1000)]
    assert update.report.batch.lines()[1:] == [
        "1 unchanged, 0 added, 1 edited, 0 re-run, 1 retired.",
        "Edited rows whose corrections still hold: 1.",
        "Corrected rows that were retired or re-run, with their corrections: 1.",
    ]


def test_an_edited_invalid_row_is_a_rerun_unless_the_condition_still_matches(book, rows):
    first = book.record(results(4), "runs", key="id", invalid_when="ms = 3")
    book.invalidate("runs", "id = 0")
    book.invalidate("runs", "ms = 1")
    book.regrade([{"id": 1, "passed": True}, {"id": 3, "passed": True}], "runs")
    update = book.record(results(4, replaced=[0, 1, 3]), "runs", update=first.name)
    assert rows(book, "SELECT id, passed FROM runs ORDER BY id") == [(1, False), (2, False), (3, False)]
    assert rows(book, "SELECT id, ms FROM invalid.runs") == [(0, 1000)]
    assert update.report.batch.origin.delta.rerun == 2


def test_a_grown_file_may_hold_both_an_invalidated_trial_and_its_rerun(book, rows):
    first = book.record(results(2), "runs", key="id")
    book.invalidate("runs", "id = 0")
    book.record(results(2) + results(1, replaced=[0]), "runs", update=first.name)
    assert rows(book, "SELECT id, ms FROM runs ORDER BY id") == [(0, 1000), (1, 1)]


@pytest.mark.parametrize("key", ["id", None])
def test_rows_that_gain_a_column_keep_their_ids_and_corrections(book, rows, key):
    first = book.record(results(3), "runs", key=key)
    book.invalidate("runs", "ms = 0")
    book.regrade([{"id": 1, "passed": True}], "runs", on="id")
    before = rows(book, "SELECT _row, passed FROM runs ORDER BY id")
    book.record([row | {"cost": 0.5} for row in results(3)], "runs", update=first.name)
    assert rows(book, "SELECT _row, passed FROM runs WHERE cost = 0.5 ORDER BY id") == before


def test_a_rerun_that_only_loses_its_error_field_becomes_valid(book, rows):
    first = book.record([{"id": 1, "passed": False, "error": "net"}], "runs", invalid_when="error = 'net'")
    book.record([{"id": 1, "passed": False}], "runs", update=first.name)
    assert rows(book, "SELECT id, error FROM runs") == [(1, None)]


def test_an_update_keeps_the_columns_that_were_set(book, rows):
    first = book.record(results(1), "runs", set={"model": "alder"})
    book.record(results(2), "runs", update=first.name)
    assert rows(book, "SELECT model, count(*) FROM runs GROUP BY ALL") == [("alder", 2)]


def test_an_update_can_declare_its_file_whole(book, rows):
    first = book.record(results(2), "runs")
    book.record(results(2), "runs", update=first.name, exhaustive=True)
    [(rate,)] = rows(book, "SELECT rate(passed) FROM runs")
    assert rate.high in (None, 0)


def test_an_update_cannot_take_in_another_files_rows_or_keys(book, refused):
    first = book.record(results(1), "runs", key="id")
    other = book.record(results(2)[1:], "runs")
    assert other.name in refused(book.record, results(2), "runs", update=first.name)
    assert "id=1" in refused(book.record, results(2, replaced=[1]), "runs", update=first.name)
    assert "nothing has changed" in refused(book.record, results(1), "runs", update=first.name)
    assert "recorded no rows" in refused(book.record, results(1), "other", update=first.name)
    book.new_entry("Wrong", overturns=first.name)
    assert "withdrawn" in refused(book.record, results(1), "runs", update=first.name)


def test_an_update_cannot_be_withdrawn_if_a_later_one_brought_its_retired_rows_back(book, refused):
    first = book.record(results(2), "runs")
    shrunk = book.record(results(1), "runs", update=first.name)
    book.record(results(2), "runs", update=first.name)
    assert "the same rows" in refused(book.new_entry, "Wrong", overturns=shrunk.name)


def test_withdrawing_a_file_must_withdraw_its_updates_too(book, refused, rows):
    first = book.record(results(1), "runs")
    grown = book.record(results(2), "runs", update=first.name)
    fixed = results(2, replaced=[0, 1])
    assert grown.name in refused(book.new_entry, "Wrong", overturns=first.name)
    assert grown.name in refused(book.record, fixed, "runs", overturns=first.name)
    book.record(fixed, "runs", overturns=[first.name, grown.name])
    assert rows(book, "SELECT count(*) FROM runs") == [(2,)]


def test_corrections_never_land_on_a_row_that_only_a_dropped_column_told_apart(book, refused):
    first = book.record([{"task": task, "passed": False} for task in "ab"], "runs")
    book.regrade([{"task": "a", "passed": True}], "runs", on="task")
    renamed = [{"task_id": task, "passed": False} for task in "ba"]
    assert "no longer has task" in refused(book.record, renamed, "runs", update=first.name)


def test_a_replacement_says_which_corrections_it_leaves_behind(book, rows):
    first = book.record(results(1), "runs", key="id")
    regrade = book.regrade([{"id": 0, "passed": True, "grader": "second"}], "runs")
    replacement = book.record([{"id": 0, "passed": "no"}], "runs", overturns=first.name)
    assert any(regrade.name in remark for remark in replacement.report.batch.origin.remarks)
    assert rows(book, "FROM runs") == [(0, "no")]


def test_overturning_a_run_while_correcting_its_edited_row_keeps_its_data(book, rows):
    first = book.record(results(2), "runs", key="id")
    book.record(results(2, replaced=[0]), "runs", update=first.name)
    book.regrade([{"id": 0, "passed": True}], "runs", overturns=first.name)
    assert rows(book, "SELECT id, passed FROM runs ORDER BY id") == [(0, True), (1, False)]


def test_a_column_that_the_file_now_has_takes_the_place_of_the_earlier_set(book, refused, rows):
    first = book.record([{"id": 1}], "runs", key="id", set={"model": "alder", "sweep": 3})
    book.regrade([{"id": 1, "passed": True}], "runs", new_columns=True)
    query = "SELECT id, model, sweep, passed FROM runs ORDER BY id"
    grown = [{"id": 1}, {"id": 2, "Model": "elm"}]
    assert "--set would overwrite" in refused(
        book.record, grown, "runs", update=first.name, set={"model": "x"}
    )
    update = book.record(grown, "runs", update=first.name)
    assert rows(book, query) == [(1, "alder", 3, True), (2, "elm", 3, None)]
    assert update.report.batch.origin.delta.unchanged == 1
    named = [{"id": 1, "model": "alder"}, {"id": 2, "model": "elm"}, {"id": 3, "model": "fir"}]
    update = book.record(named, "runs", update=update.name)
    assert rows(book, query) == [(1, "alder", 3, True), (2, "elm", 3, None), (3, "fir", 3, None)]
    assert update.report.batch.origin.set == {"sweep": 3}


@pytest.mark.parametrize("key", ["id", None])
def test_corrected_rows_that_were_removed_do_not_come_back_uncorrected(book, refused, rows, key):
    first = book.record(results(4), "runs", key=key)
    book.invalidate("runs", "id = 2")
    book.regrade([{"id": 3, "passed": True}], "runs", on="id")
    cut = book.record(results(1), "runs", update=first.name)
    assert f"removed by {cut.name} (2 of 5)" in refused(book.record, results(5), "runs", update=first.name)
    assert f"--overturns {cut.name}" in refused(book.record, results(3)[2:], "runs")
    book.record(results(2), "runs", update=first.name, dry_run=True)
    book.record(results(5), "runs", update=first.name, overturns=cut.name)
    assert rows(book, "SELECT id, passed FROM runs ORDER BY id") == [
        (0, False),
        (1, False),
        (3, True),
        (4, False),
    ]


def test_a_stale_file_does_not_turn_a_rerun_back_into_its_invalid_trial(book, refused):
    first = book.record(results(2), "runs", key="id")
    book.invalidate("runs", "ms = 1")
    book.record(results(2, replaced=[1]), "runs", update=first.name)
    assert "without their corrections" in refused(book.record, results(2), "runs", update=first.name)


def test_an_edit_of_a_corrected_row_can_be_undone_by_another(book, rows):
    first = book.record(results(2), "runs", key="id")
    book.regrade([{"id": 1, "passed": True}], "runs")
    for file in (results(2, replaced=[1]), results(2)):
        book.record(file, "runs", update=first.name)
    assert rows(book, "SELECT ms FROM runs WHERE passed") == [(1,)]


@pytest.mark.parametrize("key", ["model,id", None])
def test_correcting_a_set_value_keeps_the_rows_corrections(book, rows, key):
    first = book.record(results(2), "runs", key=key, set={"model": "aldr"})
    book.invalidate("runs", "id = 0")
    book.regrade([{"id": 1, "passed": True}], "runs", on="id")
    book.record(results(2), "runs", update=first.name, set={"model": "alder"})
    assert rows(book, "SELECT model, id, passed FROM runs") == [("alder", 1, True)]


def test_a_file_that_took_in_another_entrys_rows_supersedes_it(book, refused, rows):
    first = book.record(results(1), "runs", key="id")
    other = book.record(results(2)[1:], "runs")
    assert f"--supersedes {other.name}" in refused(book.record, results(3), "runs", update=first.name)
    book.record(results(3), "runs", update=first.name, supersedes=other.name)
    assert rows(book, "SELECT count(*) FROM runs") == [(3,)]
