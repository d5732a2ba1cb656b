import pytest
from pytest import approx

RULES = {"outcome": "passed", "invalid_when": "error = 'net'"}


def test_invalid_trials_are_counted_beside_each_row_and_never_in_it(book, find):
    rows = [("a", True, None)] * 3 + [("a", False, None), ("a", False, "timeout"), ("a", True, "net")]
    rows += [("b", None, "net")] * 5
    book.record(
        [{"i": i, "model": m, "passed": p, "error": e} for i, (m, p, e) in enumerate(rows)], "t", **RULES
    )
    result = find("SELECT model, rate(passed), count(*), avg(passed::INT) FROM t GROUP BY ALL", book)
    (_, a, *plain_a), (_, b, *plain_b) = result.rows
    assert (a.k, a.n, a.invalid, a.worst_low, a.worst_high) == approx((3, 5, 1, 3 / 6, 4 / 6))
    assert (b.estimate, b.n, b.invalid) == (None, 0, 5)
    assert (plain_a, plain_b) == ([5, 0.6], [0, None])
    assert (result.left_out, result.invalid) == ((1, 5), {"t": 6})

    plain = find("SELECT model, count(*) FROM t GROUP BY ALL", book)
    assert (plain.rows, plain.left_out) == ((("a", 5),), (1,))


def test_a_row_counts_only_the_invalid_trials_that_it_would_have_used(find):
    assert find("SELECT difference(passed, model, 'ash', 'oak') FROM runs").left_out == (1,)
    assert find(
        "SELECT rate(passed) FILTER (task = 4), rate(passed) FILTER (task = 5) FROM runs"
    ).left_out == (2,)
    assert find("FROM findings.board WHERE model <> 'ash'").left_out == (2, 0)


def test_invalid_trials_that_cannot_be_followed_are_not_reported_as_none_at_all(find):
    result = find(
        "SELECT rate(passed) FROM (FROM runs QUALIFY row_number() OVER (PARTITION BY model, task ORDER BY epoch) = 1)"
    )
    assert (result.rows[0][0].n, result.left_out, result.invalid) == (30, (None,), {"runs": 3})


def test_an_unknown_count_is_shown_with_the_tables_total(book, cli):
    book.record([{"passed": True, "x": i, "error": "net" if i < 2 else None} for i in range(9)], "t", **RULES)
    for query in (
        "SELECT rate(passed) FROM (FROM t LIMIT 5)",
        "SELECT divided(average(x), rate(passed)) FROM t",
    ):
        shown = cli("sql", query).out
        assert "invalid unknown" in shown
        assert "t has 2 invalid trials" in shown


@pytest.mark.parametrize(
    "rows", ["t", "(SELECT * REPLACE (answer::INT AS answer) FROM t WHERE answer::INT > 0)"]
)
def test_junk_in_an_invalid_trial_does_not_stop_the_query(book, find, rows):
    answers = [("1", None), ("2", None), ("Request failed", "net")]
    book.record(
        [{"answer": answer, "passed": True, "error": error} for answer, error in answers], "t", **RULES
    )
    estimate = find(f"SELECT rate(answer::INT = 1) FROM {rows} WHERE answer::INT < 9", book).rows[0][0]
    assert (estimate.k, estimate.n) == (1, 2)


def test_the_worst_case_of_a_difference_goes_opposite_ways(book, value):
    rows = [("a", True, None), ("a", False, None), ("a", None, "net"), ("b", True, None), ("b", None, "net")]
    book.record([{"arm": arm, "passed": passed, "error": error} for arm, passed, error in rows], "t", **RULES)
    gap = value("SELECT difference(passed, arm, 'a', 'b') FROM t", book)
    assert (gap.worst_low, gap.worst_high) == approx((1 / 3 - 1, 2 / 3 - 1 / 2))


def test_only_the_outcome_gets_worst_case_bounds(value):
    estimate = value("SELECT rate(score > 5) FROM runs")
    assert (estimate.invalid, estimate.worst_low) == (3, None)


def test_the_ends_are_exactly_zero_and_one(value):
    none, every = value("SELECT rate(false) FROM range(14)"), value("SELECT rate(true) FROM range(38)")
    assert (none.low, round(none.high, 4), round(every.low, 4), every.high) == (0, 0.2153, 0.9082, 1)


def test_repeated_epochs_add_no_certainty(value):
    rows = "SELECT i // 5 AS item, (i < 10)::INT AS x FROM range(20) t(i)"
    assert value(f"SELECT average(x, cluster := item) FROM ({rows})").se == approx(0.2887, abs=5e-5)


def test_one_cluster_gets_no_interval(value):
    estimate = value("SELECT rate(passed) FROM runs WHERE task = 1")
    assert (estimate.n, estimate.low, estimate.high) == (9, None, None)


def test_null_and_nan_are_missing(value):
    estimate = value("SELECT average(x) FROM unnest([1, 'nan'::DOUBLE, 0, NULL]) t(x)")
    assert (estimate.estimate, estimate.n, estimate.missing) == (0.5, 2, 2)


@pytest.mark.parametrize(
    "call",
    [
        "rate(passed)",
        "average(score)",
        "percentile(score, 0.5)",
        "pass_at(passed, 2, task)",
        "difference(passed, model, 'a', 'b')",
    ],
)
def test_no_rows_give_no_estimate(value, call):
    assert value(f"SELECT {call} FROM runs WHERE task < 0").estimate is None


def test_a_figure_is_exact_only_when_every_row_behind_it_is_exhaustive(book, find):
    groups = {
        "whole": (False, None),
        "mixed": (False, None),
        "missing": (None, None),
        "invalid": (True, "net"),
    }
    rows = [
        {"g": g, "passed": p, "error": e} for g, second in groups.items() for p, e in ((True, None), second)
    ]
    book.record(rows, "t", exhaustive=True, **RULES)
    book.record([{"g": "mixed", "passed": True, "error": None}], "t", append=True)
    estimates = dict(find("SELECT g, rate(passed) FROM t GROUP BY ALL", book).rows)
    assert [name for name, estimate in estimates.items() if estimate.exhaustive] == ["whole"]
    assert estimates["whole"].low == estimates["whole"].high == 0.5


def test_constants_in_the_query_leave_a_population_exact_and_a_sample_does_not(book, value):
    book.record([{"i": i} for i in range(4)], "t", exhaustive=True)
    book.record([{"i": 1, "j": 2}], "sampled")
    assert value("SELECT rate(i < budget) FROM t, range(2, 3) r(budget)", book).exhaustive
    assert not value("SELECT rate(i < j) FROM t JOIN sampled USING (i)", book).exhaustive
    assert not value("SELECT rate(i < j) FROM t, (SELECT (SELECT j FROM sampled) AS j)", book).exhaustive


def test_values_from_a_sample_are_never_exact_however_they_are_fetched(book, value):
    book.record([{"i": i, "passed": True} for i in range(4)], "t", exhaustive=True, outcome="passed")
    book.record([{"i": i, "j": i % 2} for i in range(4)], "sampled")
    assert value("SELECT rate(i < (SELECT avg(i) FROM t)) FROM t", book).exhaustive
    for rows in (
        "SELECT (SELECT j FROM sampled WHERE sampled.i = t.i) AS j FROM t",
        "SELECT i % 2 AS j FROM t WHERE i = 0 UNION ALL SELECT j FROM t JOIN sampled USING (i) WHERE i > 0",
    ):
        assert not value(f"SELECT rate(j) FROM ({rows})", book).exhaustive


def test_units_match_between_a_table_of_integers_and_one_of_floats(book, value):
    for name, kind in (("a", int), ("b", float)):
        rows = [{"task": kind(i), "model": name, "passed": i % 3 == 0} for i in range(9)]
        book.record(rows, name, outcome="passed", unit="task")
    gap = value("SELECT difference(passed, model, 'a', 'b') FROM (FROM a UNION ALL FROM b)", book)
    assert (gap.units, gap.unpaired) == (9, 0)
    assert value("SELECT rate(a.passed = b.passed) FROM a JOIN b USING (task)", book).units == 9
