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
