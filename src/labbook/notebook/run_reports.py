"""What a run gives back, or raises."""

from typing import TYPE_CHECKING

from msgspec import Struct

from labbook.errors import CheckFailedError
from labbook.notebook.signed import Signed

if TYPE_CHECKING:
    from labbook.receipts import ReceiptDetails
    from labbook.tables.recording import RecordReport


class RunReport(Struct, frozen=True, kw_only=True):
    launch: str | None = None
    """The launch's name. Like the receipt, None after a dry run."""
    receipt: "ReceiptDetails | None" = None
    recorded: "RecordReport | None" = None
    """None if it added no rows."""
    advice: str | None = None
    """What went wrong, and what to type."""


class RunFailedError(CheckFailedError):
    """The run added no rows. `signed` is the entry that holds its receipt."""

    def __init__(self, signed: Signed[RunReport]) -> None:
        super().__init__(signed.report.advice)
        self.signed = signed

    def __reduce__(self) -> tuple[object, ...]:
        """So that it can come back from a worker process."""
        return type(self), (self.signed,)


class RunInterrupted(KeyboardInterrupt):
    """A signal stopped the run. Like any Ctrl-C it ends the caller too, once the receipt is signed."""

    def __init__(self, signed: Signed[RunReport], signal: int) -> None:
        super().__init__(signed.report.advice)
        self.signed = signed
        self.signal = signal
