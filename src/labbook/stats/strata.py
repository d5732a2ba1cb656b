"""Shares of a finite table, from a sample drawn without replacement within each of its strata.

Each stratum gets an exact hypergeometric interval, and the strata are combined by recovering variances from
those limits (MOVER). A drawn row that could not be read may differ from the rest, so each end of an interval
is worked out as if all such rows had gone that end's way.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from labbook.stats.checks import check_level
from labbook.stats.estimate import Estimate
from labbook.stats.means import exhaustive

_HALVINGS = 50


class Hits(Struct, frozen=True):
    """How many of one stratum's rows were found to have some property."""

    size: int
    drawn: int
    read: int
    hits: int

    @property
    def unread(self) -> int:
        return self.drawn - self.read


class _Limit(Struct, frozen=True):
    """A total over strata, and how far it is from one of its confidence limits."""

    total: float
    reach: float
    certain: int
    """The limit that holds whatever the rows that were not drawn are."""


def overall_share(strata: Sequence[Hits], level: float = 0.95) -> Estimate:
    """The share of all rows that have the property."""
    counts = _counts(strata, sum(s.read for s in strata), sum(s.hits for s in strata), level)
    if not strata or not all(s.read for s in strata):
        return counts
    size, slack = sum(s.size for s in strata), _slack(strata)
    fewest, most = _fewest(strata, level, slack), _most(strata, level, slack)
    low, high = max(fewest.total - fewest.reach, fewest.certain), min(most.total + most.reach, most.certain)
    return _with_ends(counts, strata, _total(strata) / size, low / size, high / size)


def share_among(these: Sequence[Hits], others: Sequence[Hits], level: float = 0.95) -> Estimate:
    """Of the rows that have the property, the share that lie in `these` strata rather than in the `others`."""
    strata = [*these, *others]
    counts = _counts(strata, sum(s.hits for s in strata), sum(s.hits for s in these), level)
    if not counts.n or not all(s.read for s in strata):
        return counts
    slack = _slack(strata)
    low = _lowest_share(_fewest(these, level, slack), _most(others, level, slack))
    high = 1 - _lowest_share(_fewest(others, level, slack), _most(these, level, slack))
    return _with_ends(counts, strata, _total(these) / _total(strata), low, high)


def _counts(strata: Sequence[Hits], n: int, k: int, level: float) -> Estimate:
    check_level(level)
    unread = sum(s.unread for s in strata)
    method = "no rows" if all(s.read for s in strata) else "a stratum has no row that was read"
    return Estimate(
        estimate=None, n=n, units=n, k=k, missing=unread, level=level, scale="rate", method=method
    )


def _with_ends(counts: Estimate, strata: Sequence[Hits], share: float, low: float, high: float) -> Estimate:
    if all(s.read == s.size for s in strata):
        return exhaustive(counts, share)
    method = "hypergeometric by stratum" + (", unread rows either way" if counts.missing else "")
    return replace(
        counts, estimate=share, low=max(0.0, min(low, share)), high=min(1.0, max(high, share)), method=method
    )


def _total(strata: Sequence[Hits]) -> float:
    return math.fsum(s.size * s.hits / s.read for s in strata)


def _slack(strata: Sequence[Hits]) -> float:
    """Limits are whole rows and are often met exactly, so combining two needs a continuity correction."""
    return 0.5 if sum(s.drawn < s.size for s in strata) > 1 else 0.0


def _fewest(strata: Sequence[Hits], level: float, slack: float) -> _Limit:
    totals = [s.size * s.hits / s.drawn for s in strata]
    limits = [
        max(0.0, _lower_limit(s.size, s.drawn, s.hits, (1 - level) / 2) - slack * (s.drawn < s.size))
        for s in strata
    ]
    return _Limit(math.fsum(totals), math.dist(totals, limits), sum(s.hits for s in strata))


def _most(strata: Sequence[Hits], level: float, slack: float) -> _Limit:
    size = sum(s.size for s in strata)
    lacking = _fewest([replace(s, hits=s.read - s.hits) for s in strata], level, slack)
    return _Limit(size - lacking.total, lacking.reach, size - lacking.certain)


def _lowest_share(a: _Limit, b: _Limit) -> float:
    """The share s of a in a + b at which the lower limit of (1 - s) a - s b is zero."""
    if not a.total or not b.total + b.reach:
        return float(a.total > 0)
    low, high = a.certain / (a.certain + b.certain), 1.0
    for _ in range(_HALVINGS):
        s = (low + high) / 2
        if (1 - s) * a.total - s * b.total > math.hypot((1 - s) * a.reach, s * b.reach):
            low = s
        else:
            high = s
    return low


def _lower_limit(size: int, drawn: int, hits: int, tail: float) -> int:
    """The fewest such rows in the stratum that leave this many hits, or more, likelier than `tail`."""
    possible = range(hits, size - (drawn - hits) + 1)
    return hits + bisect_left(possible, True, key=lambda held: _plausible(size, held, drawn, hits, tail))


def _plausible(size: int, held: int, drawn: int, hits: int, tail: float) -> bool:
    if hits * size <= held * drawn:
        return True
    term = math.exp(_log_ways(held, hits) + _log_ways(size - held, drawn - hits) - _log_ways(size, drawn))
    chance = term
    for k in range(hits, min(held, drawn)):
        term *= (held - k) * (drawn - k) / ((k + 1) * (size - held - drawn + k + 1))
        chance += term
        if term < tail * 1e-12:
            break
    return chance > tail


def _log_ways(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
