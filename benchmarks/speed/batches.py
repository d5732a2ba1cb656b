"""One query over a table that came in many small batches."""

from functools import cache
from pathlib import Path

from benchmarks.speed.bench import Bench
from benchmarks.speed.drivers.jobs import rows_of
from benchmarks.speed.fixtures import Counts, counts_in, rate_query, small_batches
from benchmarks.speed.report import Goal, Race, races_table
from benchmarks.speed.timing import Sample, expect


def run(bench: Bench) -> str:
    batches, source = bench.sizes.batches, small_batches(bench)
    books = {name: bench.folder(name, source) for name in ("still", "growing")}

    def ask(book: Path, runs: int) -> Sample:
        sample = bench.labbook(book, *rate_query("runs"))
        expect("labbook", counts_in(sample), _right(runs))
        return sample

    def after_more(number: int) -> Sample:
        first = batches + number
        bench.driver("labbook", books["growing"], "add_run", first)
        return ask(books["growing"], first + 1)

    def uncached(_: int) -> Sample:
        bench.forget(books["still"])
        return ask(books["still"], batches)

    @cache
    def parquet_files() -> Path:
        folder = bench.folder("duckdb")
        for stored in (source / "ledger/objects").iterdir():
            if (content := stored.read_bytes()).startswith(b"PAR1"):
                (folder / f"{stored.name}.parquet").write_bytes(content)
        return folder

    def duckdb(_: int) -> Sample:
        sample = bench.driver("duckdb", parquet_files(), "counts", "*.parquet", "model", "passed")
        expect("DuckDB", sample.answer, _right(batches))
        return sample

    cold = bench.race({"labbook with nothing cached": uncached}, goes=bench.few_goes, warm_up=False)
    warm = bench.race(
        {
            "labbook": lambda _: ask(books["still"], batches),
            "labbook after one more batch": after_more,
            "DuckDB": duckdb,
        },
        goes=bench.many_goes,
    )
    work = f"A query over {batches:,} small batches, whole process"
    return races_table([Race(work, warm | cold, [Goal(("DuckDB",), 3)])])


@cache
def _right(runs: int) -> Counts:
    counts: Counts = {}
    for row in (row for run in range(runs) for row in rows_of(run)):
        passes, trials = counts.get(row["model"], (0, 0))
        counts[row["model"]] = [passes + row["passed"], trials + 1]
    return counts
