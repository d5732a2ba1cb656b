"""Asking for words in the user's editor, as `git commit` does."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

import click

from labbook.cli.output import is_interactive, warn
from labbook.errors import RefusedError

# Not git's `#`, which starts a heading in Markdown.
_SCISSORS = (
    "<!-- Above: the title, a blank line, then prose in Markdown. All from this line on is dropped. -->"
)


@contextmanager
def written_in_editor(start: str, hints: list[str]) -> Iterator[tuple[str, str]]:
    """The title and prose. If they are then refused, they are kept in a file, so that no writing is lost."""
    editor = find_editor()
    with NamedTemporaryFile(
        "w", encoding="utf-8", prefix="labbook-entry-", suffix=".md", delete=False
    ) as file:
        file.write("\n".join([start, "", _SCISSORS, *hints, ""]))
    path = Path(file.name)
    try:
        click.edit(filename=file.name, editor=editor)
        text = path.read_text(encoding="utf-8-sig").partition(_SCISSORS)[0].strip()
        if text:
            title, _, body = text.partition("\n")
            yield title.removeprefix("# "), body
    except UnicodeDecodeError:
        raise RefusedError(f"The editor did not save UTF-8. Your text is in {path}.") from None
    except BaseException:
        warn(f"Your text is kept in {path}.")
        raise
    path.unlink()
    if not text:
        raise RefusedError("The text was empty, so nothing was signed.")


def find_editor() -> str | None:
    """Not the repository's own setting, which could have come with a stranger's folder."""
    named = os.environ.get("GIT_EDITOR")
    with suppress(OSError):
        asked = subprocess.run(
            ["git", "config", "--global", "core.editor"], capture_output=True, text=True, check=False
        )
        named = named or asked.stdout.strip()
    named = named or os.environ.get("VISUAL") or os.environ.get("EDITOR")
    if not named and not is_interactive():
        raise RefusedError('There is no terminal to open an editor in. Give the title with -m "...".')
    return named or None
