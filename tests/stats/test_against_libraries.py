import math

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import stats as scipy_stats
from statsmodels.stats import multitest, proportion

from labbook.stats import (
    Sample,
    average,
    difference,
    holm,
    pass_all,
    pass_at,
    percentile,
    percentile_ranks,
    rate,
)

levels = st.sampled_from([0.5, 0.8, 0.9, 0.95, 0.99, 0.9999])
counts = st.one_of(st.integers(1, 40), st.integers(1, 10**8)).flatmap(
    lambda n: st.tuples(st.integers(0, n), st.just(n))
)
numbers = st.integers(-10_000, 10_000).map(lambda x: x / 8)
varied = st.lists(numbers, min_size=3, max_size=40, unique=True)
few_varied = st.lists(numbers, min_size=3, max_size=7, unique=True)
trials = st.lists(st.integers(0, 1), min_size=1, max_size=6)


def ends(e):
    return pytest.approx((e.low, e.high), rel=1e-7, abs=1e-10)


@given(counts, levels, st.sampled_from([("wilson", "wilson"), ("exact", "beta")]))
def test_rate(count, level, methods):
    e = rate(Sample(n=count[1], total=count[0]), level=level, method=methods[0])
    assert proportion.proportion_confint(*count, 1 - level, methods[1]) == ends(e)
    assert 0 <= e.low <= e.estimate <= e.high <= 1
    assert (e.low == 0, e.high == 1) == (count[0] == 0, count[0] == count[1])


@given(units=st.lists(trials, min_size=2, max_size=40), level=levels)
def test_clustered_rate_is_wilson_on_the_effective_n(reduce, units, level):
    assume(any(len(unit) > 1 for unit in units))
    means, g = np.array([np.mean(unit) for unit in units]), len(units)
    p, n = means.mean(), g
    if min((means > 0).sum(), (means < 1).sum()) >= 5:
        n = np.clip(p * (1 - p) / (means.var(ddof=1) / g + 1e-300), g, g**2 / sum(1 / len(u) for u in units))
    alpha = 2 * scipy_stats.norm.sf(scipy_stats.t.isf((1 - level) / 2, g - 1))
    assume(alpha > 1e-200)
    assert proportion.proportion_confint(p * n, n, alpha, "wilson") == ends(
        rate(reduce.units(*units), level=level)
    )


@given(values=varied, level=levels)
def test_average(reduce, values, level):
    plain = average(reduce.rows(values), level=level, method="t")
    assert tuple(scipy_stats.ttest_1samp(values, 0).confidence_interval(level)) == ends(plain)
    assert plain.se == pytest.approx(scipy_stats.sem(values))
    default = average(reduce.rows(values), level=level)
    assert default.low <= plain.low < plain.high <= default.high
    assert default == plain or default.method == "Student t, widened for skew"


@given(units=st.lists(st.lists(numbers, min_size=3, max_size=3), min_size=2, max_size=12))
def test_clustered_standard_error(reduce, units):
    rows = np.ravel(units)
    fit = sm.OLS(rows, np.ones(len(rows))).fit(
        cov_type="cluster", cov_kwds={"groups": np.arange(len(rows)) // 3}
    )
    for weight in ("units", "rows"):
        assert average(reduce.units(*units), weight=weight).se == pytest.approx(fit.bse[0], abs=1e-5)


@given(counts, counts, levels)
def test_newcombe(a, b, level):
    e = difference(*(Sample(n=n, total=k, binary=True) for k, n in (a, b)), level=level)
    assert proportion.confint_proportions_2indep(*a, *b, method="newcomb", alpha=1 - level) == ends(e)
    if 0 < a[0] + b[0] < a[1] + b[1]:
        assert e.p == pytest.approx(proportion.proportions_ztest([a[0], b[0]], [a[1], b[1]])[1], abs=1e-7)
    else:
        assert e.p == 1


@given(a=few_varied, b=few_varied, level=levels)
def test_welch(reduce, a, b, level):
    e = difference(reduce.rows(a), reduce.rows(b), level=level)
    expected = scipy_stats.ttest_ind(a, b, equal_var=False)
    assert tuple(expected.confidence_interval(level)) == ends(e)
    assert e.p == pytest.approx(expected.pvalue)


@given(gaps=few_varied, level=levels)
def test_paired_t(reduce, gaps, level):
    b = np.arange(len(gaps)) * 100.5
    e = difference(*reduce.pairs([[x] for x in b + gaps], [[x] for x in b]), level=level)
    expected = scipy_stats.ttest_rel(b + gaps, b)
    assert tuple(expected.confidence_interval(level)) == ends(e)
    assert e.p == pytest.approx(expected.pvalue)


@given(outcomes=st.lists(st.tuples(st.integers(0, 1), st.integers(0, 1)), min_size=1, max_size=60))
def test_mcnemar_and_tango_mirror_when_the_arms_swap(reduce, outcomes):
    a, b = ([[pair[side]] for pair in outcomes] for side in (0, 1))
    e, swapped = difference(*reduce.pairs(a, b)), difference(*reduce.pairs(b, a))
    gained, lost = outcomes.count((1, 0)), outcomes.count((0, 1))
    tosses = scipy_stats.binom(gained + lost, 0.5)
    assert e.p == pytest.approx(2 * tosses.cdf(min(gained, lost)) - tosses.pmf(min(gained, lost)))
    assert (e.gained, e.lost, e.low, e.high) == (gained, lost, -swapped.high, -swapped.low)
    assert -1 <= e.low <= e.estimate <= e.high <= 1
    assert e.low < e.high


@given(st.integers(2, 3000), st.sampled_from([0.01, 0.1, 0.25, 0.5, 0.9, 0.95]), levels)
def test_percentile(n, q, level):
    values, sample = np.arange(n) ** 1.5, Sample(n=n)
    fetched = {rank: values[rank - 1] for rank in percentile_ranks(sample, q, level=level)}
    e = percentile(sample, q, fetched, level=level)
    assert e.estimate == pytest.approx(np.quantile(values, q))
    assume(level > 0.5)  # where a tail area can equal the limit exactly
    low, high = scipy_stats.quantile_test(values, p=q).confidence_interval(level)
    assert e.low == (None if np.isnan(low) else min(low, e.estimate))
    assert e.high == (None if np.isnan(high) else max(high, e.estimate))


@given(
    st.lists(st.tuples(st.integers(0, 300), st.integers(5, 300)), min_size=1, max_size=9), st.integers(1, 5)
)
def test_pass_at_and_pass_all(tasks, k):
    tallies = [(passes + fails, passes, 1) for passes, fails in tasks]
    for estimator, chances in (
        (pass_at, [1 - math.comb(n - c, k) / math.comb(n, k) for n, c, _ in tallies]),
        (pass_all, [math.comb(c, k) / math.comb(n, k) for n, c, _ in tallies]),
    ):
        e = estimator(tallies, k)
        assert e.estimate == pytest.approx(np.mean(chances))
        assert len(tasks) == 1 or 0 <= e.low <= e.estimate <= e.high <= 1


@given(units=st.lists(trials, min_size=2, max_size=40))
def test_pass_at_one_is_the_rate(reduce, units):
    e = rate(reduce.units(*units))
    for estimator in (pass_at, pass_all):
        assert (e.low, e.high) == ends(estimator([(len(unit), sum(unit), 1) for unit in units], 1))


@settings(max_examples=10)  # statsmodels collects garbage on every call
@given(st.lists(st.floats(0, 1), min_size=1, max_size=6))
def test_holm(p_values):
    assert holm(p_values) == pytest.approx(multitest.multipletests(p_values, method="holm")[1])
