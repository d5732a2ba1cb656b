"""`labbook init`."""

import shlex
from pathlib import Path

import click

import labbook
from labbook.cli.options import json_option, named_folder
from labbook.cli.output import print_json, say


@click.command()
@click.argument("folder", metavar="[DIR]", type=click.Path(path_type=Path), default=".")
@click.option("-m", "--title", help="The notebook's title. Default: the folder's name.")
@click.option("--example", is_flag=True, help="Fill it with a small tutorial study, signed with your key.")
@click.option("--open", "is_open", is_flag=True, help="Let any key join with its first entry.")
@click.option("--workflow", is_flag=True, help="Add a GitHub Actions workflow that publishes the site.")
@json_option
def init(
    folder: Path, title: str | None, example: bool, is_open: bool, workflow: bool, as_json: bool
) -> None:
    """Start a notebook. Your signing key is made on first use.

    \b
    Examples:
      labbook init
      labbook init demo --example
    """
    folder = named_folder() / folder
    book = labbook.init(folder, title=title, example=example, open=is_open, workflow=workflow)
    if as_json:
        first = book.founding_entry()
        print_json({"id": first.id, "name": first.name, "path": book.root})
        return
    say(f"Started a notebook in {book.root}. Next:")
    if folder != Path():
        say("  cd", shlex.quote(str(folder)))
    if example:
        say("  labbook findings\n  labbook entry show 2026-10-26")
    else:
        say("  labbook record results.csv --table runs --key model,task,trial --outcome passed --unit task")
