"""`labbook build`, `serve` and `publish`."""

import os
from typing import TYPE_CHECKING

import click

from labbook.cli.options import json_option, open_notebook
from labbook.cli.output import print_json, say, warn
from labbook.phrases import count

if TYPE_CHECKING:
    from labbook.site.building import Built


@click.command()
@json_option
def build(as_json: bool) -> None:
    """Verify the ledger and build the site from what is signed.

    \b
    Example:
      labbook build
    """
    built = open_notebook().build()
    if as_json:
        print_json(built)
    else:
        _show(built)


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "-p", "--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 is any free one."
)
@json_option
def serve(host: str, port: int, as_json: bool) -> None:
    """Preview the site, with unsigned edits marked as drafts.

    The page reloads when the notebook changes. The built site is not touched.

    \b
    Examples:
      labbook serve
      labbook serve --port 8080
    """

    def ready(url: str) -> None:
        if as_json:
            print_json({"url": url})
        else:
            say(f"Serving {url} (Ctrl+C stops it)")

    open_notebook().serve(host=host, port=port, ready=ready, report=warn)


@click.command()
@click.option("--remote", default="origin", show_default=True, help="The git remote to push to.")
@click.option("--branch", default="gh-pages", show_default=True, help="The branch that holds the site.")
@click.option("--fresh", is_flag=True, help="Replace the branch and its history, as after a redaction.")
@json_option
def publish(remote: str, branch: str, fresh: bool, as_json: bool) -> None:
    """Verify, build, and push the site to a gh-pages branch.

    Your work tree, index and local branches are not touched.

    \b
    Examples:
      labbook publish
      labbook publish --remote public --branch pages
    """
    published = open_notebook().publish(remote=remote, branch=branch, fresh=fresh)
    if as_json:
        print_json(published)
        return
    _show(published.built)
    where = f"{published.remote}/{published.branch}"
    say(f"Pushed {published.commit[:12]} to {where}." if published.changed else f"{where} is up to date.")


def _show(built: "Built") -> None:
    for warning in built.warnings:
        warn(f"Warning: {warning}")
    near = os.path.relpath(built.path)
    shown = built.path if near.startswith(os.pardir) else near
    say(f"Built {count(built.pages, 'page')} in {shown}{os.sep} ({built.rendered:,} rendered).")
    if built.left_out:
        say(f"Left out the unsigned edits in {count(len(built.left_out), 'file')} (see `labbook status`):")
        for path in built.left_out:
            say(" ", path)
