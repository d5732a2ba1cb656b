"""Recording one large CSV file, and a rate by group from it."""

import filecmp
import json
import shutil
from functools import partial
from pathlib import Path

from benchmarks.speed.bench import Bench
from benchmarks.speed.fixtures import counts_in, make, rate_query
from benchmarks.speed.notes import dvc_objects, dvc_project
from benchmarks.speed.report import Goal, Race, races_table
from benchmarks.speed.timing import Sample, expect

_STORE = "files"  # MLflow starts sooner on it than on SQLite.


def run(bench: Bench) -> str:
    rows = bench.sizes.large_rows
    source = bench.fixture(f"episodes-{rows}", lambda folder: make(bench, folder, "episodes", rows))
    file, right = source / "episodes.csv", json.loads((source / "counts.json").read_text())
    stores: dict[str, Path] = {}

    def ask(tool: str, *question: str) -> Sample:
        if tool == "labbook":
            sample = bench.labbook(stores[tool], *rate_query("episodes", "policy", "won"))
        else:
            sample = bench.driver(tool, stores[tool], *question)
        expect(tool, counts_in(sample) if tool == "labbook" else sample.answer, right)
        return sample

    def ask_duckdb(_: int) -> Sample:
        return ask("duckdb", "counts", "episodes.parquet", "policy", "won")

    def labbook(rules: list[str], _: int) -> Sample:
        book = stores["labbook"] = bench.notebook("book")
        sample = bench.labbook(book, "record", file, "--table", "episodes", "--outcome", "won", *rules)
        ask("labbook")
        return sample

    def duckdb(number: int) -> Sample:
        stores["duckdb"] = bench.folder("duckdb")
        sample = bench.driver("duckdb", stores["duckdb"], "record", file)
        ask_duckdb(number)
        return sample

    def mlflow(number: int) -> Sample:
        folder = stores["mlflow"] = bench.folder("mlflow")
        sample = bench.driver("mlflow", folder, "record", _STORE, file)
        if number == 0:
            expect("MLflow", bench.driver("mlflow", folder, "count", _STORE, sample.answer).answer, rows)
        return sample

    def trackio(_: int) -> Sample:
        folder = stores["trackio"] = bench.folder("trackio")
        sample = bench.driver("trackio", folder, "keep", file)
        expect("Trackio", filecmp.cmp(next(folder.rglob(file.name)), file, shallow=False), True)
        return sample

    def dvc(_: int) -> Sample:
        project = dvc_project(bench, "dvc")
        shutil.copy(file, project)
        sample = bench.tool("dvc", project, "add", "--quiet", file.name)
        expect("DVC", filecmp.cmp(*dvc_objects(project), file, shallow=False), True)
        return sample

    recording = bench.race(
        {
            "labbook": partial(labbook, []),
            "labbook with a key": partial(labbook, ["--key", "episode"]),
            "MLflow": mlflow,
            "DuckDB": duckdb,
            "Trackio, unparsed": trackio,
            "DVC, unparsed": dvc,
        }
    )
    kept = bench.driver("mlflow", stores["mlflow"], "keep", _STORE, file).answer if "mlflow" in stores else ""
    asking = bench.race(
        {
            "labbook": lambda _: ask("labbook"),
            "Trackio": lambda _: ask("trackio", "rates"),
            "MLflow": lambda _: ask("mlflow", "rates", _STORE, kept),
            "DuckDB": ask_duckdb,
        }
    )
    work = f"Record {rows:,} rows, {file.stat().st_size / 1e6:.0f} MB of CSV, as a table"
    return races_table(
        [
            Race(work, recording, [Goal(("MLflow",), 3), Goal(("DuckDB",), 1 / 1.3)]),
            Race("A rate by policy from it, whole process", asking, [Goal(("Trackio",), 2)]),
        ],
        memory=True,
    )
