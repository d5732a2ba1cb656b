"""What a signing operation gives back."""

from typing import TYPE_CHECKING, Generic, TypeVar

from msgspec import Struct

from labbook.ledger.record import Kind, LinkType

if TYPE_CHECKING:
    from labbook.findings import Move

R_co = TypeVar("R_co", covariant=True)


class ResolvedLink(Struct, frozen=True):
    type: LinkType
    target: str
    name: str
    keep_data: bool


class Signed(Struct, Generic[R_co], frozen=True, kw_only=True):
    id: str | None
    """None after a dry run."""
    name: str
    kind: Kind
    title: str
    date: str
    links: tuple[ResolvedLink, ...]
    moves: "tuple[Move, ...] | None"
    """The before and after of each finding that it moved; None if it corrects and withdraws nothing."""
    needs_review: tuple[str, ...]
    """The names of the entries that it leaves in need of review."""
    dry_run: bool
    report: R_co
    """What is particular to the operation."""

    def __str__(self) -> str:
        """Its name, so that it can be given as a REF."""
        return self.name
