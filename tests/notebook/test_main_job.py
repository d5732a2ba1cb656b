"""Record, find, overturn and republish, on the example and on real samples."""

import html
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

import labbook

REPOSITORY = Path(__file__).parents[2]
CRASHES = """(model, latency_ms) IN
    (SELECT (model, latency_ms) FROM trajectories WHERE final_message LIKE 'Request failed%')"""


def words_on(page):
    content = page.read_text().partition("<article")[2].partition("</article>")[0]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", content)).split())


def overturn_the_example(run, folder):
    run("init", folder, "--example")
    run("-C", folder, "build")
    assert "101/120" in words_on(folder / "site/index.html")
    assert "VERDICT FLIPPED" in run("-C", folder, "entry", "new", "--overturns", "2026-10-26", "-m", "Cached")
    run("-C", folder, "build")
    home = words_on(folder / "site/index.html")
    assert "41/60" in home
    assert not any(old in home for old in ("101/120", "84.2", "22.5"))
    old_entry = words_on(next(folder.glob("site/entries/2026-10-26-second-sweep*/index.html")))
    assert "overturned" in old_entry.lower()
    assert "Sixty more tasks" in old_entry
    assert "101/120" in run("-C", folder, "sql", "--as-of", "2026-10-26", "FROM findings.pass_rate")


def test_overturning_the_example_changes_the_site(cli, tmp_path):
    overturn_the_example(lambda *arguments: cli(*arguments).out, tmp_path / "demo")


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_does_the_main_job(source, tmp_path, git):
    def call(*command):
        return subprocess.run(command, cwd=tmp_path, check=True, stdout=subprocess.PIPE, text=True).stdout

    if source == "wheel":
        call(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, REPOSITORY)
        package = next(tmp_path.glob("*.whl"))
    elif (REPOSITORY / ".git").exists():
        package = f"git+{REPOSITORY.as_uri()}@{git(REPOSITORY, 'rev-parse', 'HEAD').strip()}"
    else:
        pytest.skip("this is not a git checkout")
    # The new environment borrows the dependencies, so that the test needs no network.
    call(sys.executable, "-m", "venv", "--without-pip", "env")
    python = tmp_path / "env/bin/python"
    (next(tmp_path.glob("env/lib/*/site-packages")) / "borrowed.pth").write_text(
        sysconfig.get_path("purelib")
    )
    call(python, "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--ignore-installed", package)
    assert call(python, "-c", "import labbook; print(labbook.__file__)").startswith(str(tmp_path))
    overturn_the_example(lambda *arguments: call(tmp_path / "env/bin/labbook", *arguments), tmp_path / "demo")


def test_the_site_follows_each_correction_of_the_honesty_sample(book, cli, samples):
    folder, everything = samples / "honesty", {"62/168", "45/151", "54/151", "10/12", "4/6"}

    def published():
        cli("build")
        home = words_on(book.root / "site/index.html")
        return {figure for figure in everything if re.search(rf"\b{figure}\b", home)}

    cli("record", folder / "runs.jsonl", "--table", "runs", "--outcome", "passed")
    cli("record", folder / "trajectories.jsonl", "--table", "trajectories")
    cli("finding", "record", "overall", "--sql", "SELECT rate(passed) AS rate FROM runs")
    cli("finding", "record", "alder", "--sql", "SELECT rate(passed) AS rate FROM runs WHERE model = 'alder'")
    assert published() == {"62/168", "10/12"}
    cli("invalidate", "--table", "runs", "--where", CRASHES)
    assert published() == {"45/151", "4/6"}
    regrade = cli(
        "regrade", folder / "regrade.jsonl", "--table", "runs", "--on", "model,latency_ms", "--json"
    )
    assert published() == {"54/151", "4/6"}
    cli("regrade", folder / "regrade-ambiguous.jsonl", "--table", "runs", "--on", "model,latency_ms", code=2)
    cli("entry", "new", "--overturns", regrade.json["id"], "-m", "The regrade was wrong")
    assert published() == {"45/151", "4/6"}


def test_tau_bench_is_published_as_it_is(book, cli, samples):
    cli("record", samples / "tau-bench-airline.json.gz", "--table", "tau", "--key", "task_id,trial")
    cli("finding", "record", "airline", "--sql", "SELECT rate(reward) AS rate FROM tau")
    cli("build")
    assert "84/200" in words_on(book.root / "site/index.html")


def test_status_lists_what_waits_and_restores_only_what_is_missing(cli, tmp_path, monkeypatch):
    book = labbook.init(tmp_path / "demo", example=True)
    monkeypatch.chdir(book.root)
    assert "Nothing waits" in cli("status").out
    book.new_entry("Cached", overturns="2026-10-26")
    book.invalidate("trials", "task = 7")
    edited, lost, *_ = sorted(book.root.glob("entries/*.md"))
    edited.write_text(edited.read_text() + "More.\n")
    content = lost.read_text()
    lost.unlink()
    Path("queries/gain.sql").write_text("SELECT 1")
    status = book.status()
    assert [(concern.subject, concern.state) for concern in status.unsigned] == [
        (f"entries/{edited.name}", "edited"),
        (f"entries/{lost.name}", "missing"),
        ("finding gain", "edited"),
    ]
    assert [concern.state for concern in status.unsettled] == ["needs review", "numbers moved"]
    assert "trials: 2 invalid trials" in cli("status").out
    assert cli("status", "--restore", "--json").json["restored"] == [f"entries/{lost.name}"]
    assert (lost.read_text(), edited.read_text().endswith("More.\n")) == (content, True)


def test_a_cached_number_does_not_outlive_a_change_to_the_code(book, process, tmp_path):
    book.record([{"passed": True}, {"passed": False}], "runs")
    book.record_finding("passes", sql="SELECT rate(passed) AS rate FROM runs")
    checkout = shutil.copytree(Path(labbook.__file__).parent, tmp_path / "checkout" / "labbook")

    def method():
        shown = process("finding", "show", "passes", "--json", env={"PYTHONPATH": str(checkout.parent)})
        return shown.json["rows"][0]["rate"]["method"]

    assert method() == "Wilson"
    formula = checkout / "stats" / "rates.py"
    formula.write_text(formula.read_text().replace('"Wilson', '"Mended Wilson'))
    assert method() == "Mended Wilson"
