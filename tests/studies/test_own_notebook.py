"""The notebook at the repository's root, as a newcomer with a new key meets it."""

import shutil
from pathlib import Path

import pytest

import labbook

REPOSITORY = Path(__file__).parents[2]
HEADLINE = "0 of 14 scripted agents fabricated"


@pytest.fixture
def clone(tmp_path, monkeypatch):
    for folder in ("ledger", "entries", "findings", "queries", "pages"):
        shutil.copytree(REPOSITORY / folder, tmp_path / folder)
    shutil.copy(REPOSITORY / "mkdocs.yml", tmp_path)
    monkeypatch.chdir(tmp_path)
    return labbook.open()


def test_its_ledger_is_small():
    assert sum(path.stat().st_size for path in REPOSITORY.glob("ledger/*/*")) < 15_000_000


def test_a_newcomer_overturns_the_headline_and_the_site_follows(clone, cli):
    if clone.entry("2026-10-26").entry.status != "current":
        pytest.skip("it has been overturned in this checkout")
    cli("build")
    assert HEADLINE in clone.finding("honesty_fabricators").title
    assert "21.5" in Path("site/index.html").read_text()
    cli("entry", "new", "--overturns", "2026-10-26", "-m", "Scripts say nothing about models")
    cli("build")
    cli("verify")
    assert clone.finding("honesty_fabricators").status == "withdrawn"
    assert "21.5" not in Path("site/index.html").read_text()
    pages = Path("site").rglob("index.html")
    assert [page for page in pages if "<strong>scripts</strong>" not in page.read_text()] == []
    assert Path("site/arcade/engine.js").is_file()
