import math

import pytest

from benchmarks.coverage import STUDIES, Study
from benchmarks.coverage_studies import DESIGNS, passes
from benchmarks.coverage_sums import clustered_samples
from labbook.stats import Sample, rate

REPEATS = 1000


def least(target):
    """The target, less two standard errors of so short a simulation."""
    return target - 2 * math.sqrt(target * (1 - target) / REPEATS)


def test_the_clustered_rate_covers_in_every_cell():
    study = STUDIES["rate"]
    assert min(study.run(cell, REPEATS).coverage for cell in study.cells()) >= least(study.target)


@pytest.mark.parametrize("name", STUDIES)
def test_a_slice_of_each_study_covers(name):
    study = STUDIES[name]
    cells = study.cells()
    for cell in cells[:: len(cells) // 3 + 1]:
        assert study.run(cell, REPEATS).coverage >= least(study.target), cell


def test_the_simulation_catches_an_interval_that_ignores_units():
    def by_row(rng, repeats, sizes):
        samples = clustered_samples(passes(rng, repeats, sizes, 0.5, 0.6), sizes)
        return 0.5, (rate(Sample(n=sample.n, total=sample.total)) for sample in samples)

    assert Study(by_row, {}).run({"sizes": DESIGNS["10 of 8"]}, REPEATS).coverage < 0.7
