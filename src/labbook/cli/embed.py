"""`labbook embed`."""

import shlex

import click
from msgspec.structs import asdict

from labbook.cli.options import as_of_option, json_option, open_notebook
from labbook.cli.output import print_json, say, warn
from labbook.phrases import count


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(dir_okay=False))
@click.option("--check", is_flag=True, help="Write nothing, and exit 1 if any is stale.")
@as_of_option
@json_option
def embed(files: tuple[str, ...], check: bool, as_of: str | None, as_json: bool) -> int:
    """Refresh the marked numbers and tables in Markdown and LaTeX files.

    Markdown:

    \b
      It passes <!-- labbook: finding("honesty", model="m3").rate --><!-- /labbook --> of runs.
      <!-- labbook table: finding("honesty") -->
      <!-- /labbook -->

    LaTeX:

    \b
      It passes \\iffalse labbook: finding("honesty", model="m3").rate\\fi{} of runs.
      % labbook table: finding("honesty")
      % /labbook

    \b
    Examples:
      labbook embed README.md paper/results.tex
      labbook embed README.md --check
    """
    embedding = open_notebook().embed(*files, check=check, as_of=as_of)
    if as_json:
        marked = [asdict(one) | {"stale": one.stale} for one in embedding.marked]
        print_json(asdict(embedding) | {"marked": marked})
        return 0 if embedding.ok else 1
    for one in embedding.marked:
        place = f"{one.file}:{one.line}:"
        if one.stale and one.is_table:
            say(place, "the table of", one.call, "is stale" if check else "was refreshed")
        elif one.stale:
            say(place, one.call, f"{one.old or '(empty)'} -> {one.new}")
        if one.problem:
            warn(place, one.problem)
    markers, stale = count(len(embedding.marked), "marker"), len(embedding.stale)
    if not stale:
        say(f"{markers}, none stale.")
    elif check:
        arguments = shlex.join([*files, "--as-of", as_of] if as_of else files)
        say(f"{markers}, {stale:,} stale. Refresh with `labbook embed {arguments}`.")
    else:
        say(f"{markers}, {stale:,} refreshed in {', '.join(embedding.written)}.")
    return 0 if embedding.ok else 1
