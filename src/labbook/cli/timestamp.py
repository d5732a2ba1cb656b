"""`labbook timestamp`."""

from typing import TYPE_CHECKING

import click

from labbook.cli.options import open_notebook, signing_options
from labbook.cli.output import say
from labbook.cli.signed import show_signed
from labbook.cli.verify import authority_option, describe_attestation
from labbook.notebook.message import SigningOptions

if TYPE_CHECKING:
    from labbook.ledger.provenance import Attestation


@click.command()
@click.argument("url", envvar="LABBOOK_AUTHORITY")
@authority_option
@signing_options
def timestamp(url: str, authorities: tuple[str, ...], signing: SigningOptions, as_json: bool) -> None:
    """Have an RFC 3161 authority attest that every record so far exists.

    URL is the authority's address, or else LABBOOK_AUTHORITY; there is no default. It is sent only a hash.

    \b
    Examples:
      labbook timestamp https://tsa.example.org
      labbook timestamp https://tsa.example.org --authority-cert root.pem
    """
    show_signed(open_notebook().timestamp(url, authorities=authorities, **signing), as_json, _show)


def _show(stamp: "Attestation | None") -> None:
    say(describe_attestation(stamp) if stamp else "The authority was not asked.")
