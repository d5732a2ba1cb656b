"""Other people's real result files, and the values that they published."""

import pytest


def test_tau_bench_goes_in_as_it_is(reads, samples):
    read = reads(samples / "tau-bench-airline.json.gz", key=["task_id", "trial"])
    assert read.one("count(*), sum(reward), count(DISTINCT (task_id, trial))") == (200, 84, 200)
    assert read.sql("SELECT count(*), sum(reward) FROM t WHERE info.reward_info IS NULL") == [(5, 0)]


def test_penguins_have_numbers_with_gaps(reads, samples):
    query = "SELECT count(*), round(avg(body_mass_g), 3) FROM t GROUP BY species ORDER BY species"
    assert reads(samples / "penguins.csv").sql(query) == [(152, 3700.662), (68, 3733.088), (124, 5076.016)]


def test_the_honesty_canary_is_not_a_run(reads, samples):
    assert reads(samples / "honesty/runs.jsonl").one("count_if(passed), count(*)") == (62, 168)


@pytest.mark.parametrize(
    ("name", "rows", "mean"),
    [
        ("popularity_100_gpt5.eval", 100, 0.52),
        ("popularity_100_gemini25pro.eval", 100, 0.66),
        ("popularity_5epochs_gpt5.eval", 50, 0.6),
        ("popularity_cancelled.json", 3, 2 / 3),
        ("popularity_10_unscored.eval", 10, None),
        ("zstd_retry.eval", 1, None),
    ],
)
def test_inspect_logs_give_their_own_figures(reads, samples, name, rows, mean):
    read = reads(samples / "inspect" / name)
    assert read.one("count(*), avg(score)") == (rows, pytest.approx(mean))
    assert [headline.matches for headline in read.reading.headlines] == [True] * (mean is not None)


def test_a_log_without_samples_is_no_zero(refusal, samples):
    assert "no rows" in refusal(samples / "inspect/header_only_no_samples.json", allow_truncated=True)


@pytest.mark.parametrize(("folder", "rows", "mean"), [("math", 10, 0), ("gsm8k", 3, 1 / 3)])
def test_truncated_lm_eval_output_is_refused_unless_told(reads, refusal, samples, folder, rows, mean):
    assert "truncated" in refusal(samples / "lm-eval" / folder)
    read = reads(samples / "lm-eval" / folder, allow_truncated=True)
    assert read.one("count(*), avg(score)") == (rows, pytest.approx(mean))
