"""Checking every signature of a history, with nothing cached."""

from pathlib import Path

from benchmarks.speed.bench import Bench
from benchmarks.speed.drivers.jobs import NOTE
from benchmarks.speed.fixtures import signing_repository, study
from benchmarks.speed.report import Goal, Race, races_table
from benchmarks.speed.timing import Sample, expect

_COMMITS = (
    'for n in $(seq "$1"); do git commit --quiet --allow-empty -m "Note $n" -m "$2"; done; git gc --quiet'
)


def run(bench: Bench) -> str:
    entries = bench.sizes.site_entries
    book = bench.folder("book", study(bench, entries))
    records = len(list(book.glob("ledger/records/*.txt")))

    def labbook(_: int) -> Sample:
        bench.forget(book)
        sample = bench.labbook(book, "verify", "--json")
        expect("labbook", (sample.answer["ok"], sample.answer["records"]), (True, records))
        return sample.timed_inside(sample.seconds / entries)

    def commit_all(folder: Path) -> None:
        bench.run(signing_repository(bench, folder), "sh", "-ec", _COMMITS, "sh", str(entries), NOTE)

    def git(_: int) -> Sample:
        sample = bench.run(bench.fixture(f"commits-{entries}", commit_all), "git", "log", "--format=%G?")
        expect("git", sample.output.split(), ["G"] * entries)
        return sample.timed_inside(sample.seconds / entries)

    samples = bench.race({"labbook": labbook, "git, signed commits": git}, goes=bench.few_goes, warm_up=False)
    work = f"`verify` {entries:,} entries, whole process, for each entry"
    return races_table([Race(work, samples, [Goal(("git",), 30)])])
