"""A sample's mean and how far it can be trusted: what every estimator but the percentile starts from."""

import math

from msgspec import Struct, structs

from labbook.errors import RefusedError
from labbook.stats.checks import check_choice, check_finite
from labbook.stats.estimate import Estimate
from labbook.stats.sums import Sample, Units, Weight

ROUNDING = 1e-14  # a spread this small beside the values is the arithmetic's, not the data's
SKEW_RESOLUTION = 1e-3  # below this spread beside the mean, uncentred cubes have lost the skewness
FEWEST_RARE_UNITS = 5  # with fewer, the spread between units says little about their correlation


class Mean(Struct, frozen=True, kw_only=True):
    value: float
    variance: float  # of the mean, not of the values
    degrees: float
    fewest: float  # the effective n if the rows of each unit always agree
    most: float  # and if they are independent
    rare: int  # for 0 and 1: units that hold the rarer outcome
    skewness: float = 0.0

    @property
    def se(self) -> float | None:
        return math.sqrt(self.variance) if self.degrees else None

    @property
    def effective_n(self) -> float:
        """For a share: how many independent trials would give it this variance."""
        if self.rare < FEWEST_RARE_UNITS:
            return self.fewest
        if not self.variance:
            return self.most
        return min(max(self.value * (1 - self.value) / self.variance, self.fewest), self.most)


def mean_of(sample: Sample, weight: Weight) -> Mean:
    """The mean of a sample that has rows."""
    check_choice("weight", weight, "units", "rows")
    units = sample.clusters
    if units is None:
        n, total = sample.n, sample.total
        if sample.binary:
            return mean_of_sums(n, total, total * (n - total) / n, rare=round(min(total, n - total)))
        return mean_of_sums(n, total, sample.squares, sample.cubes)
    rare = min(units.with_pass, units.with_fail)
    mean = mean_of_sums(units.count, units.total, units.squares, units.cubes, rare=rare)
    if weight == "rows":
        return _weighted_by_rows(mean, sample, units)
    mean = structs.replace(mean, most=units.count**2 / units.inverse_sizes)
    # With units of one size the rows give the same mean, without the rounding of each unit's.
    return structs.replace(mean, value=sample.total / sample.n) if is_balanced(sample) else mean


def mean_of_sums(
    count: int, total: float, squares: float, cubes: float | None = None, *, rare: int = 0, size: float = 0.0
) -> Mean:
    """The mean of independent values. `size` is that of the numbers they were worked out from, if larger."""
    check_finite(total, squares)
    value = total / count
    spread = math.sqrt(max(squares, 0) / count)
    has_spread = count > 1 and spread > ROUNDING * max(abs(value), size)
    skewness = 0.0
    if has_spread and cubes is not None and math.isfinite(cubes) and spread > SKEW_RESOLUTION * abs(value):
        shift = value / spread
        skewness = cubes / count / spread / spread / spread - 3 * shift - shift**3
    variance = squares / (count - 1) / count if has_spread else 0.0
    return Mean(
        value=value,
        variance=variance,
        degrees=count - 1,
        fewest=count,
        most=count,
        rare=rare,
        skewness=skewness,
    )


def is_balanced(sample: Sample) -> bool:
    """Whether all units have one size: only then is the harmonic mean of the sizes their plain mean."""
    units = sample.clusters
    if units is None:
        return True
    return sample.n % units.count == 0 and math.isclose(
        units.count / units.inverse_sizes, sample.n / units.count, rel_tol=1e-11
    )


def weight_powers(sample: Sample, units: Units) -> tuple[float, float, float]:
    """The sums of the squares, cubes and fourth powers of each unit's share of the rows."""
    if units.size_powers is None:
        raise RefusedError("weight := 'rows' needs the sizes of the units: give Units.size_powers.")
    second, third, fourth = units.size_powers
    return second / sample.n**2, third / sample.n**3, fourth / sample.n**4


def _weighted_by_rows(by_unit: Mean, sample: Sample, units: Units) -> Mean:
    """The cluster-robust variance. With units of one size it is CR1 on G-1 degrees of freedom.

    A large unit pulls the mean towards itself and so hides its own residual. The scaling undoes that on
    average, and the degrees of freedom count only the units that carry weight.
    """
    value = sample.total / sample.n
    if units.count == 1:
        return structs.replace(by_unit, value=value, most=sample.n)
    check_finite(units.row_squares)
    second, third, fourth = weight_powers(sample, units)
    unbiased = second / max(second - 2 * third + second**2, ROUNDING)
    return structs.replace(
        by_unit,
        value=value,
        variance=unbiased * max(units.row_squares, 0) / sample.n**2 if by_unit.variance else 0.0,
        degrees=max(1.0, second**2 / fourth - 1),
        fewest=1 / second,
        most=sample.n,
    )


def counted(sample: Sample, level: float) -> Estimate:
    """What a sample rests on, with no figure yet."""
    return Estimate(
        estimate=None,
        n=sample.n,
        units=sample.independent,
        missing=sample.missing,
        invalid=sample.invalid,
        level=level,
        method="no rows",
    )


def exhaustive(counts: Estimate, value: float) -> Estimate:
    return structs.replace(counts, estimate=value, low=value, high=value, level=1.0, method="exhaustive")


def clustering(weight: Weight, *samples: Sample) -> str:
    """The words that `method` ends with."""
    if not any(sample.clusters for sample in samples):
        return ""
    return ", clustered, weighted by rows" if weight == "rows" else ", clustered"
