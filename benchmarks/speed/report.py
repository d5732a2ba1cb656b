"""Results as Markdown tables."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from benchmarks.speed.timing import Sample


@dataclass(frozen=True)
class Goal:
    against: tuple[str, ...]
    """Starts of names. The fastest tool that has one sets the mark."""
    speed_up: float
    """Under 1, labbook may be that much slower."""


@dataclass(frozen=True)
class Race:
    work: str
    samples: Mapping[str, Sample]
    goals: Sequence[Goal] = ()


def races_table(races: Iterable[Race], *, memory: bool = False) -> str:
    def shown(sample: Sample) -> str:
        return duration(sample.seconds) + (f", {sample.megabytes:,.0f} MB" if memory else "")

    rows = []
    for race in races:
        others = sorted(
            (name for name in race.samples if name != "labbook"), key=lambda n: race.samples[n].seconds
        )
        rows.append(
            [
                race.work,
                shown(race.samples["labbook"]),
                "<br>".join(f"{name}: {shown(race.samples[name])}" for name in others),
                "<br>".join(filter(None, (_verdict(race.samples, goal) for goal in race.goals))),
            ]
        )
    return table(["Work", "labbook", "Beside it", "Goal"], rows)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.{2 if seconds < 0.001 else 1 if seconds < 0.01 else 0}f} ms"
    return f"{seconds:.{2 if seconds < 10 else 0}f} s"


def goes_met(ours: Sample, theirs: Sample, speed_up: float) -> str:
    """How firm a verdict is: the rounds in which labbook met the goal against the other's go of that round."""
    met = [their / our >= speed_up for our, their in zip(ours.goes, theirs.goes, strict=True)]
    return f" (met in {sum(met)} of {len(met)} goes)" if met else ""


def _verdict(samples: Mapping[str, Sample], goal: Goal) -> str:
    rivals = [name for name in samples if name.startswith(goal.against)]
    if not rivals:
        return ""
    rival = min(rivals, key=lambda name: samples[name].seconds)
    speed_up = samples[rival].seconds / samples["labbook"].seconds
    aim = f"{goal.speed_up:g}x faster" if goal.speed_up > 1 else f"within {1 / goal.speed_up:.3g}x"
    seen = f"{speed_up:.2f}x faster than" if speed_up >= 1 else f"{1 / speed_up:.2f}x the time of"
    firmness = goes_met(samples["labbook"], samples[rival], goal.speed_up)
    return f"{aim}: {'met' if speed_up >= goal.speed_up else '**missed**'}, {seen} {rival}{firmness}"
