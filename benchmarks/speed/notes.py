"""One note, as a whole process."""

from functools import cache, partial
from pathlib import Path

from benchmarks.speed.bench import Bench
from benchmarks.speed.drivers.jobs import NOTE
from benchmarks.speed.fixtures import signing_repository
from benchmarks.speed.report import Goal, Race, races_table
from benchmarks.speed.timing import Sample, expect


def run(bench: Bench) -> str:
    folder = cache(bench.folder)
    book = bench.notebook("book")
    repository = cache(lambda: signing_repository(bench, folder("git")))
    project = cache(lambda: dvc_project(bench, "dvc"))

    def labbook(number: int) -> Sample:
        sample = bench.labbook(book, "entry", "new", "-m", f"Note {number}", "-m", NOTE)
        expect("labbook", NOTE in bench.labbook(book, "entry", "show", "last").output, True)
        return sample

    def tracker(tool: str, store: list[str], number: int) -> Sample:
        place = folder("-".join([tool, *store]))
        sample = bench.driver(tool, place, "note", *store, f"Note {number}")
        if number == bench.repeats:
            stored = bench.driver(tool, place, "titles", *store).answer
            expect(tool, stored, sorted(f"Note {each}" for each in range(number + 1)))
        return sample

    def dvc(number: int) -> Sample:
        (note := project() / f"note-{number}.md").write_text(f"Note {number}\n\n{NOTE}\n")
        sample = bench.tool("dvc", project(), "add", "--quiet", note.name)
        expect("DVC", len(dvc_objects(project())), number + 1)
        return sample

    def git(number: int) -> Sample:
        sample = bench.run(repository(), "git", "commit", "--allow-empty", "-m", f"Note {number}", "-m", NOTE)
        expect(
            "git", bench.run(repository(), "git", "log", "-1", "--format=%G? %s").output, f"G Note {number}\n"
        )
        return sample

    samples = bench.race(
        {
            "labbook": labbook,
            "Trackio": partial(tracker, "trackio", []),
            "MLflow on SQLite": partial(tracker, "mlflow", ["SQLite"]),
            "MLflow on files": partial(tracker, "mlflow", ["files"]),
            "DVC": dvc,
            "git commit, signed": git,
        }
    )
    return races_table([Race("One note, whole process", samples, [Goal(("Trackio", "MLflow", "DVC"), 3)])])


def dvc_project(bench: Bench, name: str) -> Path:
    """Without git, which is faster. The settings are written first, so that not even `init` asks for updates."""
    settings = bench.work / "home/.config/dvc/config"
    settings.parent.mkdir(parents=True, exist_ok=True)
    settings.write_text(
        f"[core]\nanalytics = false\ncheck_update = false\nsite_cache_dir = {bench.work / 'scratch/dvc-state'}\n"
    )
    bench.tool("dvc", folder := bench.folder(name), "init", "--no-scm", "--quiet")
    return folder


def dvc_objects(project: Path) -> list[Path]:
    return list(project.glob(".dvc/cache/files/md5/*/*"))
