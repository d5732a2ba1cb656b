import math
import subprocess
import sys

import pytest
from msgspec.structs import replace

from labbook.errors import RefusedError
from labbook.stats import (
    Pairs,
    Sample,
    average,
    difference,
    pass_all,
    pass_at,
    percentile,
    percentile_ranks,
    rate,
)


def percentile_of(values, sample, q, **options):
    ordered = sorted(values)
    return percentile(
        sample, q, {r: ordered[r - 1] for r in percentile_ranks(sample, q, **options)}, **options
    )


def test_a_plain_rate_and_its_difference_import_neither_scipy_nor_numpy():
    code = (
        "import sys; from labbook.stats import *; s = Sample(n=6, total=4, binary=True);"
        "str(rate(s)), difference(s, s); assert not {'scipy', 'numpy'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_no_rows_give_no_estimate():
    empty = Sample(n=0, invalid=5)
    for e in (
        rate(empty),
        average(empty),
        percentile_of([], empty, 0.5),
        difference(empty, Sample(n=3, total=1, binary=True)),
        pass_at([], 2, invalid=5),
    ):
        assert (e.estimate, e.low, e.high, e.invalid) == (None, None, None, 5)


def test_arms_with_no_unit_in_common_give_no_estimate():
    none = Pairs(count=0, total=0, squares=0, gained=0, lost=0, unpaired=4)
    assert str(difference(Sample(n=0), Sample(n=0), none)) == "no estimate  4 unpaired"


def test_one_unit_gives_no_interval(reduce):
    one = reduce.units([1, 0, 1, 1])
    for e in (
        rate(one),
        rate(one, weight="rows"),
        average(one),
        percentile_of([1, 0, 1, 1], one, 0.5),
        difference(one, reduce.units([1, 0], [0, 0])),
        difference(*reduce.pairs([[1, 0]], [[0, 0]])),
        pass_all([(4, 3, 1)], 2),
    ):
        assert e.estimate is not None
        assert (e.low, e.high) == (None, None)


def test_repeats_of_an_item_are_not_more_evidence(reduce):
    e = rate(reduce.units(*([x] * 5 for x in (1, 1, 0, 0))))
    assert (round(e.se, 4), e.n, e.units, e.method) == (0.2887, 20, 4, "Wilson, clustered")


def test_units_of_one_row_are_not_clusters(reduce):
    singles = replace(reduce.units([1, 1], [0, 0]), n=2, total=1)
    assert rate(singles) == rate(Sample(n=2, total=1))


def test_units_count_alike_unless_weighted_by_rows(reduce):
    sample = reduce.units([1] * 8, [0], [0], [0])
    assert (rate(sample).estimate, rate(sample, weight="rows").estimate) == (0.25, 8 / 11)
    assert rate(sample).text.counts == "n=11 in 4 units"


def test_values_that_never_vary_get_no_zero_width_interval(reduce):
    tenths = reduce.rows([0.1] * 7)
    shifted = reduce.pairs([[x + 0.1] for x in (100, 2000, 30000)], [[x] for x in (100, 2000, 30000)])
    for e in (average(tenths), difference(tenths, tenths), difference(*shifted)):
        assert (e.low, e.high, e.method) == (None, None, "no interval: the values do not vary")


def test_an_average_of_passes_stays_within_zero_and_one(reduce):
    assert (average(reduce.rows([0] * 14)).low, round(average(reduce.rows([0] * 14)).high, 4)) == (0, 0.2153)
    assert average(reduce.rows([1] * 19 + [0])).high < 1


@pytest.mark.parametrize("sign", [1, -1])
def test_a_long_tail_widens_only_its_own_side(reduce, sign):
    sample = reduce.rows([sign * 1.5**i for i in range(20)])
    e, plain = average(sample), average(sample, method="t")
    assert (e.low < plain.low, e.high > plain.high) == (sign < 0, sign > 0)


@pytest.mark.parametrize("shift", [-900, -700, -100, 0, 300])
def test_a_skewed_difference_touches_zero_at_the_level_of_its_p(reduce, shift):
    arms = reduce.rows([1.5**i + shift for i in range(20)]), reduce.rows([1.5, 2, 3])
    e = difference(*arms, level=1 - difference(*arms).p)
    assert e.method == "Welch, widened for skew"
    assert min(abs(e.low), abs(e.high)) == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(("a", "b"), [([1, 1], [1, 1]), ([1, 1], [0, 0]), ([1, 0], [0, 0])])
def test_pairs_that_all_agree_still_leave_doubt(reduce, a, b):
    e = difference(*reduce.pairs([a] * 20, [b] * 20))
    assert e.method == "paired t, binomial floor"
    assert e.high - e.low > 0.1
    assert -1 <= e.low <= e.estimate <= e.high <= 1


def test_a_population_has_no_sampling_interval(reduce):
    whole = replace(reduce.rows([1, 1, 0, 1]), exhaustive=True)
    for e in (
        rate(whole),
        average(whole),
        percentile_of([1, 1, 0, 1], whole, 0.5),
        difference(whole, whole),
        pass_at([(4, 3, 2)], 2, exhaustive=True),
    ):
        assert e.exhaustive
        assert e.low == e.estimate == e.high
    assert not rate(replace(whole, missing=1)).exhaustive
    assert not rate(replace(whole, invalid=1)).exhaustive


def test_an_exhaustive_arm_adds_no_uncertainty(reduce):
    for estimator, values in ((rate, [1, 0, 0, 1, 1]), (average, [1.5, 4, 2])):
        sample = reduce.rows(values)
        alone, gap = estimator(sample), difference(sample, replace(sample, exhaustive=True))
        assert (gap.low, gap.high) == pytest.approx((alone.low - alone.estimate, alone.high - alone.estimate))


def test_invalid_trials_go_opposite_ways_in_two_arms():
    a = Sample(n=6, total=4, invalid=6, binary=True, outcome=True)
    b = Sample(n=8, total=2, invalid=2, binary=True, outcome=True)
    assert (rate(a).worst_low, rate(a).worst_high) == (4 / 12, 10 / 12)
    e = difference(a, b)
    assert (e.worst_low, e.worst_high) == pytest.approx((4 / 12 - 4 / 10, 10 / 12 - 2 / 10))
    assert rate(replace(a, outcome=False)).worst_low is None


def test_worst_cases_weigh_units_as_the_rate_does(reduce):
    sample = reduce.units([1, 1, 1], [0])
    sample = replace(sample, invalid=1, outcome=True, units=replace(sample.units, extremes=(0.5, 0.75)))
    assert rate(sample).text.worst_case == "50.0% to 75.0%"
    assert rate(sample, weight="rows").text.worst_case == "60.0% to 80.0%"


def test_a_small_sample_cannot_bound_a_high_percentile():
    e = percentile_of(range(20), Sample(n=20), 0.95)
    assert (e.low, e.high) == (16, None)


def test_copies_of_rows_do_not_narrow_a_percentile(reduce):
    once = percentile_of(range(30), Sample(n=30), 0.5)
    copied = percentile_of([*range(30)] * 6, reduce.units(*([x] * 6 for x in range(30))), 0.5)
    assert (copied.estimate, copied.low, copied.high) == (once.estimate, once.low, once.high)


def test_a_tied_percentile_never_has_zero_width():
    e = percentile_of([3] * 50, Sample(n=50), 0.5)
    assert (e.estimate, e.low, e.high) == (3, None, None)


def test_spare_ranks_take_a_tied_percentile_out_to_the_next_values():
    scores, sample = sorted([1, 2, 2, 3, 3, 3, 4, 4, 5] * 100), Sample(n=900)
    e = percentile(sample, 0.5, {r: scores[r - 1] for r in percentile_ranks(sample, 0.5, spare=True)})
    assert (e.estimate, e.low, e.high) == (3, 2, 4)


def test_tasks_with_too_few_trials_are_counted():
    e = pass_all([(4, 4, 3), (4, 0, 3), (1, 1, 2)], 2, exhaustive=True)
    assert (e.estimate, e.exhaustive, e.text.counts) == (
        0.5,
        False,
        "n=24 in 6 units, 2 tasks with too few trials",
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: rate(s, level=95), "level := 0.95"),
        (lambda s: average(s, level=math.nan), "between 0 and 1"),
        (lambda s: rate(s, method="wald"), "'wilson' or 'exact'"),
        (lambda s: rate(s, weight="tasks"), "'units' or 'rows'"),
        (lambda s: rate(replace(s, total=1.5)), "use average"),
        (lambda s: average(replace(s, total=math.inf)), "infinity"),
        (lambda s: percentile_ranks(s, 95), "give 0.95"),
        (lambda s: pass_at([], 0), "1 or more"),
        (lambda s: pass_all([], 1.5), "whole number"),
    ],
)
def test_bad_arguments_are_refused_with_the_way_on(call, message):
    with pytest.raises(RefusedError, match=message):
        call(Sample(n=4, total=2, squares=1))


def test_unequal_pairs_cannot_be_weighted_by_rows(reduce):
    with pytest.raises(RefusedError, match="Leave out weight"):
        difference(*reduce.pairs([[1, 1], [0]], [[0, 1], [0]]), weight="rows")
