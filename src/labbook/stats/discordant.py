"""Paired passes and fails, of which only the pairs that disagree say which arm is better."""

import math

from labbook.stats.distributions import binomial_cdf

HALVINGS = 60  # takes an interval of width 2 below the spacing of floats


def tango(gained: int, lost: int, n: int, z: float) -> tuple[float, float]:
    """Tango's score interval for (gained - lost) / n."""
    return _lower_end(gained, lost, n, z), 0.0 - _lower_end(lost, gained, n, z)


def mcnemar_mid_p(gained: int, lost: int) -> float:
    fewer, differing = min(gained, lost), gained + lost
    if gained == lost:
        return 1.0
    return binomial_cdf(fewer, differing, 0.5) + binomial_cdf(fewer - 1, differing, 0.5)


def _lower_end(gained: int, lost: int, n: int, z: float) -> float:
    rejected, accepted = -1.0, (gained - lost) / n
    for _ in range(HALVINGS):
        middle = (rejected + accepted) / 2
        if gained - lost - n * middle > z * _null_spread(gained, lost, n, middle):
            rejected = middle
        else:
            accepted = middle
    return accepted


def _null_spread(gained: int, lost: int, n: int, delta: float) -> float:
    """The standard deviation of gained - lost, at the likeliest chance of a loss given a true difference."""
    linear = (2 * n - gained + lost) * delta - gained - lost
    discriminant = linear**2 + 8 * n * lost * delta * (1 - delta)
    chance = (math.sqrt(max(discriminant, 0)) - linear) / (4 * n)
    return math.sqrt(max(n * (2 * chance + delta * (1 - delta)), 0))
