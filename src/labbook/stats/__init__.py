"""Estimates and their intervals, from sums over rows. Pure mathematics: no database and no I/O."""

from labbook.stats.arithmetic import divided, minus, plus, times
from labbook.stats.averages import average
from labbook.stats.differences import difference
from labbook.stats.display import Text, figure, p_value
from labbook.stats.estimate import Estimate, Scale
from labbook.stats.passes import Tally, pass_all, pass_at
from labbook.stats.percentiles import percentile, percentile_ranks
from labbook.stats.ranks import Rank, holm, rank_ranges, ranks_from_bounds
from labbook.stats.rates import rate
from labbook.stats.sums import Pairs, Sample, Units, Weight

__all__ = [
    "Estimate",
    "Pairs",
    "Rank",
    "Sample",
    "Scale",
    "Tally",
    "Text",
    "Units",
    "Weight",
    "average",
    "difference",
    "divided",
    "figure",
    "holm",
    "minus",
    "p_value",
    "pass_all",
    "pass_at",
    "percentile",
    "percentile_ranks",
    "plus",
    "rank_ranges",
    "ranks_from_bounds",
    "rate",
    "times",
]
