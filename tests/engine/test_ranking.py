import pytest

from labbook import LabbookError


def ranks(book, sql, rank=True):
    book.record_finding("board", title="Board", sql=sql, rank=rank)
    return [str(each) for each in book.finding("board").result.ranks]


@pytest.fixture
def scored(book):
    """Tasks differ far more than models do, so only a paired test tells b from a. c is b with noise."""
    gaps = {
        "a": lambda task: task % 3 / 10,
        "b": lambda task: 1,
        "c": lambda task: 1 + (-1) ** task / 5 + 0.01,
    }
    rows = [
        {"model": m, "task": task, "x": 10 * task + gap(task)}
        for m, gap in gaps.items()
        for task in range(20)
    ]
    book.record(rows, "t", unit="task")
    return book


def test_rows_that_share_units_are_compared_in_pairs(scored):
    assert ranks(scored, "SELECT model, average(x) FROM t GROUP BY ALL") == ["3", "1-2", "1-2"]
    assert ranks(scored, "SELECT model, average(x, cluster := NULL) FROM t GROUP BY ALL") == ["1-3"] * 3


def test_a_ranking_follows_its_rows_through_outer_queries(scored):
    sql = "FROM (SELECT model, average(x) AS cost FROM t GROUP BY ALL) WHERE model < 'c' ORDER BY model DESC"
    assert ranks(scored, sql, {"column": "cost", "higher_is_better": False}) == ["2", "1"]


@pytest.mark.parametrize("call", ["rate(passed)", "pass_all(passed, 2, task)"])
def test_rates_are_ranked_and_a_row_without_an_estimate_is_not(book, call):
    rows = [
        {"model": model, "task": i // 2, "trial": i % 2, "passed": i < k, "lost": model == "c"}
        for model, k in (("a", 10), ("b", 70), ("c", 80))
        for i in range(80)
    ]
    book.record(rows, "t", outcome="passed", invalid_when="lost")
    assert ranks(book, f"SELECT model, {call} FROM t GROUP BY ALL") == ["2", "1", "None"]


def record_passes(book, passes, **options):
    """Four trials of each task, of which so many pass. No two models share a task."""
    rows = [
        {"model": model, "task": f"{model}{task}", "trial": trial, "passed": trial < passed}
        for model, tasks in passes.items()
        for task, passed in enumerate(tasks)
        for trial in range(4)
    ]
    book.record(rows, "t", outcome="passed", unit="task", **options)


@pytest.mark.parametrize(
    ("passes", "expected"),
    [
        ({"a": [0, 4, 1] * 2, "b": [4, 4, 4, 0, 0] * 40}, ["1-2", "1-2"]),
        ({"a": [0, 1] * 20, "b": [2, 3, 4] * 13}, ["2", "1"]),
    ],
)
def test_unpaired_chances_of_passing_are_ranked_by_their_spread(book, passes, expected):
    record_passes(book, passes)
    assert ranks(book, "SELECT model, pass_at(passed, 1) FROM t GROUP BY ALL") == expected


def test_a_population_with_a_task_left_out_is_ranked_as_a_sample(book):
    record_passes(book, {"a": [4, 0, 0], "b": [4, 4, 0]}, exhaustive=True)
    sql = "SELECT model, pass_at(passed, 4) FROM t {} GROUP BY ALL"
    assert ranks(book, sql.format("")) == ["2", "1"]
    assert ranks(book, sql.format("WHERE task NOT LIKE '_2' OR trial = 0")) == ["1-2", "1-2"]


def test_a_total_is_no_rival_of_the_rows_that_it_sums(scored):
    assert ranks(scored, "SELECT model, average(x) FROM t GROUP BY ROLLUP (model)") == [
        "3",
        "1-2",
        "1-2",
        "None",
    ]


def test_percentiles_are_ranked_by_bounds_that_hold_at_once(book):
    """The 95% intervals of a and b do not meet, but those that hold together with c's do."""
    rows = [
        {"model": m, "ms": start + i} for m, start in (("a", 0), ("b", 22), ("c", 60)) for i in range(100)
    ]
    book.record(rows, "t")
    sql = "SELECT model, percentile(ms, 0.5) AS p50 FROM t GROUP BY ALL"
    assert ranks(book, sql, {"column": "p50", "higher_is_better": False}) == ["1-2", "1-2", "3"]
    (_, a), (_, b), _ = book.finding("board").result.rows
    assert (a.level, a.high < b.low) == (0.95, True)


@pytest.mark.parametrize(
    "columns", ["avg(x)", "difference(x, task % 2, 0, 1)", "times(average(x), 2)", "average(x), average(-x)"]
)
def test_what_cannot_be_ranked_is_refused(scored, columns):
    with pytest.raises(LabbookError, match="rank"):
        ranks(scored, f"SELECT model, {columns} FROM t GROUP BY ALL")
