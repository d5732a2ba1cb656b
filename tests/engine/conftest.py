import random

import pytest

import labbook
from labbook.engine import Mode


@pytest.fixture(scope="session")
def trials():
    """Three models on ten tasks, three epochs each. One trial of ash and two of elm never happened."""
    draw = random.Random(7)
    lost = {("ash", 0, 0), ("elm", 4, 1), ("elm", 5, 2)}
    return [
        {
            "model": model,
            "task": task,
            "epoch": epoch,
            "passed": draw.random() < skill,
            "score": round(draw.gauss(10 * skill + task, 1), 3),
            "error": "net" if (model, task, epoch) in lost else None,
            "tags": ["a", "b"],
        }
        for model, skill in (("ash", 0.15), ("elm", 0.5), ("oak", 0.9))
        for task in range(10)
        for epoch in range(3)
    ]


@pytest.fixture(scope="session")
def lab(tmp_path_factory, session_home, trials):
    """A notebook that tests only read."""
    book = labbook.init(tmp_path_factory.mktemp("engine") / "lab")
    book.record(
        trials, "runs", key="model,task,epoch", outcome="passed", unit="task", invalid_when="error = 'net'"
    )
    flat = [
        {"model": ("ash", "elm", "oak")[i % 3], "i": i, "passed": i % 4 == 0, "x": i / 7} for i in range(30)
    ]
    book.record(flat, "flat", outcome="passed")
    models = [("ash", "small", 1), ("elm", "small", 2), ("oak", "large", 3)]
    book.record(
        [dict(zip(("model", "family", "price"), row, strict=True)) for row in models], "models", key="model"
    )
    book.record_finding("board", title="Board", sql="SELECT model, rate(passed) AS r FROM runs GROUP BY ALL")
    return book


@pytest.fixture(scope="session")
def find(lab):
    """Runs a query under a finding's rules."""
    return lambda sql, book=lab: book.query(sql, mode=Mode.FINDING)


@pytest.fixture(scope="session")
def value(find, lab):
    def only_cell(sql, book=lab):
        [(cell,)] = find(sql, book).rows
        return cell

    return only_cell
