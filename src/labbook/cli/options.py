"""What commands have in common: the notebook, `--json`, and the options for signing."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import click

import labbook
from labbook.cli.output import is_interactive, warn
from labbook.errors import LabbookError, RefusedError
from labbook.ledger import lookahead
from labbook.notebook.message import MAX_BODY_CHARACTERS, SigningOptions
from labbook.state import Entry

F = TypeVar("F", bound=Callable[..., Any])
RECORDS = ("ledger/records",)
LEDGER = (*RECORDS, "ledger/objects")


def named_folder() -> Path:
    return Path(click.get_current_context().find_root().params.get("folder") or ".")


def open_notebook(*, looks_at: Sequence[str] | None = None) -> labbook.Notebook:
    """`looks_at` names the folders that the command is about to check. Most that sign check only the records."""
    book = labbook.open(named_folder(), choose=_ask_which if is_interactive() else None)
    signs = "dry_run" in click.get_current_context().params
    for folder in looks_at or (RECORDS if signs else LEDGER):
        lookahead.start(book.root / folder)
    return book


def json_option(command: F) -> F:
    """Gives the command `as_json`, whether the flag came before its name or after."""

    def either(ctx: click.Context, _: click.Parameter, value: bool) -> bool:
        return value or bool(ctx.find_root().params.get("as_json"))

    return click.option("--json", "as_json", is_flag=True, callback=either, help="Print only JSON.")(command)


def completing(
    words: Callable[[labbook.Notebook], list[str]],
) -> Callable[[click.Context, Any, str], list[str]]:
    """Shell completion from the notebook's own names."""

    def complete(ctx: click.Context, _: Any, start: str) -> list[str]:
        with suppress(LabbookError, OSError):
            book = labbook.open(ctx.find_root().params.get("folder") or ".")
            return [word for word in words(book) if word.startswith(start)]
        return []

    return complete


complete_ref = completing(lambda book: ["last", *(entry.name for entry in book.entries())])
as_of_option = click.option(
    "--as-of", metavar="REF", shell_complete=complete_ref, help="As things stood at that entry."
)

_LINK_HELP = {
    "overturns": "REF was wrong: withdraw it, with its rows and corrections.",
    "supersedes": "This replaces REF, without fault: withdraw it likewise.",
    "supplements": "This adds to REF or qualifies it.",
    "relies-on": "This rests on REF, and will need review if REF falls.",
    "reinstates": "REF was right after all: put it back in force.",
}
_FILE = click.Path(dir_okay=False, allow_dash=True)
_WORDING_OPTIONS = [
    click.option(
        "-m", "--message", "paragraphs", metavar="TITLE", multiple=True, help="The title; repeat for prose."
    ),
    click.option("--body-file", type=_FILE, help="Markdown prose; - is standard input."),
    click.option("--attach", type=_FILE, multiple=True, help="Store a file with the entry."),
    click.option("--dry-run", is_flag=True, help="Show what would happen, and write nothing."),
]
_ENTRY_OPTIONS = [
    click.option("--date", metavar="YYYY-MM-DD", help="The day it is about. Default: today."),
    *(
        click.option(f"--{flag}", metavar="REF", multiple=True, shell_complete=complete_ref, help=text)
        for flag, text in _LINK_HELP.items()
    ),
    click.option("--keep-data", is_flag=True, help="Withdraw only the other entry's words."),
]


def signing_options(command: F) -> F:
    """Adds `--json` and the options of every command that signs an entry, which it gets as `signing`."""
    return _gathered(command, [*_WORDING_OPTIONS, *_ENTRY_OPTIONS])


def wording_options(command: F) -> F:
    """`signing_options` without the date and the links."""
    return _gathered(command, _WORDING_OPTIONS)


def _gathered(command: F, options: Sequence[Callable[[Any], Any]]) -> F:
    @wraps(command)
    def gather(paragraphs: tuple[str, ...], body_file: str | None, **arguments: Any) -> Any:
        signing = {
            name: arguments.pop(name) for name in SigningOptions.__optional_keys__ if name in arguments
        }
        signing["title"] = "\n\n".join(paragraphs) or None
        signing["body"] = read_text(body_file, MAX_BODY_CHARACTERS) if body_file else None
        return command(signing=signing, **arguments)

    decorated = json_option(gather)
    for option in reversed(options):
        decorated = option(decorated)
    return cast(F, decorated)


def read_text(path: str, limit: int) -> str:
    """A file, or standard input for `-`. Only enough is read for the caller to see that it is over `limit`."""
    try:
        with click.open_file(path, encoding="utf-8-sig") as file:
            return str(file.read(limit + 1000))
    except UnicodeDecodeError:
        name = "Standard input" if path == "-" else path
        raise RefusedError(f"{name} is not UTF-8 text. Save it as UTF-8.") from None


def _ask_which(ref: str, candidates: list[Entry]) -> Entry:
    warn(f"{ref} names {len(candidates)} entries:")
    for number, entry in enumerate(candidates, 1):
        warn(f"  {number}. {entry.name} ({', '.join([entry.kind, *entry.flags])}): {entry.title}")
    chosen: int = click.prompt("Which one", type=click.IntRange(1, len(candidates)), err=True)
    return candidates[chosen - 1]
