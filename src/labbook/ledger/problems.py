"""What verification can find wrong."""

from collections.abc import Sequence

from msgspec import Struct

from labbook.errors import DamagedError

_SHOWN = 3
RESTORE = "Take it back from git's history with `labbook verify --restore`, or copy it from another clone."


class Problem(Struct, frozen=True):
    kind: str
    """A fixed word for programs, such as `altered` or `missing`. docs/trust.md lists them."""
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


def intruder(kind: str, record_id: str, cause: str) -> Problem:
    """A record that can never count. Git's history does not hold its removal against the notebook."""
    path = record_path(record_id)
    return Problem(kind, path, cause, f"Remove it with `rm {path}`, also if it was committed.")


def give_up(name: str) -> str:
    return f"sign that it is gone for good with `labbook redact --object {name[:12]} -m REASON`"


def damage(problems: Sequence[Problem]) -> DamagedError:
    lines = [f"  {problem}" for problem in problems[:_SHOWN]]
    if len(problems) > _SHOWN:
        lines.append(f"  and {len(problems) - _SHOWN} more; `labbook verify` lists them.")
    return DamagedError("\n".join(["The ledger fails verification:", *lines]))
