"""Estimates and their intervals, from sums over rows. Pure mathematics: no database and no I/O."""

from labbook.stats.display import Text, figure, p_value
from labbook.stats.estimate import Estimate, Scale
from labbook.stats.rates import rate
from labbook.stats.sums import Pairs, Sample, Units, Weight

__all__ = ["Estimate", "Pairs", "Sample", "Scale", "Text", "Units", "Weight", "figure", "p_value", "rate"]
