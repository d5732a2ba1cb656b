import shutil

import pytest

import labbook
from labbook.errors import RefusedError


@pytest.fixture
def rows():
    return lambda book, query, **options: [tuple(row) for row in book.query(query, **options).rows]


@pytest.fixture
def refused(book, ledger_files):
    """Runs an operation that must be refused with nothing written, and gives the message."""

    def attempt(operation, *arguments, **options):
        before = ledger_files(book)
        with pytest.raises(RefusedError) as refusal:
            operation(*arguments, **options)
        assert ledger_files(book) == before
        return str(refusal.value)

    return attempt


@pytest.fixture
def branch(book, tmp_path):
    """Copies the notebook as it stands."""
    return lambda name="other": labbook.open(shutil.copytree(book.root, tmp_path / name))


@pytest.fixture(scope="session")
def merge():
    """What `git merge` does to a ledger: the union of its files."""

    def union(into, source):
        for path in (source.root / "ledger").glob("*/*"):
            if not (target := into.root / path.relative_to(source.root)).exists():
                shutil.copy(path, target)

    return union


@pytest.fixture(params=["small", "large"])
def any_size(request, monkeypatch):
    """Runs a test again with a few rows taking the paths of millions."""
    if request.param == "large":
        monkeypatch.setattr("labbook.tables.stretches.TAIL_ROWS", 3)
        monkeypatch.setattr("labbook.tables.patches.LONG_LIST_BYTES", 0)
        monkeypatch.setattr("labbook.tables.rows._SAVED_ROWS", 0)
