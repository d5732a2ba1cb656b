"""A leaderboard as ranges of ranks that all hold at once."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import permutations

from msgspec import Struct

from labbook.stats.checks import check_level
from labbook.stats.estimate import TIE, Estimate


class Rank(Struct, frozen=True):
    place: int  # by the figure alone; equal figures share a place
    best: int
    worst: int
    tied_with_leader: bool  # not shown to be worse than whoever is in first place; true of the leader too

    def __str__(self) -> str:
        return str(self.best) if self.best == self.worst else f"{self.best}-{self.worst}"


def rank_ranges(
    scores: Sequence[Estimate],
    differences: Mapping[tuple[int, int], Estimate],
    *,
    level: float = 0.95,
    higher_is_better: bool = True,
) -> list[Rank | None]:
    """Each score's rank, or None if it has no estimate. `differences[i, j]` is score i minus score j.

    A range is narrowed only by the differences that survive Holm's correction over all pairs. A pair that is
    not given, or has no p-value, is not told apart.
    """
    check_level(level)
    ranked = {i for i, score in enumerate(scores) if score.estimate is not None}
    return _ranges(scores, _told_apart(ranked, differences, 1 - level), higher_is_better)


def ranks_from_bounds(scores: Sequence[Estimate], *, higher_is_better: bool = True) -> list[Rank | None]:
    """Ranges that hold whenever all the intervals do, however the scores depend on each other."""
    apart = (
        (i, j, a.low - b.high)
        for (i, a), (j, b) in permutations(enumerate(scores), 2)
        if a.low is not None and b.high is not None and a.low > b.high
    )
    return _ranges(scores, apart, higher_is_better)


def _ranges(
    scores: Sequence[Estimate], apart: Iterable[tuple[int, int, float]], higher_is_better: bool
) -> list[Rank | None]:
    sign = 1 if higher_is_better else -1
    merits = {i: sign * score.estimate for i, score in enumerate(scores) if score.estimate is not None}
    ordered = sorted(merits.values())
    places = {
        i: 1 + len(ordered) - bisect_right(ordered, merit + TIE * abs(merit)) for i, merit in merits.items()
    }
    beaten_by: dict[int, set[int]] = {i: set() for i in merits}
    wins = dict.fromkeys(merits, 0)
    for i, j, gap in apart:
        winner, loser = (i, j) if sign * gap > 0 else (j, i)
        # A gap on the shared units alone can point against the figures shown; that settles nothing.
        if places[winner] < places[loser]:
            beaten_by[loser].add(winner)
            wins[winner] += 1
    return [
        Rank(
            place=places[i],
            best=1 + len(beaten_by[i]),
            worst=len(merits) - wins[i],
            tied_with_leader=all(places[winner] > 1 for winner in beaten_by[i]),
        )
        if i in merits
        else None
        for i in range(len(scores))
    ]


def holm(p_values: Sequence[float], tests: int | None = None) -> list[float]:
    """Holm's adjusted p-values, in the order given. Any further `tests` count as having a p-value of 1."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for done, i in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[i] = highest = max(highest, min(1.0, ((tests or len(p_values)) - done) * p_values[i]))
    return adjusted


def _told_apart(
    ranked: set[int], differences: Mapping[tuple[int, int], Estimate], alpha: float
) -> Iterator[tuple[int, int, float]]:
    tested = {
        frozenset((i, j)): (i, j, gap.estimate, 0.0 if gap.exhaustive else 1.0 if gap.p is None else gap.p)
        for (i, j), gap in differences.items()
        if i != j and i in ranked and j in ranked and gap.estimate
    }.values()
    adjusted = holm([p for *_, p in tested], math.comb(len(ranked), 2))
    return ((i, j, gap) for (i, j, gap, _), p in zip(tested, adjusted, strict=True) if p <= alpha)
