import shutil

import pytest

import labbook

RATES = "SELECT model, rate(passed) AS rate FROM runs GROUP BY model ORDER BY model"


@pytest.fixture
def study(book):
    """Model a passes 3 of 4 with one invalid trial, and b passes 1 of 4."""
    outcomes = {"a": [True, True, True, False], "b": [True, False, False, False]}
    rows = [
        {"model": model, "task": task, "passed": passed, "error": None}
        for model, results in outcomes.items()
        for task, passed in enumerate(results)
    ]
    rows.append({"model": "a", "task": 4, "passed": False, "error": "net"})
    book.record(
        rows,
        "runs",
        key="model,task",
        outcome="passed",
        invalid_when="error = 'net'",
        title="Sweep",
        date="2026-01-01",
    )
    book.record_finding("rates", sql=RATES, title="Pass rates", date="2026-01-02")
    return book


@pytest.fixture
def fell(study, tmp_path):
    """Takes the finding's number away, in one of three ways."""

    def withdrawn():
        study.new_entry("Wrong query", overturns="2026-01-02")

    def broken():
        study.record([{"model": "a", "task": 9, "passed": 7}], "runs")

    def contested():
        clone = labbook.open(shutil.copytree(study.root, tmp_path / "clone"))
        for least, book in enumerate((study, clone)):
            book.record_finding(
                "rates", sql=RATES.replace("runs", f"runs WHERE task > {least}"), title="Rates"
            )
        shutil.copytree(clone.root / "ledger", study.root / "ledger", dirs_exist_ok=True)

    return lambda how: {"withdrawn": withdrawn, "broken": broken, "contested": contested}[how]()
