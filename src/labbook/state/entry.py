"""An entry as it stands."""

from typing import Literal

from msgspec import Struct

from labbook.ledger.record import Kind, Link, LinkType

Standing = Literal["in force", "withdrawn", "contested"]
Status = Literal["current", "overturned", "superseded", "contested", "set aside"]


class Backlink(Struct, frozen=True, gc=False):
    type: LinkType
    source: str
    keep_data: bool = False


class Entry(Struct, frozen=True, kw_only=True, gc=False):
    """Other entries are named by id."""

    id: str
    name: str
    address: str
    """The name and the start of the id: unique across clones, so it names the working copy and the page."""
    kind: Kind
    title: str
    date: str
    recorded_at: str
    signer: str
    status: Status = "current"
    """How its words stand."""
    data: Standing = "in force"
    """How its rows, corrected cells or finding version stand."""
    links: tuple[Link, ...]
    backlinks: tuple[Backlink, ...] = ()
    withdrawn_by: tuple[str, ...] = ()
    partly_corrected_by: tuple[str, ...] = ()
    needs_review: tuple[str, ...] = ()
    """The fallen entries that it relies on, directly or not, and has not been reaffirmed against."""
    wordings: tuple[str, ...]
    """Its own record, then each amendment. The last is the wording that is shown."""
    wording_contested: bool = False

    @property
    def flags(self) -> list[str]:
        if self.status == "current" and not (
            self.partly_corrected_by or self.needs_review or self.wording_contested
        ):
            return []
        raised = {
            self.status: self.status != "current",
            "data kept": self.withdrawn_by and self.data == "in force" and self._kept,
            "partly corrected": self.partly_corrected_by and self.data == "in force",
            "needs review": self.needs_review,
            "wording contested": self.wording_contested,
        }
        return [flag for flag, is_raised in raised.items() if is_raised]

    @property
    def _kept(self) -> bool:
        return any(link.keep_data for link in self.backlinks)
