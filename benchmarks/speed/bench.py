"""Where the tools run, and how they are started."""

import json
import os
import shutil
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks.speed.environments import environment
from benchmarks.speed.timing import Attempt, Sample, measure, race

DRIVERS = Path(__file__).parent / "drivers"
PEERS = ("mlflow", "trackio", "dvc", "git", "duckdb", "mkdocs", "zensical")
_OFFLINE = {
    "DO_NOT_TRACK": "1",
    "DVC_NO_ANALYTICS": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
    "MLFLOW_DISABLE_AGENT_HINT": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
}
_AUTHOR = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "Benchmark"), ("EMAIL", "benchmark@example.org"))
}


@dataclass(frozen=True)
class Sizes:
    large_rows: int = 778_240
    runs: int = 500
    batches: int = 10_000
    site_entries: int = 1_000
    entries: tuple[int, ...] = (100, 1_000, 10_000)
    findings: int = 50
    corrections: int = 200
    wide_rows: int = 5_000
    huge_rows: int = 100_000_000


@dataclass(frozen=True)
class Bench:
    work: Path
    repeats: int = 5
    peers: Collection[str] = PEERS
    sizes: Sizes = Sizes()
    installed: Mapping[str, Path] = field(default_factory=dict)
    """Bin folders to use in place of environments of our own."""
    warm_up: bool = True

    @property
    def few_goes(self) -> int:
        """For slow work, whose time is far from any goal."""
        return min(self.repeats, 3)

    @property
    def many_goes(self) -> int:
        """For short work, whose time is close to a goal."""
        return 5 * self.repeats - 4

    def programs(self, tool: str) -> Path:
        return self.installed.get(tool) or environment(self.work, tool)

    def variables(self, folder: Path) -> dict[str, str]:
        """A home of its own and little else, so no token or setting of the user's reaches a tool."""
        (home := self.work / "home").mkdir(parents=True, exist_ok=True)
        own = {"HOME": home, "XDG_CACHE_HOME": self.cache_of(folder), "TRACKIO_DIR": folder / "trackio"}
        usual = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8"} | _OFFLINE | _AUTHOR
        return usual | {name: str(path) for name, path in own.items()}

    def run(
        self,
        folder: Path,
        *command: str | Path,
        memory_cap: int | None = None,
        variables: Mapping[str, str] | None = None,
    ) -> Sample:
        os.sync()  # Or a tool that calls fsync would pay for what the one before it left unwritten.
        return measure(command, folder, {**self.variables(folder), **(variables or {})}, memory_cap)

    def tool(self, name: str, folder: Path, *arguments: str | Path, **options: Any) -> Sample:
        return self.run(folder, self.programs(name) / name, *arguments, **options)

    def labbook(self, folder: Path, *arguments: str | Path, **options: Any) -> Sample:
        return self.tool("labbook", folder, *arguments, **options)

    def script(self, folder: Path, script: str) -> str:
        """The output of a shell script, which may call labbook."""
        path = f"{self.programs('labbook')}{os.pathsep}{os.environ['PATH']}"
        return self.run(folder, "sh", "-ec", script, variables={"PATH": path}).output

    def driver(self, tool: str, folder: Path, job: str, *arguments: Any, script: str | None = None) -> Sample:
        """Calls a function of drivers/with_TOOL.py in the tool's own Python."""
        path = DRIVERS / f"{script or 'with_' + tool}.py"
        return self.run(folder, self.programs(tool) / "python", path, job, json.dumps(arguments, default=str))

    def race(
        self, attempts: Mapping[str, Attempt], *, goes: int | None = None, warm_up: bool = True
    ) -> dict[str, Sample]:
        """An attempt's name starts with its tool's."""
        wanted = {
            n: a for n, a in attempts.items() if n.split()[0].rstrip(",").lower() in ("labbook", *self.peers)
        }
        return race(wanted, goes or self.repeats, warm_up=self.warm_up and warm_up)

    def folder(self, name: str, copy_of: Path | None = None) -> Path:
        """A new one, with nothing cached for it."""
        folder = self.work / "scratch" / name
        shutil.rmtree(folder, ignore_errors=True)
        self.forget(folder)
        if copy_of:
            return Path(shutil.copytree(copy_of, folder, copy_function=_link_or_copy))
        folder.mkdir(parents=True)
        return folder

    def notebook(self, name: str) -> Path:
        self.labbook(folder := self.folder(name), "init")
        return folder

    def fixture(self, name: str, fill: Callable[[Path], object], copy_of: Path | None = None) -> Path:
        """An input that is slow to make, kept for later runs."""
        kept = self.work / "fixtures" / name
        if not kept.exists():
            fill(folder := self.folder(f"making-{name}", copy_of))
            kept.parent.mkdir(exist_ok=True)
            folder.rename(kept)
        return kept

    def cache_of(self, folder: Path) -> Path:
        return self.work / "scratch" / "caches" / folder.name

    def forget(self, folder: Path) -> None:
        shutil.rmtree(self.cache_of(folder), ignore_errors=True)

    def clean(self) -> None:
        shutil.rmtree(self.work / "scratch", ignore_errors=True)


def _link_or_copy(source: str, target: str) -> None:
    """labbook never writes into these files, so a copy of a notebook may share them."""
    shared = source.split("/")[-2] in ("records", "objects", "entries")
    (os.link if shared else shutil.copy)(source, target)
