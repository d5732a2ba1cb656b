"""`labbook key`."""

import sys

import click

from labbook.cli.options import completing, json_option, named_folder, open_notebook, signing_options
from labbook.cli.output import print_json, say, say_columns, warn
from labbook.cli.signed import show_signed
from labbook.notebook.keys import KeyChange, own_key
from labbook.notebook.message import SigningOptions
from labbook.phrases import count

_complete_member = completing(lambda book: [member.fingerprint for member in book.members()])


@click.group()
def key() -> None:
    """Show your key, and admit, revoke or recover members' keys.

    \b
    Examples:
      labbook key show
      labbook key add colleague.pub --name "A colleague"
    """


@key.command()
@json_option
def show(as_json: bool) -> None:
    """Print your public key, for a member to add. It is made on first use.

    \b
    Examples:
      labbook key show
      LABBOOK_KEY=~/.ssh/id_ed25519 labbook key show > me.pub
    """
    own = own_key(named_folder().resolve())
    if as_json:
        print_json(own)
        return
    say(own.key, " ".join(own.name.split()))
    warn(f"Fingerprint {own.fingerprint}, from {own.path}")


@key.command("list")
@click.option("--allowed-signers", is_flag=True, help="Print them as a file for `ssh-keygen -Y verify`.")
@json_option
def list_keys(allowed_signers: bool, as_json: bool) -> None:
    """List every key that was ever let in.

    \b
    Examples:
      labbook key list
      labbook key list --allowed-signers > allowed_signers
    """
    book = open_notebook()
    if as_json:
        print_json(book.members())
    elif allowed_signers:
        say(book.allowed_signers().rstrip())
    else:
        say_columns(
            (m.fingerprint, "founder" if m.founder else m.status, count(m.records, "record"), m.name)
            for m in book.members()
        )


@key.command()
@click.argument("public_key", metavar="KEY|FILE", nargs=-1, required=True)
@click.option("--name", help="What to call its owner. Default: the key's comment.")
@signing_options
def add(public_key: tuple[str, ...], name: str | None, signing: SigningOptions, as_json: bool) -> None:
    """Admit a public key. Any member may.

    \b
    Examples:
      labbook key add colleague.pub
      labbook key add 'ssh-ed25519 AAAA...' --name "A colleague"
    """
    given = sys.stdin.read(64_000) if public_key == ("-",) else " ".join(public_key)
    show_signed(open_notebook().add_key(given, name=name, **signing), as_json, _show_admission)


@key.command()
@click.argument("member", shell_complete=_complete_member)
@click.option("--after", metavar="REF", help="Also set aside what it signed after this entry.")
@signing_options
def revoke(member: str, after: str | None, signing: SigningOptions, as_json: bool) -> None:
    """Stop a key for good. Only the founder may.

    MEMBER is a name or fingerprint. The key's records that are in the ledger now keep counting, unless you
    give --after; any that arrive later are set aside.

    \b
    Examples:
      labbook key revoke SHA256:q2Xk -m "Left the project"
      labbook key revoke "A colleague" --after 2026-10-26 -m "Laptop stolen on the 27th"
    """
    show_signed(open_notebook().revoke_key(member, after=after, **signing), as_json, _show_revocation)


@key.command()
@click.option("--replaces", metavar="MEMBER", shell_complete=_complete_member, help="The key that was lost.")
@signing_options
def recover(replaces: str | None, signing: SigningOptions, as_json: bool) -> None:
    """Let your new key in when the old one is lost.

    Every reader's labbook then stops until they accept the key with `key trust`. If another member can run
    `key add` for you, that is simpler; only this passes on the founder's right to revoke.

    \b
    Example:
      labbook key recover -m "Laptop lost"
    """
    show_signed(open_notebook().recover_key(replaces=replaces, **signing), as_json, _show_recovery)


@key.command()
@click.argument("fingerprint")
@json_option
def trust(fingerprint: str, as_json: bool) -> None:
    """Accept a key that let itself in with `key recover`.

    Get the whole fingerprint from its owner, outside git. The choice is kept in your config folder and nothing
    is signed. In CI, set LABBOOK_TRUST to the fingerprint instead.

    \b
    Example:
      labbook key trust SHA256:q2Xk...
    """
    recoveries = open_notebook().trust_key(fingerprint)
    if as_json:
        print_json(recoveries)
        return
    for recovery in recoveries:
        place = f" in place of {recovery.replaces}" if recovery.replaces else ""
        say(f"Accepted {recovery.fingerprint}{place}{', as the founder' if recovery.founder else ''}.")


def _show_admission(change: KeyChange) -> None:
    say(f"{change.name} ({change.fingerprint}) can sign once they have pulled this record.")


def _show_revocation(change: KeyChange) -> None:
    say(f"No further record of {change.name} ({change.fingerprint}) will count.")
    for name in change.set_aside:
        say("  set aside", name)


def _show_recovery(change: KeyChange) -> None:
    if lost := change.replaces:
        say(
            f"Your key stands in for {lost.name} ({lost.fingerprint}){', the founder' if lost.founder else ''}."
        )
        say(f"The lost key can still sign until the founder runs: labbook key revoke {lost.fingerprint}")
    say(f"Tell every reader, outside git, to run: labbook key trust {change.fingerprint}")
