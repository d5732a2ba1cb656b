"""A sequence of commands on one large table, each run once and reported with its peak memory."""

import sys
from pathlib import Path

from benchmarks.speed.bench import Bench
from benchmarks.speed.fixtures import Counts, counts_in, rate_query, write_trials
from benchmarks.speed.report import duration, table
from benchmarks.speed.timing import Sample, expect

MEMORY_CAP = 4_000_000_000


class Steps:
    def __init__(self, bench: Bench, book: Path) -> None:
        self._bench, self._book = bench, book
        self._rows: list[list[str]] = []

    def time(self, name: str, *arguments: str | Path) -> Sample:
        sample = self._bench.labbook(self._book, *arguments, memory_cap=MEMORY_CAP)
        self._rows.append([name, duration(sample.seconds), f"{sample.megabytes:,.0f} MB"])
        print(*self._rows[-1], sep=", ", file=sys.stderr)
        return sample

    def record_query_and_correct(self, file: Path, right: Counts, trials: int) -> None:
        """The file has models m0 to m9, each with that many trials, and `right` counts them."""
        rules = ["--key", "model,trial", "--outcome", "passed"]
        self.time("`record` with a key", "record", file, "--table", "trials", *rules)
        expect("labbook", counts_in(self.time("`sql`: a rate by model", *rate_query("trials"))), right)
        self.time(
            "`finding record`", "finding", "record", "f", "--title", "F", "--sql", rate_query("trials")[-1]
        )
        more = write_trials(self._book / "more.csv", "new", range(100), "true")
        self.time("`record` 100 more rows", "record", more, "--table", "trials")
        self.time(
            "`invalidate` a tenth of the rows", "invalidate", "--table", "trials", "--where", "model = 'm0'"
        )
        grades = write_trials(self._book / "grades.csv", "new", range(40), "false")
        self.time("`regrade` 40 rows", "regrade", grades, "--table", "trials")
        right = {name: counts for name, counts in right.items() if name != "m0"} | {"new": [60, 100]}
        expect("labbook", counts_in(self.time("`sql` after both", *rate_query("trials"))), right)
        shown = self.time("`finding show`", "finding", "show", "f", "--json").answer["rows"]
        expect("the finding", [row["rate"]["invalid"] for row in shown if row["name"] == "m0"], [trials])
        self.time("`status`", "status")
        self.time("`build`", "build")
        self.time("`verify`", "verify")

    def table(self, title: str) -> str:
        return table([title, "Time", "Peak memory"], self._rows)
