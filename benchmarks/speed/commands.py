"""The quick commands, on notebooks of several lengths. Each notebook grows as its commands run, in this order."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.speed.authority import serving_authority
from benchmarks.speed.bench import Bench
from benchmarks.speed.drivers.jobs import QUERY
from benchmarks.speed.fixtures import write_trials
from benchmarks.speed.long_notebooks import Command, LongNotebooks
from benchmarks.speed.report import duration, goes_met, table
from benchmarks.speed.timing import Sample, race

_EMPTY_TIMES = 3
_QUERY = f"'{QUERY}'"
_RATE = r"m13 .*\d+/\d+"
_NEW_KEY = "ssh-keygen -q -t ed25519 -N '' -f"
_EVERYDAY = (
    Command("`status`", "status", r"^[\d,]+ entries, \d+ tables"),
    Command("`entry list`", "entry list", "^No entries|Sweep 0"),
    Command("`entry new`", "entry new -m 'A note {n}'", "Signed note .*a-note-{n}"),
)
_READING = (
    Command("`entry show`", "entry show last", "A note"),
    Command("`findings`", "findings", _RATE),
    Command("`finding show`", "finding show f0", _RATE),
    Command("`finding history`", "finding history f0", "version 1"),
    Command("`sql`", f"sql {_QUERY}", _RATE),
    Command("`sql --as-of`", f"sql {_QUERY} --as-of {{made}}", r"m13 .*\d+/100", before="cat start"),
    Command("`table list`", "table list", "runs_4 .* valid rows"),
    Command("`table show`", "table show runs_0", "passed"),
    Command("`diff`", "diff {made}", "f0", before="cat start"),
    Command("`release --show`", "release start --show", "moved since"),
    Command("`key show`", "key show", "^ssh-ed25519 "),
    Command("`key list`", "key list", "SHA256.* founder"),
    Command("`completion`", "completion bash", "_LABBOOK_COMPLETE"),
    Command("`embed`", "embed report-{n}.md", "report-{n}.md", check="grep m13 report-{n}.md"),
    Command(
        "`export csv`", "export csv rows.csv --table runs_0 --force", "rows.csv", check="grep m13 rows.csv"
    ),
    Command("`export duckdb`", "export duckdb all.duckdb", "all.duckdb"),
    Command("`verify`", "verify --json", '"ok": true'),
)
_WRITING = (
    Command("`init`", "init '{made}'", "Started a notebook", before='echo "$PWD-{n}"'),
    Command("`entry amend`", "entry amend last -m 'Amended {n}'", "Signed amendment"),
    Command(
        "`entry reaffirm`",
        "entry reaffirm 2020-01-01-relying-{n}",
        "Signed reaffirmation",
        before="""
            labbook entry new -m 'Fallen {n}' --date 2020-01-01
            labbook entry new -m 'Relying {n}' --date 2020-01-01 --relies-on last
            labbook entry new -m Wrong --overturns 2020-01-01-fallen-{n}
        """,
    ),
    Command("`record`", "record rows-{n}.csv --table runs_1", "20 rows"),
    Command("`run`", "run --output made-{n}.csv --table runs_1 -- cp more-{n}.csv made-{n}.csv", "20 rows"),
    Command("`finding new`", "finding new draft{n} --table runs_0", "Wrote", check="rm */draft{n}.*"),
    Command("`finding record`", "finding record g{n} --title New --sql " + _QUERY, _RATE),
    Command("`invalidate`", "invalidate --table runs_0 --where 'trial = 9{n}'", "f0"),
    Command("`regrade`", "regrade grades-{n}.csv --table runs_0 -m 'Regrade {n}' --date 2020-01-01", "f0"),
    Command("`entry new --overturns`", "entry new -m Wrong --overturns 2020-01-01-regrade-{n}", "f0"),
    Command("`table set`", "table set runs_0 --invalid-when 'trial = 4{n}'", "f0"),
    Command(
        "`audit --truth`", "audit --table runs_0 --truth truth.csv --out review-{n}.csv --seed {n}", "runs_0"
    ),
    Command("`release`", "release v{n}", r"v{n} holds \d+ finding"),
)
# `key trust` comes before `key recover`, since its stranger would stop at a recovery that they had not accepted.
_KEYS = (
    Command(
        "`key add`",
        "key add member-{n}.pub --name 'Member {n}'",
        "Member {n} .* can sign",
        before=f"{_NEW_KEY} member-{{n}}",
        check="LABBOOK_KEY=member-{n} labbook record theirs-{n}.csv --table runs_0",
    ),
    Command(
        "`key trust`",
        "key trust {made}",
        "Accepted .* in place of",
        before=f"""
            {_NEW_KEY} stranger-{{n}}
            export LABBOOK_KEY=stranger-{{n}} XDG_CONFIG_HOME="$PWD-home" XDG_CACHE_HOME="$PWD-cache"
            labbook key recover --replaces 'Member {{n}}' | sed -n 's/.*labbook key trust //p'
        """,
        check="labbook key list | grep -F '{made}'",
    ),
    Command(
        "`key recover`",
        "key recover --replaces 'Member {n}'",
        "stands in for Member {n}",
        before=f"{_NEW_KEY} spare-{{n}}",
        variables={"LABBOOK_KEY": "spare-{n}"},
    ),
    Command(
        "`key revoke`",
        "key revoke 'Member {n}'",
        "No further record of Member {n}",
        check="labbook key list | grep 'revoked .*Member {n}'",
    ),
    Command(
        "`key revoke --after`",
        "key revoke 'Member {n}' --after {made}",
        "(?s)set aside.*f0",
        before="cat start",
    ),
)


def run(bench: Bench) -> str:
    books = LongNotebooks(bench)
    for book in books.folders.values():
        _prepare(bench, book)
    everyday = list(_beside_empty(bench, books))
    rows = books.rows((*_READING, *_WRITING, *_KEYS))
    with serving_authority(authority := bench.folder("authority")) as url:
        line = f"timestamp {url} --authority-cert '{authority}/root.pem'"
        rows += books.rows([Command("`timestamp`", line, "which your certificates vouch for")])
    header = ["Whole process", "Empty", *books.folders, f"Under {_EMPTY_TIMES}x empty"]
    return f"{table(header, everyday)}\n\n{books.table('Whole process', rows)}"


def _beside_empty(bench: Bench, books: LongNotebooks) -> Iterator[list[str]]:
    empty = bench.folder("empty")

    def on_empty(command: Command, number: int) -> Sample:
        # Made again once it has an entry, or the mark would grow easier with each go.
        if len(list(empty.glob("ledger/records/*"))) != 1:
            bench.labbook(bench.notebook(empty.name), "status")
        return command.attempt(bench, empty, number)

    for command in _EVERYDAY:
        attempts = {"empty": partial(on_empty, command)} | books.attempts(partial(command.attempt, bench))
        mark, *samples = race(attempts, bench.many_goes, warm_up=bench.warm_up).values()
        slowest = max(samples, key=lambda sample: sample.seconds)
        growth = slowest.seconds / mark.seconds
        verdict = "met" if growth < _EMPTY_TIMES else "**missed**"
        times = (duration(sample.seconds) for sample in (mark, *samples))
        yield [command.name, *times, f"{verdict}, {growth:.1f}x{goes_met(slowest, mark, 1 / _EMPTY_TIMES)}"]


def _prepare(bench: Bench, book: Path) -> None:
    (book / "start").write_text(bench.labbook(book, "release", "--json").answer[0]["entry"])
    write_trials(book / "truth.csv", "m13", range(50, 90))
    for number in range(bench.few_goes + 1):
        (book / f"report-{number}.md").write_text(
            '<!-- labbook table: finding("f0") -->\n<!-- /labbook -->\n'
        )
        for name in ("rows", "more", "theirs"):
            write_trials(book / f"{name}-{number}.csv", f"{name}{number}", range(20))
        write_trials(book / f"grades-{number}.csv", f"m{number}", range(50, 70))
