"""The mean of a column of numbers."""

from msgspec.structs import replace

from labbook.stats.checks import check_choice, check_level
from labbook.stats.estimate import Estimate
from labbook.stats.means import clustering, counted, exhaustive, mean_of
from labbook.stats.rates import ONE_UNIT, with_share
from labbook.stats.student import lean, lean_of_amounts, student
from labbook.stats.sums import Sample, Weight

FEWEST_RARE_FOR_T = 15  # below it, t on zeros and ones covers far less often than it claims


def average(
    sample: Sample, *, level: float = 0.95, method: str = "auto", weight: Weight = "units"
) -> Estimate:
    """Student's t, except where it is known to fail: on a long tail, or on 0 and 1 when either is rare.

    `method="t"` is Student's t whatever the values.
    """
    check_level(level)
    check_choice("method", method, "auto", "t")
    counts = counted(sample, level)
    if not sample.n:
        return counts
    mean = mean_of(sample, weight)
    if sample.is_population:
        return exhaustive(counts, mean.value)
    if not mean.degrees:
        return replace(counts, estimate=mean.value, method=ONE_UNIT)
    clustered = clustering(weight, sample)
    if method == "auto" and sample.binary and mean.rare < FEWEST_RARE_FOR_T:
        return with_share(counts, mean, "wilson", clustered)
    leaning = lean_of_amounts if sample.nonnegative else lean
    skew = leaning(mean) if method == "auto" and not sample.binary else 0.0
    return replace(
        student(counts, mean.value, mean.variance, mean.degrees, skew, "Student t" + clustered), p=None
    )
