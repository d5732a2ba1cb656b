import numpy as np
import pytest

from benchmarks.coverage_sums import clustered_samples, paired_sums


class Reduce:
    """Turns plain lists into the sums that the estimators take."""

    @staticmethod
    def units(*units):
        binary = all(x in (0, 1) for unit in units for x in unit)
        totals = np.array([[sum(unit) for unit in units]], dtype=float)
        return clustered_samples(totals, [len(unit) for unit in units], binary)[0]

    @classmethod
    def rows(cls, values):
        return cls.units(*([x] for x in values))

    @classmethod
    def pairs(cls, a, b):
        totals = (np.array([[sum(unit) for unit in arm]], dtype=float) for arm in (a, b))
        return cls.units(*a), cls.units(*b), paired_sums(*totals, [len(unit) for unit in a])[0]


@pytest.fixture(scope="session")
def reduce():
    return Reduce
