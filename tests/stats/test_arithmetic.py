import operator

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labbook.stats import Estimate, Sample, divided, minus, plus, rate, times

OPERATIONS = {plus: operator.add, minus: operator.sub, times: operator.mul, divided: operator.truediv}
triples = st.lists(st.integers(-6, 6), min_size=3, max_size=3, unique=True).map(sorted)


def between(low, estimate, high, level=0.95):
    return Estimate(estimate=estimate, low=low, high=high, level=level)


@given(triples, triples, st.sampled_from(list(OPERATIONS)))
def test_the_result_is_the_tightest_interval_around_every_combination(a, b, operation):
    e = operation(between(*a), between(*b))
    results = [OPERATIONS[operation](x, y) for x in a for y in b if y or operation is not divided]
    assert e.low is None or e.low == min(results)
    assert e.high is None or e.high == max(results)
    assert None not in (e.low, e.high) or (operation is divided and b[0] <= 0 <= b[2])


def test_each_estimate_spends_its_alpha_and_a_number_spends_none():
    a = between(1, 2, 3)
    assert (times(a, 2).level, plus(a, a).level, plus(plus(a, a), a).level) == (0.95, 0.9, 0.85)
    assert str(plus(a, a)) == "4.00 [2.00, 6.00] at 90%"


def test_no_level_left_means_no_interval():
    assert str(plus(between(1, 2, 3, 0.5), between(1, 2, 3, 0.5))) == "4 [no interval]"


@pytest.mark.parametrize(
    ("divisor", "expected"),
    [
        (between(-1, 2, 3), (1, None, None)),
        (between(0, 2, 4), (1, 0.25, None)),
        (between(-4, -2, 0), (-1, None, -0.25)),
        (between(1, 2, None), (1, 0, 3)),
        (0, (None, None, None)),
        (None, (None, None, None)),
    ],
)
def test_a_divisor_that_reaches_zero_takes_away_bounds(divisor, expected):
    e = divided(between(1, 2, 3), divisor)
    assert (e.estimate, e.low, e.high) == expected


def test_results_keep_a_fitting_scale():
    r = rate(Sample(n=6, total=4))
    results = (
        minus(1, r),
        minus(r, 0.5),
        minus(r, r),
        times(r, r),
        divided(r, 2),
        times(r, 100),
        divided(r, r),
    )
    assert [e.scale for e in results] == ["rate", "points", "points", "rate", "rate", "number", "number"]
