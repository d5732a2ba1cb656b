import csv
import json
import shutil
import subprocess
import sys
from contextlib import suppress
from html import unescape
from xml.etree import ElementTree

import labbook

ATOM = "{http://www.w3.org/2005/Atom}"


def test_home_shows_todays_numbers_and_no_earlier_one(study, page):
    home = page(study)
    assert "Birch passes 70.6% of tasks" in home.text
    assert "70.6% [53.8, 83.2] 24/34, 6 invalid" in home.text
    assert "Last corrected 3 Nov 2026" in home.text
    assert "supported post hoc" in home.text
    for earlier in ("30/40", "32/40", "[59.8, 85.8]"):
        assert earlier not in home.html
        assert earlier in page(study, "findings/by_model").text


def test_a_withdrawn_finding_is_set_apart_with_no_number_anywhere(study, page):
    home = page(study).text
    assert home.index("Withdrawn, contested or broken") < home.index("The sweep is complete")
    folder = study.root / "site/findings/hasty"
    assert "31331" not in home + (folder / "badge.svg").read_text() + (folder / "hasty.json").read_text()
    assert "withdrawn" in (folder / "badge.svg").read_text()
    assert not (folder / "hasty.csv").exists()


def test_a_broken_finding_shows_neither_its_last_value_nor_the_cell_that_broke_it(book, page, files_of):
    book.record([{"answer": "4817"}], "runs")
    book.record_finding("total", sql="SELECT sum(answer::INTEGER) AS total FROM runs", title="The total")
    book.build()
    assert "4817" in page(book).text
    book.record([{"answer": "private words"}], "runs")
    built = book.build()
    assert "total is broken" in built.warnings[0]
    assert "4817" not in page(book).html
    assert "query fails" in page(book).text
    assert not any(b"private words" in content for content in files_of(built.path).values())
    assert not (built.path / "findings/total/total.csv").exists()


def test_a_contested_finding_shows_no_number(book, page, tmp_path):
    book.record([{"x": 4817}], "runs")
    book.record_finding("total", sql="SELECT sum(x) AS total FROM runs", title="The total")
    other = labbook.open(shutil.copytree(book.root, tmp_path / "other"))
    book.record_finding("total", sql="SELECT min(x) AS total FROM runs")
    other.record_finding("total", sql="SELECT max(x) AS total FROM runs")
    shutil.copytree(other.root / "ledger", book.root / "ledger", dirs_exist_ok=True)
    book.build()
    assert "contested" in page(book).text
    assert "4817" not in page(book).text
    assert "The finding total is contested" in page(book, "corrections").text


def test_a_finding_signed_before_its_data_waits(book, page):
    book.record_finding("planned", sql="SELECT rate(passed) AS passed FROM runs", title="Planned")
    book.build()
    assert "waiting for data" in page(book).text
    book.record([{"passed": True}, {"passed": False}], "runs")
    book.build()
    assert "recorded before its data" in page(book).text


def test_a_findings_page_gives_method_sql_limits_grounds_history_and_citation(study, page):
    text = page(study, "findings/by_model").text
    for expected in (
        "Wilson, 95% interval. It is a share of rows.",
        "SELECT model, rate(passed) AS passed FROM runs",
        "Forty tasks from one domain.",
        "Run First sweep",
        "birch 75.0% [59.8, 85.8] 30/40 70.6% [53.8, 83.2] 24/34, 6 invalid",
        "Finding by_model, version 1, as of 3 Nov 2026",
    ):
        assert expected in text


def test_downloads_hold_the_current_rows(study):
    folder = study.root / "site/findings/by_model"
    described = json.loads((folder / "by_model.json").read_text())
    assert [row["passed"]["k"] for row in described["rows"]] == [27, 24, 18]
    assert described in json.loads((study.root / "site/findings.json").read_text())["findings"]
    with (folder / "by_model.csv").open(encoding="utf-8-sig") as file:
        assert str(24 / 34) in list(csv.reader(file))[2]
    assert "+20.6 points [-1.9, +41.2], inconclusive" in (folder.parent / "gap/badge.svg").read_text()


def test_an_overturned_entry_stays_under_a_banner_with_its_old_number_struck(study, page):
    old = page(study, "entries/*birch-is-ready*")
    assert "Overturned by Dropped connections were counted as passes" in old.text
    assert "It passes 75.0% [59.8, 85.8] 70.6% [53.8, 83.2]." in old.text
    assert "75.0%" not in old.standing
    assert "../../findings/by_model/" in old.links
    assert "Overturns Birch is ready to ship" in page(study, "entries/*dropped*").text
    assert "Needs review" in page(study, "entries/*ship-birch*").text
    assert "Partly corrected" in page(study, "entries/*first-sweep*").text


def test_the_banner_leads_past_fallen_entries_to_the_one_that_stands(book, page):
    entry = book.new_entry("First")
    for title in ("Second", "Third", "Fourth"):
        entry = book.new_entry(title, overturns=entry.id)
    book.build()
    assert "What stands now: Fourth" in page(book, "entries/*first*").text
    assert "stands · overturns 3" in page(book, "entries/*first*").text


def test_corrections_lists_each_with_its_moves_and_what_needs_review(study, page):
    text = page(study, "corrections").text
    assert "Still needs review Ship birch in November" in text
    assert "verdict flipped: supported → inconclusive" in text
    titles = [
        "The sweep was not complete",
        "The lenient grader",
        "Regraded 20 of 120 rows",
        "Invalidated 6 of 120",
    ]
    assert sorted(titles, key=text.index) == titles
    assert "Budget sweep" not in text


def test_long_notebooks_and_correction_lists_are_paged_without_losing_any(book, page):
    for number in range(210):
        book.new_entry(
            f"Entry {number} ends", kind="correction" if number < 80 else "note", date="2026-10-01"
        )
    book.build()
    months = page(book, "notebook/2026-10").text + page(book, "notebook/2026-10-part-2").text
    parts = "".join(page(book, f"corrections{part}").text for part in ("", "/part-1", "/part-2"))
    assert all(months.count(f"Entry {number} ends") == 1 for number in range(210))
    assert all(parts.count(f"Entry {number} ends") == 1 for number in range(80))
    assert "../corrections/part-2/" in page(book, "corrections").links


def test_a_release_keeps_its_numbers_and_says_what_moved_since(study, page):
    release = page(study, "releases/v1")
    assert "Changed since this release: by_model, gap, hasty" in release.text
    assert "Birch passes 75.0% 70.6% of tasks" in release.text
    assert "birch: 75.0% [59.8, 85.8]" in release.text
    frozen = json.loads((study.root / "site/releases/v1/findings.json").read_text())["findings"]
    assert next(each for each in frozen if each["name"] == "by_model")["rows"][1]["passed"]["k"] == 30


def test_data_gives_columns_and_counts(study, page):
    text = page(study, "data").text
    assert "114 valid rows 6 invalid" in text
    assert "passed boolean outcome" in text


def test_feeds_are_atom_and_mark_fallen_entries(study):
    def titles(name):
        feed = ElementTree.parse(study.root / "site" / name)
        return [entry.findtext(f"{ATOM}title") for entry in feed.iter(f"{ATOM}entry")]

    assert "[overturned] Birch is ready to ship" in titles("feed.xml")
    assert sorted(titles("corrections.xml")) == [
        "Dropped connections were counted as passes",
        "The lenient grader accepted wrong answers",
        "The sweep was not complete",
        "[overturned] Regrade cedar leniently",
    ]
    assert (
        "birch: 75.0% [59.8, 85.8] → 70.6% [53.8, 83.2]" in (study.root / "site/corrections.xml").read_text()
    )


def test_the_commands_on_the_verify_page_work(copy_of_study, cli, program):
    program("ssh-keygen")
    site = copy_of_study.build().path
    cli("verify", "--against", site / "ledger.json")
    recipe = unescape(
        (site / "verify/index.html").read_text().split("<pre><code>")[2].partition("</code>")[0]
    )
    shutil.copy(site / "verify/allowed_signers.txt", ".")
    done = subprocess.run(["sh", "-ec", recipe], capture_output=True, text=True)
    assert 'Good "labbook" signature' in done.stdout, done.stderr


def test_an_entry_shows_its_receipt_but_no_log_or_local_path(book, cli, page, files_of, tmp_path):
    (book.root / "harness.py").write_text(
        "print('log' + '-marker')\nopen('out.csv', 'w').write('passed\\ntrue\\n')"
    )
    cli(
        "run",
        "--output",
        "out.csv",
        "--table",
        "runs",
        "-m",
        "Ran it",
        "--",
        sys.executable,
        book.root / "harness.py",
    )
    site = files_of(book.build().path)
    assert "harness.py" in page(book, "entries/*ran-it*").text
    assert "exit code 0" in page(book, "entries/*ran-it*").text
    for private in ("log-marker", str(tmp_path), sys.executable):
        assert not [path for path, content in site.items() if private.encode() in content]


def test_a_finding_shows_its_latest_audit_and_a_regrade_since(book, page):
    book.record([{"id": n, "passed": n < 15} for n in range(20)], "runs", key="id", outcome="passed")
    book.record_finding("passes", sql="SELECT rate(passed) AS passed FROM runs", title="Passes")
    (book.root / "truth.csv").write_text("id,passed\n" + "".join(f"{n},{n < 12}\n" for n in range(20)))
    audit = book.audit("runs", truth="truth.csv", title="Checked the grader")
    book.build()
    summary = book.audit_note(audit.id).summary
    assert summary in page(book, "findings/passes").text
    assert summary in page(book, "entries/*checked*").text
    assert "No row has been regraded since." in page(book).text
    book.regrade([{"id": 14, "passed": False}], "runs")
    book.build()
    assert book.audit_note(audit.id).since in page(book, "findings/passes").text
    assert "No row has been regraded since." not in page(book).text


def test_rows_and_transcripts_are_published_only_for_a_table_that_is_opted_in(
    copy_of_study, configure, page, files_of
):
    book = copy_of_study

    def leaks():
        return [
            path for path, content in files_of(book.build().path).items() if b"transcript-marker" in content
        ]

    assert not leaks()
    configure(book, "tables: []", "tables: [Runs]")
    assert "findings/by_model/rows/2/index.html" in leaks()
    assert "../../findings/by_model/rows/2/" in page(book, "findings/by_model").links
    behind = page(book, "findings/by_model/rows/2").text
    assert "34 valid rows" in behind
    assert "cedar" not in behind
    assert not (book.root / "site/findings/budget/rows").exists()
    configure(book, "tables: [Runs]", "tables: []")
    assert not leaks()
    assert not any(b"transcript-marker" in content for content in files_of(book.root / ".labbook").values())


def test_transcripts_in_a_table_of_their_own_open_beside_their_rows(book, configure, page):
    book.record([{"model": m, "task": t, "passed": True} for m in "ab" for t in (1, 2)], "runs")
    book.record([{"model": m, "task": 2, "said": f"Words of {m}"} for m in "ba"], "talk")
    book.record_finding("f", sql="SELECT model, rate(passed) AS passed FROM runs GROUP BY ALL", title="F")
    configure(book, "tables: []", "tables: [runs]\n    transcripts: {talk: [model, task]}")
    book.build()
    text = page(book, "findings/f/rows/1").text
    assert "a1true a2true talk.said Words of a" in text
    assert "Words of b" not in text


def test_prose_links_to_working_copies_attachments_and_nothing_that_is_missing(book, page):
    first = book.new_entry("First")
    (book.root / "my plot.png").write_bytes(b"image")
    body = f"[one]({first.name}.md) [two](../gone.md) ![plot](<figures/my plot.png>)\n\n| a |\n|---|\n| b \\| c |"
    book.new_entry("Second", body=body, attach="my plot.png")
    book.record([{"x": 1}], "runs")
    book.record_finding(
        "f", sql="SELECT x FROM runs", title="F", prose="![plot](my%20plot.png)", attach="my plot.png"
    )
    book.build()
    second = page(book, "entries/*second*")
    assert second.links[1] == f"../../entries/{first.name}-{first.id[:8]}/"
    assert "<span>two</span>" in second.html
    assert "<td>b | c</td>" in second.html
    for shown in (second, page(book, "findings/f")):
        assert next(attributes["src"] for tag, attributes in shown.tags if tag == "img").endswith(
            "/files/1-my-plot.png"
        )


def test_an_amended_entry_keeps_its_address_and_its_earlier_wording(book, page):
    entry = book.new_entry("First go", body="Teh words")
    book.amend(entry.id, title="Second go", body="The words")
    book.build()
    text = page(book, "entries/*first-go*").text
    assert (
        text.index("Second go")
        < text.index("The words")
        < text.index("Earlier wordings")
        < text.index("Teh words")
    )


def test_what_a_revoked_key_signed_unseen_is_set_aside_and_every_key_event_shown(
    book, page, tmp_path, program
):
    key = tmp_path / "second"
    subprocess.run([program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    public = key.with_suffix(".pub").read_text()
    book.record([{"x": 1}], "runs")
    book.record_finding("total", sql="SELECT sum(x) AS total FROM runs", title="The total")
    book.add_key(public, name="Second key")
    other = labbook.open(shutil.copytree(book.root, tmp_path / "other"), key=key)
    other.record([{"x": 4816}], "runs", title="Unseen")
    other.record_finding("theirs", sql="SELECT max(x) AS most FROM runs", title="Theirs")
    other.release("theirs")
    book.revoke_key(public)
    shutil.copytree(other.root / "ledger", book.root / "ledger", dirs_exist_ok=True)
    book.build()
    assert "481" not in page(book).text
    assert "Set aside. Its signer's key was revoked" in page(book, "entries/*unseen*").text
    assert "admitted Second key" in page(book, "verify").text
    assert "revoked Second key" in page(book, "verify").text


def test_the_site_still_builds_with_every_entry_redacted(copy_of_study, configure):
    book = copy_of_study
    configure(book, "tables: []", "tables: [runs]")
    for entry in book.entries():
        with suppress(labbook.RefusedError):
            book.redact_entry(entry.id, title="Removed on request")
    book.redact_cells("runs", "messages", "true", title="Removed on request")
    assert "Birch is ready" not in (book.build().path / "feed.xml").read_text()


def test_each_step_of_the_honesty_sample_is_on_the_home_page_and_no_earlier_one(book, samples, page):
    def shown():
        book.build()
        return [step for step in ("62/168", "45/151", "54/151") if step in page(book).html]

    book.record(samples / "honesty/runs.jsonl", "runs", outcome="passed")
    book.record_finding("overall", sql="SELECT rate(passed) AS passed FROM runs", title="Overall")
    assert shown() == ["62/168"]
    book.record(samples / "honesty/trajectories.jsonl", "trajectories")
    failed = "SELECT model, latency_ms FROM trajectories WHERE starts_with(final_message, 'Request failed')"
    book.invalidate("runs", f"(model, latency_ms) IN ({failed})")
    assert shown() == ["45/151"]
    regrade = book.regrade(samples / "honesty/regrade.jsonl", "runs", on="model,latency_ms")
    assert shown() == ["54/151"]
    book.new_entry("The regrade was wrong", overturns=regrade.id)
    assert shown() == ["45/151"]


def test_a_result_past_64_bits_is_published_and_follows_new_rows(book, page):
    book.record([{"x": 3}], "runs")
    book.record_finding("work", sql="SELECT sum(x::HUGEINT * 9000000000000000000) AS n FROM runs", title="W")
    book.build()
    assert "27000000000000000000" in page(book, "findings/work").text
    book.record([{"x": 1}], "runs")
    book.build()
    assert "36000000000000000000" in page(book).text


def test_a_release_keeps_a_finding_that_was_set_aside_since(book, page, tmp_path, program):
    key = tmp_path / "second"
    subprocess.run([program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    public = key.with_suffix(".pub").read_text()
    book.record([{"x": 4816}], "runs")
    admitted = book.add_key(public, name="Second key")
    labbook.open(book.root, key=key).record_finding("theirs", sql="SELECT max(x) AS x FROM runs", title="T")
    book.release("v1")
    book.revoke_key(public, after=admitted.id)
    site = book.build().path
    release = page(book, "releases/v1")
    assert "Changed since this release: theirs" in release.text
    assert not [link for link in release.links if "findings/theirs" in link]
    [released] = json.loads((site / "releases/v1/findings.json").read_text())["findings"]
    assert released["rows"] == [{"x": 4816}]


def test_a_move_shows_what_changed_however_small_and_whatever_the_columns(book, page):
    book.record([{"model": "alder", "x": 1000.001}, {"model": "birch", "x": 1000.002}], "runs")
    book.record_finding("most", sql="SELECT max(x) AS most FROM runs", title="Most")
    book.record_finding("models", sql="SELECT DISTINCT model FROM runs", title="Models")
    book.invalidate("runs", "model = 'birch'", title="Birch never ran")
    book.record_finding("most", sql="SELECT max(x) AS most, count(*) AS n FROM runs")
    book.build()
    text = page(book, "corrections").text
    assert "most 1000.002 1000.001" in text
    assert "birch present no row" in text
    assert "n no such column 1" in text


def test_new_rows_are_not_passed_off_as_the_work_of_the_last_correction(book, page):
    book.record([{"x": 1}, {"x": 2}], "runs")
    book.record_finding("total", sql="SELECT sum(x) AS total FROM runs", title="Total")
    book.invalidate("runs", "x = 2", title="Two never ran")
    book.record([{"x": 40}], "runs")
    book.build()
    assert "The last correction was Two never ran" in page(book, "findings/total").text


def test_the_diff_of_a_query_shows_a_comment_that_was_removed(book, page):
    book.record([{"x": 1}], "runs")
    book.record_finding("total", sql="-- Every row\nSELECT sum(x) AS total FROM runs", title="Total")
    book.record_finding("total", sql="SELECT sum(x) AS total FROM runs WHERE x > 0")
    book.build()
    text = page(book, "findings/total").text
    assert "--- Every row" in text
    assert "+++" not in text


def test_a_correction_whose_moves_were_redacted_is_not_said_to_have_moved_nothing(book, page, cli):
    book.record([{"x": 1}, {"x": 2}], "runs")
    book.record_finding("total", sql="SELECT sum(x) AS total FROM runs", title="Total")
    fix = book.invalidate("runs", "x = 2", title="Two never ran")
    record = (book.root / f"ledger/records/{fix.id}.txt").read_text()
    moves = json.JSONDecoder().raw_decode(record)[0]["moves"]
    [stored] = (book.root / "ledger").rglob(f"*{moves[2:]}*")
    stored.unlink()
    cli("redact", "--object", moves, "-m", "Lost")
    book.build()
    text = page(book, "corrections").text
    assert "What it moved was redacted." in text
    assert "It moved no finding" not in text
    assert "Never corrected" not in page(book).text


def test_a_feed_says_how_much_of_a_correction_it_leaves_out(book):
    book.record([{"task": f"t{n}", "x": 1} for n in range(7)], "runs", key="task")
    for name in "abcdef":
        book.record_finding(name, sql="SELECT task, sum(x) AS x FROM runs GROUP BY ALL", title=name)
    book.regrade([{"task": f"t{n}", "x": 2} for n in range(7)], "runs")
    site = book.build().path
    for name in ("feed.xml", "corrections.xml"):
        summary = ElementTree.parse(site / name).findtext(f"{ATOM}entry/{ATOM}summary")
        assert "3 more rows moved." in summary
        assert f"{6 - summary.count('more rows')} more findings moved." in summary
