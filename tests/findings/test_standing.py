"""Statuses, verdicts and labels."""

import os
import subprocess
import sys

import pytest

from labbook import CheckFailedError, RefusedError, engine

OVERALL = "SELECT rate(passed) AS rate FROM runs"
BEST = "SELECT model, rate FROM findings.rates ORDER BY rate.estimate DESC LIMIT 1"


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        ("exceeds(rate, 0.05)", "supported"),
        ("exceeds(rate, 0.7)", "contradicted"),
        ("exceeds(rate, 0.3)", "inconclusive"),
    ],
)
def test_the_claim_must_hold_on_every_row(rates, claim, verdict):
    assert rates.record_finding("rates", claim=claim).report.finding.verdict == verdict


def test_no_rows_is_inconclusive(runs):
    sql = "SELECT model, rate(passed) AS r FROM runs WHERE model = 'z' GROUP BY 1"
    assert runs.record_finding("none", sql=sql, claim="true").report.finding.verdict == "inconclusive"


def test_a_finding_recorded_before_its_table_waits_for_it(book, cli, trials):
    prose = 'It is {{ finding("planned").rate }}.'
    book.record_finding("planned", sql=OVERALL, claim="exceeds(rate, 0.5)", prose=prose)
    book.record_finding("derived", sql="SELECT rate FROM findings.planned")
    for name in ("planned", "derived"):
        shown = cli("finding", "show", name, "--json").json
        assert (shown["status"], shown["rows"], shown["waiting_for"]) == ("current", [], ["runs"])
    assert book.finding("planned").prose == "It is [no number]."
    book.record(trials(a=10), "runs")
    finding = book.finding("planned")
    assert (finding.verdict, finding.timing) == ("supported", "recorded before its data")
    assert finding.prose == "It is 100.0% [72.2, 100.0]."


def test_only_the_same_sql_and_claim_count_as_recorded_first(book, trials):
    book.record_finding("planned", sql=OVERALL, claim="exceeds(rate, 0.9)")
    book.record_finding("derived", sql="SELECT rate FROM findings.planned")
    book.record(trials(a=10), "runs")

    def timing(**parts):
        return book.record_finding("planned", **parts).report.finding.timing

    assert timing(title="Reworded", sql=OVERALL.replace("FROM", "\nfrom")) == "recorded before its data"
    assert timing(claim="exceeds(rate, 0.5)") == "post hoc"
    assert book.finding("derived").timing == "recorded before its data"
    assert timing(claim="exceeds(rate, 0.9)") == "recorded before its data"
    assert timing(post_hoc=True) == "post hoc"
    assert timing(post_hoc=False, sql=OVERALL + " WHERE trial > 2") == "post hoc"
    assert book.finding("derived").timing == "post hoc"


def test_withdrawing_the_first_look_does_not_make_a_plan(runs, trials):
    runs.new_entry("Discard it", overturns="2026-10-26")
    runs.record_finding("overall", sql=OVERALL)
    runs.record(trials(c=5), "runs")
    assert runs.finding("overall").timing == "post hoc"


def test_an_overturned_finding_is_withdrawn_and_no_older_version_returns(rates, cli):
    rates.record_finding("best", sql=BEST)
    second = rates.record_finding("rates", title="Second")
    printed = cli("entry", "new", "--overturns", second.name, "-m", "Wrong measure").out
    assert "current -> WITHDRAWN" in printed
    assert [(f.name, f.status, f.rows) for f in rates.findings()] == [
        ("best", "broken", []),
        ("rates", "withdrawn", []),
    ]
    assert "%" not in cli("findings").out
    with pytest.raises(CheckFailedError, match="withdrawn"):
        rates.query("FROM findings.rates")
    assert rates.record_finding("rates").report.finding.version == 3
    assert rates.finding("best").rows[0]["model"] == "a"


def test_a_finding_that_fails_on_new_rows_shows_no_last_good_value(runs, cli):
    runs.record([{"model": "a", "size": 1}, {"model": "b", "size": 2}], "models")
    runs.record_finding(
        "sized", sql="SELECT size, rate(passed) AS r FROM runs JOIN models USING (model) GROUP BY 1"
    )
    runs.record_finding("top", sql="SELECT max(size) AS size FROM findings.sized")
    twice = runs.record([{"model": "c", "size": 3}, {"model": "a", "size": 1}], "models", append=True)
    for name in ("sized", "top"):
        shown = cli("finding", "show", name, "--json").json
        assert (shown["status"], shown["rows"], shown["verdict"]) == ("broken", [], None)
    cli("finding", "show", "sized", "--format", "csv", code=1)
    runs.new_entry("A model was listed twice", overturns=twice.name)
    assert runs.finding("top").rows == [{"size": 2}]


def test_a_cycle_is_refused(rates):
    rates.record_finding("best", sql=BEST)
    with pytest.raises(RefusedError, match="rates -> best -> rates"):
        rates.record_finding("rates", sql="FROM findings.best")


def test_versions_from_two_branches_are_contested_until_one_is_signed(rates, fork):
    rates.record_finding("best", sql=BEST)
    other, merge = fork(rates)
    ours, theirs = rates.record_finding("rates", title="Ours"), other.record_finding("rates", title="Theirs")
    merge()
    assert [(f.status, f.rows) for f in rates.findings()] == [("contested", [])] * 2
    assert set(rates.finding("rates").because_of) == {ours.id, theirs.id}
    rates.record_finding("rates")
    assert [f.status for f in rates.findings()] == ["current"] * 2


def test_branches_that_signed_the_same_version_agree(rates, fork):
    other, merge = fork(rates)
    for book in (rates, other):
        book.record_finding("rates", title="Agreed")
    merge()
    assert rates.finding("rates").status == "current"


def test_a_contested_table_contests_its_findings(rates, fork, trials):
    other, merge = fork(rates)
    rates.record(trials(c=1), "runs")
    other.record(trials(c=9), "runs")
    merge()
    assert (rates.finding("rates").status, rates.finding("rates").rows) == ("contested", [])


def test_a_whole_population_is_labelled_exhaustive(book, trials):
    book.record(trials(a=7), "runs", exhaustive=True)
    assert "exhaustive" in book.record_finding("overall", sql=OVERALL).report.finding.labels
    book.record(trials(b=7), "runs")
    assert not book.finding("overall").exhaustive


def test_invalid_trials_and_their_worst_case_are_shown(rates, cli):
    correction = rates.invalidate("runs", "model = 'b' AND trial >= 6")
    printed = cli("finding", "show", "rates").out
    assert "3/6, 4 invalid" in printed
    assert "30.0% to 70.0%" in printed
    finding = rates.finding("rates")
    assert (finding.rests_on, finding.last_corrected) == (
        ("2026-10-26-sweep", correction.name),
        correction.name,
    )


def test_a_ranked_finding_says_who_is_tied_with_the_leader(rates, cli, trials):
    rates.record(trials(c=9), "runs")
    rates.record_finding("rates", rank=True)
    ranks = cli("finding", "show", "rates", "--json").json["ranks"]
    assert [(rank["place"], rank["tied_with_leader"]) for rank in ranks] == [(1, True), (3, False), (2, True)]
    assert "Tied with the leader" in cli("findings").out


def test_unchanged_findings_need_neither_duckdb_nor_sqlglot(rates):
    rates.record_finding("best", sql=BEST, claim="model = 'a'", title='Best: {{ finding("best").model }}')
    script = (
        "import sys, labbook; book = labbook.open(); book.finding_copies(); book.finding_history('rates');"
        "print(book.findings()[0].title, book.finding('rates').version, {'duckdb', 'sqlglot'} & set(sys.modules))"
    )
    *_, printed = (subprocess.check_output([sys.executable, "-c", script], env=os.environ) for _ in range(2))
    assert printed.decode().strip() == "Best: a 1 set()"


def test_a_correction_runs_only_the_findings_that_read_its_table(rates, trials, monkeypatch):
    rates.record(trials(z=1), "other")
    rates.record_finding("elsewhere", sql="SELECT rate(passed) AS rate FROM other")
    rates.findings()
    ran, run = [], engine.run
    monkeypatch.setattr(engine, "run", lambda *a, **k: ran.append(k.get("name")) or run(*a, **k))
    rates.invalidate("runs", "trial = 0")
    rates.findings()
    assert [name for name in ran if name] == ["rates"]


def test_jupyter_shows_text_as_text(runs):
    runs.record_finding(
        "odd", title="<script>t</script>", sql="SELECT '<img src=x>' AS \"<b>\" FROM runs LIMIT 1"
    )
    for shown in (runs.finding("odd"), runs.findings(), runs.query("FROM findings.odd")):
        markup = shown._repr_html_()
        assert "&lt;img src=x&gt;" in markup
        assert not any(tag in markup for tag in ("<script", "<img", "<b>"))


def test_a_mistyped_table_is_pointed_out(runs, cli):
    assert (
        "The tables are: runs." in cli("finding", "record", "typo", "--sql", "SELECT count(*) FROM rnus").out
    )
