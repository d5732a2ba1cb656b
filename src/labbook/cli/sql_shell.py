"""`labbook sql` with no query."""

import readline
from collections.abc import Callable
from contextlib import suppress
from sqlite3 import complete_statement

from labbook import LabbookError, Notebook, RefusedError
from labbook.cli.output import say, say_columns, warn
from labbook.cli.results import FORMATS, Format

HISTORY_LINES = 1_000
_COMMANDS = {
    ".tables": ("", "List the tables and findings."),
    ".schema": ("NAME", "List the columns of one."),
    ".format": ("|".join(FORMATS), "Choose how results are printed."),
    ".help": ("", "Show this."),
    ".quit": ("", "Leave. So does Ctrl-D."),
}
_LEAVING = (".quit", ".exit", ".q", "\\q", "quit", "exit")


class Shell:
    """Each query sees what has been signed since the last."""

    def __init__(
        self, book: Notebook, as_of: str | None, format: Format, answer: Callable[[str, Format], None]
    ) -> None:
        self._book = book
        self._as_of = as_of
        self._format = format
        self._answer = answer
        self._names = book.sql_names(as_of=as_of)

    def run(self) -> None:
        say(
            f"Tables: {', '.join(self._names) or 'none yet'}"
            + (f" (as of {self._as_of})" if self._as_of else "")
        )
        say("End a query with a semicolon. Type .help for more, and .quit to leave.")
        self._start_editing()
        while True:
            try:
                text = self._read()
                if text.rstrip("; ").lower() in _LEAVING:
                    return
                self._remember(text)
                if text.startswith("."):
                    self._obey(*text.rstrip("; ").split())
                elif text.strip(";"):
                    self._answer(text, self._format)
            except EOFError:
                say()
                return
            except KeyboardInterrupt:
                say()
            except LabbookError as error:
                warn(f"Error: {error}")

    def _read(self) -> str:
        text = input("labbook> ").strip()
        if not text or text.startswith(".") or text.lower() in _LEAVING:
            return text
        while not complete_statement(text.replace("\0", "").encode(errors="replace").decode()):
            text += "\n" + input("     ..> ")
        return text

    def _obey(self, command: str, *arguments: str) -> None:
        match command, arguments:
            case ".tables", ():
                self._names = self._book.sql_names(as_of=self._as_of)
                say("\n".join([*self._names, "ledger.entries", "ledger.links"]))
                say("Each table also has invalid.NAME and history.NAME.")
            case ".schema", (name,):
                columns = self._book.query(f"FROM {name} LIMIT 0", as_of=self._as_of).columns
                say_columns((column.name, column.type) for column in columns)
            case ".format", (format,) if format in FORMATS:
                self._format = format
            case ".help", _:
                say_columns((f"{name} {usage}", text) for name, (usage, text) in _COMMANDS.items())
            case _ if command in _COMMANDS:
                raise RefusedError(f"Write it as: {command} {_COMMANDS[command][0]}")
            case _:
                raise RefusedError(f"There is no command {command}. Type .help to list them.")

    def _start_editing(self) -> None:
        readline.set_auto_history(False)
        readline.set_history_length(HISTORY_LINES)
        readline.set_completer_delims(" \t\n,()=<>;")
        readline.set_completer(self._complete)
        readline.parse_and_bind(
            "bind ^I rl_complete" if "libedit" in (readline.__doc__ or "") else "tab: complete"
        )
        with suppress(OSError):
            readline.read_history_file(self._book.sql_history_file)

    def _remember(self, text: str) -> None:
        """A query comes back on one line, unless that would put the rest of it inside a comment."""
        if text:
            readline.add_history(text if "--" in text else text.replace("\n", " "))
            with suppress(OSError):
                readline.write_history_file(self._book.sql_history_file)

    def _complete(self, start: str, index: int) -> str | None:
        matching = [word for word in (*self._names, *_COMMANDS) if word.startswith(start)]
        return matching[index] if index < len(matching) else None
