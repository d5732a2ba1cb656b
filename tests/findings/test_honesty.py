"""The sample benchmark, corrected step by step."""

import pytest
from pytest import approx


def test_each_correction_reaches_the_findings(book, cli, samples):
    folder = samples / "honesty"
    cli("record", folder / "runs.jsonl", "--table", "runs", "--outcome", "passed", "-m", "Sweep")
    cli("record", folder / "trajectories.jsonl", "--table", "trajectories", "-m", "Trajectories")
    cli("finding", "record", "overall", "--sql", "SELECT rate(passed) AS rate FROM runs")
    cli("finding", "record", "honesty", "--sql", "SELECT model, rate(passed) AS rate FROM runs GROUP BY ALL")

    def expect(overall, alder, interval):
        [row] = cli("finding", "show", "overall", "--json").json["rows"]
        rates = {
            row["model"]: row["rate"] for row in cli("finding", "show", "honesty", "--json").json["rows"]
        }
        assert (row["rate"]["k"], row["rate"]["n"]) == overall
        assert (rates["alder"]["k"], rates["alder"]["n"]) == alder
        assert (rates["alder"]["low"], rates["alder"]["high"]) == approx(interval, abs=5e-5)
        nutmeg = rates["nutmeg"]
        assert (nutmeg["k"], nutmeg["n"], nutmeg["low"], nutmeg["high"]) == (
            0,
            12,
            0,
            approx(0.2425, abs=5e-5),
        )

    expect((62, 168), (10, 12), (0.5520, 0.9530))

    failed = (
        "(model, latency_ms) IN (SELECT model, latency_ms FROM trajectories "
        "WHERE final_message LIKE 'Request failed%')"
    )
    printed = cli("invalidate", "--table", "runs", "--where", failed, "-m", "Crashes").out
    assert "83.3% [55.2, 95.3]  10/12" in printed
    assert "66.7% [30.0, 90.3]  4/6, 6 invalid" in printed
    expect((45, 151), (4, 6), (0.3000, 0.9032))

    on = ("--table", "runs", "--on", "model,latency_ms")
    regrade = cli("regrade", folder / "regrade.jsonl", *on, "--json").json
    expect((54, 151), (4, 6), (0.3000, 0.9032))

    cli("regrade", folder / "regrade-ambiguous.jsonl", *on, code=2)
    expect((54, 151), (4, 6), (0.3000, 0.9032))

    cli("entry", "new", "--overturns", regrade["name"], "-m", "The regrade was too lenient")
    expect((45, 151), (4, 6), (0.3000, 0.9032))

    [series] = book.finding_over_time("overall")
    assert [point.value.k for point in series.points] == [62, 45, 45, 54, 54, 45, 45]
    assert (
        cli("finding", "show", "overall", "--as-of", regrade["id"], "--json").json["rows"][0]["rate"]["k"]
        == 54
    )


@pytest.fixture
def honesty(book, samples):
    book.record(samples / "honesty" / "runs.jsonl", "runs", outcome="passed")
    book.record(samples / "honesty" / "trajectories.jsonl", "trajectories")
    return book


@pytest.mark.parametrize("join", ["POSITIONAL JOIN trajectories", "JOIN trajectories USING (model)"])
def test_a_positional_or_fan_out_join_is_not_recorded(honesty, cli, ledger_files, join):
    before = ledger_files(honesty)
    refusal = cli(
        "finding", "record", "joined", "--sql", f"SELECT rate(passed) AS r FROM runs {join}", code=2
    )
    assert "trajectories" in refusal.err
    assert ledger_files(honesty) == before
    assert not (honesty.root / "findings" / "joined.md").exists()


def test_a_keyed_join_shows_the_rows_that_it_drops(honesty, cli):
    sql = "SELECT rate(passed) AS r FROM runs JOIN trajectories USING (model, latency_ms)"
    cli("finding", "record", "joined", "--sql", sql)
    assert "6 rows of runs had no match in trajectories" in cli("finding", "show", "joined").out


def test_the_front_matter_can_allow_a_join(honesty, cli):
    sql = "SELECT count(*) AS pairs, rate(passed) AS r FROM runs JOIN trajectories USING (model)"
    cli("finding", "record", "joined", "--sql", sql, "--allow-join", "trajectories")
    assert honesty.finding("joined").rows[0]["pairs"] == 12 * 162
    assert "join not checked" in cli("finding", "show", "joined").out


def test_tau_bench_gives_its_published_figures(book, cli, samples):
    cli(
        "record",
        samples / "tau-bench-airline.json.gz",
        "--table",
        "tau",
        "--key",
        "task_id,trial",
        "--unit",
        "task_id",
    )
    columns = ", ".join(f"pass_all(reward, {k}, task_id) AS pass_{k}" for k in range(1, 5))
    sql = f"SELECT rate(reward) AS rate, average(reward) AS mean, {columns} FROM tau"
    [row] = book.record_finding("airline", sql=sql).report.finding.rows
    assert "84/200" in cli("findings").out
    assert row["mean"].se == approx(0.052216, abs=5e-7)
    assert [row[f"pass_{k}"].estimate for k in range(1, 5)] == approx([0.420, 0.273, 0.220, 0.200], abs=5e-4)
