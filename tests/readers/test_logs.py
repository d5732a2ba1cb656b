"""The logs in logs/ are made by make_logs.py."""

import json
import shutil
from pathlib import Path

import pytest

INSPECT = Path(__file__).parent / "logs" / "inspect"
LM_EVAL = Path(__file__).parent / "logs" / "lm-eval"


@pytest.mark.parametrize("name", ["errors.eval", "errors.json"])
def test_errors_are_invalid_and_limits_are_failures(reads, saved, name):
    read = reads(saved((INSPECT / name).read_bytes(), "renamed"))
    invalid = read.reading.rules.invalid_when
    assert read.sql(f"SELECT item FROM t WHERE {invalid}") == [("6",)]
    assert read.sql(f"SELECT sum(score), count(*), max(limit_hit) FROM t WHERE NOT ({invalid})") == [
        (3, 5, "message")
    ]
    assert read.column("transcript[1].content")[0] == '"yes"'


def test_each_epoch_is_a_row_and_every_reducer_is_recomputed(reads):
    read = reads(INSPECT / "epochs.eval")
    assert read.one(f"count(*), count(DISTINCT {read.reading.rules.unit})") == (12, 4)
    assert [headline.matches for headline in read.reading.headlines] == [True] * 5


def test_several_scorers_never_pool(reads, refusal):
    read = reads(INSPECT / "scorers.eval")
    assert read.one("count(*), avg(score), avg(scores.includes), avg(scores.rubric_length)") == (
        4,
        0.25,
        0.75,
        6,
    )
    assert reads(INSPECT / "scorers.eval", score="includes").one("avg(score), max(scorer)") == (
        0.75,
        "includes",
    )
    assert "It has match, includes" in refusal(INSPECT / "scorers.eval", score="f1")


def test_one_task_under_two_scorers_is_refused(refusal, saved):
    other = saved((INSPECT / "errors.json").read_text().replace('"match"', '"judge"'), "other.json")
    assert "must not pool" in refusal([INSPECT / "errors.json", other])


def test_models_tasks_and_frameworks_share_a_table_with_a_right_key_and_unit(reads, tmp_path):
    shutil.copytree(INSPECT / "set", tmp_path / "set")
    (tmp_path / "set" / "logs.json").write_text('{"a": {"status": "success"}}')
    read = reads([tmp_path / "set", LM_EVAL])
    key, unit = ", ".join(read.reading.rules.key), read.reading.rules.unit
    assert read.one(f"count(*), count(DISTINCT ({key})), count(DISTINCT {unit})") == (24, 24, 18)


def test_a_stopped_run_is_refused_unless_told(reads, refusal):
    assert "3 of the 4 samples" in refusal(INSPECT / "stopped.eval")
    read = reads(INSPECT / "stopped.eval", allow_truncated=True)
    assert (read.reading.rows, "Truncated" in read.reading.note) == (3, True)


def edited_log(saved, edit):
    log = json.loads((INSPECT / "errors.json").read_text())
    edit(log)
    return saved(json.dumps(log), "log.json")


def test_a_headline_that_the_rows_do_not_give_is_reported(reads, saved):
    path = edited_log(saved, lambda log: log["samples"][0]["scores"]["match"].update(value=float("nan")))
    (headline,) = reads(path).reading.headlines
    assert (headline.reported, headline.recomputed, headline.matches) == (0.6, 0.5, False)
    assert "DOES NOT MATCH" in str(headline)


def test_a_damaged_log_is_refused(refusal, saved):
    assert "$.samples[0]" in refusal(edited_log(saved, lambda log: log["samples"][0].pop("id")))
    assert "cut short" in refusal(saved((INSPECT / "errors.eval").read_bytes()[:-200], "a.eval"))


def test_filters_and_metrics_never_pool(reads):
    read = reads(LM_EVAL)
    assert read.sql(
        "SELECT task, count(*), avg(score), avg(scores.exact_match_first_letter) FROM t GROUP BY 1 ORDER BY 1"
    ) == [
        ("echo", 4, 0.5, 0.25),
        ("echo_choice", 4, 1.0, None),
        ("prose", 4, None, None),
    ]
    assert [headline.matches for headline in read.reading.headlines] == [True] * 4


def test_either_file_of_a_run_finds_the_other(reads):
    assert reads(f"{LM_EVAL}/results_*").reading.rows == 12
    read = reads(f"{LM_EVAL}/samples_echo_2*", score="first-letter")
    assert read.one("max(model), avg(score), max(output)") == ("dummy", 0.25, "lol")
    assert len(read.reading.sources) == 2


def test_samples_alone_need_the_models_name(reads, refusal, tmp_path):
    path = shutil.copy(next(LM_EVAL.glob("samples_echo_2*")), tmp_path)
    assert "--set model=" in refusal(path)
    assert reads(path, set_columns={"model": "7"}).one("max(model), avg(score)") == ("7", 0.5)


@pytest.mark.parametrize(
    ("keep", "cause"),
    [
        (lambda lines: lines[:3], "3 of the 4 samples"),
        (lambda lines: lines[:4], "0 of 4 lines for the filter first-letter"),
        (lambda lines: lines + lines[:1], "line 9 repeats"),
        (lambda lines: None, "echo, for which there is no samples file"),
    ],
)
def test_lm_eval_output_that_is_not_whole_is_refused(refusal, tmp_path, keep, cause):
    path = next(shutil.copytree(LM_EVAL, tmp_path / "out").glob("samples_echo_2*"))
    lines = keep(path.read_text().splitlines(keepends=True))
    if lines:
        path.write_text("".join(lines))
    else:
        path.unlink()
    assert cause in refusal(tmp_path / "out")
