import signal
import threading

import pytest

import labbook

NOISY_SUM = (
    "SELECT sum(1 / (n + trial + {})) AS total, rate(passed) AS rate FROM runs, range(1, 9000) AS steps(n)"
)


def test_findings_run_together_give_the_digits_that_each_gives_alone(runs, monkeypatch, tmp_path):
    for number in range(6):
        runs.record_finding(
            f"f{number}",
            title="Sum",
            sql=NOISY_SUM.format(number),
            claim="exceeds(rate, 0.1)",
            allow_joins=["steps"],
        )
    alone = [runs.finding(f"f{number}") for number in range(6)]
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "another-cache"))
    together = labbook.open(runs.root).findings()
    assert [(f.rows, f.verdict) for f in together] == [(f.rows, "supported") for f in alone]


def test_one_that_breaks_leaves_the_others_standing(rates, trials):
    rates.record_finding(
        "few", title="Few", sql="SELECT if(count(*) > 20, error('too many'), 1) AS one FROM runs"
    )
    rates.record(trials(c=5), "runs")
    assert {f.name: f.status for f in rates.findings()} == {"few": "broken", "rates": "current"}


def test_ctrl_c_stops_all_that_are_running(book):
    for number in range(3):
        slow = f"SELECT sum(hash(n + {number})) AS total FROM later, range(20000000000) AS steps(n)"
        book.record_finding(f"f{number}", title="Slow", sql=slow, allow_joins=["steps"])
    book.record([{"x": 1}], "later")
    ctrl_c = threading.Timer(1, signal.pthread_kill, [threading.get_ident(), signal.SIGINT])
    before = set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt):
        ctrl_c.start()
        book.findings()
    for thread in set(threading.enumerate()) - before:
        thread.join(5)
        assert not thread.is_alive()
    assert not list(book._cache.folder.glob("findings/results/*")), "one ran to its end"
