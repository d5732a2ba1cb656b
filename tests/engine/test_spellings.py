"""One question, asked in many ways, on a messy table. The answers come from pandas, scipy and bare DuckDB."""

import random

import duckdb
import pandas as pd
import pytest
from pytest import approx
from scipy import stats as scipy

import labbook

MODELS = {"ash": 0.2, "elm": 0.5, "oak": 0.8, "yew": 0.5}


@pytest.fixture(scope="module")
def frame():
    """Tasks have from one to four epochs, some values are missing, and every trial of yew is invalid."""
    draw = random.Random(1)
    return pd.DataFrame(
        {
            "model": model,
            "task": task,
            "epoch": epoch,
            "passed": draw.random() < skill,
            "Score (%)": None if draw.random() < 0.05 else round(draw.gauss(5 * skill + task / 5, 1), 3),
            "lost": model == "yew" or draw.random() < 0.1,
        }
        for model, skill in MODELS.items()
        for task in range(12)
        for epoch in range(1 + task % 4)
    )


@pytest.fixture(scope="module")
def messy(tmp_path_factory, session_home, frame):
    book = labbook.init(tmp_path_factory.mktemp("spellings") / "lab")
    rules = {"key": "model,task,epoch", "outcome": "passed", "unit": "task", "invalid_when": "lost"}
    book.record(frame[frame.epoch == 0], "runs", **rules)
    book.record(frame[frame.epoch > 0], "runs", append=True)
    book.record([{"id": task, "hard": task > 5} for task in range(12)], "tasks", key="id")
    book.record_finding(
        "cells", title="Cells", sql=f"SELECT model, task, avg({X}) AS x FROM runs GROUP BY ALL"
    )
    book.record_finding("board", title="Board", sql="SELECT model, rate(passed) AS r FROM runs GROUP BY ALL")
    return book


X = '"Score (%)"'
CELLS = f"SELECT model, task, avg({X}) AS x FROM runs GROUP BY ALL"
# Each has a model, and an x whose means by task are those of the score.
SOURCES = [
    f"(SELECT *, {X} AS x FROM runs)",
    f"(SELECT model, {X} AS x, epoch AS task FROM runs)",
    "(SELECT a AS model, e AS x FROM runs AS r(a, b, c, d, e))",
    f"(SELECT model, {X} AS x FROM tasks, runs WHERE id = task)",
    f"(SELECT model, {X} AS x FROM (SELECT id AS task FROM tasks) NATURAL JOIN runs)",
    f"(SELECT model, {X} AS x FROM runs WHERE epoch = 0 UNION ALL SELECT model, {X} FROM runs WHERE epoch > 0)",
    f"(SELECT model, {X} AS x, count(*) OVER (PARTITION BY task) FROM runs)",
    f"(SELECT model, avg({X}) OVER (PARTITION BY model, task) AS x FROM runs)",
    f"(SELECT DISTINCT model, task, epoch, {X} AS x FROM runs)",
    f"({CELLS})",
    f"({CELLS}) JOIN tasks ON id = task",
    f"tasks LEFT JOIN ({CELLS}) ON id = task",
    f"(WITH c AS ({CELLS}), d AS (SELECT model, x * 1 AS x FROM c WHERE task >= 0) FROM d)",
    f"(SELECT model, id, avg({X}) AS x FROM runs JOIN tasks ON task = id GROUP BY 1, 2)",
    f"(SELECT model, task, max(x) AS x FROM ({CELLS}) GROUP BY ALL)",
    f"(SELECT *, rank() OVER (ORDER BY x) FROM ({CELLS}))",
    "findings.cells",
]


def task_means(frame, model):
    return frame[(frame.model == model) & ~frame.lost].groupby("task")["Score (%)"].mean().dropna()


@pytest.mark.parametrize("source", SOURCES)
def test_every_spelling_gives_the_same_average_difference_and_invalid_trials(find, messy, frame, source):
    result = find(f"SELECT model, average(x, method := 't') FROM {source} GROUP BY ALL", messy)
    lost = frame.groupby("model").lost.sum()
    assert [(model, each.invalid) for model, each in result.rows] == list(lost.items())
    assert result.left_out == tuple(lost)
    for model, each in result.rows[:3]:
        means = task_means(frame, model)
        interval = scipy.ttest_1samp(means, 0).confidence_interval()
        assert (each.estimate, each.low, each.high, each.units) == approx(
            (means.mean(), *interval, len(means))
        )

    [(gap,)] = find(f"SELECT difference(x, model, 'oak', 'ash') FROM {source}", messy).rows
    gaps = (task_means(frame, "oak") - task_means(frame, "ash")).dropna()
    assert (gap.estimate, gap.se, gap.invalid) == approx((gaps.mean(), gaps.sem(), lost["oak"] + lost["ash"]))


@pytest.mark.parametrize(
    "source",
    [
        f"({CELLS} HAVING count(*) > 1)",
        f"({CELLS}) WHERE x > 2",
        f"({CELLS}) c WHERE EXISTS (FROM tasks WHERE id < c.x)",
        f"({CELLS}) JOIN tasks ON id = task AND id < x",
        f"({CELLS}) JOIN (SELECT task, count(*) FROM runs GROUP BY ALL) USING (task)",
        f"(SELECT {X} AS x FROM runs ORDER BY x LIMIT 20)",
        f"(SELECT DISTINCT ON (model, task) {X} AS x FROM runs)",
        f"(SELECT {X} AS x, row_number() OVER (PARTITION BY model, task ORDER BY epoch) AS n FROM runs) WHERE n = 1",
        f"(SELECT task, avg({X}) AS x FROM runs, range(2) GROUP BY task, range)",
        f"({CELLS} UNION {CELLS})",
    ],
)
def test_invalid_trials_that_cannot_be_followed_are_unknown_and_never_zero(find, messy, frame, source):
    result = find(f"SELECT average(x) FROM {source}", messy)
    [(mean,)] = result.rows
    assert (mean.invalid, result.left_out, result.invalid) == (None, (None,), {"runs": frame.lost.sum()})
    assert str(mean).endswith("invalid unknown")


def test_a_table_that_only_a_subquery_reads_has_its_total_shown(find, messy):
    result = find("SELECT rate(EXISTS (FROM runs WHERE task = id AND passed)) FROM tasks", messy)
    assert (result.rows[0][0].invalid, result.left_out) == (None, (None,))


def test_a_summary_that_is_looked_up_adds_no_invalid_trials(value, messy, frame):
    rows = f"runs JOIN (SELECT task, avg({X}) AS usual FROM runs GROUP BY ALL) USING (task)"
    assert value(f"SELECT average({X} - usual) FROM {rows}", messy).invalid == frame.lost.sum()


@pytest.mark.parametrize(
    "query",
    [
        "SELECT model FROM findings.board ORDER BY r DESC LIMIT 1",
        "SELECT model FROM (FROM findings.board ORDER BY 2 DESC LIMIT 1)",
        "SELECT model FROM runs GROUP BY ALL ORDER BY rate(passed) DESC LIMIT 1",
        "SELECT model FROM (SELECT model, rate(passed) AS passed FROM runs GROUP BY ALL ORDER BY passed DESC LIMIT 1)",
        "SELECT model FROM (SELECT model, times(r, 2) AS r FROM findings.board ORDER BY r DESC LIMIT 1)",
        "SELECT model FROM runs GROUP BY model QUALIFY rank() OVER (ORDER BY rate(passed) DESC) = 1",
        "SELECT arg_max(model, r) FROM findings.board",
        "SELECT first(model ORDER BY r DESC) FROM findings.board",
        "SELECT model FROM findings.board WHERE r = (SELECT max(r) FROM findings.board)",
    ],
)
def test_a_row_with_no_estimate_never_leads(value, messy, query):
    assert value(query, messy) == "oak"


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT upper(model) AS m, count(*) FROM findings.board GROUP BY ALL ORDER BY m DESC", "YEW"),
        ("SELECT upper(model) AS m, count(*) FROM findings.board GROUP BY m ORDER BY m DESC", "YEW"),
        ("SELECT model, r, count(*) FROM findings.board GROUP BY ALL ORDER BY r DESC", "oak"),
        ("SELECT model, max(r) AS m FROM findings.board GROUP BY ALL ORDER BY m DESC", "oak"),
        ("SELECT percentile_disc(0) WITHIN GROUP (ORDER BY model DESC) FROM findings.board", "yew"),
    ],
)
def test_other_orders_work_beside_estimates(find, messy, query, expected):
    assert find(query, messy).rows[0][0] == expected


def test_long_numbers_keep_every_digit(book, tmp_path):
    ids = [12345678901234567890, 12345678901234567891]
    (tmp_path / "ids.csv").write_text("id\n" + "\n".join(map(str, ids)))
    book.record(tmp_path / "ids.csv", "t")
    sql = "SELECT id, sum(id::HUGEINT) OVER () AS total, 1.5 AS short, 1234567890123456789.25 AS long FROM t"
    book.record_finding("ids", title="Ids", sql=sql, claim="total = sum(id) OVER () AND long % 1 = 0.25")
    finding = labbook.open(book.root).finding("ids")
    assert finding.result.rows == tuple((each, sum(ids), 1.5, "1234567890123456789.25") for each in ids)
    assert finding.verdict == "supported"
    assert list(book.sql("SELECT id FROM t").df().id) == list(map(str, ids))


def test_equal_figures_are_tied_whatever_their_intervals(find):
    rows = "SELECT n, rate(i % 2 = 0) AS r FROM unnest([10, 20]) t(n), range(n) u(i) GROUP BY n"
    assert find(f"SELECT n, rank() OVER (ORDER BY r) FROM ({rows}) ORDER BY r, n DESC").rows == (
        (20, 1),
        (10, 1),
    )


def test_a_subquery_beside_an_estimator_reads_the_key_that_it_names(find, messy):
    result = find(
        "SELECT a.model, b.model, (SELECT a.model || b.model), rate(a.passed > b.passed) "
        "FROM runs a JOIN runs b USING (task, epoch) WHERE a.model < b.model GROUP BY 1, 2",
        messy,
    )
    assert [row[2] for row in result.rows] == [row[0] + row[1] for row in result.rows]


def test_k_and_a_percentiles_share_may_be_keys(find, messy):
    calls = "pass_at(passed, {0}), pass_all(passed, {0}), percentile(epoch, {1})"
    curve = find(
        f"SELECT {calls.format('k', 'k / 4')} FROM runs, range(1, 4) t(k) GROUP BY k, k / 4 ORDER BY k", messy
    )
    singly = [find(f"SELECT {calls.format(k, k / 4)} FROM runs", messy).rows[0] for k in (1, 2, 3)]
    assert labbook.engine.same_value(curve.rows, singly)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT * FROM runs JOIN (SELECT id AS task, hard FROM tasks) USING (task)",
        "SELECT * FROM (FROM runs WHERE task < 3) FULL JOIN (SELECT id + 2 AS task FROM tasks) USING (task)",
        "SELECT * EXCLUDE (lost) REPLACE (task + 1 AS task), task AS was FROM runs WHERE task > 9",
        "SELECT -task AS task, epoch FROM runs WHERE task > 8 ORDER BY task, epoch LIMIT 5",
        "SELECT task % 2 AS task, count(*) AS n FROM runs GROUP BY task HAVING n > 3",
        f"SELECT model, grouping(model) AS g, max({X}) AS m FROM runs GROUP BY CUBE (model, passed)",
        "SELECT max(COLUMNS('task|epoch')) FROM runs",
        "SELECT r FROM runs r WHERE task = 0",
        "WITH runs AS (FROM runs WHERE passed) SELECT count(*) AS n FROM runs",
        "SELECT task FROM runs EXCEPT ALL SELECT id FROM tasks",
        "SELECT model FROM runs UNION ALL BY NAME SELECT id FROM tasks",
        "SELECT id FROM tasks WHERE id NOT IN (SELECT task FROM runs WHERE passed AND model = 'ash')",
        "SELECT id, n FROM tasks, LATERAL (SELECT count(*) AS n FROM runs WHERE task = id)",
        "PIVOT runs ON model USING count(*) GROUP BY epoch",
        "UNPIVOT (SELECT model, task, epoch FROM runs) ON task, epoch",
    ],
)
def test_plain_sql_gives_what_bare_duckdb_gives(messy, frame, query):
    bare = duckdb.connect()
    bare.from_df(frame[~frame.lost]).create("runs")
    bare.execute("CREATE TABLE tasks AS SELECT range AS id, range > 5 AS hard FROM range(12)")
    ours, theirs = messy.sql(query), bare.sql(query)
    assert ours.columns == theirs.columns
    assert sorted(map(repr, ours.fetchall())) == sorted(map(repr, theirs.fetchall()))
