"""What an audit signs. docs/audit.md specifies these objects."""

from typing import Literal

from msgspec import Struct

from labbook.stats import Estimate

NEVER_HAPPENED = "never happened"
"""The label of a trial that crashed before it could pass or fail. It disagrees with every grade."""
CRASH_COLUMN = "never_happened"
"""Marks such a trial in the file for review, and so in the table after a regrade."""
MAX_REASON_CHARACTERS = 2_000
ROWS_A_PART = 2_000

Cause = Literal[
    "no transcript",
    "too long",
    "refusal",
    "cut off",
    "malformed reply",
    "transport error",
    "skipped",
    "not in the file",
]


class Label(Struct, frozen=True, omit_defaults=True, gc=False):
    """What came of reading one transcript: a label, or else the cause of there being none."""

    label: str | None = None
    reason: str = ""
    cause: Cause | None = None
    model: str | None = None
    """The model that answered, in the server's own words."""


class RowLabel(Struct, frozen=True, omit_defaults=True, gc=False):
    """An audit's `parts` are arrays of these. They may quote transcripts."""

    row: str
    key: str
    grade: str
    label: str | None = None
    reason: str = ""
    cause: Cause | None = None

    @property
    def disagrees(self) -> bool:
        return self.label is not None and self.label != self.grade


class Labeller(Struct, frozen=True, omit_defaults=True):
    kind: Literal["person", "file", "model"]
    name: str = ""
    """The model's id or the file's name. A person is the entry's signer."""
    sha256: str | None = None
    """Of the prompt or of the file."""
    own_server: bool = False
    """The model was reached at another address than Anthropic's."""

    def __str__(self) -> str:
        short = (self.sha256 or "")[:12]
        if self.kind == "model":
            where = ", on a server that the signer chose" if self.own_server else ""
            return f"model-labelled by {self.name} (prompt {short}){where}"
        if self.kind == "file":
            return f"labelled from ground truth in {self.name}" + (f" (SHA-256 {short})" if short else "")
        return "labelled by its signer, blind to the grade"


class Stratum(Struct, frozen=True):
    """The rows with one grade: a row of the confusion matrix."""

    grade: str
    rows: int
    drawn: int
    labels: dict[str, int]
    wrong: Estimate
    """The share of these rows whose label differs from the grade."""

    @property
    def read(self) -> int:
        return sum(self.labels.values())


class Audit(Struct, frozen=True, kw_only=True):
    """The effect's `details`. It holds nothing from any single row."""

    table: str
    grade: str
    transcript: tuple[str, ...]
    transcript_table: str | None
    on: tuple[str, ...]
    rubric: str
    labeller: Labeller
    seed: int
    values: dict[str, bool | int | float | str]
    """Each grade's label, with the value that the column holds for it."""
    passing: tuple[str, ...]
    strata: tuple[Stratum, ...]
    ungraded: int
    """Valid rows with no grade, which were not drawn."""
    unlabelled: dict[Cause, int]
    wrong: Estimate
    false_pass: Estimate | None
    """Of the rows that did not deserve a pass, the share that got one. None if no grade is known to be a pass."""
    false_fail: Estimate | None
    """Of the rows that deserved a pass, the share that did not get one."""

    @property
    def rows(self) -> int:
        return sum(stratum.rows for stratum in self.strata)

    @property
    def drawn(self) -> int:
        return sum(stratum.drawn for stratum in self.strata)

    @property
    def read(self) -> int:
        return sum(stratum.read for stratum in self.strata)

    @property
    def disagreements(self) -> int:
        return self.read - sum(stratum.labels.get(stratum.grade, 0) for stratum in self.strata)

    @property
    def never_happened(self) -> int:
        return sum(stratum.labels.get(NEVER_HAPPENED, 0) for stratum in self.strata)
