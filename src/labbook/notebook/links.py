"""Which links an entry may make."""

from collections.abc import Sequence

from labbook.errors import RefusedError
from labbook.ledger.effects import Batch, Effect, RowChange
from labbook.ledger.record import LISTED_KINDS, WITHDRAWING, Link, LinkType
from labbook.state import Entry, State


def make_links(
    state: State, targets: Sequence[tuple[LinkType, str]], effects: Sequence[Effect], keep_data: bool
) -> tuple[Link, ...]:
    if keep_data and not any(type in WITHDRAWING for type, _ in targets):
        raise RefusedError("--keep-data goes with --overturns or --supersedes. Add one, or leave it out.")
    # Withdrawing the rows that this entry corrects would leave nothing to correct.
    corrected = {touched for effect in effects if isinstance(effect, RowChange) for touched in effect.touches}
    corrected |= {effect.updates for effect in effects if isinstance(effect, Batch) and effect.updates}
    links = tuple(
        Link(type, target, keep_data=type in WITHDRAWING and (keep_data or target in corrected))
        for type, target in dict.fromkeys(targets)
    )
    for link in links:
        _check(link, state.entry(link.target), {other.type for other in links if other.target == link.target})
    return links


def _check(link: Link, target: Entry, all_types: set[LinkType]) -> None:
    if target.kind not in LISTED_KINDS:
        raise RefusedError(f"{target.name} is a record of kind '{target.kind}', which cannot be linked to.")
    if target.status == "set aside":
        raise RefusedError(f"{target.name} is set aside, since its key was revoked. Record it again instead.")
    if link.type in WITHDRAWING and (others := all_types - {link.type, "supplements"}):
        raise RefusedError(f"An entry cannot both {_flag(link.type)} and {_flag(min(others))} {target.name}.")
    fallen = target.status in ("overturned", "superseded")
    if (
        link.type in WITHDRAWING
        and target.status == "overturned"
        and (link.keep_data or target.data == "withdrawn")
    ):
        raise RefusedError(
            f"{target.name} is overturned already. `labbook entry show {target.name}` says by what."
        )
    if link.type == "reinstates" and not any(backlink.type in WITHDRAWING for backlink in target.backlinks):
        raise RefusedError(f"No entry has withdrawn {target.name}, so there is nothing to reinstate.")
    if link.type == "reinstates" and target.status == "current" and target.data == "in force":
        raise RefusedError(f"{target.name} is in force already.")
    if link.type == "relies_on" and fallen and "reinstates" not in all_types:
        raise RefusedError(f"{target.name} is {target.status}. Rely on the entry that stands in its place.")


def _flag(type: LinkType) -> str:
    return "--" + type.replace("_", "-")
