"""pass@k and pass^k: the chance that any, or all, of k trials of a task pass, averaged over the tasks."""

import math
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from labbook.errors import RefusedError
from labbook.stats.checks import check_level
from labbook.stats.distributions import beta_quantile
from labbook.stats.estimate import Estimate
from labbook.stats.means import exhaustive, mean_of_sums
from labbook.stats.rates import with_share

FEW_EVENTS = 3

Tally = tuple[int, int, int]  # trials, passes, and how many tasks had just those


def pass_at(
    tasks: Iterable[Tally],
    k: int,
    *,
    level: float = 0.95,
    missing: int = 0,
    invalid: int = 0,
    exhaustive: bool = False,
) -> Estimate:
    """At least one of k passes. Tasks with fewer than k trials cannot say, and are counted in `short`."""
    counts = Estimate(estimate=None, level=level, missing=missing, invalid=invalid, method=f"pass@{k}")
    return _over_tasks(counts, tasks, k, exhaustive, lambda n, passes: 1 - _all_among(n - passes, n, int(k)))


def pass_all(
    tasks: Iterable[Tally],
    k: int,
    *,
    level: float = 0.95,
    missing: int = 0,
    invalid: int = 0,
    exhaustive: bool = False,
) -> Estimate:
    """All of k pass. Tasks with fewer than k trials cannot say, and are counted in `short`."""
    counts = Estimate(estimate=None, level=level, missing=missing, invalid=invalid, method=f"pass^{k}")
    return _over_tasks(counts, tasks, k, exhaustive, lambda n, passes: _all_among(passes, n, int(k)))


def _all_among(chosen: int, n: int, k: int) -> float:
    """The chance that k of n trials, drawn without replacement, all come from `chosen` of them."""
    if chosen < k:
        return 0.0
    fewer, more = sorted((k, n - chosen))  # the ratio is symmetric in these, so take the shorter product
    return math.prod((n - more - i) / (n - i) for i in range(fewer))


def _over_tasks(
    counts: Estimate, tasks: Iterable[Tally], k: int, is_whole: bool, chance: Callable[[int, int], float]
) -> Estimate:
    check_level(counts.level)
    if not k >= 1 or k % 1:
        raise RefusedError(f"k is a number of trials, so it cannot be {k}. Give a whole number, 1 or more.")
    tallies = sorted(tasks)
    kept = [(n, chance(n, passes), count) for n, passes, count in tallies if n >= k]
    units = sum(count for _, _, count in kept)
    counts = replace(
        counts,
        scale="rate",
        n=sum(n * count for n, _, count in kept),
        units=units,
        short=sum(count for n, _, count in tallies if n < k),
    )
    if not units:
        return replace(counts, method=f"{counts.method}, no task with enough trials")
    total = math.fsum(value * count for _, value, count in kept)
    if is_whole and not (counts.missing or counts.invalid or counts.short):
        return replace(exhaustive(counts, total / units), method=f"{counts.method}, exhaustive")
    squares = math.fsum((value - total / units) ** 2 * count for _, value, count in kept)
    # A chance near 0 or 1 is no evidence of the outcome that it all but rules out.
    rare = min(
        sum(count for n, value, count in kept if value * n >= 1 - 1e-9),
        sum(count for n, value, count in kept if (1 - value) * n >= 1 - 1e-9),
    )
    # A task's n trials are worth at most n / k independent draws of k.
    most = units**2 / math.fsum(k / n * count for n, _, count in kept)
    mean = replace(mean_of_sums(units, total, squares, rare=rare), most=most)
    result = with_share(counts, mean, "wilson", ", clustered" if counts.n > units else "")
    if k > 1 and result.low is not None and result.high is not None:
        result = replace(
            result,
            low=min(result.low, _rare_floor(mean.value, mean.effective_n, counts.level)),
            high=max(result.high, 1 - _rare_floor(1 - mean.value, mean.effective_n, counts.level)),
        )
    return replace(result, method=f"{counts.method}, {result.method}")


def _rare_floor(share: float, n: float, level: float) -> float:
    """The exact one-sided lower bound after a few events, where Wilson's is too high.

    That is Brown, Cai and DasGupta's modification. It matters here because k drives the truth to 0 or 1.
    """
    events = share * n
    if events > FEW_EVENTS + 1e-9 or share > 0.5:
        return share
    whole = max(events, 1)
    return events / whole * beta_quantile(1 - level, whole, n - whole + 1)
