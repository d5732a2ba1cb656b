"""`labbook completion`."""

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

from labbook.cli.options import json_option
from labbook.cli.output import print_json

_SHELLS = {shell.name: shell for shell in (BashComplete, ZshComplete, FishComplete)}


@click.command()
@click.argument("shell", type=click.Choice(list(_SHELLS)))
@json_option
def completion(shell: str, as_json: bool) -> None:
    """Print the script that completes commands and names in a shell.

    \b
    Examples:
      eval "$(labbook completion bash)"     # in ~/.bashrc
      labbook completion fish > ~/.config/fish/completions/labbook.fish
    """
    root = click.get_current_context().find_root().command
    script = _SHELLS[shell](root, {}, "labbook", "_LABBOOK_COMPLETE").source()
    if as_json:
        print_json({"shell": shell, "script": script})
    else:
        click.echo(script)
