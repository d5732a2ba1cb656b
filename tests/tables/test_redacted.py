"""Work on a table after a redaction, with the files that still hold what was redacted."""

import pytest

from labbook.ledger.objects import RedactedError

SECRET = "sk-live-4f9a1c07be52"
REDACTIONS = {
    "text": lambda book: book.redact_text(SECRET),
    "cells": lambda book: book.redact_cells("runs", "note", "id < 2"),
}


def trials(count, **changes):
    rows = [
        {"id": n, "passed": False, "ms": 100 + n, "note": f"key {SECRET} no. {n}" if n < 2 else f"fine {n}"}
        for n in range(count)
    ]
    return [row | changes.get(f"row{row['id']}", {}) for row in rows]


@pytest.fixture(params=["id", None])
def first(request, book):
    first = book.record(trials(4), "runs", key=request.param)
    book.regrade([{"id": 1, "passed": True}], "runs", on="id")
    book.invalidate("runs", "id = 0")
    return first


@pytest.mark.parametrize("redact", REDACTIONS.values(), ids=REDACTIONS)
def test_the_grown_file_keeps_its_redactions_and_its_corrections(book, first, rows, redact):
    redact(book)
    update = book.record(trials(5), "runs", update=first.name)
    assert (update.report.batch.origin.delta.unchanged, update.report.batch.rows) == (4, 1)
    assert "What was redacted from note stays so in 2 rows." in update.report.batch.origin.remarks
    book.regrade([{"id": 2, "passed": True}], "runs", on="id")
    book.invalidate("runs", "id = 3")
    assert rows(book, "SELECT id, passed FROM runs ORDER BY id") == [(1, True), (2, True), (4, False)]
    assert rows(book, f"SELECT count(*) FROM history.runs WHERE note LIKE '%{SECRET}%'") == [(0,)]


def test_a_redacted_row_is_still_a_repeat(book, first, refused, rows):
    book.redact_text(SECRET)
    for n in (4, 5):
        book.record(trials(6)[n : n + 1], "runs")
    for n in (0, 1):
        assert "note, which was redacted" in refused(book.record, trials(2)[n : n + 1], "runs")
    other = book.record(trials(7)[6:], "runs")
    assert "was redacted" in refused(book.record, trials(7)[1::5], "runs", update=other.name)
    assert rows(book, "SELECT count(*) FROM runs") == [(6,)]


def test_a_new_column_or_a_regrade_does_not_bring_the_text_back(book, first, refused):
    book.redact_text(SECRET)
    wider = [row | {"cost": 1} for row in trials(4)]
    assert "The note of row 1 may be" in refused(book.record, wider, "runs", update=first.name)
    assert "note of row 2 was redacted" in refused(book.regrade, trials(4)[2:0:-1], "runs", on="id")


def test_an_edited_row_is_taken_once_the_text_is_out_of_the_file(book, refused, rows):
    first = book.record(trials(3), "runs", key="id")
    book.redact_text(SECRET)
    assert "store it again" in refused(book.record, trials(3, row1={"ms": 7}), "runs", update=first.name)
    book.record(trials(3, row1={"ms": 7, "note": "key [redacted]"}), "runs", update=first.name)
    assert rows(book, "SELECT ms FROM runs ORDER BY id") == [(100,), (7,), (102,)]


def test_a_value_that_became_null_is_not_brought_back(book, first, refused, rows):
    book.redact_cells("runs", "ms", "id = 1")
    assert "The ms of row 2 may be" in refused(book.record, trials(5), "runs", update=first.name)
    assert "ms, which was redacted" in refused(book.record, trials(2)[1:], "runs")
    book.record(trials(5, row1={"ms": None}), "runs", update=first.name)
    assert rows(book, "SELECT passed, ms FROM runs WHERE id IN (1, 4) ORDER BY id") == [
        (True, None),
        (False, 104),
    ]


def test_a_pending_grade_can_be_filled_in_beside_redacted_text(book, rows):
    first = book.record(trials(4, row3={"passed": None}), "runs", key="id")
    book.redact_text(SECRET)
    book.record(trials(4, row3={"passed": True}), "runs", update=first.name)
    assert rows(book, "SELECT id FROM runs WHERE passed") == [(3,)]


@pytest.mark.parametrize(
    ("lost", "left"), [(0, []), (1, [(1, False), (2, False)]), (2, [(0, False), (1, True), (2, False)])]
)
def test_a_lost_object_stops_the_table_until_its_entry_is_withdrawn(book, rows, lost, left):
    entries = [
        book.record(trials(3), "runs", key="id"),
        book.regrade([{"id": 1, "passed": True}], "runs"),
        book.invalidate("runs", "id = 0"),
    ]
    book.redact_object(book._current().state.records[entries[lost].id].effects[-1].parts[0])
    for work in (
        lambda: book.query("FROM runs"),
        lambda: book.record(trials(4), "runs", update=entries[0].name),
        lambda: book.regrade([{"id": 2, "passed": True}], "runs"),
        lambda: book.invalidate("runs", "id = 2"),
    ):
        with pytest.raises(RedactedError, match=f"--overturns {entries[lost].name} "):
            work()
    book.new_entry("Its rows are gone", overturns=entries[lost].name)
    assert rows(book, "SELECT id, passed FROM runs ORDER BY id") == left
