import csv
import json
import math
import shutil
import subprocess
import sys
import zipfile
from hashlib import sha256
from pathlib import Path
from urllib.parse import unquote

import duckdb
import pytest

import labbook
from labbook.findings.spreadsheet import safe_cell

TARGETS = {"duckdb": "out.duckdb", "parquet": "out", "csv": "out", "eln": "out.eln"}


def ask(path, sql):
    with duckdb.connect(str(path), read_only=True) as client:
        return client.execute(sql).fetchall()


def read_csv(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_the_database_stands_alone_with_rows_history_ledger_findings_and_heads(study, cli, tmp_path):
    wrong = study.record([{"model": "c", "task": 0, "passed": True}], "runs")
    head = study.new_entry("No such model", overturns=wrong.name)
    path = tmp_path / "out.duckdb"
    assert cli("export", "duckdb", path, "--json").json["rows"]["runs"] == 8
    shutil.rmtree(study.root / "ledger")
    shutil.rmtree(study._cache.folder)
    assert ask(path, "SELECT count(*), sum(passed::INT) FROM runs") == [(8, 4)]
    assert ask(path, "SELECT model, task FROM invalid.runs") == [("a", 4)]
    assert ask(path, "SELECT _status FROM history.runs WHERE model = 'c'") == [("withdrawn",)]
    assert ask(path, "SELECT model, rate.estimate, rate.invalid FROM findings.rates") == [
        ("a", 0.75, 1),
        ("b", 0.25, 0),
    ]
    assert ask(path, "SELECT count(*) FROM ledger.links") == [(1,)]
    assert ask(path, "SELECT count(*) FROM ledger.entries WHERE title = 'Sweep'") == [(1,)]
    assert ask(path, "SELECT heads FROM about.export") == [([head.id],)]
    assert ask(path, "SELECT name, key FROM about.tables") == [("runs", ["model", "task"])]


def test_as_of_gives_what_stood_then(study):
    then = study.entries()[-1]
    study.record([{"model": "c", "task": 0, "passed": True}], "runs")
    study.export("duckdb", "out.duckdb", as_of="2026-01-02")
    assert ask("out.duckdb", "SELECT count(*) FROM findings.rates") == [(2,)]
    assert ask("out.duckdb", "SELECT heads, as_of FROM about.export") == [([then.id], then.name)]


def test_a_client_that_holds_the_database_blocks_nothing(study):
    study.export("duckdb", "out.duckdb")
    script = "import duckdb; c = duckdb.connect('out.duckdb'); c.sql('DELETE FROM runs'); print(flush=True); input()"
    with subprocess.Popen(
        [sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as holder:
        holder.stdout.readline()
        study.record([{"model": "c", "task": 0, "passed": True}], "runs")
        study.export("duckdb", "out.duckdb")
        assert ask("out.duckdb", "SELECT count(*) FROM runs") == [(9,)]
        holder.communicate(b"\n")
    assert ask("out.duckdb", "SELECT count(*) FROM runs") == [(9,)]


@pytest.mark.parametrize("how", ["withdrawn", "broken", "contested"])
def test_a_finding_that_fell_is_listed_and_carries_no_number(study, cli, fell, how):
    cli("export", "csv", "out")
    assert read_csv("out/findings/rates.csv")[0]["rate"] == "0.75"
    fell(how)
    assert "Left out findings.rates" in cli("export", "csv", "out").err
    assert not Path("out/findings/rates.csv").exists()
    assert json.loads(Path("out/export.json").read_text())["findings"][0]["status"] == how
    study.export("duckdb", "out.duckdb")
    assert ask("out.duckdb", "SELECT status, verdict FROM about.findings") == [(how, None)]
    assert ask("out.duckdb", "SELECT * FROM duckdb_tables() WHERE schema_name = 'findings'") == []
    cli("export", "csv", "one.csv", "--finding", "rates", code=1)


def test_a_contested_table_gives_no_rows(study, tmp_path):
    other = labbook.open(shutil.copytree(study.root, tmp_path / "clone"))
    for book, passed in ((study, True), (other, False)):
        book.record([{"model": "c", "task": 0, "passed": passed}], "runs")
    shutil.copytree(other.root / "ledger", study.root / "ledger", dirs_exist_ok=True)
    exported = study.export("parquet", "out")
    assert (set(exported.rows), set(exported.left_out)) == (
        {"ledger.entries", "ledger.links"},
        {"runs", "findings.rates"},
    )


def test_each_parquet_file_is_stamped_and_keeps_its_types(book):
    book.record([{"id": "007", "big": 10**20 + 1, "steps": [{"tool": "ls"}], "empty": None}], "t")
    book.record_finding(
        "odd", sql="SELECT big, steps, empty, DATE '2026-01-02' AS day, 1.50 AS d FROM t", title="Odd"
    )
    exported = book.export("parquet", "out")
    expected = [(10**20 + 1, [{"tool": "ls"}], None)]
    for name in ("tables/t", "findings/odd"):
        assert duckdb.sql(f"SELECT big, steps, empty FROM 'out/{name}.parquet'").fetchall() == expected
    ((stamp,),) = duckdb.sql("SELECT value FROM parquet_kv_metadata('out/tables/t.parquet')").fetchall()
    assert json.loads(stamp)["heads"] == list(exported.heads)
    book.export("duckdb", "out.duckdb")
    assert ask("out.duckdb", "SELECT big, steps, empty FROM t") == expected


def test_no_csv_cell_or_header_becomes_a_formula(book):
    texts = [
        "=1+1",
        "+x",
        "-x",
        "@x",
        "\tx",
        " =x",
        "\u3000\uff1dx",
        "a\r=x",
        "a,=x",
        "-1.5",
        "-1+1",
        "plain",
    ]
    rows = [
        {"n": -n, "=name": text, "list": [text], "x": -0.1 if n else -math.inf}
        for n, text in enumerate(texts)
    ]
    book.record(rows, "t", verbatim=True, title="=title")
    book.record_finding("cells", sql='SELECT n, "=name" FROM t ORDER BY n DESC', title="Cells")
    book.export("csv", "out")
    for name in ("tables/t", "history/t", "findings/cells"):
        found = read_csv(f"out/{name}.csv")
        assert [row["'=name"] for row in found] == [safe_cell(text) for text in texts]
        assert (found[0]["'=name"], found[1]["n"]) == ("'=1+1", "-1")
    assert json.loads(read_csv("out/tables/t.csv")[0]["list"]) == ["=1+1"]
    assert [row["x"] for row in read_csv("out/tables/t.csv")[:2]] == ["'-inf", "-0.1"]
    assert "'=title" in [row["title"] for row in read_csv("out/notebook/entries.csv")]


def test_one_table_may_be_one_file(study, cli):
    assert "--table" in cli("export", "csv", "runs.csv", code=2).err
    assert "There are: runs" in cli("export", "csv", "runs.csv", "--table", "rums", code=2).err
    cli("export", "csv", "runs.csv", "--table", "runs")
    assert len(read_csv("runs.csv")) == 8
    cli("export", "csv", "runs.csv", "--finding", "rates", code=2)
    cli("export", "csv", "runs.csv", "--finding", "rates", "--force")
    assert len(read_csv("runs.csv")) == 2
    for _ in range(2):
        cli("export", "parquet", "runs.parquet", "--table", "runs")


@pytest.mark.parametrize("format", TARGETS)
def test_an_export_replaces_an_earlier_one_but_no_file_of_the_users_and_never_the_ledger(
    study, cli, ledger_files, format
):
    target, before = Path(TARGETS[format]), ledger_files(study)
    for _ in range(2):
        cli("export", format, target)
    mine = target / "notes.txt" if target.is_dir() else target
    mine.write_text("mine")
    cli("export", format, target, code=2)
    Path("link").symlink_to("ledger")
    assert "inside ledger/" in cli("export", format, "link" / target, "--force", code=2).err
    assert (mine.read_text(), ledger_files(study)) == ("mine", before)


@pytest.mark.parametrize("format", TARGETS)
def test_an_export_that_is_cut_short_leaves_the_earlier_one(study, cli, monkeypatch, format):
    def files():
        return {path: path.read_bytes() for path in Path("exports").rglob("*") if path.is_file()}

    def fail(_):
        raise OSError(28, "No space left on device")

    cli("export", format, f"exports/{TARGETS[format]}")
    before = files()
    study.new_entry("Later")
    monkeypatch.setattr("os.fsync", fail)
    assert "No space" in cli("export", format, f"exports/{TARGETS[format]}", code=2).err
    assert files() == before


@pytest.mark.parametrize("format", TARGETS)
def test_an_empty_notebook_can_be_exported(book, format):
    assert book.export(format, TARGETS[format]).rows["ledger.links"] == 0


def test_the_eln_archive_describes_its_files_and_its_ledger_verifies(study, cli, tmp_path):
    Path("my plot.svg").write_text("<svg/>")
    claim = study.new_entry(
        "Claim", body='<script> {{ finding("rates", model="a").rate.value }}', attach="my plot.svg"
    )
    study.run_command("true")
    study.record([{"model": "a", "task": 4, "passed": False}], "runs")
    study.new_entry("Too early", overturns=claim.name)
    cli("export", "eln", "study.eln", "--licence", "https://example.invalid/terms")
    with zipfile.ZipFile("study.eln") as archive:
        assert {name.partition("/")[0] for name in archive.namelist()} == {"study"}
        archive.extractall(tmp_path)
    root = tmp_path / "study"
    graph = {
        entity["@id"]: entity
        for entity in json.loads((root / "ro-crate-metadata.json").read_text())["@graph"]
    }
    described = [entity for entity in graph.values() if entity["@type"] == "File"]
    assert {"findings/rates.csv", "tables/runs.csv"} < {entity["@id"] for entity in described}
    for entity in described:
        assert sha256((root / unquote(entity["@id"])).read_bytes()).hexdigest() == entity["sha256"]
    entry = next(entity for entity in graph.values() if entity.get("identifier") == claim.id)
    assert entry["name"].startswith("[overturned") and len(entry["hasPart"]) == 2
    assert "&lt;script&gt; 75.0% (now 60.0%)" in entry["text"]
    assert graph["./"]["license"] == {"@id": "https://example.invalid/terms"}
    assert labbook.open(root).finding("rates").rows == study.finding("rates").rows
    cli("-C", root, "verify")


def test_the_rocrate_package_reads_the_eln_archive(study, tmp_path):
    crates = pytest.importorskip("rocrate.rocrate")
    study.export("eln", "study.eln")
    shutil.unpack_archive("study.eln", tmp_path, "zip")
    crate = crates.ROCrate(tmp_path / "study")
    assert {"Sweep", "runs.csv", "Ledger"} < {entity["name"] for entity in crate.data_entities}
