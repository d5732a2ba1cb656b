"""One arm minus another, as two independent samples or unit by unit."""

import math

from msgspec.structs import replace

from labbook.errors import RefusedError
from labbook.stats.checks import check_level
from labbook.stats.discordant import mcnemar_mid_p, tango
from labbook.stats.distributions import critical, two_sided_p
from labbook.stats.estimate import Estimate
from labbook.stats.means import Mean, clustering, exhaustive, is_balanced, mean_of, mean_of_sums
from labbook.stats.rates import ONE_UNIT, extremes, wilson
from labbook.stats.student import lean, student
from labbook.stats.sums import Pairs, Sample, Weight

FEWEST_TELLING_PAIRS = 6  # with fewer, the spread of the differences is not taken on trust


def difference(
    a: Sample, b: Sample, pairs: Pairs | None = None, *, level: float = 0.95, weight: Weight = "units"
) -> Estimate:
    """`a` minus `b`. With `pairs`, `a` and `b` hold only the units that are in both arms."""
    check_level(level)
    binary = all(arm.binary or not arm.n for arm in (a, b))
    counts = Estimate(
        estimate=None,
        n=a.n + b.n,
        units=pairs.count if pairs else a.independent + b.independent,
        missing=a.missing + b.missing,
        invalid=a.invalid + b.invalid,
        unpaired=pairs.unpaired if pairs else None,
        level=level,
        scale="points" if binary else "number",
        method="no pairs" if pairs else "no rows in an arm",
    )
    if counts.invalid and (of_a := extremes(a, weight)) and (of_b := extremes(b, weight)):
        counts = replace(counts, worst_low=of_a[0] - of_b[1], worst_high=of_a[1] - of_b[0])
    if not (a.n and b.n) or (pairs and not pairs.count):
        return counts
    first, second = mean_of(a, weight), mean_of(b, weight)
    if pairs and binary and a.n == b.n == pairs.count:
        counts = replace(counts, gained=pairs.gained, lost=pairs.lost)
    if a.is_population and b.is_population:
        return exhaustive(counts, first.value - second.value)
    if pairs:
        if weight == "rows" and not (is_balanced(a) and is_balanced(b)):
            raise RefusedError(
                "A paired difference gives each pair the same weight, and these pairs differ in size. "
                "Leave out weight := 'rows'."
            )
        return _paired(counts, a, b, pairs) if counts.gained is None else _tango(counts, pairs)
    # An exhaustive arm is known exactly, and adds nothing to the uncertainty.
    sampled = [(arm, mean) for arm, mean in ((a, first), (b, second)) if not arm.is_population]
    if any(not mean.degrees and (arm.clusters or not binary) for arm, mean in sampled):
        return replace(counts, estimate=first.value - second.value, method=ONE_UNIT)
    first, second = (
        replace(mean, variance=0.0, fewest=math.inf, most=math.inf, skewness=0.0)
        if arm.is_population
        else mean
        for arm, mean in ((a, first), (b, second))
    )
    return (_newcombe if binary else _welch)(counts, first, second, clustering(weight, a, b))


def _newcombe(counts: Estimate, a: Mean, b: Mean, clustered: str) -> Estimate:
    """Two Wilson intervals combined, with the p-value of the pooled score test; both on the effective n."""
    share_a, share_b = 1 / a.effective_n, 1 / b.effective_n
    degrees = _satterthwaite((share_a, a.degrees), (share_b, b.degrees)) if clustered else math.inf
    z = critical(counts.level, degrees)
    (low_a, high_a), (low_b, high_b) = wilson(a.value, a.effective_n, z), wilson(b.value, b.effective_n, z)
    value = a.value - b.value
    pooled = (a.value * share_b + b.value * share_a) / (share_a + share_b)
    null_se = math.sqrt(max(pooled * (1 - pooled), 0) * (share_a + share_b))
    return replace(
        counts,
        estimate=value,
        low=max(-1.0, value - math.hypot(a.value - low_a, high_b - b.value)),
        high=min(1.0, value + math.hypot(high_a - a.value, b.value - low_b)),
        se=math.sqrt(a.variance + b.variance) if a.degrees and b.degrees else None,
        p=two_sided_p(value / null_se, degrees) if null_se else float(not value),
        method="Newcombe" + clustered,
    )


def _welch(counts: Estimate, a: Mean, b: Mean, clustered: str) -> Estimate:
    variance = a.variance + b.variance
    degrees, skew = math.inf, 0.0
    if variance:
        degrees = _satterthwaite((a.variance, a.degrees), (b.variance, b.degrees))
        for sign, arm in ((1, a), (-1, b)):
            if arm.variance:
                skew += sign * lean(arm) * (arm.variance / variance) ** 1.5
    return student(counts, a.value - b.value, variance, degrees, skew, "Welch" + clustered)


def _satterthwaite(*parts: tuple[float, float]) -> float:
    """The degrees of freedom of a sum of variances, each given with its own."""
    total = sum(variance for variance, _ in parts)
    return 1 / sum((variance / total) ** 2 / max(degrees, 1) for variance, degrees in parts)


def _tango(counts: Estimate, pairs: Pairs) -> Estimate:
    gained, lost, n = pairs.gained, pairs.lost, pairs.count
    low, high = tango(gained, lost, n, critical(counts.level))
    return replace(
        counts,
        estimate=(gained - lost) / n,
        low=low,
        high=high,
        se=mean_of_sums(n, gained - lost, gained + lost - (gained - lost) ** 2 / n).se,
        p=mcnemar_mid_p(gained, lost),
        method="Tango, paired, mid-p McNemar",
    )


def _paired(counts: Estimate, a: Sample, b: Sample, pairs: Pairs) -> Estimate:
    size = max(abs(arm.total) / arm.n for arm in (a, b))
    mean = mean_of_sums(pairs.count, pairs.total, pairs.squares, pairs.cubes, size=size)
    if not mean.degrees:
        return replace(counts, estimate=mean.value, method=ONE_UNIT)
    if not (a.binary and b.binary):
        return student(counts, mean.value, mean.variance, mean.degrees, lean(mean), "paired t")
    floor = _binomial_floor(a, b, pairs)
    name = "paired t, binomial floor" if floor > mean.variance else "paired t"
    result = student(counts, mean.value, max(mean.variance, floor), mean.degrees, 0.0, name)
    assert result.low is not None and result.high is not None  # the floor is never zero
    return replace(result, low=max(result.low, -1.0), high=min(result.high, 1.0))


def _binomial_floor(a: Sample, b: Sample, pairs: Pairs) -> float:
    """The least variance that the mean difference of two arms of passes and fails can be believed to have.

    It is at least the noise of the trials within each unit. While few pairs differ, or few units hold each
    arm's rarer outcome, it allows for one pair won outright and one lost outright that the sample missed.
    """
    telling = min(pairs.gained + pairs.lost, mean_of(a, "units").rare + mean_of(b, "units").rare)
    unseen = 2 * max(0.0, 1 - telling / FEWEST_TELLING_PAIRS)
    missed = (max(pairs.squares, 0) + unseen) / (pairs.count * (pairs.count - 1)) if unseen else 0.0
    return max(_within_units(a) + _within_units(b), missed)


def _within_units(arm: Sample) -> float:
    units = arm.clusters
    if units is None:
        return 0.0
    bernoulli = units.total - units.total**2 / units.count - units.squares  # sum(m * (1 - m))
    return bernoulli * units.inverse_sizes / units.count**3
