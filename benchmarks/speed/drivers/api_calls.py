"""The methods of a notebook that is open. In each call, `n` is the go's number."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from jobs import QUERY, require, serve, trials

import labbook

book = labbook.open()


class Call(NamedTuple):
    act: Callable
    is_right: Callable
    prepare: Callable = lambda n: n
    """It is not timed, and `act` is given what it returns."""


def _has_rates(rows):
    return {model: rate.n > 0 for model, rate in rows}["m13"]


def _moved(signed):
    return "f0" in [move.finding for move in signed.moves]


def _added_20(signed):
    return signed.report.recorded.rows == 20


def _harness(n):
    with book.run("runs_2") as run:
        for row in trials(f"harness{n}"):
            run.log(row)
    return run.signed


def _command(n):
    lines = "".join(f"command{n},{trial},true\n" for trial in range(20))
    return book.run_command(
        ["sh", "-c", f"echo 'model,trial,passed\n{lines}' > {n}.csv"], "runs_2", outputs=f"{n}.csv"
    )


def _crashed(_):
    with suppress(ZeroDivisionError), book.run("runs_2") as run:
        for row in trials(f"crashed{time.time_ns()}"):
            run.log(row)
        raise ZeroDivisionError
    return run.signed


def _in_need_of_review(_):
    fallen = book.new_entry("Fallen")
    relying = book.new_entry("Relying", relies_on=fallen)
    book.new_entry("Wrong", overturns=fallen)
    return relying


def _report(_):
    Path("report.md").write_text('<!-- labbook table: finding("f0") -->\n<!-- /labbook -->\n')
    return "report.md"


def _new_key(n):
    key = Ed25519PrivateKey.generate().public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH)
    return f"{key.decode()} member{n}"


def _calls():
    start, truth = book.releases()[0].entry, trials("m13", range(50, 90))
    return {
        "entries": Call(lambda _: book.entries(), lambda entries: entries[0].title == "Sweep 0"),
        "entry": Call(lambda _: book.entry("last"), lambda view: view.entry.status == "current"),
        "founding_entry": Call(lambda _: book.founding_entry(), lambda entry: entry.kind == "key"),
        "status": Call(lambda _: book.status(), lambda status: status.tables == 5),
        "tables": Call(lambda _: book.tables(), lambda tables: len(tables) == 5),
        "table": Call(lambda _: book.table("runs_0"), lambda table: table.counts.invalid > 0),
        "findings": Call(lambda _: book.findings(), lambda found: _has_rates(found[0].result.rows)),
        "finding": Call(lambda _: book.finding("f0").result.rows, _has_rates),
        "finding_history": Call(lambda _: book.finding_history("f0"), lambda events: events[-1].move),
        "finding_over_time": Call(lambda _: book.finding_over_time("f0"), lambda series: series[0].points),
        "finding_copies": Call(lambda _: book.finding_copies(), lambda survey: survey.unsigned == []),
        "restore_findings": Call(
            lambda _: book.restore_findings(),
            lambda paths: paths == ["queries/f0.sql"],
            lambda _: Path("queries/f0.sql").unlink(),
        ),
        "diff": Call(lambda _: book.diff(start), _moved),
        "releases": Call(lambda _: book.releases(), lambda releases: releases[0].name == "start"),
        "released": Call(lambda _: book.released("start"), lambda view: _moved(view.since)),
        "query": Call(lambda _: book.query(QUERY).rows, _has_rates),
        "stream": Call(lambda _: list(book.stream(QUERY)[1]), _has_rates),
        "sql": Call(lambda _: book.sql(QUERY).fetchall(), lambda rows: dict(rows)["m13"]["n"] > 0),
        "sql_names": Call(lambda _: book.sql_names(), lambda names: "findings.f0" in names),
        "export": Call(
            lambda _: book.export("csv", "rows.csv", tables="runs_0", force=True),
            lambda _: "m13" in Path("rows.csv").read_text(),
        ),
        "embed": Call(book.embed, lambda _: "m13" in Path("report.md").read_text(), _report),
        "own_key": Call(lambda _: book.own_key(), lambda own: own.key.startswith("ssh-ed25519 ")),
        "is_member": Call(lambda _: book.is_member(), lambda is_member: is_member),
        "members": Call(lambda _: book.members(), lambda members: members[0].founder),
        "allowed_signers": Call(lambda _: book.allowed_signers(), lambda text: book.own_key().key in text),
        "provenance": Call(lambda _: book.provenance(), lambda found: found.members[0].founder),
        "verify": Call(lambda _: book.verify(), lambda verification: verification.ok),
        "new_entry": Call(lambda _: book.new_entry("From Python"), lambda signed: signed.id),
        "amend": Call(lambda n: book.amend("last", title=f"Amended {n}"), lambda signed: signed.id),
        "reaffirm": Call(book.reaffirm, lambda signed: signed.id, _in_need_of_review),
        "record": Call(lambda n: book.record(trials(f"api{n}"), "runs_2"), lambda s: s.report.rows == 20),
        "run": Call(_harness, _added_20),
        "run_command": Call(_command, _added_20),
        "receipt": Call(lambda _: book.receipt("last"), lambda receipt: receipt.end.exit_code == 0),
        "recover_run": Call(book.recover_run, _added_20, _crashed),
        "discard_run": Call(book.discard_run, lambda s: s.report.receipt.ending == "discarded", _crashed),
        "unfinished_runs": Call(lambda _: book.unfinished_runs(), lambda runs: runs[0].rows == 20, _crashed),
        "invalidate": Call(lambda n: book.invalidate("runs_0", f"model = 'm1' AND trial = {50 + n}"), _moved),
        "regrade": Call(lambda n: book.regrade(trials("m2", range(50, 70), n % 2 == 0), "runs_0"), _moved),
        "set_rules": Call(lambda n: book.set_rules("runs_0", invalid_when=f"trial = {99 - n}"), _moved),
        "new_finding": Call(lambda n: book.new_finding(f"g{n}", sql=QUERY), lambda paths: len(paths) == 2),
        "record_finding": Call(
            lambda n: book.record_finding(f"g{n}", title="New"),
            lambda s: _has_rates(s.report.finding.result.rows),
        ),
        "release": Call(lambda n: book.release(f"v{n}"), lambda signed: "f0" in signed.report.findings),
        "audit": Call(lambda n: book.audit("runs_0", truth=truth, seed=n), lambda s: s.report.disagreements),
        "signed_audit": Call(lambda _: book.signed_audit("last"), lambda report: report.disagreements),
        "audit_note": Call(lambda _: book.audit_note("last"), lambda note: note.table == "runs_0"),
        "add_key": Call(book.add_key, lambda s: book.members()[-1].name == s.report.name, _new_key),
        "revoke_key": Call(
            lambda n: book.revoke_key(f"member{n}"),
            lambda signed: (signed.report.name, "revoked") in [(m.name, m.status) for m in book.members()],
        ),
    }


def medians(goes):
    """Seconds by method, after one call that is not timed."""
    found = {}
    for name, call in _calls().items():
        taken = []
        for number in range(goes + 1):
            given = call.prepare(number)
            start = time.perf_counter()
            answer = call.act(given)
            taken.append(time.perf_counter() - start)
            require(call.is_right(answer), name, answer)
        found[f"`{name}`"] = median(taken[1:])
    return found


serve(globals())
