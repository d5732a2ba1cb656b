import csv
import json
import statistics
from collections import defaultdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import stats as scipy
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from labbook import RefusedError


def passes(k, n, arm="a"):
    return f"SELECT '{arm}' AS arm, range < {k} AS x FROM range({n})"


def paired(both, first_only, second_only, neither):
    a, b = f"i < {both + first_only}", f"i < {both} OR i >= {both + first_only + neither}"
    items = f"range({both + first_only + second_only + neither}) t(i)"
    rows = f"SELECT i, 'a' AS arm, {a} AS x FROM {items} UNION ALL SELECT i, 'b', {b} FROM {items}"
    return f"SELECT difference(x, arm, 'a', 'b', pair := i, level := {{level}}) FROM ({rows})"


def reference_query(method, given):
    match method:
        case "wilson" | "clopper_pearson":
            name = "wilson" if method == "wilson" else "exact"
            return f"SELECT rate(x, method := '{name}', level := {{level}}) FROM ({passes(**given)})"
        case "newcombe_independent":
            rows = f"{passes(given['k1'], given['n1'])} UNION ALL {passes(given['k2'], given['n2'], 'b')}"
            return f"SELECT difference(x, arm, 'a', 'b', level := {{level}}) FROM ({rows})"
        case "tango":
            return paired(**given)
        case "mcnemar_midp":
            return paired(1, given["b"], given["c"], 1)
        case "pass_at_k":
            return f"SELECT pass_at(x, {given['k']}, arm) FROM ({passes(given['c'], given['n'])})"
        case "clustered_se_cr1":
            rows = f"SELECT c, unnest(c) AS x FROM unnest({given['clusters']}) t(c)"
            return f"SELECT average(x, cluster := c) FROM ({rows})"


def test_every_published_interval_is_met_through_sql(value, samples):
    with (samples / "reference-intervals.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["method"] != "mcnemar_exact"]
    assert len(rows) > 20
    for row in rows:
        estimate = value(
            reference_query(row["method"], json.loads(row["inputs"])).format(level=row["level"] or 0.95)
        )
        field = {"mcnemar_midp": "p", "clustered_se_cr1": "se"}.get(row["method"], "estimate")
        for column, name in (("low", "low"), ("high", "high"), ("value", field)):
            if row[column]:
                assert getattr(estimate, name) == approx(
                    float(row[column]), abs=0.51 * 10 ** -int(row["decimals"])
                ), row


def test_tau_bench_gives_its_published_figures(book, samples):
    book.record(
        samples / "tau-bench-airline.json.gz", "tau", key="task_id,trial", outcome="reward", unit="task_id"
    )
    calls = ", ".join(f"pass_all(reward, {k}, task_id)" for k in (1, 2, 3, 4))
    [(*found, mean, naive)] = book.query(
        f"SELECT {calls}, average(reward), average(reward, cluster := NULL) FROM tau"
    ).rows
    assert [round(each.estimate, 3) for each in found] == [0.420, 0.273, 0.220, 0.200]
    assert (mean.se, naive.se) == approx((0.052216, 0.034987), abs=5e-7)


counts = st.integers(1, 200).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n)))


@settings(max_examples=15)
@given(counts, counts)
def test_rates_and_their_difference_agree_with_statsmodels(find, a, b):
    [(wilson, exact, gap)] = find(
        "SELECT rate(x) FILTER (arm = 'a'), rate(x, method := 'exact') FILTER (arm = 'a'), "
        f"difference(x, arm, 'a', 'b') FROM ({passes(*a)} UNION ALL {passes(*b, 'b')})"
    ).rows
    assert (wilson.low, wilson.high) == approx(proportion_confint(*a, method="wilson"), abs=1e-9)
    assert (exact.low, exact.high) == approx(proportion_confint(*a, method="beta"), abs=1e-9)
    assert (gap.low, gap.high) == approx(confint_proportions_2indep(*a, *b, method="newcomb"), abs=1e-9)


numbers = st.lists(st.integers(2, 9999).map(lambda i: i / 8), min_size=3, max_size=7, unique=True)


@settings(max_examples=15)
@given(numbers, numbers)
def test_averages_medians_and_welch_agree_with_scipy(find, a, b):
    rows = f"SELECT 'a' AS arm, unnest({a}) AS x UNION ALL SELECT 'b', unnest({b})"
    [(mean, median, gap)] = find(
        "SELECT average(x) FILTER (arm = 'a'), percentile(x, 0.5) FILTER (arm = 'a'), "
        f"difference(x, arm, 'a', 'b') FROM ({rows})"
    ).rows
    assert (mean.low, mean.high) == approx(tuple(scipy.ttest_1samp(a, 0).confidence_interval()))
    assert median.estimate == approx(statistics.median(a))
    welch = scipy.ttest_ind(a, b, equal_var=False)
    assert (gap.low, gap.high, gap.p) == approx((*welch.confidence_interval(), welch.pvalue))


def unit_means(trials, model, column):
    units = defaultdict(list)
    for row in trials:
        if row["model"] == model and not row["error"]:
            units[row["task"]].append(row[column])
    return [statistics.mean(values) for values in units.values()]


def test_a_unit_clusters_and_pairs_unasked(value, trials):
    ash, elm = (unit_means(trials, model, "score") for model in ("ash", "elm"))
    mean = value("SELECT average(score, method := 't') FROM runs WHERE model = 'elm'")
    assert (mean.estimate, mean.se, mean.n, mean.units) == approx(
        (statistics.mean(elm), scipy.sem(elm), 28, 10)
    )
    gap = value("SELECT difference(score, model, 'ash', 'elm') FROM runs")
    assert "paired" in gap.method
    assert (gap.estimate, gap.se) == approx(
        (
            statistics.mean(ash) - statistics.mean(elm),
            scipy.sem([a - b for a, b in zip(ash, elm, strict=True)]),
        )
    )


def test_a_few_widely_spread_amounts_are_allowed_a_tail_that_they_do_not_show(find):
    rows = "unnest([1, 2, 2, 3, 4, 5, 7, 9, 11, 14]) t(x)"
    [(costs, shifted, plain)] = find(
        f"SELECT average(x), average(x - 2), average(x, method := 't') FROM {rows}"
    ).rows
    assert (costs.low, shifted.high + 2) == approx((plain.low, plain.high))
    assert costs.high > plain.high + 1


def test_weighing_rows_gives_the_plain_mean(find):
    [(by_rows, plain)] = find("SELECT average(score, weight := 'rows'), avg(score) FROM runs").rows
    assert by_rows.estimate == approx(plain)


def test_a_percentile_gives_each_unit_the_same_say(find):
    rows = "SELECT 0 AS u, 100 AS x FROM range(50) UNION ALL SELECT range + 1, range FROM range(4)"
    calls = "percentile(x, 0.5, cluster := u), percentile(x, 0.5, cluster := u, weight := 'rows')"
    assert [each.estimate for each in find(f"SELECT {calls} FROM ({rows})").rows[0]] == [2, 100]


def test_percentiles_of_many_rows_are_exact(find):
    rows = "SELECT i % 2 AS g, (hash(i) % 100000)::DOUBLE / 7 - 3000 AS x FROM range(250000) t(i)"
    calls = ", ".join(f"percentile(x, {q}).estimate, quantile_cont(x, {q})" for q in (0, 0.21, 0.5, 1))
    for row in find(f"SELECT {calls} FROM ({rows}) GROUP BY g").rows:
        assert row[::2] == approx(row[1::2], rel=1e-12)


def test_arms_that_share_only_some_units_need_an_explicit_pair(value):
    query = "SELECT difference(passed, model, 'ash', 'oak'{}) FROM runs WHERE (model, task) <> ('ash', 3)"
    with pytest.raises(RefusedError, match="pair := task"):
        value(query.format(""))
    gap = value(query.format(", pair := task"))
    assert (gap.units, gap.unpaired) == (9, 1)
    assert value(query.format(", pair := NULL")).units == 19


def test_an_invalid_trial_costs_its_pair_but_not_the_pairing(value):
    gap = value("SELECT difference(passed, model, 'ash', 'oak') FROM runs WHERE epoch = 0")
    assert (gap.units, gap.unpaired, gap.invalid) == (9, 1, 1)
    assert gap.method.startswith("Tango")
    assert gap.worst_high - gap.worst_low == approx(0.1)


def test_arms_with_no_unit_in_common_are_not_paired(value):
    assert value("SELECT difference(passed, task < 5, true, false) FROM runs").method.startswith("Newcombe")


@pytest.mark.parametrize(
    "rows",
    [
        "(WITH a AS (SELECT model, passed FROM runs), b AS (FROM a WHERE model <> '') FROM b)",
        "runs JOIN models USING (model)",
        "models LEFT JOIN runs USING (model)",
        "(FROM runs WHERE task < 5 UNION ALL FROM runs WHERE task >= 5)",
        "runs SEMI JOIN flat USING (model)",
    ],
)
def test_the_unit_and_the_invalid_trials_are_followed(value, rows):
    estimate, direct = value(f"SELECT rate(passed) FROM {rows}"), value("SELECT rate(passed) FROM runs")
    assert (estimate.low, estimate.worst_low, estimate.units, estimate.invalid) == approx(
        (direct.low, direct.worst_low, 10, 3)
    )


def test_a_unit_that_is_lost_is_refused_until_the_query_says(value):
    query = "SELECT average(m{}) FROM (SELECT {}, avg(score) AS m FROM runs GROUP BY ALL)"
    with pytest.raises(RefusedError, match="cannot be traced"):
        value(query.format("", "model"))
    assert value(query.format(", cluster := NULL", "model")).units == 3
    assert value(query.format("", "model, task")).units == 10


def test_interval_arithmetic_spends_confidence(find):
    [(a, b, gap, half, above, spans)] = find(
        "SELECT rate(passed) FILTER (model = 'oak') AS a, rate(passed) FILTER (model = 'ash') AS b, minus(a, b), "
        "divided(a, 2), exceeds(a, 0.1), exceeds(a, a.estimate - 0.01) FROM runs"
    ).rows
    assert (gap.low, gap.high, gap.level) == approx((a.low - b.high, a.high - b.low, 0.9))
    assert (half.low, half.level) == approx((a.low / 2, 0.95))
    assert (above, spans) == (True, None)


def test_arithmetic_does_not_count_the_same_rows_twice(value):
    cost = value("SELECT divided(average(score), rate(passed)) FROM runs")
    assert (cost.n, cost.units, cost.invalid) == (87, 10, None)
    assert value("SELECT minus(1, rate(passed)) FROM runs").invalid == 3


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ("SELECT rate(score) FROM runs", "0 and 1"),
        ("SELECT rate(if(i % 2 = 0, 0.5, 0.5)) FROM flat", "0 and 1"),
        ("SELECT pass_at(score, 2, task) FROM runs", "0 and 1"),
        ("SELECT average(i::TEXT) FROM flat", "was given VARCHAR"),
        ("SELECT average(if(i = 1, 'inf'::DOUBLE, x)) FROM flat", "infinite"),
        ("SELECT rate(passed, level := 95) FROM runs", "level"),
        ("SELECT rate(passed, level := score) FROM runs", "same for every row"),
        ("SELECT rate(passed, levle := 0.9) FROM runs", "no option levle"),
        ("SELECT rate(passed, 0.9) FROM runs", "is called as"),
        ("SELECT rate(DISTINCT passed) FROM runs", "DISTINCT"),
        ("SELECT rate(passed) OVER () FROM runs", "OVER"),
        ("SELECT rate(max(passed)) FROM runs", "cannot hold an aggregate"),
        ("SELECT model, rate(passed) FROM runs", "GROUP BY ALL"),
        ("SELECT 1 FROM runs WHERE rate(passed).low > 0", "HAVING"),
        ("SELECT rate(passed, cluster := error) FROM runs", "NULL in some"),
        ("SELECT pass_at(passed, 2) FROM flat", "names a task"),
        ("SELECT difference(passed, model, 'ash', 'ash') FROM runs", "same arm"),
        ("SELECT difference(passed, model, 'ash', 'oak', pair := (task, epoch)) FROM runs", "share one unit"),
        (
            "SELECT rate(a.passed > b.passed) "
            "FROM runs a JOIN runs b ON a.task = b.task + 1 AND a.epoch = b.epoch AND a.model = b.model",
            "two different units",
        ),
        ("SELECT (SELECT rate(passed) FROM runs WHERE model = m.model) FROM models m", "query around it"),
        ("SELECT a.r > b.r FROM findings.board a, findings.board b", "cannot be compared"),
        ("SELECT r BETWEEN r AND r FROM findings.board", "cannot be compared"),
        ("FROM findings.board WHERE r >= (SELECT max(r) FROM findings.board)", "cannot be compared"),
        ("SELECT rate(passed) > 0.5 FROM runs", "exceeds"),
        ("SELECT rate(passed) + 1 FROM runs", "plus"),
        ("SELECT exceeds(rate(passed), rate(passed)) FROM runs", "difference"),
        ("SELECT exceeds(avg(score), 0.5) FROM runs", "takes an estimate"),
        ("SELECT exceeds(rate(passed), 'NaN'::DOUBLE) FROM runs", "finite number"),
        ("SELECT times(rate(passed), 'two') FROM runs", "finite numbers"),
    ],
)
def test_what_cannot_be_computed_rightly_is_refused(find, query, reason):
    with pytest.raises(RefusedError, match=reason):
        find(query)


def test_a_whole_row_holds_only_the_columns_of_its_table(find):
    [(passes, rate)] = find("SELECT count(*), rate(passed) FROM flat WHERE flat::VARCHAR LIKE '%true%'").rows
    assert (passes, rate.k, rate.n) == (8, 8, 8)
    assert find("SELECT count(*) AS flat FROM flat ORDER BY flat").rows == ((30,),)
    assert find("SELECT list_transform([1], lambda flat: flat + 1) FROM flat LIMIT 1").rows == (([2],),)
