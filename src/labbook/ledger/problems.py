"""What verification can find wrong."""

from collections.abc import Sequence

from msgspec import Struct

from labbook.errors import DamagedError

_SHOWN = 3


class Problem(Struct, frozen=True):
    kind: str
    """A fixed word for programs, such as `altered` or `missing`."""
    path: str
    """The file at fault, relative to the notebook."""
    cause: str
    repair: str

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}. {self.repair}"


def record_path(record_id: str) -> str:
    return f"ledger/records/{record_id}.txt"


def object_path(name: str) -> str:
    return f"ledger/objects/{name}"


def restore(path: str) -> str:
    return f"Restore it from git (`git checkout HEAD -- {path}`) or from another clone."


def damage(problems: Sequence[Problem]) -> DamagedError:
    lines = [f"  {problem}" for problem in problems[:_SHOWN]]
    if len(problems) > _SHOWN:
        lines.append(f"  and {len(problems) - _SHOWN} more; `labbook verify` lists them.")
    return DamagedError("\n".join(["The ledger fails verification:", *lines]))
