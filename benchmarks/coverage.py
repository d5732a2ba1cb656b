"""How often nominal 95% intervals hold the truth. Run it as `python -m benchmarks.coverage`."""

import zlib
from collections.abc import Callable
from itertools import product
from statistics import fmean

import click
import numpy as np
from msgspec import Struct

from benchmarks import coverage_studies as studies

CLUSTERED = ["10 of 8", "30 of 8", "100 of 4", "1 of 100, 19 of 2"]
ROWS = ["10 rows", "30 rows", "100 rows"]
ICCS = [0.1, 0.3, 0.6]
GRID = {"design": CLUSTERED, "p": [0.5, 0.9, 0.98], "icc": ICCS}
RATES = [(0.5, 0.5), (0.6, 0.4), (0.9, 0.9), (0.9, 0.5), (0.98, 0.9), (0.98, 0.98), (0.98, 0.5)]
FIELDS = [(0.5,) * 5, (0.9,) * 5, (0.7, 0.7, 0.5, 0.5, 0.3), (0.98, 0.95, 0.9, 0.9, 0.8)]


class Result(Struct, frozen=True):
    coverage: float
    width: float  # the median, over the intervals that have two ends
    unbounded: float  # the share that lack an end

    def __str__(self):
        return f"{self.coverage:.1%}, width {self.width:.3g}, {self.unbounded:.0%} unbounded"


def interval_coverage(outcome, _cell) -> Result:
    truth, estimates = outcome
    low, high = np.array([(e.low, e.high) for e in estimates], dtype=float).T
    widths = (high - low)[~np.isnan(high - low)]
    covered = 1 - np.mean((low > truth) | (high < truth))
    return Result(
        float(covered), float(np.median(widths)) if len(widths) else np.nan, 1 - len(widths) / len(low)
    )


def rank_coverage(boards, cell) -> Result:
    """A board is covered if every model's range holds every rank that it could take among its true equals."""
    rates, boards = cell["rates"], list(boards)
    truth = [(1 + sum(other > p for other in rates), sum(other >= p for other in rates)) for p in rates]
    covered = [
        all(
            rank.best <= best and worst <= rank.worst
            for rank, (best, worst) in zip(board, truth, strict=True)
        )
        for board in boards
    ]
    return Result(
        fmean(covered), float(np.median([r.worst - r.best for board in boards for r in board])), 0.0
    )


class Study(Struct, frozen=True):
    simulate: Callable
    grid: dict[str, list]
    target: float = 0.92
    score: Callable = interval_coverage

    def cells(self):
        return [dict(zip(self.grid, values, strict=True)) for values in product(*self.grid.values())]

    def run(self, cell, repeats, seed=0) -> Result:
        # Seeded by the cell, so that a cell's result does not depend on which others are run.
        rng = np.random.default_rng([seed, zlib.crc32(repr(cell).encode())])
        return self.score(self.simulate(rng, repeats, **cell), cell)


def numbers_grid(*shapes, **more):
    return {"design": ROWS + CLUSTERED, "shape": list(shapes), **more}


STUDIES = {
    "rate": Study(studies.rate, GRID, target=0.93),
    "rate-by-rows": Study(studies.rate_by_rows, GRID, target=0.93),
    "average-of-passes": Study(studies.average_of_passes, GRID | {"design": ROWS + CLUSTERED}),
    "average": Study(studies.average_of_numbers, numbers_grid("normal", "uniform")),
    "average-skewed": Study(studies.average_of_numbers, numbers_grid("exponential", "lognormal")),
    "difference-rows": Study(studies.unpaired_rates, {"design": ROWS, "rates": RATES, "icc": [0.3]}),
    "difference-clustered": Study(studies.unpaired_rates, {"design": CLUSTERED, "rates": RATES, "icc": ICCS}),
    "difference-paired-rows": Study(studies.paired_rates, {"design": ROWS, "rates": RATES, "icc": ICCS}),
    "difference-paired": Study(studies.paired_rates, {"design": CLUSTERED, "rates": RATES, "icc": ICCS}),
    "difference-numbers": Study(
        studies.difference_of_numbers, numbers_grid("normal", "uniform", paired=[False, True])
    ),
    "difference-skewed": Study(
        studies.difference_of_numbers, numbers_grid("exponential", "lognormal", paired=[False, True])
    ),
    "pass-at": Study(studies.pass_at, GRID | {"design": CLUSTERED[:3], "k": [2, 4]}),
    "pass-all": Study(studies.pass_all, GRID | {"design": CLUSTERED[:3], "k": [2, 4]}),
    "percentile": Study(
        studies.percentile, {"design": ROWS + CLUSTERED, "q": [0.5, 0.9], "icc": [0.1, 0.6, 0.99]}
    ),
    "ranks": Study(
        studies.leaderboards,
        {"design": ["30 rows", "100 rows", "10 of 8", "30 of 8"], "rates": FIELDS, "paired": [False, True]},
        score=rank_coverage,
    ),
}


def describe(cell):
    return "; ".join(
        str(value) if name in ("design", "shape") else f"{name} {value}" for name, value in cell.items()
    )


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(STUDIES)))
@click.option(
    "--repeats", default=5000, show_default=True, type=click.IntRange(1), help="Experiments a cell."
)
@click.option("--seed", default=0, show_default=True, type=click.IntRange(0))
@click.option(
    "--cells", "each_cell", is_flag=True, help="List every cell, with the median width of its intervals."
)
def main(names, repeats, seed, each_cell):
    summary = []
    for name in names or STUDIES:
        study = STUDIES[name]
        results = [(cell, study.run(cell, repeats, seed)) for cell in study.cells()]
        if each_cell:
            for cell, result in results:
                print(f"{name}: {describe(cell)}: {result}")
        coverages = [result.coverage for _, result in results]
        below = sum(coverage < study.target for coverage in coverages)
        figures = f"{len(results)} | {min(coverages):.1%} | {np.median(coverages):.1%} | {below}"
        summary.append(f"| `{name}` | {figures} | {describe(results[np.argmin(coverages)][0])} |")
    print("| Study | Cells | Lowest | Median | Below target | Lowest cell |\n|---|--:|--:|--:|--:|---|")
    print("\n".join(summary))


if __name__ == "__main__":
    main()
