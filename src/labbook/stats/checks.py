"""Refusals that several estimators share."""

import math

from labbook.errors import RefusedError


def check_level(level: float) -> None:
    if not 0 < level < 1:
        raise RefusedError(
            f"level must lie between 0 and 1, not {level}. For a 95% interval, give level := 0.95."
        )


def check_choice(name: str, given: str, *offered: str) -> None:
    if given not in offered:
        raise RefusedError(f"{name} cannot be {given!r} here. Give {' or '.join(map(repr, offered))}.")


def check_finite(*sums: float) -> None:
    if not all(map(math.isfinite, sums)):
        raise RefusedError(
            "The values include infinity, or are too large to square and add. "
            "Rescale them, or leave the infinite ones out with FILTER (WHERE isfinite(...))."
        )
