"""Each command, the Python API and MCP, on notebooks of several lengths."""

import shlex
from functools import partial
from pathlib import Path

from benchmarks.speed.bench import Bench
from benchmarks.speed.fixtures import study, write_trials
from benchmarks.speed.report import duration, table
from benchmarks.speed.timing import Sample, expect, race

_EMPTY_TIMES = 3
_QUERY = "'SELECT model, rate(passed) FROM runs_0 GROUP BY ALL'"
# What is shown, its arguments with {n} for the go's number, and a text that a right answer holds.
_EVERYDAY = (
    ("status", "status", ""),
    ("entry list", "entry list", ""),
    ("entry new", "entry new -m 'A note {n}'", "a-note"),
)
_OTHERS = (
    ("entry show", "entry show last", "A note"),
    ("findings", "findings", "Finding 0"),
    ("finding show", "finding show f0", "m13"),
    ("finding history", "finding history f0", "version 1"),
    ("sql", f"sql {_QUERY}", "m13"),
    ("sql --as-of", f"sql {_QUERY} --as-of {{start}}", "m13"),
    ("table list", "table list", "runs_4"),
    ("table show", "table show runs_0", "passed"),
    ("diff", "diff {start}", "f0"),
    ("release --show", "release start --show", "f0"),
    ("key list", "key list", "SHA256"),
    ("embed", "embed report-{n}.md", "report-{n}.md"),
    ("export csv", "export csv rows.csv --table runs_0 --force", "rows.csv"),
    ("export duckdb", "export duckdb all.duckdb", "all.duckdb"),
    ("verify", "verify --json", '"ok": true'),
    ("build, nothing new", "build", "site"),
    ("entry amend", "entry amend last -m 'Amended {n}'", "amendment"),
    ("record", "record rows-{n}.csv --table runs_1", "runs_1"),
    ("run", "run --output made-{n}.csv --table runs_1 -- cp more-{n}.csv made-{n}.csv", "runs_1"),
    ("finding record", "finding record g{n} --title New --sql " + _QUERY, "g{n}"),
    ("invalidate", "invalidate --table runs_0 --where 'trial = 9{n}'", "f0"),
    ("regrade", "regrade grades-{n}.csv --table runs_0", "f0"),
    ("entry new --overturns", "entry new -m Wrong --overturns {regrade}", "f0"),
    ("audit --truth", "audit --table runs_0 --truth truth.csv --out review-{n}.csv --seed {n}", "runs_0"),
    ("release", "release v{n}", "v{n}"),
)


def run(bench: Bench) -> str:
    extra, repeats = bench.sizes.findings + bench.sizes.corrections, min(bench.repeats, 3)
    books = {f"{size:,}": _prepared(bench, study(bench, size + extra)) for size in bench.sizes.entries}
    starts = {book: bench.labbook(book, "release", "--json").answer[0]["entry"] for book in books.values()}
    regrades: dict[Path, list[str]] = {book: [] for book in books.values()}

    def attempt(book: Path, line: str, sign: str, number: int) -> Sample:
        regrade = regrades[book].pop() if "{regrade}" in line else None
        arguments = shlex.split(line.format(n=number, start=starts.get(book), regrade=regrade))
        sample = bench.labbook(book, *arguments)
        expect(f"`{line}` in {sample.output[:300]!r}", sign.format(n=number) in sample.output, True)
        if arguments[0] == "regrade":
            regrades[book].append(bench.labbook(book, "entry", "show", "last", "--json").answer["id"])
        return sample

    def timed(places: dict[str, Path], line: str, sign: str) -> list[float]:
        attempts = {size: partial(attempt, book, line, sign) for size, book in places.items()}
        return [sample.seconds for sample in race(attempts, repeats, warm_up=bench.warm_up).values()]

    everyday, empty = [], bench.notebook("empty")
    for name, line, sign in _EVERYDAY:
        seconds = timed({"empty": empty} | books, line, sign)
        growth = max(seconds) / seconds[0]
        verdict = f"{'met' if growth < _EMPTY_TIMES else '**missed**'}, {growth:.1f}x"
        everyday.append([f"`{name}`", *map(duration, seconds), verdict])
    others = [[f"`{name}`", *map(duration, timed(books, line, sign))] for name, line, sign in _OTHERS]
    tables = [
        table(["Whole process", "Empty", *books, f"Under {_EMPTY_TIMES}x empty"], everyday),
        table(["Whole process", *books], others),
    ]
    for title, job in (("Python, in process", "api_calls"), ("MCP, one call", "mcp_calls")):
        medians = [bench.driver("labbook", book, job, repeats).answer for book in books.values()]
        rows = [[f"`{name}`", *(duration(each[name]) for each in medians)] for name in medians[0]]
        tables.append(table([title, *books], rows))
    return "\n\n".join(tables)


def _prepared(bench: Bench, source: Path) -> Path:
    book = bench.folder(source.name, source)

    write_trials(book / "truth.csv", "m13", range(50, 90))
    for number in range(4):
        (book / f"report-{number}.md").write_text(
            '<!-- labbook table: finding("f0") -->\n<!-- /labbook -->\n'
        )
        write_trials(book / f"rows-{number}.csv", f"recorded{number}", range(20))
        write_trials(book / f"more-{number}.csv", f"run{number}", range(20))
        write_trials(book / f"grades-{number}.csv", f"m{number}", range(50, 70))
    return book
