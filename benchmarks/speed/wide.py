"""Wide rows with long transcripts."""

import json

from benchmarks.speed.bench import Bench
from benchmarks.speed.fixtures import make
from benchmarks.speed.steps import Steps


def run(bench: Bench) -> str:
    rows, source = bench.sizes.wide_rows, bench.folder("source")
    make(bench, source, "transcripts", rows)
    file, steps = source / "transcripts.jsonl", Steps(bench, bench.notebook("book"))
    steps.record_query_and_correct(file, json.loads((source / "counts.json").read_text()), rows // 10)
    return steps.table(f"{rows:,} rows of 205 columns, {file.stat().st_size / 1e6:,.0f} MB of JSON lines")
