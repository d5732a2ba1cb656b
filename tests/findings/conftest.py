import shutil

import pytest

import labbook

BY_MODEL = "SELECT model, rate(passed) AS rate FROM runs GROUP BY model ORDER BY model"


def _trials(first=0, **passes):
    """Ten trials for each model, of which the first so many pass."""
    return [
        {"model": model, "trial": first + trial, "passed": trial < count}
        for model, count in passes.items()
        for trial in range(10)
    ]


@pytest.fixture(scope="session")
def trials():
    return _trials


@pytest.fixture
def runs(book):
    """A notebook where model a passes 10 of 10, and b 3 of 10."""
    book.record(
        _trials(a=10, b=3), "runs", key=["model", "trial"], outcome="passed", title="Sweep", date="2026-10-26"
    )
    return book


@pytest.fixture
def rates(runs):
    """That notebook with the finding `rates`, a row for each model."""
    runs.record_finding("rates", title="Pass rates", sql=BY_MODEL)
    return runs


@pytest.fixture
def fork(tmp_path):
    """Copies a notebook, and gives the copy with a function that merges its ledger back."""

    def forked(book):
        shutil.copytree(book.root, tmp_path / "fork")

        def merge():
            for path in (tmp_path / "fork" / "ledger").glob("*/*"):
                if not (target := book.root / path.relative_to(tmp_path / "fork")).exists():
                    shutil.copy(path, target)

        return labbook.open(tmp_path / "fork"), merge

    return forked
