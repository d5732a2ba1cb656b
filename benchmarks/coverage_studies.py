"""The simulated experiments. A study takes a generator, a number of repeats and one cell of its grid, and
returns the true value with an estimate for each repeat."""

from collections import Counter
from functools import partial
from itertools import combinations

import numpy as np
from msgspec.structs import replace
from scipy import special

from benchmarks.coverage_sums import clustered_samples, paired_sums
from labbook import stats

DESIGNS = {
    "10 of 8": [8] * 10,
    "30 of 8": [8] * 30,
    "100 of 4": [4] * 100,
    "1 of 100, 19 of 2": [100] + [2] * 19,
    "10 rows": [1] * 10,
    "30 rows": [1] * 30,
    "100 rows": [1] * 100,
}
# Each turns standard normal draws into its own, and has a known mean.
SHAPES = {
    "normal": (lambda z: z, 0.0),
    "uniform": (special.ndtr, 0.5),
    "exponential": (lambda z: -special.log_ndtr(-z), 1.0),
    "lognormal": (np.exp, np.exp(0.5)),
}


def beta_shape(p, icc):
    return p * (1 / icc - 1), (1 - p) * (1 / icc - 1)


def passes(rng, repeats, sizes, p, icc):
    """Beta-binomial counts: each unit has its own chance, with mean p."""
    return rng.binomial(sizes, rng.beta(*beta_shape(p, icc), (repeats, len(sizes))))


def shared_task_passes(rng, repeats, sizes, rates, icc, link):
    """The same for several arms, whose chances on a unit share a normal copula of correlation `link`."""
    shape = (repeats, len(sizes))
    task = rng.standard_normal(shape)
    for p in rates:
        ease = special.ndtr(np.sqrt(link) * task + np.sqrt(1 - link) * rng.standard_normal(shape))
        yield rng.binomial(sizes, special.betaincinv(*beta_shape(p, icc), ease))


def numbers(rng, repeats, sizes, shape, icc):
    """Every row of every experiment, with the rows of a unit side by side."""
    unit = np.repeat(rng.standard_normal((repeats, len(sizes))), sizes, axis=1)
    return SHAPES[shape][0](np.sqrt(icc) * unit + np.sqrt(1 - icc) * rng.standard_normal(unit.shape))


def unit_totals(rows, sizes):
    return np.add.reduceat(rows, np.cumsum([0, *sizes[:-1]]), axis=1)


def share(estimator, rng, repeats, design, p, icc):
    sizes = DESIGNS[design]
    return p, map(estimator, clustered_samples(passes(rng, repeats, sizes, p, icc), sizes))


def average_of_numbers(rng, repeats, design, shape, icc=0.3):
    sizes = DESIGNS[design]
    rows = numbers(rng, repeats, sizes, shape, icc)
    samples = clustered_samples(unit_totals(rows, sizes), sizes, binary=False)
    signs = (rows.min(axis=1) >= 0).tolist()
    return SHAPES[shape][1], (
        stats.average(replace(sample, nonnegative=sign)) for sample, sign in zip(samples, signs, strict=True)
    )


def unpaired_rates(rng, repeats, design, rates, icc):
    sizes = DESIGNS[design]
    a, b = (clustered_samples(passes(rng, repeats, sizes, p, icc), sizes) for p in rates)
    return rates[0] - rates[1], map(stats.difference, a, b)


def paired_rates(rng, repeats, design, rates, icc, link=0.8):
    sizes = DESIGNS[design]
    a, b = shared_task_passes(rng, repeats, sizes, rates, icc, link)
    arms = clustered_samples(a, sizes), clustered_samples(b, sizes)
    return rates[0] - rates[1], map(stats.difference, *arms, paired_sums(a, b, sizes))


def difference_of_numbers(rng, repeats, design, shape, paired):
    """One arm has twice the scale of the other. When paired, both get the same normal effect of the unit."""
    sizes = DESIGNS[design]
    task = rng.standard_normal((repeats, len(sizes))) * sizes if paired else 0
    a, b = (scale * unit_totals(numbers(rng, repeats, sizes, shape, 0.3), sizes) + task for scale in (2, 1))
    arms = [clustered_samples(totals, sizes, binary=False) for totals in (a, b)]
    return SHAPES[shape][1], map(stats.difference, *arms, *([paired_sums(a, b, sizes)] if paired else []))


def repeated_trials(estimator, rng, repeats, design, p, icc, k):
    sizes, (alpha, beta) = DESIGNS[design], beta_shape(p, icc)
    if estimator is stats.pass_all:
        truth = special.poch(alpha, k) / special.poch(alpha + beta, k)
    else:
        truth = 1 - special.poch(beta, k) / special.poch(alpha + beta, k)
    experiments = (
        Counter(zip(sizes, row, strict=True)) for row in passes(rng, repeats, sizes, p, icc).tolist()
    )
    return truth, (estimator([(*task, count) for task, count in tasks.items()], k) for tasks in experiments)


def percentile(rng, repeats, design, q, icc):
    sizes = DESIGNS[design]
    rows = numbers(rng, repeats, sizes, "lognormal", icc)
    sample = clustered_samples(unit_totals(rows[:1], sizes), sizes, binary=False)[0]
    order = rows.argsort(axis=1)
    running = np.repeat(sample.n / len(sizes) / np.array(sizes), sizes)[order].cumsum(axis=1)
    ordered = np.take_along_axis(rows, order, axis=1)
    ranks = stats.percentile_ranks(sample, q)
    fetched = np.stack(
        [ordered[np.arange(repeats), (running < rank - 0.5).sum(axis=1)] for rank in ranks], axis=1
    )
    estimates = (stats.percentile(sample, q, dict(zip(ranks, row, strict=True))) for row in fetched.tolist())
    return np.exp(special.ndtri(q)), estimates


def leaderboards(rng, repeats, design, rates, paired, icc=0.3):
    """For each repeat, every model's range of ranks."""
    sizes = DESIGNS[design]
    totals = list(shared_task_passes(rng, repeats, sizes, rates, icc, link=0.8 if paired else 0))
    arms = [clustered_samples(counts, sizes) for counts in totals]
    pairs = {
        (i, j): paired_sums(totals[i], totals[j], sizes) if paired else [None] * repeats
        for i, j in combinations(range(len(rates)), 2)
    }
    for run in range(repeats):
        gaps = {
            (i, j): stats.difference(arms[i][run], arms[j][run], sums[run]) for (i, j), sums in pairs.items()
        }
        yield stats.rank_ranges([stats.rate(arm[run]) for arm in arms], gaps)


rate = partial(share, stats.rate)
rate_by_rows = partial(share, partial(stats.rate, weight="rows"))
average_of_passes = partial(share, stats.average)
pass_at = partial(repeated_trials, stats.pass_at)
pass_all = partial(repeated_trials, stats.pass_all)
