"""Quantiles and tail areas. scipy is slower to import than most queries are to run, so it waits."""

import math
from functools import lru_cache
from statistics import NormalDist
from typing import Any


def _special() -> Any:
    from scipy import special

    return special


@lru_cache(maxsize=4096)
def critical(level: float, degrees: float = math.inf) -> float:
    """The two-sided critical value of Student's t, which with infinite degrees of freedom is the normal's."""
    tail = (1 - level) / 2
    return -(NormalDist().inv_cdf(tail) if degrees == math.inf else float(_special().stdtrit(degrees, tail)))


def two_sided_p(statistic: float, degrees: float = math.inf) -> float:
    if degrees == math.inf:
        return math.erfc(abs(statistic) / math.sqrt(2))
    return 2 * float(_special().stdtr(degrees, -abs(statistic)))


def beta_quantile(share: float, a: float, b: float) -> float:
    return float(_special().betaincinv(a, b, share))


def binomial_cdf(k: int, n: int, p: float) -> float:
    if not 0 <= k < n:
        return float(k >= n)
    return float(_special().betaincc(k + 1, n - k, p))
