"""Times command lines on notebooks of several lengths."""

import re
import shlex
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from benchmarks.speed.bench import Bench
from benchmarks.speed.fixtures import study
from benchmarks.speed.report import duration, table
from benchmarks.speed.timing import Attempt, FailedError, Sample, race


@dataclass(frozen=True)
class Command:
    """In all but its name, {n} is the go's number. In `line` and `check`, {made} is what `before` printed."""

    name: str
    line: str
    says: str
    """A regular expression that a right answer holds."""
    before: str = ""
    check: str = ""
    """Both are shell scripts, which are not timed and must succeed."""
    variables: Mapping[str, str] = field(default_factory=dict)

    def attempt(self, bench: Bench, book: Path, number: int) -> Sample:
        made = bench.script(book, self.before.format(n=number)).strip() if self.before else ""
        line, says = (text.format(n=number, made=made) for text in (self.line, self.says))
        variables = {name: value.format(n=number) for name, value in self.variables.items()}
        sample = bench.labbook(book, *shlex.split(line), variables=variables)
        if not re.search(says, sample.output):
            raise FailedError(f"`labbook {line}` did not say {says!r}:\n{sample.output[:1000]}")
        if self.check:
            bench.script(book, self.check.format(n=number, made=made))
        return sample


class LongNotebooks:
    """A copy of the study at each length."""

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        besides = bench.sizes.findings + bench.sizes.corrections
        sources = {f"{size:,}": study(bench, size + besides) for size in bench.sizes.entries}
        self.folders = {length: bench.folder(source.name, source) for length, source in sources.items()}

    def attempts(self, attempt: Callable[[Path, int], Sample]) -> dict[str, Attempt]:
        return {length: partial(attempt, book) for length, book in self.folders.items()}

    def row(self, name: str, attempt: Callable[[Path, int], Sample], *, warm_up: bool = True) -> list[str]:
        bench = self._bench
        samples = race(self.attempts(attempt), bench.few_goes, warm_up=bench.warm_up and warm_up)
        return [name, *(duration(sample.seconds) for sample in samples.values())]

    def rows(self, commands: Iterable[Command], *, warm_up: bool = True) -> list[list[str]]:
        return [self.row(c.name, partial(c.attempt, self._bench), warm_up=warm_up) for c in commands]

    def table(self, title: str, rows: Iterable[list[str]]) -> str:
        return table([title, *self.folders], rows)
