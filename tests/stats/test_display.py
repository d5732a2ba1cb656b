import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from labbook.stats import Estimate, Sample, difference, figure, p_value, rate


def number(estimate, low=None, high=None, **fields):
    return Estimate(estimate=estimate, low=low, high=high, **fields)


@pytest.mark.parametrize(
    ("estimate", "text"),
    [
        (rate(Sample(n=6, total=4, invalid=6)), "66.7% [30.0, 90.3]  4/6, 6 invalid"),
        (rate(Sample(n=14)), "0.0% [0.0, 21.5]  0/14"),
        (rate(Sample(n=38, total=38, missing=1)), "100.0% [90.8, 100.0]  38/38, 1 missing"),
        (rate(Sample(n=10_000, total=9_999)), "99.990% [99.943, 99.998]  9999/10000"),
        (rate(Sample(n=10**8, total=4 * 10**7)), "40.00% [39.99, 40.01]  40000000/100000000"),
        (rate(Sample(n=6, total=4), level=0.9), "66.7% [34.7, 88.3] at 90%  4/6"),
        (rate(Sample(n=6, total=4, exhaustive=True)), "66.7%  4/6, exhaustive"),
        (rate(Sample(n=0, invalid=5)), "no estimate  5 invalid"),
        (
            difference(Sample(n=70, total=56, binary=True), Sample(n=80, total=48, binary=True)),
            "+20.0 points [+5.2, +33.4]  n=150, p = 0.008",
        ),
        (number(1e-30, 0, 0.2, scale="rate"), "<0.1% [0.0, 20.0]"),
        (number(-1e-17, -0.1, 0.1, scale="points"), "0.0 points [-10.0, +10.0]"),
        (number(3700.662, 3626.93, 3774.39), "3701 [3627, 3774]"),
        (number(0.42, 0.31507, 0.52493), "0.420 [0.315, 0.525]"),
        (number(1000.0123, 1000.0101, 1000.0145), "1000.0123 [1000.0101, 1000.0145]"),
        (number(2.5e-9, 1e-9, 4e-9), "2.50e-09 [1.00e-09, 4.00e-09]"),
        (number(18.05, 16), "18.05 [at least 16]"),
        (number(2, None, 7), "2 [at most 7]"),
        (number(0.1 + 0.2, n=1), "0.3 [no interval]  n=1"),
    ],
)
def test_estimates_read_well(estimate, text):
    assert str(estimate) == text


@settings(max_examples=300)
@given(st.integers(1, 10**9), st.integers(0, 3), st.booleans())
def test_only_all_or_none_show_as_100_or_0(n, few, fails):
    e = rate(Sample(n=n + 3, total=n + 3 - few if fails else few))
    for shown, value in ((e.text.value, e.estimate), (e.text.low, e.low), (e.text.high, e.high)):
        assert (shown[0] not in "<>" and float(shown[:-1]) in (0, 100)) == (value in (0, 1))


@settings(max_examples=300)
@given(st.floats(-1e300, 1e300), st.floats(-1e300, 1e300), st.floats(0, 1e-6))
def test_ends_that_differ_never_look_alike(a, b, nudge):
    for low, high in (sorted((a, b)), (a, a + abs(a) * nudge)):
        text = number(low, low, high).text
        assert (float(text.low) < float(text.high)) == (low < high)


def test_the_last_bit_of_a_sum_does_not_change_the_text():
    assert len({str(number(2.125 + noise, 1, 3)) for noise in (-1e-15, 0, 1e-15)}) == 1


def test_p_values_keep_their_side_of_a_threshold():
    assert [p_value(p) for p in (0.0499, 0.0503, 0.3469, 1e-9, 1)] == [
        "p = 0.0499", "p = 0.0503", "p = 0.35", "p < 0.001", "p = 1",
    ]  # fmt: skip


def test_pieces_and_formats():
    e = rate(Sample(n=6, total=4))
    assert (e.text.brief, e.text.low, e.text.method) == (
        "66.7% [30.0, 90.3]",
        "30.0%",
        "Wilson, 95% interval",
    )
    assert (f"{e}", f"{e:.2f}", f"{e:>24}") == (str(e), "0.67 [0.30, 0.90]", " " + str(e))
    assert (figure(0.25, "rate"), figure(1234.5)) == ("25.0%", "1234.5")


def test_html_is_escaped():
    html = number(1e-30, 0, 0.2, scale="rate", method='"><script>')._repr_html_()
    assert html.startswith('<span title="&quot;&gt;&lt;script&gt;')
    assert "&lt;0.1%" in html


def test_an_estimate_survives_json():
    e = rate(Sample(n=6, total=4, invalid=6, outcome=True))
    assert msgspec.json.decode(msgspec.json.encode(e), type=Estimate) == e
