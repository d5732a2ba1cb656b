"""Runs a process and measures it. This package imports nothing large: a child's peak memory starts at ours."""

import json
import os
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median
from typing import Any


class FailedError(Exception):
    """A tool stopped, or gave a wrong answer. Its time would mean nothing."""


@dataclass(frozen=True)
class Sample:
    seconds: float
    megabytes: float = 0
    output: str = ""
    goes: tuple[float, ...] = ()
    """For a median, the seconds of each go."""

    @property
    def answer(self) -> Any:
        return json.loads(self.output)

    def timed_inside(self, seconds: float) -> "Sample":
        return replace(self, seconds=seconds)


Attempt = Callable[[int], Sample]
"""Prepares, times and checks one go at the work. It is given the go's number."""


def measure(
    command: Sequence[str | Path], folder: Path, variables: Mapping[str, str], memory_cap: int | None = None
) -> Sample:
    def cap() -> None:
        resource.setrlimit(resource.RLIMIT_DATA, (memory_cap, memory_cap))

    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
            preexec_fn=cap if memory_cap else None,
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            said = (output.read()[-1000:] + errors.read()[-3000:]).strip()
            raise FailedError(
                f"{' '.join(map(str, command))[:300]} exited with {process.returncode}:\n{said}"
            )
        return Sample(seconds, usage.ru_maxrss / 1000, output.read())


def race(attempts: Mapping[str, Attempt], repeats: int, *, warm_up: bool = True) -> dict[str, Sample]:
    """Medians. The tools take turns, and each round starts with another, so that drift falls on all alike."""
    names = list(attempts)
    samples: dict[str, list[Sample]] = {name: [] for name in names}
    for number in range(repeats + warm_up):
        first = number % len(names)
        for name in names[first:] + names[:first]:
            samples[name].append(replace(attempts[name](number), output=""))
    return {name: _median(taken[warm_up:]) for name, taken in samples.items()}


def expect(tool: str, got: object, right: object) -> None:
    if got != right:
        raise FailedError(f"{tool} gave {str(got)[:500]}, not {str(right)[:500]}.")


def _median(samples: Sequence[Sample]) -> Sample:
    return Sample(
        median(sample.seconds for sample in samples),
        median(sample.megabytes for sample in samples),
        goes=tuple(sample.seconds for sample in samples),
    )
