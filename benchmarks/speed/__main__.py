"""python -m benchmarks.speed [PART...] prints Markdown tables. With no part it runs all but `huge`."""

import argparse
import fcntl
import os
import platform
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.speed import environments
from benchmarks.speed.bench import PEERS, Bench, Sizes
from benchmarks.speed.parts import PARTS
from benchmarks.speed.timing import FailedError


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument(
        "--work",
        type=Path,
        default=Path(tempfile.gettempdir(), "labbook-speed"),
        help="holds the environments and inputs between runs (default: %(default)s)",
    )
    parser.add_argument("--repeats", type=int, default=5, help="goes at each work; close races get more")
    parser.add_argument(
        "--entries",
        type=int,
        nargs="+",
        default=Sizes.entries,
        help="the long notebooks (default: %(default)s)",
    )
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS, help="only these; or none")
    parser.add_argument("--here", action="store_true", help="time this Python's labbook, not a wheel of HEAD")
    given = parser.parse_args()
    if unknown := set(given.parts) - PARTS.keys():
        parser.error(f"no part is called {', '.join(sorted(unknown))}")
    if given.repeats < 1:
        parser.error("--repeats must be at least 1")
    installed = {"labbook": Path(sys.executable).parent} if given.here else {}
    bench = Bench(
        given.work.resolve(), given.repeats, given.peers, Sizes(entries=tuple(given.entries)), installed
    )
    bench.work.mkdir(parents=True, exist_ok=True)
    # Held until we exit: two runs would clear each other's folders, and spoil each other's times.
    fcntl.flock(os.open(bench.work, os.O_RDONLY), fcntl.LOCK_EX)
    print(_setting(bench), flush=True)
    failed = False
    for name in given.parts or [name for name in PARTS if name != "huge"]:
        start = time.monotonic()
        try:
            print(f"\n## {name}\n\n{PARTS[name](bench)}", flush=True)
        except FailedError as error:
            print(f"\n## {name}\n\nFailed: {error}", flush=True)
            failed = True
        finally:
            bench.clean()
        print(f"{name} took {time.monotonic() - start:.0f} s", file=sys.stderr)
    return failed


def _setting(bench: Bench) -> str:
    tools = [tool for tool in ("labbook", *bench.peers) if tool != "git"]
    versions = [f"{tool} {environments.version(bench.programs(tool), tool)}" for tool in tools]
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    git = subprocess.check_output(["git", "--version"], text=True).strip()
    return (
        f"Commit {environments.head()}; {', '.join(versions)}, {git}; Python {platform.python_version()}; "
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, {memory:.0f} GiB."
    )


if __name__ == "__main__":
    sys.exit(main())
