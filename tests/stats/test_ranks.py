from itertools import combinations

from labbook.stats import Estimate, Sample, difference, rank_ranges, rate


def board(passes, n=200, exhaustive=False, **options):
    arms = [
        Sample(n=0) if k is None else Sample(n=n, total=k, binary=True, exhaustive=exhaustive) for k in passes
    ]
    gaps = {(i, j): difference(arms[i], arms[j]) for i, j in combinations(range(len(arms)), 2)}
    ranks = rank_ranges([rate(arm) for arm in arms], gaps, **options)
    return [rank and (rank.place, str(rank), rank.tied_with_leader) for rank in ranks]


def test_close_scores_share_a_range():
    assert board([150, 60, 155, None]) == [(2, "1-2", True), (3, "3", False), (1, "1-2", True), None]


def test_lower_can_be_better():
    assert board([150, 60, 155], higher_is_better=False) == [
        (2, "2-3", False),
        (1, "1", True),
        (3, "2-3", False),
    ]


def test_a_gap_that_stands_alone_can_fall_among_many_comparisons():
    assert board([122, 100])[0] == (1, "1", True)
    assert board([122, 100, 110, 111])[0] == (1, "1-4", True)


def test_populations_are_ranked_exactly_and_equals_tie():
    assert board([101, 100, 100], exhaustive=True) == [(1, "1", True), (2, "2-3", False), (2, "2-3", False)]


def test_a_gap_against_the_figures_or_without_a_p_settles_nothing():
    scores = [Estimate(estimate=2), Estimate(estimate=1)]
    for gaps in ({}, {(0, 1): Estimate(estimate=1)}, {(0, 1): Estimate(estimate=-1, p=0.0)}):
        assert list(map(str, rank_ranges(scores, gaps))) == ["1-2", "1-2"]


def test_a_pair_given_both_ways_is_one_test():
    gaps = {(0, 1): Estimate(estimate=1, p=0.04), (1, 0): Estimate(estimate=-1, p=0.04)}
    assert list(map(str, rank_ranges([Estimate(estimate=2), Estimate(estimate=1)], gaps))) == ["1", "2"]
