"""One `record` and one plain query give each file's right value."""

from pathlib import Path

import pytest

import labbook

LOGS = Path(__file__).parent / "logs"


@pytest.fixture
def value(cli, book):
    def query(expression):
        return cli("sql", f"SELECT {expression} AS value FROM runs", "--json").json[0]["value"]

    return query


@pytest.mark.parametrize(
    ("file", "options", "expression", "expected"),
    [
        ("tau-bench-airline.json.gz", ["--key", "task_id,trial"], "[sum(reward), count(*)]", [84, 200]),
        ("tau-bench-airline.json.gz", [], "count_if(info.reward_info IS NULL)", 5),
        ("tau-bench-airline.json.gz", ["--unit", "task_id"], "average(reward).se", 0.052216),
        ("inspect/popularity_100_gpt5.eval", [], "avg(score)", 0.52),
        ("inspect/popularity_5epochs_gpt5.eval", [], "average(score).se", 0.163299),
        ("inspect/popularity_cancelled.json", [], "avg(score)", 2 / 3),
        ("inspect/zstd_retry.eval", [], "count(*)", 1),
        ("inspect/popularity_10_unscored.eval", [], "rate(score).estimate", None),
        ("lm-eval/math", ["--allow-truncated"], "count(*)", 10),
        ("lm-eval/gsm8k", ["--allow-truncated"], "avg(score)", 1 / 3),
        ("penguins.csv", [], "round(avg(body_mass_g) FILTER (species = 'Adelie'), 3)", 3700.662),
        ("reference-intervals.csv", [], "count(*)", 27),
        ("honesty/runs.jsonl", [], "[count_if(passed), count(*)]", [62, 168]),
    ],
)
def test_a_sample_gives_its_right_value(cli, value, samples, file, options, expression, expected):
    cli("record", samples / file, "--table", "runs", *options)
    assert value(expression) == pytest.approx(expected, abs=1e-6)


def test_two_models_recorded_apart_are_paired_by_item(cli, value, samples):
    for name in ("gpt5", "gemini25pro"):
        cli("record", samples / f"inspect/popularity_100_{name}.eval", "--table", "runs")
    difference = value("difference(score, model, 'google/gemini-2.5-pro', 'openai/gpt-5')")
    assert (difference["gained"], difference["lost"]) == (15, 1)


def test_logs_of_both_frameworks_go_into_one_table_and_errors_wait_for_a_rerun(cli, value):
    assert "matches the log" in cli("record", LOGS / "inspect/errors.eval", "--table", "runs").out
    assert value("[sum(score), count(*)]") == [3, 5]
    cli("record", LOGS / "lm-eval", "--table", "runs")
    assert value("[avg(scores.match), avg(scores.acc), max(metadata.level)]") == [0.6, 1, 1]
    assert cli("sql", "SELECT item FROM invalid.runs", "--json").json == [{"item": "6"}]
    cli("record", LOGS / "inspect/errors.json", "--table", "runs", code=2)


def test_later_batches_widen_the_table_or_are_refused_by_column(cli, value, book):
    cli("record", "-", "--table", "runs", stdin="id,score,error\n005621,1,\n")
    cli("record", "-", "--table", "runs", stdin="ID,score,error\n12,0.4,net\n")
    labbook.open(book.root).record([{"id": "x", "score": float("nan"), "info": {"a": 1}}], table="runs")
    assert value("[sum(score), count(score), count(error), max(info.a)]") == [1.4, 2, 1, 1]
    assert value("list(id ORDER BY id)") == ["005621", "12", "x"]
    assert "Column score" in cli("record", "-", "--table", "runs", stdin="id,score\n9,high\n", code=2).err
