"""One virtual environment for each tool, byte-compiled, outside the repository."""

import shutil
import subprocess
import sys
import tempfile
from functools import cache
from importlib.metadata import distributions
from pathlib import Path

REPOSITORY = Path(__file__).parents[2]
# Trackio only stores a file, so pandas reads it back.
_PEERS = {
    "mlflow": ["mlflow"],
    "trackio": ["trackio", "pandas", "pyarrow"],
    "dvc": ["dvc"],
    "duckdb": ["duckdb"],
    "mkdocs": ["mkdocs<2", "mkdocs-material"],
    "zensical": ["zensical"],
}


@cache
def environment(work: Path, name: str) -> Path:
    """Its bin folder. A peer's is made once, and labbook's again for each commit."""
    folder = work / "environments" / name
    stamp, wanted = folder / "installed", head() if name == "labbook" else " ".join(_PEERS[name])
    if not stamp.exists() or stamp.read_text() != wanted:
        print(f"Installing {name}", file=sys.stderr)
        _uv("venv", "--allow-existing", "--python", sys.executable, folder)
        with tempfile.TemporaryDirectory() as scratch:
            packages = (
                ["--reinstall-package", name, _wheel(Path(scratch))] if name == "labbook" else _PEERS[name]
            )
            _uv("pip", "install", "--python", folder, "--compile-bytecode", "--link-mode", "copy", *packages)
        stamp.write_text(wanted)
    return folder / "bin"


def version(programs: Path, package: str) -> str:
    places = [str(place) for place in programs.parent.glob("lib/*/site-packages")]
    return next(iter(distributions(name=package, path=places))).version


@cache
def head() -> str:
    return subprocess.check_output(["git", "rev-parse", "--short", "HEAD"], cwd=REPOSITORY, text=True).strip()


def _wheel(scratch: Path) -> Path:
    subprocess.run(["git", "archive", "-o", scratch / "source.zip", head()], cwd=REPOSITORY, check=True)
    shutil.unpack_archive(scratch / "source.zip", scratch / "source")
    _uv("build", "--wheel", "--out-dir", scratch, scratch / "source")
    return next(scratch.glob("*.whl"))


def _uv(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *arguments], check=True)
