"""Percentiles and their bounds, which are rows of the sample: first ask which ranks, then hand them in.

With units, it is still a percentile of the rows, since averaging first would cut off the tails. Each unit has
the same say, so that a row weighs n / (units * size), and the value at rank r is the smallest whose running
weight reaches r - 0.5. With units of one size, or `weight="rows"`, that is the plain r-th smallest. The
bounds assume the worst, that a unit's rows are copies of each other.
"""

import math
from bisect import bisect_right
from collections.abc import Mapping
from functools import lru_cache

from msgspec.structs import replace

from labbook.errors import RefusedError
from labbook.stats.checks import check_choice, check_finite, check_level
from labbook.stats.distributions import binomial_cdf
from labbook.stats.estimate import Estimate
from labbook.stats.means import clustering, counted, exhaustive, weight_powers
from labbook.stats.rates import ONE_UNIT
from labbook.stats.sums import Sample, Weight


def percentile_ranks(
    sample: Sample, q: float, *, level: float = 0.95, weight: Weight = "units", spare: bool = False
) -> tuple[int, ...]:
    """The ranks, from 1 for the smallest row, whose values `percentile` needs. There are at most four.

    `spare` adds ranks at doubling distances beyond the bounds, to fall back on if those turn out to be tied.
    """
    _check(q, level, weight)
    if not sample.n:
        return ()
    position = _position(sample, q)
    low, high = _bounds(sample, q, level, weight)
    ranks = {math.floor(position), math.ceil(position), low, high}
    if spare and low and high:
        for doubling in range((high - low).bit_length() // 2, sample.n.bit_length() + 1):
            ranks |= {max(1, low - 2**doubling), min(sample.n, high + 2**doubling)}
    return tuple(sorted(rank for rank in ranks if rank))


def percentile(
    sample: Sample, q: float, values: Mapping[int, float], *, level: float = 0.95, weight: Weight = "units"
) -> Estimate:
    """The linearly interpolated percentile, between bounds that hold for any distribution."""
    _check(q, level, weight)
    counts = counted(sample, level)
    if not sample.n:
        return counts
    position = _position(sample, q)
    below, above = values[math.floor(position)], values[math.ceil(position)]
    check_finite(below, above)
    value = below + (above - below) * (position % 1)
    if sample.is_population:
        return exhaustive(counts, value)
    if sample.independent == 1:
        return replace(counts, estimate=value, method=ONE_UNIT)
    low, high = (values[rank] if rank else None for rank in _bounds(sample, q, level, weight))
    if low is not None and low == high:
        low = max((x for x in values.values() if x < value), default=value)
        high = min((x for x in values.values() if x > value), default=value)
        if low == high:
            return replace(counts, estimate=value, method="no interval: the values around it are tied")
    return replace(
        counts,
        estimate=value,
        low=min(low, value) if low is not None and math.isfinite(low) else None,
        high=max(high, value) if high is not None and math.isfinite(high) else None,
        method="order statistics" + clustering(weight, sample),
    )


def _check(q: float, level: float, weight: Weight) -> None:
    check_level(level)
    check_choice("weight", weight, "units", "rows")
    if not 0 <= q <= 1:
        raise RefusedError(
            f"percentile() takes a share from 0 to 1, not {q}. For the 95th percentile, give 0.95."
        )


def _position(sample: Sample, q: float) -> float:
    return 1 + q * (sample.n - 1)


def _bounds(sample: Sample, q: float, level: float, weight: Weight) -> tuple[int | None, int | None]:
    draws = sample.independent
    if sample.clusters and weight == "rows":
        draws = max(1, round(1 / weight_powers(sample, sample.clusters)[0]))
    tail = (1 - level) / 2
    from_below, from_above = _depth(draws, q, tail), _depth(draws, 1 - q, tail)

    def rank(draw: int) -> int:
        """The middle one of the rows that stand for the draw."""
        return (2 * draw - 1) * sample.n // (2 * draws) + 1

    return rank(from_below) if from_below else None, sample.n + 1 - rank(from_above) if from_above else None


@lru_cache(maxsize=4096)
def _depth(n: int, q: float, tail: float) -> int:
    """The last of n sorted draws that lies above the q-th quantile no more often than `tail`; 0 if none."""
    return bisect_right(range(n), tail, key=lambda k: binomial_cdf(k, n, q))
