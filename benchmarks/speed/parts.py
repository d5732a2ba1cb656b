"""The parts of the benchmark, by the names that run them."""

from collections.abc import Callable

from benchmarks.speed import (
    batches,
    calls,
    commands,
    huge,
    large_file,
    notes,
    sites,
    slow_commands,
    small_runs,
    verifying,
    wide,
)
from benchmarks.speed.bench import Bench

PARTS: dict[str, Callable[[Bench], str]] = {
    "note": notes.run,
    "runs": small_runs.run,
    "large": large_file.run,
    "verify": verifying.run,
    "site": sites.run,
    "batches": batches.run,
    "commands": commands.run,
    "calls": calls.run,
    "slow": slow_commands.run,
    "wide": wide.run,
    "huge": huge.run,
}
