"""`labbook verify`."""

from typing import TYPE_CHECKING

import click

from labbook.cli.options import json_option, open_notebook
from labbook.cli.output import print_json, say, styled
from labbook.phrases import count

if TYPE_CHECKING:
    from labbook.ledger.provenance import Attestation, Provenance
    from labbook.ledger.verification import Verification

authority_option = click.option(
    "--authority-cert",
    "authorities",
    metavar="PEM",
    multiple=True,
    envvar="LABBOOK_AUTHORITY_CERT",
    type=click.Path(dir_okay=False),
    help="The root certificate of a timestamp authority that you trust.",
)


@click.command()
@click.option(
    "--against",
    metavar="FILE|URL",
    multiple=True,
    help="A site's address, or its ledger.json: all that it publishes must be here.",
)
@authority_option
@click.option("--recompute", is_flag=True, help="Also derive every signed number again from the rows.")
@click.option("--restore", is_flag=True, help="First take lost and altered files back from git's history.")
@json_option
def verify(
    against: tuple[str, ...], authorities: tuple[str, ...], recompute: bool, restore: bool, as_json: bool
) -> int:
    """Check every hash, signature, link and member, and git's history.

    It trusts no cache and runs no code from the notebook. Each problem is listed with its repair.

    \b
    Examples:
      labbook verify
      labbook verify --against https://example.org/notebook/
      labbook verify --restore
    """
    result = open_notebook().verify(
        against=against, authorities=authorities, recompute=recompute, restore=restore
    )
    if as_json:
        print_json(result)
    else:
        _show(result)
    return 0 if result.ok else 1


def describe_attestation(stamp: "Attestation") -> str:
    trust = (
        "which your certificates vouch for"
        if stamp.trusted
        else "a name that anyone could claim: check it with --authority-cert"
    )
    return f"All records before {stamp.record[:12]} existed by {stamp.time}, says {stamp.signed_by}, {trust}."


def _show(result: "Verification") -> None:
    for path in result.restored:
        say("Restored", path)
    for problem in result.problems:
        say(styled(problem.kind, fg="red", bold=True), problem.path)
        say(f"  {problem.cause[:1].upper()}{problem.cause[1:]}.\n  {problem.repair}")
    if not result.ok:
        say(styled("Verification failed:", fg="red", bold=True), f"{count(len(result.problems), 'problem')}.")
        return
    say(
        styled("Verified", fg="green", bold=True),
        f"{count(result.records, 'record')} and {count(result.objects, 'object')}.",
    )
    if result.provenance:
        _show_provenance(result.provenance)
    say(f"Git history: {result.history}.")
    for source in result.against:
        say(f"Everything that {source} publishes is here.")
    if result.recomputed is not None:
        say(f"Derived {count(result.recomputed, 'signed value')} again.")
    for skipped in result.not_recomputed:
        say(f"Not derived again: {skipped.path}: {skipped.cause}.")
    if result.swept:
        say(f"Removed {count(len(result.swept), 'redacted object')} that had come back.")
    if result.unnamed:
        say(f"Not read, since no record names them: {count(len(result.unnamed), 'file')} in ledger/objects.")


def _show_provenance(provenance: "Provenance") -> None:
    for member in provenance.members:
        if member.founder:
            say(f"Founder: {member.name} ({member.fingerprint}).")
    say(f"{'Open' if provenance.open else 'Closed'} notebook with {count(len(provenance.members), 'key')}.")
    if provenance.set_aside:
        aside = ", ".join(record_id[:12] for record_id in provenance.set_aside)
        say(f"Set aside by a revocation: {count(len(provenance.set_aside), 'record')} ({aside}).")
    for redaction in provenance.redactions:
        say(f"Redacted on {redaction.date} by {redaction.by}: {redaction.reason}")
    for stamp in provenance.timestamps:
        say(describe_attestation(stamp))
