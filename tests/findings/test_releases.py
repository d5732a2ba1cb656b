"""Releases, and deriving signed values again."""

import pytest
from msgspec.structs import replace

import labbook
from labbook import engine
from labbook.findings import Findings, releases
from labbook.ledger.keys import ensure_key

CALL = '{{ finding("rates", model="b").rate.k }}'


def test_a_release_keeps_its_numbers_and_says_what_moved_since(rates, cli):
    rates.record_finding("rates", title=f"b passes {CALL}")
    cli("release", "v1.0", "-m", "As submitted")
    assert "No finding moved" in cli("release", "v1.0", "--show").out
    correction = rates.regrade([{"model": "b", "trial": 9, "passed": True}], "runs")
    rates.record_finding("later", sql="SELECT count(*) AS n FROM runs")

    shown = cli("release", "v1.0", "--show", "--json").json
    [finding], [move] = shown["findings"], shown["since"]
    assert (finding["title"], finding["rows"][1]["rate"]["k"]) == ("b passes 3", 3)
    assert (move["rows"][0]["changes"][0]["after"]["k"], move["moved_by"][0]["id"]) == (4, correction.id)
    assert "As submitted" in cli("release").out


@pytest.mark.parametrize("name", ["V1", "../up", "a b", "a/b", ".hidden", "v1.", "index", "é", "list"])
def test_a_name_is_new_and_safe_in_a_url(rates, cli, ledger_files, name):
    rates.release("v1")
    before = ledger_files(rates)
    cli("release", name, code=2)
    assert ledger_files(rates) == before


def test_there_must_be_a_finding_to_release(runs, cli):
    assert "no finding" in cli("release", "v1", code=2).err


def test_branches_that_used_one_name_each_keep_an_address(rates, cli, fork):
    other, merge = fork(rates)
    signed = [book.release("v1") for book in (rates, other)]
    merge()
    assert {release.address for release in rates.releases()} == {f"v1-{each.id[:8]}" for each in signed}
    assert "Give one of" in cli("release", "v1", "--show", code=2).err


def recompute(book):
    return book._snapshot().findings.recompute()


def correct_and_quote(book):
    book.regrade([{"model": "b", "trial": 9, "passed": True}], "runs")
    note = book.new_entry("Summary", body=CALL)
    book.release("v1")
    book.invalidate("runs", "trial = 0")
    book.amend(note.name, body=f"Still {CALL}")


def test_honest_values_are_derived_again(rates):
    rates.record_finding("who", sql="SELECT _entry, count(*) AS n FROM runs GROUP BY 1")
    correct_and_quote(rates)
    rates.record([{"model": "c", "trial": 0, "passed": True}], "runs", supersedes="2026-10-26")
    recomputed = recompute(rates)
    assert (recomputed.problems, recomputed.unchecked) == ((), ())
    assert recomputed.checked == 9


def _understated(self, before):
    return tuple(replace(move, rows=()) for move in self.diff_since(before).moves)


@pytest.mark.parametrize(
    ("owner", "method", "false", "cause"),
    [
        (Findings, "moves_since", lambda *_: (), "signed no before and after"),
        (Findings, "moves_since", _understated, "is not what the rows give"),
        (Findings, "freeze", lambda *_: {CALL[3:-3]: "9"}, "as 9, and the rows give 4"),
        (Findings, "quoted_numbers", lambda _: {CALL[3:-3]: "9"}, "numbers in its findings' words"),
        (
            releases,
            "replace",
            lambda value, **_: replace(value, **({"keys": ()} if "result" in _ else {})),
            "released",
        ),
    ],
)
def test_a_false_signed_value_is_found(rates, cli, owner, method, false, cause):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(owner, method, false)
        correct_and_quote(rates)
    cli("verify")
    assert cause in (outcome := cli("verify", "--recompute", code=1)).out + outcome.err


def test_values_behind_a_redaction_are_reported_as_unchecked(rates, trials):
    rates.record(trials(z=5), "other")
    rates.record_finding("elsewhere", sql="SELECT count(*) AS n FROM other")
    rates.invalidate("other", "trial = 0")
    correct_and_quote(rates)
    rates.redact_cells("runs", "passed", "model = 'b' AND trial = 1", title="Consent was withdrawn")
    recomputed = recompute(rates)
    assert recomputed.problems == ()
    assert len(recomputed.unchecked) >= 4
    assert all(
        "cannot be checked" in each.cause and "elsewhere" not in each.cause for each in recomputed.unchecked
    )
    assert recomputed.checked >= 2


def test_a_redaction_elsewhere_excuses_no_false_value(rates, trials):
    rates.record(trials(z=5), "other")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Findings, "freeze", lambda *_: {CALL[3:-3]: "9"})
        rates.new_entry("Summary", body=CALL)
    rates.redact_cells("other", "passed", "trial = 1", title="Consent was withdrawn")
    assert len(recompute(rates).problems) == 1


def test_a_redacted_title_leaves_a_release_readable(rates):
    rates.record_finding("rates", title="Rates of hunter2-token", prose=CALL)
    rates.release("v1")
    rates.redact_text("hunter2-token", title="A token was pasted")
    assert "hunter2" not in rates.released("v1").findings[0].title + rates.finding("rates").title
    assert recompute(rates).problems == ()


def test_values_behind_a_later_revocation_are_reported_as_unchecked(rates, trials, tmp_path):
    key = ensure_key(tmp_path / "colleague")
    colleague = labbook.open(rates.root, key=key)
    admitted = rates.add_key(colleague.own_key().key, name="Colleague")
    colleague.record(trials(10, b=10), "runs")
    colleague.record_finding("theirs", sql="SELECT count(*) AS n FROM runs")
    correct_and_quote(rates)
    rates.revoke_key("Colleague", after=admitted.id)
    recomputed = recompute(rates)
    assert recomputed.problems == ()
    assert any("set aside" in each.cause for each in recomputed.unchecked)
    assert [(move.finding, move.after is None) for move in rates.released("v1").since.moves] == [
        ("rates", False),
        ("theirs", True),
    ]


def test_recomputing_trusts_no_cached_result(rates):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(engine, "holds", lambda *_: True)
        rates.record_finding("rates", claim="exceeds(rate, 0.9)")
    rates.release("v1")
    assert rates.finding("rates").verdict == "supported"
    assert len(recompute(rates).problems) == 2
