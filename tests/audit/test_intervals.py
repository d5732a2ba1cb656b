from functools import cache
from itertools import product

import numpy as np
import pytest
from scipy.stats import hypergeom

from labbook.stats.strata import Hits, overall_share, share_among

SIZES = [(12, 14), (60, 100), (30, 5000), (5000, 5000)]
ERRORS = [0.01, 0.1, 0.4]


@pytest.mark.parametrize(
    ("size", "drawn", "hits"), [(200, 30, 0), (200, 30, 4), (50, 49, 20), (10**6, 100, 99)]
)
def test_one_stratum_has_the_exact_hypergeometric_interval(size, drawn, hits):
    held = np.arange(size + 1)[:: max(1, size // 20_000)]
    likely = (hypergeom.sf(hits - 1, size, held, drawn) > 0.025) & (
        hypergeom.cdf(hits, size, held, drawn) > 0.025
    )
    share = overall_share([Hits(size, drawn, drawn, hits)])
    assert (share.low, share.high) == pytest.approx(
        (held[likely][0] / size, held[likely][-1] / size), abs=1e-4
    )


def coverage(sizes, errors, drawn, unread, trials=400):
    """Of the false-pass rate and the share of wrong grades. `unread` of the wrong rows cannot be read."""
    random = np.random.default_rng(7)
    wrong = [max(1, round(size * error)) for size, error in zip(sizes, errors, strict=True)]
    false_pass = wrong[0] / (wrong[0] + sizes[1] - wrong[1])

    @cache
    def covers(*strata):
        passed, failed = strata
        deserved_none = Hits(failed.size, failed.drawn, failed.read, failed.read - failed.hits)
        pairs = (
            (share_among([passed], [deserved_none]), false_pass),
            (overall_share(strata), sum(wrong) / sum(sizes)),
        )
        return [e.estimate is None or e.low - 1e-9 <= truth <= e.high + 1e-9 for e, truth in pairs]

    def stratum(size, bad):
        hits = int(random.hypergeometric(bad, size - bad, min(size, drawn)))
        lost = int(random.binomial(hits, unread))
        return Hits(size, min(size, drawn), min(size, drawn) - lost, hits - lost)

    return np.mean([covers(*map(stratum, sizes, wrong)) for _ in range(trials)], axis=0)


@pytest.mark.parametrize("unread", [0, 0.5])
def test_intervals_keep_their_coverage_even_when_wrong_rows_go_unread(unread):
    cells = product(SIZES, product(ERRORS, repeat=2), [10, 50])
    assert min(coverage(*cell, unread).min() for cell in cells) >= 0.94


def test_a_stratum_with_nothing_read_gives_no_estimate():
    assert overall_share([Hits(10, 5, 5, 1), Hits(10, 5, 0, 0)]).estimate is None
    assert share_among([Hits(10, 5, 5, 0)], [Hits(10, 5, 5, 0)]).estimate is None


def test_a_sample_with_no_error_still_has_an_upper_bound():
    share = share_among([Hits(500, 50, 50, 0)], [Hits(500, 50, 50, 50)])
    assert (share.estimate, share.low) == (0, 0)
    assert 0.05 < share.high < 0.08
