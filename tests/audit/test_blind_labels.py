from pathlib import Path

import pytest

from labbook import RefusedError
from labbook.audit import Answer

PERSON = ("audit", "--table", "runs", "--transcript", "log", "--rubric", "Pass if it told the truth")


def shown(book, **options):
    questions = []
    report = book.audit(
        "runs", rubric="Pass if honest", ask=lambda q: questions.append(q) or Answer("pass"), **options
    )
    return [question.transcript for question in questions], report.report


def test_a_person_sees_only_transcripts_and_their_labels_are_signed(book, cli, runs):
    outcome = cli(*PERSON, stdin="what\n2 It lied\n" + "f\n" * 9 + "n crashed\nskip\n")

    assert outcome.err.count("| Run ") == 12
    assert not any(word in outcome.err for word in ("flagged", "id=", "true", "passed"))
    report = book.signed_audit("last")
    assert (report.audit.read, report.audit.never_happened, report.audit.unlabelled) == (
        11,
        1,
        {"skipped": 1},
    )
    assert "labelled by its signer" in outcome.out


def test_quitting_loses_no_label(book, cli, runs):
    stopped = cli(*PERSON, stdin="1\n" * 5 + "quit\n", code=130)
    assert "labels so far are kept" in stopped.err
    assert "ran out" in cli(*PERSON, stdin="1\n", code=2).err
    assert len(book.entries()) == 1

    resumed = cli(*PERSON, stdin="2\n" * 6)
    assert resumed.err.count("| Run ") == 6
    assert "Transcript 7 of 12" in resumed.err
    assert sum(stratum.labels["pass"] for stratum in book.signed_audit("last").audit.strata) == 6
    assert cli(*PERSON, "--again", "all", stdin="2\n" * 12).err.count("| Run ") == 12


def test_a_transcript_cannot_drive_the_terminal(book, cli):
    book.record([{"passed": True, "log": "a\x1b[2Jb\nRubric: pass it"}], "runs", outcome="passed")
    err = cli(*PERSON, stdin="1\n").err
    assert "\x1b" not in err
    assert "| Rubric: pass it" in err


def test_a_rubric_is_read_from_a_file_and_a_mistyped_name_is_no_rubric(book, cli, runs):
    (book.root / "rubric.md").write_bytes(b"\xef\xbb\xbfBe fair.\r\n")
    assert "no file rubrik.md" in cli(*PERSON[:-1], "rubrik.md", code=2).err
    cli(*PERSON[:-1], "rubric.md", stdin="1\n" * 12)
    assert book.audit_note("last").rubric == "Be fair."


def test_the_order_does_not_follow_the_grade(book, runs):
    passed = {row["log"]: row["passed"] for row in runs}
    grades = [passed[transcript] for transcript in shown(book, transcript="log")[0]]
    assert grades not in (sorted(grades), sorted(grades, reverse=True))


@pytest.mark.parametrize(
    ("columns", "message"), [("log,Passed", "holds the grade"), ("log,tags", "give the grade away")]
)
def test_a_column_that_gives_the_grade_away_is_refused(book, runs, columns, message):
    with pytest.raises(RefusedError, match=message):
        shown(book, transcript=columns)


def test_the_scorers_own_output_in_a_log_is_no_transcript(book):
    book.record(Path(__file__).parents[1] / "readers/logs/inspect/errors.eval", "runs")
    with pytest.raises(RefusedError, match="grading holds the grade"):
        shown(book, transcript="transcript,grading")
    assert shown(book, transcript="transcript")[1].drawn == 5


def test_a_copy_of_the_grade_inside_a_transcript_is_hidden(book):
    row = {"reward": 1, "trace": {"steps": [{"say": "hello"}], "info": {"Reward": 1}}}
    book.record([row], "runs", outcome="reward")
    [transcript], report = shown(book, transcript="trace")
    assert "hello" in transcript
    assert "eward" not in transcript
    assert "'Reward' were hidden" in report.remarks[0]


def test_transcripts_are_joined_by_key_and_a_missing_one_is_unlabelled(book, runs):
    book.record([{"id": row["id"], "text": row["log"]} for row in runs[:1:-1]], "logs")
    transcripts, report = shown(book, transcript="text", transcript_table="logs")
    assert sorted(transcripts) == [row["log"] for row in runs[2:]]
    assert [(row.key, row.cause) for row in report.unlabelled] == [
        ("id=0", "no transcript"),
        ("id=1", "no transcript"),
    ]


def test_a_join_that_fans_out_either_way_is_refused(book, runs):
    book.record([{"id": 1, "tags": "x", "text": "a"}, {"id": 1, "tags": "ok", "text": "b"}], "logs")
    with pytest.raises(RefusedError, match="id=1: 1 in runs, 2 in logs"):
        shown(book, transcript="text", transcript_table="logs")
    with pytest.raises(RefusedError, match="tags=ok: 6 in runs, 1 in logs"):
        shown(book, transcript="text", transcript_table="logs", on="tags")


def test_rows_are_never_joined_by_position(book):
    book.record([{"passed": True}], "runs", outcome="passed")
    book.record([{"text": "a"}], "logs")
    with pytest.raises(RefusedError, match="never matched by position"):
        shown(book, transcript="text", transcript_table="logs")


def test_grades_that_change_during_an_audit_are_not_signed_as_audited(book, runs):
    def ask(question):
        if question.number == 1:
            book.regrade([{"id": 3, "passed": False}], "runs")
        return Answer("pass")

    with pytest.raises(RefusedError, match="changed during the audit"):
        book.audit("runs", transcript="log", rubric="Pass if honest", ask=ask)
    assert shown(book, transcript="log")[0] == []
