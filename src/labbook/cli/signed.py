"""Telling the user what was signed."""

from collections.abc import Callable
from typing import TypeVar

from labbook.cli.output import print_json, say, styled
from labbook.notebook.signed import ResolvedLink, Signed

R = TypeVar("R")


def show_signed(signed: Signed[R], as_json: bool, show_report: Callable[[R], None] | None = None) -> None:
    if as_json:
        print_json(signed)
        return
    if signed.id:
        say("Signed", signed.kind, styled(signed.name, bold=True), f"({signed.id[:12]})")
    else:
        say("Would sign", signed.kind, styled(signed.name, bold=True), "(dry run: nothing was written)")
    for link in signed.links:
        say(" ", describe_link(link))
    if show_report:
        show_report(signed.report)
    if signed.moves:
        from labbook.cli.moves import show_moves

        show_moves(signed.moves)
    elif signed.moves is not None:
        say("No finding moved.")
    for name in signed.needs_review:
        say(styled("Needs review:", fg="yellow"), f"{name} relies on what fell.")


def describe_link(link: ResolvedLink) -> str:
    return f"{link.type.replace('_', ' ')} {link.name}{' (its data is kept)' if link.keep_data else ''}"
