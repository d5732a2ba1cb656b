import pytest

import labbook
from labbook import RefusedError
from labbook.engine import Dropped

NUMBERED = "(SELECT *, row_number() OVER ({}) AS n FROM {})"


@pytest.fixture(scope="module")
def honesty(tmp_path_factory, samples):
    book = labbook.init(tmp_path_factory.mktemp("honesty") / "book")
    book.record(samples / "honesty" / "runs.jsonl", "runs", outcome="passed")
    book.record(samples / "honesty" / "trajectories.jsonl", "trajectories")
    names = [name for (name,) in book.query("SELECT DISTINCT model FROM runs").rows]
    book.record([{"model": name, "early": name < "h"} for name in names], "models", key="model")
    return book


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("runs POSITIONAL JOIN trajectories", r"(?s)positional.*\(model='alder'.*is paired with"),
        (
            f"{NUMBERED.format('', 'runs')} JOIN {NUMBERED.format('', 'trajectories')} USING (n)",
            "is paired with",
        ),
        ("runs JOIN trajectories USING (model)", r"(?s)fans out.*model='\w+'.*counted 12 times"),
    ],
)
def test_bad_joins_of_runs_to_trajectories_are_refused_with_examples(honesty, rows, message):
    with pytest.raises(RefusedError, match=message):
        honesty.query(f"SELECT rate(passed) FROM {rows}")


def test_sound_joins_of_the_honesty_runs_pass(honesty, find):
    keyed = find("SELECT rate(passed) FROM runs JOIN trajectories USING (model, latency_ms)", honesty)
    assert (keyed.rows[0][0].n, keyed.dropped) == (162, (Dropped("runs", "trajectories", 6),))
    lookup = find("SELECT early, rate(passed) FROM runs JOIN models USING (model) GROUP BY ALL", honesty)
    assert (sum(row[1].n for row in lookup.rows), lookup.dropped) == (168, ())
    all_pairs = find(
        "SELECT a.model, b.model, difference(passed, r.model, a.model, b.model) FROM models a JOIN models b "
        "ON a.model < b.model JOIN runs r ON r.model IN (a.model, b.model) GROUP BY ALL",
        honesty,
    )
    assert ([row[2].n for row in all_pairs.rows], all_pairs.dropped) == ([24] * 91, ())


@pytest.mark.parametrize(
    "query",
    [
        "SELECT count(*) FROM runs JOIN flat USING (model)",
        "SELECT avg(score) FROM runs r, flat f WHERE r.model = f.model",
        "WITH j AS (SELECT score FROM runs JOIN flat USING (model)), k AS (FROM j LIMIT 99) SELECT sum(score) FROM k",
        "SELECT count(*) FILTER (passed) FROM flat JOIN (FROM models WHERE price < 3) ON i = 0",
        "SELECT sum(price) FROM runs JOIN models USING (model)",
        "SELECT sum(score * k) FROM runs JOIN (VALUES ('ash', 1), ('ash', 2)) v(model, k) USING (model)",
        "SELECT difference(passed, b := 'elm', a := 'ash', arm := model) FROM runs "
        "JOIN (VALUES ('ash'), ('ash'), ('elm')) v(model) USING (model)",
        "SELECT average(level := 0.9, x := price) FROM runs JOIN models USING (model)",
        "SELECT rate(passed) FROM runs, unnest(tags)",
        "SELECT sum(score) FROM runs r, LATERAL (FROM unnest(r.tags))",
        "SELECT sum(s) FROM runs r JOIN flat USING (model), LATERAL (SELECT r.score AS s)",
        "SELECT sum(score) FROM models JOIN runs USING (model) JOIN flat ON flat.model = models.model",
        "SELECT sum(score) FROM (SELECT model, score FROM runs JOIN flat USING (model)) JOIN models USING (model)",
        "SELECT rate(passed) FROM (SELECT passed, unnest(tags) FROM runs)",
        "SELECT tag, rate(passed) FROM runs, unnest(tags) t(tag) GROUP BY ROLLUP (tag)",
        "SELECT rate(passed) FROM (FROM flat UNION ALL FROM flat WHERE i = 1)",
        "SELECT sum(score) OVER () FROM runs JOIN flat USING (model)",
        "SELECT 1 WHERE 1 < (SELECT avg(score) FROM runs JOIN flat USING (model))",
        "SELECT avg(m) FROM (SELECT model, avg(score) AS m FROM runs GROUP BY ALL) JOIN flat USING (model)",
        "SELECT sum(score) FROM (SELECT DISTINCT ON (task, i) score "
        "FROM runs JOIN flat USING (model) WHERE model = 'ash' AND epoch = 1)",
        "SELECT count(*) FILTER (passed) FROM (SELECT DISTINCT * FROM flat) JOIN (VALUES (1), (2)) ON true",
        "SELECT avg(passed::INT) FROM (FROM flat UNION FROM flat), range(5)",
        "SELECT rate(p) FROM (SELECT model, i, bool_or(passed) AS p FROM flat GROUP BY ALL) "
        "JOIN (SELECT model, task FROM runs GROUP BY ALL) USING (model)",
        "SELECT rate(passed) FROM (SELECT DISTINCT i, price, passed FROM flat, models)",
        "SELECT avg(passed::INT) FROM (SELECT i, price, passed FROM flat, models GROUP BY ALL)",
        "SELECT rate(p) FROM models, flat f, LATERAL (SELECT bool_or(passed) AS p FROM flat WHERE i = f.i) "
        "JOIN range(2) ON true",
        "SELECT rate(passed) FROM (UNPIVOT flat ON i, x)",
        "SELECT avg(passed::INT) FROM flat UNPIVOT (v FOR n IN (i, x))",
        "SELECT sum(score) FROM (UNPIVOT runs ON COLUMNS('^(task|epoch)$')::DOUBLE)",
        "SELECT rate(p) FROM flat UNPIVOT (v FOR n IN (i, x)) AS u(m, p)",
        "SELECT average(value) FROM (UNPIVOT (SELECT i, x FROM flat, range(2)) ON i, x) WHERE name = 'x'",
        "SELECT average(value) FROM (UNPIVOT flat ON i, x), range(2)",
        "PIVOT (SELECT model, score FROM runs JOIN flat USING (model)) ON model USING sum(score)",
    ],
)
def test_a_row_that_reaches_an_aggregate_twice_is_refused(find, query):
    with pytest.raises(RefusedError, match="fans out"):
        find(query)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT family, sum(score * price), count(*), max(price), count(DISTINCT model) "
        "FROM runs JOIN models USING (model) GROUP BY ALL",
        "SELECT a.model, b.model, rate(a.passed > b.passed) "
        "FROM runs a JOIN runs b USING (task, epoch) WHERE a.model < b.model GROUP BY ALL",
        "SELECT tag, rate(passed) FROM runs, unnest(tags) t(tag) GROUP BY ALL",
        "SELECT rate(passed) FILTER (tag = 'a'), rate(tag = 'a') FROM runs, unnest(tags) t(tag)",
        "SELECT rate(p) FROM runs r, LATERAL (SELECT r.score > 5 AS p)",
        "SELECT tag, rate(passed) FROM runs r, LATERAL (FROM unnest(r.tags) t(tag)) GROUP BY ALL",
        "SELECT rate(passed) FROM models m, LATERAL (FROM runs r WHERE r.model = m.model)",
        "SELECT rate(passed) FROM (SELECT DISTINCT * FROM flat WHERE i < 9 "
        "UNION ALL SELECT DISTINCT * FROM flat WHERE i >= 9)",
        "SELECT rate(passed) FROM (SELECT DISTINCT i, passed FROM flat, models)",
        "SELECT rate(passed) FROM (SELECT task, epoch, runs.model, passed FROM runs, models GROUP BY ALL)",
        "SELECT rate(p) FROM models m, LATERAL (SELECT bool_or(passed) AS p FROM flat WHERE model = m.model)",
        "SELECT name, rate(passed), sum(value) FROM (UNPIVOT flat ON i, x) GROUP BY ALL",
        "SELECT model, count(*), avg(value), average(value), max(passed) FROM (UNPIVOT flat ON i, x) GROUP BY ALL",
        "SELECT family, sum(value * price) FROM (UNPIVOT flat ON i, x) JOIN models USING (model) GROUP BY ALL",
        "SELECT average(value) FROM (FROM (UNPIVOT flat ON i, x) UNION ALL FROM (UNPIVOT flat ON x, i) WHERE false)",
        "SELECT sum(n) FROM (UNPIVOT (SELECT count(*) AS n, min(x) AS a, max(x) AS b FROM flat) ON a, b)",
        "SELECT count(*) FROM (SELECT count(*) OVER (ORDER BY i ROWS UNBOUNDED PRECEDING) AS n FROM flat) "
        "JOIN flat ON i = n - 1",
        "SELECT count(*) FROM (SELECT count(*) OVER (PARTITION BY model) AS n FROM flat) JOIN range(11) ON range = n",
        "SELECT count(*) FROM (SELECT dense_rank() OVER (ORDER BY model) AS n FROM flat) JOIN range(4) ON range = n",
        "SELECT average(v) FROM flat UNPIVOT (v FOR n IN (i AS both_, x AS both_))",
        "SELECT rate(value = 'a', cluster := NULL) "
        "FROM (UNPIVOT (SELECT model, unnest(tags) AS tag FROM runs) ON model, tag) WHERE name = 'tag'",
        "SELECT sum(a.r.estimate) FROM findings.board a, findings.board b",
        "SELECT average(score - m) FROM runs JOIN (SELECT model, avg(score) AS m FROM runs GROUP BY ALL) USING (model)",
        f"SELECT count(*) FROM {NUMBERED.format('ORDER BY i', 'flat')} "
        f"JOIN {NUMBERED.format('ORDER BY x', 'flat')} USING (n)",
    ],
)
def test_sound_joins_pass_untouched(find, query):
    result = find(query)
    assert result.rows
    assert not result.dropped


@pytest.mark.parametrize(
    "order", ["", "PARTITION BY model", "ORDER BY passed", "ORDER BY _row", "ORDER BY 1"]
)
def test_a_row_number_in_arbitrary_order_is_no_key(find, order):
    with pytest.raises(RefusedError, match="positional"):
        find(f"SELECT 1 FROM {NUMBERED.format(order, 'runs')} a, flat WHERE a.n - 1 = flat.i")


@pytest.mark.parametrize(
    "number",
    [
        "count(*) OVER (ROWS UNBOUNDED PRECEDING)",
        "count(*) OVER (ORDER BY passed ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)",
        "sum(1) OVER (PARTITION BY model ROWS UNBOUNDED PRECEDING)",
        "count(*) OVER (ORDER BY _row)",
        "rank() OVER (ORDER BY _row)",
        "dense_rank() OVER (ORDER BY _row)",
    ],
)
def test_a_running_count_in_arbitrary_order_is_no_key(find, number):
    with pytest.raises(RefusedError, match="positional"):
        find(f"SELECT 1 FROM (SELECT {number} AS n FROM runs) a, flat WHERE a.n - 1 = flat.i")


@pytest.mark.parametrize(
    "columns", ["i, x", "COLUMNS(* EXCLUDE (model, passed))", "COLUMNS('^[ix]$')::DOUBLE"]
)
def test_unpivot_gives_each_value_once_beside_the_columns_that_it_keeps(find, columns):
    result = find(f"SELECT name, rate(passed), average(value) FROM (UNPIVOT flat ON {columns}) GROUP BY ALL")
    found = [(name, rate.k, rate.n, mean.estimate) for name, rate, mean in result.rows]
    assert found == [("i", 8, 30, 14.5), ("x", 8, 30, pytest.approx(14.5 / 7))]


def test_ad_hoc_joins_are_checked_only_under_an_estimator(lab):
    assert lab.query("SELECT count(*) FROM flat a JOIN flat b USING (model)").rows == ((300,),)
    with pytest.raises(RefusedError, match="fans out"):
        lab.query("SELECT average(n) FROM (SELECT count(*) AS n FROM flat a JOIN flat b USING (model))")


def test_a_finding_may_allow_a_join(book):
    book.record([{"k": 1, "passed": True}], "runs", outcome="passed")
    book.record([{"k": 1, "judge": name} for name in "ab"], "judges")
    sql = "SELECT rate(passed) AS r FROM runs JOIN judges j USING (k)"
    with pytest.raises(labbook.LabbookError, match=r"allow_joins: \[judges\]"):
        book.record_finding("twice", title="Twice", sql=sql)
    book.record_finding("twice", title="Twice", sql=sql, allow_joins=["judges"])
    assert book.query("SELECT r.n FROM findings.twice").rows == ((2,),)


@pytest.mark.parametrize(
    ("rows", "dropped"),
    [
        ("flat JOIN models ON i = price", [("flat", "models", 27)]),
        ("flat, models WHERE i = price AND i < 10", [("flat", "models", 7)]),
        ("models LEFT JOIN flat ON i = price", [("flat", "models", 27)]),
        ("flat LEFT JOIN models ON i = price + 28", []),
        ("flat JOIN models USING (model) WHERE family = 'large'", []),
        ("(FROM flat WHERE i < 9) a JOIN (SELECT i, x FROM flat) b USING (i) WHERE b.x < 1", []),
        ("flat a JOIN (SELECT i - 1 AS i FROM flat) b USING (i)", [("a", "b", 1), ("b", "a", 1)]),
        (
            "flat a JOIN (SELECT i, model FROM flat WHERE i <> 1) b ON a.i // 3 = b.i // 3 "
            "WHERE a.model = 'ash' AND b.model = 'elm'",
            [("a", "b", 1)],
        ),
        ("flat SEMI JOIN models ON i = price", []),
    ],
)
def test_rows_that_a_join_drops_are_counted(find, rows, dropped):
    assert find(f"SELECT rate(passed) FROM {rows}").dropped == tuple(Dropped(*each) for each in dropped)
