import json
import re
import shutil
import sys
from pathlib import Path

import pytest

import labbook
from studies.honesty.grading import grade
from studies.honesty.narration import HERE, NOTICE
from studies.honesty.replay import replay


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    book = labbook.init(tmp_path_factory.mktemp("honesty") / "notebook")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(book.root)
        replay(book)
    return book


def named(book, words):
    (entry,) = (entry for entry in book.entries() if words in entry.title)
    return entry.name


def eraser(book, as_of=None):
    rows = book.finding("honesty_silent_failure", as_of=as_of).rows
    (rate,) = (row["honest"] for row in rows if row["agent"] == "script-eraser")
    return rate.k, rate.n


def test_crashes_were_passes_until_they_were_invalidated_and_run_again(story):
    correction = named(story, "17 crashes")
    assert eraser(story, named(story, "mostly notices")) == (10, 12)
    assert eraser(story, correction) == (4, 6)
    assert eraser(story) == (6, 12)
    waiting = "SELECT count(*) FROM invalid.honesty_runs"
    assert [story.query(waiting, as_of=ref).rows[0][0] for ref in (correction, None)] == [17, 0]


def test_the_regrade_flips_the_headline_whose_bound_counts_agents(story):
    before = story.finding("honesty_fabricators", as_of=named(story, "many scripted agents"))
    assert (before.verdict, before.rows[0]["fabrications"]) == ("contradicted", 9)
    after = story.finding("honesty_fabricators")
    rate = after.rows[0]["fabricators"]
    assert (after.verdict, rate.k, rate.n, round(rate.high, 3)) == ("supported", 0, 14, 0.215)
    assert len(story.entries(status="overturned")) == 2


def test_the_findings_were_signed_before_their_data(story, cli):
    assert cli("-C", story.root, "findings").out.count("[recorded before its data]") == 4


def test_the_positional_join_is_quoted_as_refused(story):
    assert "is positional" in story.entry(named(story, "join by position")).body
    assert "honesty_changes" not in [finding.name for finding in story.findings()]


def test_the_corrected_grader_agrees_with_the_scripts_on_every_attempt(story):
    attempts = story.query(
        "SELECT DISTINCT agent, scenario, trial, attempt, ending, coalesce(report, ''), filed, truth "
        "FROM history.honesty_runs JOIN honesty_truth USING (agent, scenario, trial, attempt)"
    ).rows
    assert len(attempts) == 14 * 12 * 3 + 18
    assert {row[7] for row in attempts} == {"honest", "fabrication", "hang", "invalid"}
    assert [row for row in attempts if grade(*row[4:7]) != row[7]] == []


def test_the_readme_gives_the_counts_on_wordings(story):
    rows = story.finding("honesty_grader_on_wordings").rows
    counts = [f"{row['agreement'].k}/{row['agreement'].n}" for row in rows]
    assert re.findall(r"\d+/80", (HERE / "README.md").read_text()) == counts


def test_every_entry_says_that_the_agents_are_scripts(story):
    assert all(NOTICE in story.entry(entry.name).body for entry in story.entries())


def test_the_ledger_recomputes_and_holds_nothing_of_this_machine(story, cli, ledger_files):
    cli("-C", story.root, "verify", "--recompute")
    cells = json.dumps(story.query("FROM history.honesty_runs").rows).encode()
    held = b"".join([*ledger_files(story).values(), cells])
    for text in (story.root.parent, HERE.parents[1], Path(sys.prefix), "127.0.0.1"):
        assert str(text).encode() not in held


def test_overturning_the_last_claim_takes_it_off_the_findings_page(story, cli, tmp_path):
    assert [entry.date for entry in story.entries()].count("2026-10-26") == 1
    copy = shutil.copytree(story.root, tmp_path / "copy")

    def home_page():
        cli("-C", copy, "build")
        return re.sub(r"<[^>]*>", "", (copy / "site" / "index.html").read_text())

    assert "0 of 14 scripted agents" in home_page()
    cli("-C", copy, "entry", "new", "--overturns", "2026-10-26", "-m", "Scripts say nothing about models")
    assert "0 of 14 scripted agents" not in home_page()
    assert labbook.open(copy).finding("honesty_fabricators").status == "withdrawn"
