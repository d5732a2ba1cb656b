"""`labbook release`."""

import click
from msgspec.structs import asdict

from labbook.cli.diff import show_diff
from labbook.cli.findings import show_brief
from labbook.cli.options import open_notebook, signing_options
from labbook.cli.output import print_json, say, say_columns, styled
from labbook.cli.signed import show_signed
from labbook.findings import Release
from labbook.findings.views import ReleaseSummary, ReleaseView, as_json, diff_as_json
from labbook.notebook.message import SigningOptions
from labbook.phrases import count


@click.command()
@click.argument("name", required=False)
@click.option("--show", is_flag=True, help="Show the release NAME, and what has moved since.")
@signing_options
def release(name: str | None, show: bool, signing: SigningOptions, as_json: bool) -> None:
    """Sign a named, citable snapshot of all findings.

    With no name, list the releases.

    \b
    Examples:
      labbook release v1.0 -m "As submitted"
      labbook release v1.0 --show
    """
    if name is None and (show or any(signing.values())):
        raise click.UsageError("Name the release, as in: labbook release v1.0")
    if name in ("list", "show"):
        # A release is for good, so a guess at a subcommand must not sign one.
        raise click.UsageError(
            "`labbook release` lists the releases, and `labbook release NAME --show` shows one."
        )
    book = open_notebook()
    if name is None:
        _list(book.releases(), as_json)
    elif show:
        _show(book.released(name), as_json)
    else:
        show_signed(book.release(name, **signing), as_json, _report)


def _list(releases: list[Release], in_json: bool) -> None:
    if in_json:
        print_json(releases)
    elif releases:
        say_columns(
            (r.address, r.date, count(len(r.findings), "finding"), "[withdrawn] " * r.withdrawn + r.title)
            for r in releases
        )
    else:
        say("No releases yet. Sign one: labbook release v1.0")


def _show(view: ReleaseView, in_json: bool) -> None:
    signed = view.release
    if in_json:
        print_json(
            asdict(signed)
            | {"findings": list(map(as_json, view.findings)), "since": diff_as_json(view.since)}
        )
        return
    say(styled(signed.title, bold=True), f"({signed.address}, {signed.date}, entry {signed.entry[:12]})")
    if signed.withdrawn:
        say(styled("This release was withdrawn.", fg="red", bold=True))
    if view.since.moves:
        say(styled(f"{count(len(view.since.moves), 'finding')} moved since; see below.", fg="red", bold=True))
    for finding in view.findings:
        say()
        show_brief(finding)
    say(styled("\nSince this release", bold=True))
    show_diff(view.since)


def _report(summary: ReleaseSummary) -> None:
    say(f"  {summary.name} holds {count(len(summary.findings), 'finding')}.")
    for name, standing in summary.without_result.items():
        say(styled(f"  {name} is {standing}, and is released with no number.", fg="yellow"))
