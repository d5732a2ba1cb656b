"""What is to be audited, and by whom."""

import os
from collections.abc import Sequence
from typing import Literal, TypedDict

from msgspec import Struct

from labbook.arguments import several
from labbook.audit.claude import Claude
from labbook.audit.person import Ask
from labbook.audit.sampling import DEFAULT_SAMPLE
from labbook.errors import RefusedError
from labbook.readers import Input
from labbook.tables.options import ReadOptions

MAX_RUBRIC_CHARACTERS = 100_000
Again = Literal["unlabelled", "all"]


class AuditOptions(TypedDict, total=False):
    """Give one labeller: `truth`, `claude` or `ask`. docs/audit.md describes each option."""

    grade: str | None
    transcript: str | Sequence[str] | None
    transcript_table: str | None
    on: str | Sequence[str] | None
    rubric: str | None
    sample: int | Literal["all"] | None
    seed: int
    passing: object
    labels: object
    truth: Input | None
    truth_column: str | None
    reading: ReadOptions
    claude: Claude | None
    ask: Ask | None
    again: Again | None
    out: str | os.PathLike[str] | None


class Request(Struct, frozen=True, kw_only=True):
    grade: str | None
    transcript: tuple[str, ...]
    transcript_table: str | None
    on: tuple[str, ...]
    rubric: str
    sample: int | None
    """None for all rows."""
    seed: int
    passing: tuple[object, ...]
    labels: tuple[object, ...]
    blind: Claude | Ask | None
    """None if the labels come from ground truth."""

    @classmethod
    def of(cls, options: AuditOptions) -> "Request":
        """Checks all that can be checked without the table."""
        if sum(options.get(name) is not None for name in ("truth", "claude", "ask")) != 1:
            raise RefusedError("An audit needs exactly one labeller: truth=, claude= or ask=.")
        blind = options.get("claude") or options.get("ask")
        rubric = (options.get("rubric") or "").replace("\r\n", "\n").strip()
        transcript = _names(options.get("transcript"))
        if blind and not transcript:
            raise RefusedError("Name the column that holds the transcripts with --transcript.")
        if blind and not rubric:
            raise RefusedError("Say what deserves each grade with --rubric, as text or as a file.")
        if len(rubric) > MAX_RUBRIC_CHARACTERS or rubric.encode(errors="replace").decode() != rubric:
            raise RefusedError(
                f"The rubric must be UTF-8 text of at most {MAX_RUBRIC_CHARACTERS:,} characters."
            )
        if (sample := options.get("sample")) is None:
            sample = DEFAULT_SAMPLE if blind else "all"
        if sample != "all" and not (type(sample) is int and sample > 0):
            raise RefusedError(f"The sample must be a number of rows or 'all', not {sample!r}.")
        if type(seed := options.get("seed", 0)) is not int or abs(seed) >= 2**53:
            raise RefusedError("The seed must be a whole number of at most 15 digits.")
        if options.get("again") not in (None, "unlabelled", "all"):
            raise RefusedError("`again` must be 'unlabelled' or 'all'.")
        return cls(
            grade=options.get("grade"),
            transcript=transcript,
            transcript_table=options.get("transcript_table"),
            on=_names(options.get("on")),
            rubric=rubric,
            sample=None if sample == "all" else sample,
            seed=seed,
            passing=several(options.get("passing")),
            labels=several(options.get("labels")),
            blind=blind,
        )


def _names(given: str | Sequence[str] | None) -> tuple[str, ...]:
    names = given.split(",") if isinstance(given, str) else given or ()
    return tuple(name.strip() for name in names if name.strip())
