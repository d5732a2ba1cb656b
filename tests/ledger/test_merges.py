"""Two clones work apart. `pull` fails on any conflict."""

import pytest

import labbook
from labbook.ledger.keys import load_signer


@pytest.fixture
def other(study, clone, new_key):
    study.add_key(load_signer(new_key("other")).key, name="Other")
    return clone(study, key=new_key("other"))


def test_entries_with_one_title_on_one_day_merge(study, other, pull, passes):
    for book, task in ((study, 5), (other, 6)):
        book.new_entry("Daily note", body=f"From {task}")
        book.record([{"task": task, "passed": True}], "runs", title="More")
        book.record_finding(f"count_{task}", sql="SELECT count(*) AS n FROM runs", title="Count")
    pull(study, other)
    pull(other, study)
    assert passes(study) == passes(other) == (5, 6)
    assert study.entries() == other.entries() and len({entry.name for entry in study.entries()}) == 8
    assert len(study.verify().provenance.heads) == 2
    study.new_entry("Together again")
    assert len(study.verify().provenance.heads) == 1


def test_two_amendments_are_contested_until_one_is_signed_over_both(study, other, pull, cli):
    note = study.new_entry("Note", body="First")
    pull(other, study)
    study.amend(note.id, body="Mine")
    other.amend(note.id, body="Theirs")
    pull(study, other)
    assert "wording contested" in cli("entry", "list").out
    next((study.root / "entries").glob("*-note-*")).write_text("# Note\n\nAgreed\n")
    study.amend(note.id)
    pull(other, study)
    shown = other.entry(note.id)
    assert (shown.body, shown.entry.wording_contested, shown.edited) == ("Agreed", False, False)


@pytest.mark.parametrize("name", ["rate", "new_on_both"])
def test_two_versions_of_a_finding_show_no_number_until_settled(name, study, other, pull, cli):
    study.record_finding(name, sql="SELECT count(*) AS n FROM runs", title="Mine")
    other.record_finding(name, sql="SELECT max(task) + 1 AS n FROM runs", title="Theirs")
    pull(study, other)
    shown = cli("finding", "show", name, "--json", code=None).json
    assert shown["status"] == "contested" and not shown["rows"]
    (study.root / f"queries/{name}.sql").write_text("SELECT 7 * count(*) AS n FROM runs\n")
    (study.root / f"findings/{name}.md").write_text("---\ntitle: Agreed\n---\n")
    cli("finding", "record", name)
    pull(other, study)
    assert other.finding(name).result.rows == ((28,),)


def test_one_key_recorded_twice_shows_no_number_until_one_is_withdrawn(study, other, pull, passes):
    study.record([{"task": 5, "passed": True}], "runs")
    theirs = other.record([{"task": 5, "passed": False}], "runs")
    pull(study, other)
    with pytest.raises(labbook.ContestedError):
        passes(study)
    study.new_entry("Mine stands", supersedes=theirs.id)
    assert passes(study) == (4, 5)


def test_a_long_lived_notebook_sees_what_other_processes_sign(book):
    twin = labbook.open(book.root)
    for number in range(6):
        (book, twin)[number % 2].new_entry(f"Note {number}")
        assert len(book.entries()) == len(twin.entries()) == number + 1
    assert len(book.verify().provenance.heads) == 1


def test_a_title_redacted_on_one_side_and_amended_on_the_other(study, other, pull, commit, shell, cli):
    note = study.new_entry("Private title", body="Private line\n" * 40)
    pull(other, study)
    study.redact_entry(note.id)
    other.amend(note.id, title="Another title")
    commit(study)
    commit(other)
    assert shell(f"git pull -q --no-rebase --no-edit '{other.root}' HEAD", study.root).returncode == 1
    shell(f"rm entries/*-{note.id[:8]}.md", study.root)
    commit(study)
    cli("status", "--restore", code=None)
    cli("redact", note.id)
    assert study.verify().ok and not study.entry(note.id).edited
    assert not shell("grep -rl Private ledger entries", study.root).stdout
