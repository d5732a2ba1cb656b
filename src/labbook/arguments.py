"""The API takes one value wherever it takes a list."""

import os
from collections.abc import Iterable
from typing import Any


def several(given: object) -> tuple[Any, ...]:
    if isinstance(given, Iterable) and not isinstance(given, str | bytes | os.PathLike):
        return tuple(given)
    return () if given is None else (given,)
