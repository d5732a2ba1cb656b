"""`labbook mcp`."""

import click

import labbook
from labbook.cli.options import json_option, named_folder
from labbook.cli.output import warn


@click.command()
@click.option("--write", is_flag=True, help="Also let the agent record and correct, under its own key.")
@click.option("--agent", "name", metavar="NAME", help="With --write: each name has a key. Default: agent.")
@json_option
def mcp(write: bool, name: str | None, as_json: bool) -> None:
    """Serve the notebook to an agent, as a stdio MCP server.

    The agent can read findings and entries and run SQL on the notebook's tables, and can read no other file.
    With --write it gets a key of its own, which your key admits the first time.

    \b
    Examples:
      labbook -C path/to/notebook mcp
      labbook -C path/to/notebook mcp --write --agent eval-bot
    """
    from labbook.mcp.agent import Agent

    if name and not write:
        raise click.UsageError("--agent goes with --write.")
    # Not `open_notebook`: standard input is the protocol's, so nobody can be asked which entry a date means.
    book = labbook.open(named_folder())
    agent = Agent(book.root, name or "agent") if write else None
    warn(f"Serving {book.root} over MCP.", agent.admit(book) if agent else "It is read-only.")
    from labbook.mcp.server import serve

    serve(book, agent)
