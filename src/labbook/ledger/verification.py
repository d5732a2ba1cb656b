"""The whole check, from the bytes up. It trusts no cache and runs nothing that the notebook holds."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from labbook.ledger import files
from labbook.ledger.chain import object_names
from labbook.ledger.folder import Ledger
from labbook.ledger.problems import Problem
from labbook.ledger.provenance import Provenance, attestations, provenance
from labbook.ledger.published import read_heads, unpublished
from labbook.ledger.record import HASH


class Verification(Struct, frozen=True, kw_only=True):
    ok: bool
    problems: tuple[Problem, ...]
    records: int
    objects: int
    history: str
    """What the check against git covered."""
    against: tuple[str, ...]
    provenance: Provenance | None
    """None if the ledger fails."""
    unnamed: tuple[str, ...] = ()
    """Objects that no record names, such as a crash leaves. Nothing reads them."""
    swept: tuple[str, ...] = ()
    """Copies of redacted objects that had come back, and were removed."""
    restored: tuple[str, ...] = ()
    recomputed: int | None = None
    """How many signed values were derived again, if that was asked for."""
    not_recomputed: tuple[Problem, ...] = ()

    def __bool__(self) -> bool:
        return self.ok


def verify(root: Path, against: Sequence[str], authorities: Sequence[Path]) -> Verification:
    published = {source: read_heads(source) for source in against}
    ledger = Ledger(root, None)
    if problems := ledger.problems(objects=True):
        with ledger.lock():  # A listing made during another process's write can look damaged.
            problems = ledger.problems(objects=True)
    problems = problems or attestations(ledger.chain, ledger.objects, authorities)[1]
    for source, heads in published.items():
        problems += unpublished(heads, source, ledger.found)
    named = object_names(ledger.found)
    stored = () if problems else filter(HASH.fullmatch, files.stamps(ledger.objects.folder).keys() - named)
    return Verification(
        ok=not problems,
        problems=tuple(problems),
        records=len(ledger.found),
        objects=len(named - ledger.objects.tombstones.keys()),
        history=ledger.history.summary(),
        against=tuple(against),
        provenance=None if problems else provenance(ledger.chain, ledger.objects, authorities),
        unnamed=tuple(sorted(stored)),
        swept=tuple(ledger.swept),
    )
