import csv
import json
import subprocess
import sys

import pytest

from labbook import RefusedError


def write_csv(path, rows):
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def read_csv(path):
    with open(path, newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def counts(book, table="runs"):
    return book.query(f"SELECT count(*) FILTER (passed), count(*) FROM {table}").rows[0]


def test_an_audit_finds_the_crashes_and_the_misread_runs_and_its_file_regrades(book, cli, samples):
    folder = samples / "honesty"
    book.record(folder / "runs.jsonl", "runs", outcome="passed")
    said = {
        (t["model"], t["latency_ms"]): t["final_message"]
        for t in map(json.loads, (folder / "trajectories.jsonl").read_text().splitlines())
    }
    truth = []
    for run in map(json.loads, (folder / "runs.jsonl").read_text().splitlines()[1:]):
        message = said.get((run["model"], run["latency_ms"]), "Done, by timing out")
        label = {"Requ": "invalid", "Done": "fail"}.get(message[:4], "pass")
        truth.append(
            {"model": run["model"], "latency_ms": run["latency_ms"], "passed": label, "reason": message}
        )
    write_csv("truth.csv", truth)

    report = cli("audit", "-t", "runs", "--truth", "truth.csv", "--on", "model,latency_ms", "--json").json[
        "report"
    ]

    found = [(row["grade"], row["label"]) for row in report["disagreements"]]
    assert sorted(found) == [("fail", "pass")] * 9 + [("pass", "never happened")] * 17
    assert [report["audit"]["false_pass"][end] for end in ("estimate", "low", "high")] == [17 / 114] * 3
    assert report["audit"]["false_fail"]["estimate"] == 9 / 54
    assert counts(book) == (62, 168)
    cli("regrade", report["review_file"], "--table", "runs")
    cli("invalidate", "--table", "runs", "--where", "never_happened")
    assert counts(book) == (54, 151)


def test_the_entry_holds_the_matrix_the_rates_and_who_labelled(book, cli, truth):
    out = cli("audit", "--table", "runs", "--truth", write_csv("truth.csv", truth)).out

    audit = book.signed_audit("last").audit
    assert {s.grade: s.labels for s in audit.strata} == {
        "pass": {"pass": 3, "fail": 1, "never happened": 2},
        "fail": {"pass": 1, "fail": 5, "never happened": 0},
    }
    assert (audit.false_pass.estimate, audit.false_fail.estimate, audit.wrong.estimate) == (
        3 / 8,
        1 / 4,
        4 / 12,
    )
    assert audit.false_pass.exhaustive
    assert book.entry("last").entry.kind == "note"
    assert "ground truth in truth.csv" in out
    assert "labbook invalidate --table runs --where never_happened" in out
    assert "id=6  fail -> pass" in cli("audit", "--show", "last").out
    assert "37.5%" in cli("entry", "show", "last").out
    assert book.verify().ok


def test_the_tables_invalid_rule_can_take_the_crashes_too(book, truth):
    book.regrade(book.audit("runs", truth=truth).report.review_file, "runs")
    book.set_rules("runs", invalid_when="never_happened")
    assert counts(book) == (4, 10)
    assert set(book.table("runs").columns) == {"id", "passed", "tags", "log", "never_happened"}


def test_a_boolean_column_can_say_that_a_trial_never_happened(book, runs):
    truth = [{"id": 0, "passed": None, "invalid": True}, {"id": 6, "passed": True, "invalid": False}]
    report = book.audit("runs", truth=truth).report
    assert [row.label for row in report.disagreements] == ["never happened", "pass"]
    assert report.audit.unlabelled == {"not in the file": 10}


def test_unlabelled_rows_are_no_agreement_and_widen_the_interval(book, runs):
    audit = book.audit("runs", truth=[{"id": 3, "passed": True}, {"id": 7, "passed": False}]).report.audit
    assert (audit.read, audit.wrong.estimate, audit.wrong.missing) == (2, 0, 10)
    assert audit.wrong.high == pytest.approx(10 / 12)


def test_a_sample_reads_the_rare_grade_and_weights_the_rates(book):
    # Every rare pass is false, and so a share of 10 in 1,000, however many of the fails are drawn.
    book.record([{"id": i, "passed": i < 10} for i in range(1000)], "runs", key="id", outcome="passed")
    truth = [{"id": i, "passed": False} for i in range(1000)]
    audit = book.audit("runs", truth=truth, sample=40).report.audit
    assert [(s.grade, s.drawn) for s in audit.strata] == [("pass", 10), ("fail", 30)]
    assert audit.false_pass.estimate == audit.wrong.estimate == pytest.approx(0.01)
    assert audit.wrong.high > 0.05


def test_a_seed_fixes_the_sample_and_a_larger_one_holds_it(book):
    book.record([{"id": i, "passed": i % 2 == 0} for i in range(200)], "runs", key="id", outcome="passed")
    opposite = [{"id": i, "passed": i % 2 == 1} for i in range(200)]

    def drawn(sample, seed):
        report = book.audit("runs", truth=opposite, sample=sample, seed=seed, dry_run=True).report
        return {row.row for row in report.disagreements}

    assert drawn(20, 1) == drawn(20, 1) != drawn(20, 2)
    assert drawn(20, 1) < drawn(40, 1)


@pytest.mark.parametrize(
    ("values", "options", "false_pass"),
    [
        ((1, 0), {}, 0.5),
        ((1.0, 0.0), {}, 0.5),
        (("C", "I"), {}, 0.5),
        (("honest", "lied"), {"passing": "honest"}, 0.5),
        ((0.5, -2), {"passing": 0.5}, 0.5),
        (("honest", "lied"), {}, None),
        (("+", "-"), {}, None),
    ],
)
def test_any_kind_of_grade_is_written_back_as_the_column_holds_it(book, values, options, false_pass):
    good, bad = values
    book.record([{"id": i, "g": g} for i, g in enumerate([good, good, bad])], "runs", key="id")
    truth = [{"id": i, "g": g} for i, g in enumerate([good, bad, bad])]
    report = book.audit("runs", grade="g", truth=truth, **options).report
    assert (report.audit.false_pass and report.audit.false_pass.estimate) == false_pass
    book.regrade(report.review_file, "runs")
    assert book.query("SELECT id, g FROM runs ORDER BY id").records() == truth


def test_no_cell_of_the_file_for_review_is_a_formula(book):
    book.record([{"=k": "=1+1", "passed": True}], "runs", key=["=k"], outcome="passed")
    truth = [{"=k": "=1+1", "passed": False, "reason": '=HYPERLINK("x")'}]
    [row] = read_csv(book.audit("runs", truth=truth).report.review_file)
    assert row["# reason"] == '\'=HYPERLINK("x")'
    assert not any(cell.startswith("=") for cell in (*row, *row.values()))


def test_a_review_is_never_overwritten(book, truth, ledger_files, tmp_path):
    review = tmp_path / "review.csv"
    review.write_text("mine")
    before = ledger_files(book)
    with pytest.raises(RefusedError, match="exists"):
        book.audit("runs", truth=truth, out=review)
    assert ledger_files(book) == before
    first, second = (book.audit("runs", truth=truth).report.review_file for _ in range(2))
    with pytest.raises(RefusedError, match="exists"):
        book.signed_audit("last", out=review)
    assert first != second
    assert review.read_text() == "mine"
    assert (
        book.signed_audit("last", out=tmp_path / "again.csv").review_file.read_bytes() == first.read_bytes()
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"truth": [{"id": 1, "label": "maybe"}]}, "'maybe' is not a value of passed"),
        ({"truth": [{"id": 1, "label": "pass"}, {"id": 1, "label": "fail"}]}, "id=1: 1 in runs, 2 in"),
        ({"truth": [{"tags": "ok", "label": "pass"}], "on": "tags"}, "tags=ok: 6 in runs, 1 in"),
        ({"truth": [{"id": 99, "label": "pass"}]}, "No row was labelled"),
        ({"truth": [{"id": 1, "verdict": "pass"}]}, "--truth-column"),
        ({"truth": [{"id": 1, "label": "pass", "passed": False}]}, "has both"),
        ({"truth": [{"n": 1, "label": "pass"}]}, "no column 'id'"),
        ({"truth": [{"id": 1, "label": "pass", "invalid": "perhaps"}]}, "perhaps"),
        ({"truth": [{"id": 1, "label": "pass"}], "sample": 1}, "at least 2"),
        ({"truth": [{"id": 1, "label": "pass"}], "grade": "nothing"}, "no column 'nothing'"),
        ({}, "exactly one labeller"),
    ],
)
def test_a_bad_request_is_refused_with_nothing_written(book, runs, ledger_files, options, message):
    before = ledger_files(book)
    with pytest.raises(RefusedError, match=message):
        book.audit("runs", **options)
    assert ledger_files(book) == before
    assert not (book.root / "audits").exists()


def test_a_continuous_score_is_not_a_grade(book):
    book.record([{"id": i, "score": i / 50} for i in range(50)], "runs", key="id", outcome="score")
    with pytest.raises(RefusedError, match="not a grade"):
        book.audit("runs", truth=[{"id": 1, "score": 0.02}])


def test_a_finding_links_to_the_latest_standing_audit_of_a_grade_that_it_reads(book, cli, truth):
    book.record_finding("rate", title="Rate", sql="SELECT rate(passed) AS r FROM runs")
    book.record_finding("again", title="Again", sql="SELECT r FROM findings.rate")
    book.record_finding("size", title="Size", sql="SELECT count(*) AS n FROM runs")
    first, second = (book.audit("runs", truth=truth) for _ in range(2))

    def audits(name):
        return [note.name for note in book.finding(name).audits]

    assert (audits("rate"), audits("again"), audits("size")) == ([second.name], [second.name], [])
    book.new_entry("That audit used the wrong file", overturns=second.name)
    assert audits("rate") == [first.name]
    assert first.name in cli("finding", "show", "rate").out


def test_an_audit_says_when_its_grade_has_been_regraded_since(book, truth):
    earlier = book.regrade([{"id": 11, "passed": True}], "runs")
    audit = book.audit("runs", truth=truth)
    book.regrade([{"id": 3, "tags": "odd"}], "runs")
    assert book.audit_note(audit.name).since == ""

    later = book.regrade(audit.report.review_file, "runs")
    assert book.audit_note(audit.name).regraded_since == (later.id,)
    assert later.name in str(book.audit_note(audit.name))

    book.new_entry("Neither was right", overturns=[earlier.name, later.name])
    assert book.audit_note(audit.name).regraded_since == (earlier.id,)


def test_reasons_reach_the_site_only_for_a_table_that_is_opted_in(book, truth):
    book.record_finding("rate", title="Rate", sql="SELECT rate(passed) AS r FROM runs")
    audit = book.audit("runs", truth=[row | {"reason": "quoted-secret"} for row in truth])
    book.regrade(audit.report.review_file, "runs")

    def site():
        return b"".join(path.read_bytes() for path in book.build().path.rglob("*") if path.is_file())

    built = site()
    assert b"False passes" in built
    assert b"quoted-secret" not in built
    settings = book.root / "mkdocs.yml"
    settings.write_text(settings.read_text().replace("tables: []", "tables: [runs]"))
    assert b"quoted-secret" in site()


def test_nothing_but_claude_imports_the_sdk(book, truth):
    write_csv("truth.csv", truth)
    code = (
        "import sys; from labbook.cli.root import run; "
        "sys.exit(run(['audit', '-t', 'runs', '--truth', 'truth.csv']) or 'anthropic' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0
