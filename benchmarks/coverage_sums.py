"""Reduces simulated data to the sums that labbook.stats takes. Each row of an array is one experiment."""

import numpy as np

from labbook.stats import Pairs, Sample, Units


def moments(values):
    """For each experiment: the sum, the centred sum of squares and the sum of cubes."""
    centred = values - values.mean(axis=1, keepdims=True)
    return zip(*(x.sum(axis=1).tolist() for x in (values, centred**2, values**3)), strict=True)


def independent_samples(values, binary=False):
    return [
        Sample(n=values.shape[1], total=total, squares=squares, cubes=cubes, binary=binary)
        for total, squares, cubes in moments(values)
    ]


def clustered_samples(totals, sizes, binary=True):
    """From each unit's total, and the sizes that all the experiments share."""
    sizes = np.asarray(sizes, dtype=float)
    n, means, row_totals = int(sizes.sum()), totals / sizes, totals.sum(axis=1)
    if n == len(sizes):
        return independent_samples(means, binary)
    row_squares = ((totals - np.outer(row_totals / n, sizes)) ** 2).sum(axis=1)
    columns = (row_totals, row_squares, (means > 0).sum(axis=1), (means < 1).sum(axis=1))
    shared = {
        "count": len(sizes),
        "inverse_sizes": float((1 / sizes).sum()),
        "size_powers": tuple(float((sizes**power).sum()) for power in (2, 3, 4)),
    }
    return [
        Sample(
            n=n,
            total=row_total,
            binary=binary,
            units=Units(
                total=total,
                squares=squares,
                cubes=cubes,
                row_squares=residuals,
                with_pass=with_pass,
                with_fail=with_fail,
                **shared,
            ),
        )
        for (total, squares, cubes), row_total, residuals, with_pass, with_fail in zip(
            moments(means), *(column.tolist() for column in columns), strict=True
        )
    ]


def paired_sums(totals_a, totals_b, sizes):
    gaps = (totals_a - totals_b) / np.asarray(sizes)
    return [
        Pairs(count=len(sizes), total=total, squares=squares, cubes=cubes, gained=gained, lost=lost)
        for (total, squares, cubes), gained, lost in zip(
            moments(gaps), (gaps > 0).sum(axis=1).tolist(), (gaps < 0).sum(axis=1).tolist(), strict=True
        )
    ]
