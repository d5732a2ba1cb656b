"""The commands that go through a whole notebook, on notebooks of several lengths."""

from functools import partial

from benchmarks.speed import serving
from benchmarks.speed.bench import Bench
from benchmarks.speed.long_notebooks import Command, LongNotebooks
from benchmarks.speed.report import duration


def _published(text: str) -> str:
    return f'git -C "$PWD.git" show gh-pages:search/search_index.json | grep -c {text}'


def _gone(text: str) -> str:
    return f"! grep -r {text} ledger entries"


_RECOMPUTE = Command(
    "`verify --recompute`",
    "verify --recompute --json",
    r'(?s)"ok": true.*"recomputed": [1-9].*"not_recomputed": \[\]',
)
_SITE = (
    Command("`build`, with nothing new", "build", r"Built [\d,]+ pages"),
    Command(
        "`publish` to an empty remote",
        "publish",
        "Pushed",
        before='rm -rf "$PWD.git"; git init --quiet --bare "$PWD.git"; git config remote.origin.url "$PWD.git"',
        check=_published("Sweep"),
    ),
    Command(
        "`publish` after one more entry",
        "publish",
        "Pushed",
        before="labbook entry new -m latecomer{n}",
        check=_published("latecomer{n}"),
    ),
)
# A redaction deletes the caches, so `findings` fills them again first.
_REDACT_ENTRY = Command(
    "`redact REF`",
    "redact last",
    "Rewritten",
    before="labbook entry new -m 'Private {n}' -m private-prose-{n}; labbook findings",
    check=_gone("private-prose-{n}"),
)
_REDACTIONS = (
    _REDACT_ENTRY,
    Command(
        "`redact --text`",
        "redact --text-file ../secret.txt",
        "(?s)Rewritten.*rows of",
        before="""
            echo leaked-token-{n} > ../secret.txt
            printf 'model,trial,passed\\nleaked-token-{n},{n},true\\n' > ../leak.csv
            labbook record ../leak.csv --table runs_0 -m Leak -m leaked-token-{n}
            labbook findings
        """,
        check="labbook sql 'SELECT DISTINCT model FROM runs_0' > ../models; "
        + _gone("leaked-token-{n} ../models"),
    ),
    Command(
        "`redact --table`",
        "redact --table runs_0 --column passed --where 'trial = 9{n}'",
        "(?s)Rewritten.*f0",
        before="labbook findings",
        check="labbook sql --format csv 'SELECT count(passed) FROM runs_0 WHERE trial = 9{n}' | grep ^0",
    ),
    Command(
        "`redact --object`",
        "redact --object {made}",
        "Removed",
        before="""
            echo lost-{n} > ../lost.txt
            labbook entry new -m Lost --attach ../lost.txt >&2
            labbook findings >&2
            hash=$(openssl dgst -sha256 -r ../lost.txt | cut -c1-64)
            rm ledger/objects/$hash
            echo $hash
        """,
        check="labbook verify",
    ),
    Command(
        "`redact --settle`",
        "redact --settle",
        "Rewritten",
        before="""
            labbook entry new -m Rivals -m 'rival-{n}-one and rival-{n}-two'
            rm -rf ../branch; mkdir ../branch; cp -a ledger ../branch
            echo rival-{n}-one | labbook redact --text
            echo rival-{n}-two | labbook -C ../branch redact --text
            cp -au ../branch/ledger .
            labbook entry list
        """,
        check=_gone("rival-{n}-"),
    ),
)


def run(bench: Bench) -> str:
    books = LongNotebooks(bench)

    def once(name: str, command: Command) -> list[str]:
        number = bench.few_goes  # One that no later go has: what was redacted cannot be signed again.
        return [name, *(duration(command.attempt(bench, b, number).seconds) for b in books.folders.values())]

    rows = [
        once(_RECOMPUTE.name, _RECOMPUTE),  # It uses no cache and takes so long that one go is steady.
        *books.rows(_SITE),
        books.row("`serve`, to its first page", partial(serving.first_page, bench)),
        books.row("`serve`, from a new entry to its page", partial(serving.new_page, bench), warm_up=False),
        once("`redact REF`, with the built site to delete", _REDACT_ENTRY),
        *books.rows(_REDACTIONS, warm_up=False),
    ]
    return books.table("Whole process", rows)
