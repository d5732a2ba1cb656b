"""A hundred million rows. It needs about 4 GB of disk."""

from benchmarks.speed.bench import Bench
from benchmarks.speed.fixtures import make
from benchmarks.speed.steps import Steps


def run(bench: Bench) -> str:
    rows, source = bench.sizes.huge_rows, bench.folder("source")
    make(bench, source, "many_rows", rows)
    file, steps, trials = source / "trials.csv", Steps(bench, bench.notebook("book")), rows // 10
    right = {f"m{model}": [trials // 100 * (40 + model), trials] for model in range(10)}
    steps.record_query_and_correct(file, right, trials)
    return steps.table(f"{rows:,} rows of 4 columns, {file.stat().st_size / 1e6:,.0f} MB of CSV")
