"""The before and after of a revocation that sets aside records which counted until now."""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from labbook.errors import RefusedError
from labbook.ledger import trust
from labbook.ledger.chain import examine
from labbook.ledger.problems import object_path
from labbook.ledger.restoring import Archive
from labbook.notebook.draft import Draft
from labbook.state import State

if TYPE_CHECKING:
    from labbook.notebook.base import NotebookBase

_UNSIGNED = "f" * 64


def effects_of_revoking(book: "NotebookBase", draft: Draft) -> tuple[str, ...]:
    """Sets the draft's moves, and gives the ids of the records that stop counting."""
    before, chain = book._snapshot(), book._ledger.chain
    founding = next(iter(chain.records))
    revocation = replace(
        chain.records[founding], parents=chain.heads, signer=book._signer.key, effects=tuple(draft.effects)
    )
    after, _ = examine({**chain.records, _UNSIGNED: revocation}, founding, trust.accepted())
    if _UNSIGNED in after.members.set_aside:
        raise RefusedError("That would set aside the record that let your own key in. Give a later --after.")
    # What a set-aside redaction deleted counts again.
    archive, returned = Archive(book.root), {}
    for name in chain.tombstones.successors.keys() - after.tombstones.successors.keys():
        if (content := archive.sound_version(object_path(name))) is not None:
            returned[name] = draft.scratch / name
            returned[name].write_bytes(content)
    state = State(chain.records, book._ledger.labels, after.members.set_aside)
    objects = before.objects.with_tombstones(after.tombstones.successors).with_staged(returned)
    draft.moves = (
        before.at(state, objects).findings.moves_since(before.findings)
        if before.state.finding_names()
        else ()
    )
    newly = after.members.set_aside - chain.members.set_aside
    return tuple(record_id for record_id in chain.records if record_id in newly)
