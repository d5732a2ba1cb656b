"""The share of trials that passed."""

import math

from msgspec.structs import replace

from labbook.errors import RefusedError
from labbook.stats.checks import check_choice, check_level
from labbook.stats.distributions import beta_quantile, critical, two_sided_p
from labbook.stats.estimate import Estimate
from labbook.stats.means import Mean, clustering, counted, exhaustive, mean_of
from labbook.stats.sums import Sample, Weight

ONE_UNIT = "no interval from one unit"


def rate(
    sample: Sample, *, level: float = 0.95, method: str = "wilson", weight: Weight = "units"
) -> Estimate:
    """Wilson's interval, or with `method="exact"` Clopper and Pearson's; with units, on the effective n."""
    check_level(level)
    check_choice("method", method, "wilson", "exact")
    if not 0 <= sample.total <= sample.n or sample.total % 1:
        raise RefusedError("rate() takes booleans, or 0 and 1. For other numbers, use average().")
    sample = replace(sample, binary=True)
    worst_low, worst_high = (extremes(sample, weight) if sample.invalid else None) or (None, None)
    counts = replace(
        counted(sample, level), scale="rate", k=int(sample.total), worst_low=worst_low, worst_high=worst_high
    )
    if not sample.n:
        return counts
    mean = mean_of(sample, weight)
    if sample.is_population:
        return exhaustive(counts, mean.value)
    return with_share(counts, mean, method, clustering(weight, sample))


def with_share(counts: Estimate, mean: Mean, method: str, clustered: str) -> Estimate:
    if clustered and not mean.degrees:
        return replace(counts, estimate=mean.value, method=ONE_UNIT)
    z = critical(counts.level, mean.degrees if clustered else math.inf)
    name, interval = ("Wilson", wilson) if method == "wilson" else ("Clopper-Pearson", _clopper_pearson)
    low, high = interval(mean.value, mean.effective_n, z)
    return replace(counts, estimate=mean.value, low=low, high=high, se=mean.se, method=name + clustered)


def wilson(share: float, n: float, z: float) -> tuple[float, float]:
    def lower(p: float) -> float:
        # The smaller root, written without a subtraction so that 0 gives exactly 0.
        prior = z * z / (2 * n)
        return p * p / (p + prior + math.sqrt(prior * (2 * p * (1 - p) + prior))) if p else 0.0

    return lower(share), 1 - lower(1 - share)


def _clopper_pearson(share: float, n: float, z: float) -> tuple[float, float]:
    tail = two_sided_p(z) / 2
    passes, fails = share * n, (1 - share) * n
    return (
        beta_quantile(tail, passes, fails + 1) if passes else 0.0,
        1 - beta_quantile(tail, fails, passes + 1) if fails else 1.0,
    )


def extremes(sample: Sample, weight: Weight) -> tuple[float, float] | None:
    """The rate had every invalid trial failed, and had every one passed."""
    trials = sample.n + sample.invalid
    if not (sample.outcome and trials and (sample.binary or not sample.n)):
        return None
    if sample.units and weight == "units":
        if sample.units.extremes:
            return sample.units.extremes
        if sample.clusters:
            return None if sample.invalid else (mean_of(sample, weight).value,) * 2
    return sample.total / trials, (sample.total + sample.invalid) / trials
