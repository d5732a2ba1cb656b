"""A finding as it stands."""

from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from labbook.engine import Result
from labbook.findings import display, jupyter
from labbook.findings.definition import Definition

Status = Literal["current", "withdrawn", "contested", "broken"]
Verdict = Literal["supported", "contradicted", "inconclusive"]
Timing = Literal["recorded before its data", "post hoc"]
WAITING = "waiting for data"


class Finding(Struct, frozen=True, kw_only=True):
    """Entries are named by id. Only a current finding that waits for nothing has a result."""

    name: str
    version: int
    """Counted from 1, in ledger order."""
    entry: str | None
    """The entry that signed this version; None for an unsigned draft."""
    status: Status
    definition: Definition
    title: str = ""
    prose: str = ""
    limits: tuple[str, ...] = ()
    """All three with today's numbers in place of the calls."""
    reason: str | None = None
    """Why it has no result."""
    because_of: tuple[str, ...] = ()
    """The entries that withdrew it, or the versions that contest it."""
    waiting_for: tuple[str, ...] = ()
    """Tables that do not exist yet."""
    verdict: Verdict | None = None
    """None without a claim, and unless it is current."""
    timing: Timing | None = None
    result: Result | None = None
    keys: tuple[str, ...] = ()
    """The columns that tell the result's rows apart."""
    tables: tuple[str, ...] = ()
    findings: tuple[str, ...] = ()
    """Both hold all that it reads, through other findings too."""

    @property
    def rows(self) -> list[dict[str, Any]]:
        return self.result.records() if self.result else []

    @property
    def exhaustive(self) -> bool:
        """Whether it has estimates, and each is of a whole population."""
        if self.result is None:
            return False
        columns = [index for index, column in enumerate(self.result.columns) if column.is_estimate]
        estimates = [row[index] for row in self.result.rows for index in columns if row[index] is not None]
        return bool(estimates) and all(estimate.exhaustive for estimate in estimates)

    @property
    def labels(self) -> list[str]:
        """What a reader should know at a glance, such as `supported` and `post hoc`."""
        labels = [
            "draft" if self.entry is None else None,
            self.status if self.status != "current" else None,
            WAITING if self.waiting_for else self.verdict,
            "exhaustive" if self.exhaustive else None,
            self.timing,
        ]
        return [label for label in labels if label]

    @property
    def standing(self) -> str:
        """Its status, unless it waits for data."""
        return WAITING if self.waiting_for else self.status

    @property
    def byline(self) -> str:
        return ", ".join([f"{self.name} v{self.version}", *self.labels])

    def without_result(self, status: Status, reason: str, because_of: tuple[str, ...] = ()) -> "Finding":
        return replace(self, status=status, reason=reason, because_of=because_of, result=None, verdict=None)

    def __repr__(self) -> str:
        lines = display.text_lines(self.result) if self.result else [self.reason or ""]
        return "\n".join([f"{self.title} ({self.byline})", *lines])

    def _repr_html_(self) -> str:
        return jupyter.finding_html(self)
