"""Student's t interval and test, widened on the side of a long tail."""

import math

from msgspec.structs import replace

from labbook.stats.distributions import critical, two_sided_p
from labbook.stats.estimate import Estimate
from labbook.stats.means import Mean

NO_SPREAD = "no interval: the values do not vary"
FEWEST_FOR_SKEW = 8  # fewer values say nothing of their shape
EVIDENT = 1.5  # standard errors of a normal sample's skewness
ENOUGH_FOR_SKEW = 30  # so many values show their own shape
HINT_OF_SKEW = 0.5
WIDE_SPREAD = 0.6  # the standard deviation over the mean; just above that of a uniform distribution from 0
HARMLESS_LEAN = 0.1  # a mean less skewed than this is as good as normal


def lean(mean: Mean) -> float:
    """The skewness of the mean itself, if the values are too skewed to be normal."""
    n = mean.fewest
    if n < FEWEST_FOR_SKEW:
        return 0.0
    noise = math.sqrt(6 * (n - 2) / ((n + 1) * (n + 3)))
    return mean.skewness / math.sqrt(n) if abs(mean.skewness) > EVIDENT * noise else 0.0


def lean_of_amounts(mean: Mean) -> float:
    """The same for values that cannot be negative, such as costs.

    A few of these often hide their tail. But a spread that is large beside the mean betrays it, so they are
    taken to be at least as skewed as the gamma distribution with that mean and spread.
    """
    n, own = mean.fewest, lean(mean)
    if not FEWEST_FOR_SKEW <= n < ENOUGH_FOR_SKEW or mean.skewness <= HINT_OF_SKEW:
        return own
    variation = math.sqrt(mean.variance * n) / mean.value
    return max(own, 2 * variation / math.sqrt(n)) if variation > WIDE_SPREAD else own


def student(
    counts: Estimate, value: float, variance: float, degrees: float, skew: float, name: str
) -> Estimate:
    """The interval, with the p-value for a true value of 0. `skew` is the skewness of `value`.

    A sample from a long tail usually holds too little of it, so that its mean and its spread are both too
    small. Hall's cubic transformation corrects for that. It is used only where it widens the interval.
    """
    if not variance:
        return replace(counts, estimate=value, se=0.0, method=NO_SPREAD)
    se = math.sqrt(variance)
    t = critical(counts.level, degrees)
    below, above, statistic = t, t, abs(value / se)
    if abs(skew) > HARMLESS_LEAN:
        a = skew / 6
        below, above = max(t, _hall_inverse(t, a)), max(t, -_hall_inverse(-t, a))
        statistic = min(statistic, max(0.0, _hall(statistic, a if value > 0 else -a)))
        name += ", widened for skew"
    return replace(
        counts,
        estimate=value,
        low=min(value - below * se, math.nextafter(value, -math.inf)),
        high=max(value + above * se, math.nextafter(value, math.inf)),
        se=se,
        p=two_sided_p(statistic, degrees),
        method=name,
    )


def _hall(t: float, a: float) -> float:
    return t + 2 * a * t**2 + 4 / 3 * a**2 * t**3 + a


def _hall_inverse(z: float, a: float) -> float:
    return (math.cbrt(1 + 6 * a * (z - a)) - 1) / (2 * a)
