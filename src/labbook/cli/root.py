"""The top-level command. A subcommand's module is imported only when it is called."""

import gc
import io
import os
import sys
from importlib import import_module
from pathlib import Path

import click

from labbook.cli.output import print_json, warn
from labbook.errors import LabbookError

# Section of the help, then each command with the module that defines it under the same name.
_SECTIONS = {
    "Write": {"init": "init", "entry": "entries", "record": "record", "run": "run"},
    "Correct": {"invalidate": "corrections", "regrade": "corrections", "audit": "audit", "redact": "redact"},
    "Find": {
        "finding": "findings",
        "findings": "findings",
        "sql": "sql",
        "table": "tables",
        "diff": "diff",
        "status": "status",
    },
    "Publish": {
        "build": "site",
        "serve": "site",
        "publish": "site",
        "release": "release",
        "export": "export",
        "embed": "embed",
    },
    "Trust": {"verify": "verify", "key": "keys", "timestamp": "timestamp"},
    "Connect": {"mcp": "mcp", "completion": "completion"},
}
_MODULES = {name: module for section in _SECTIONS.values() for name, module in section.items()}
_LINK_VERBS = ("overturn", "supersede", "reinstate")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        command: click.Command = getattr(import_module(f"labbook.cli.{_MODULES[cmd_name]}"), cmd_name)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] in _LINK_VERBS and not ctx.resilient_parsing:
            ctx.fail(f'To {args[0]} an entry, sign another: labbook entry new --{args[0]}s REF -m "Why"')
        if args[0] not in _MODULES and not args[0].startswith("-") and not ctx.resilient_parsing:
            raise click.NoSuchCommand(args[0], possibilities=list(_MODULES), ctx=ctx)
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in _SECTIONS.items():
            commands = {name: self.get_command(ctx, name) for name in names}
            with formatter.section(title):
                formatter.write_dl(
                    [(n.ljust(10), c.get_short_help_str(66)) for n, c in commands.items() if c]
                )


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.option(
    "-C",
    "folder",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    default=".",
    help="Use the notebook in DIR. Other paths stay relative to where you are.",
)
@click.option("--json", "as_json", is_flag=True, help="Print only JSON on standard output.")
@click.version_option(package_name="labbook", message="labbook %(version)s")
def labbook(folder: Path, as_json: bool) -> None:
    """An append-only lab notebook: every published number is computed from signed rows.

    \b
    Try it:
      labbook init demo --example && cd demo
      labbook findings
      labbook entry new --overturns 2026-10-26 -m "The second sweep was answered from the cache"
      labbook serve

    Exit codes: 0 done, 1 a check failed, 2 refused with nothing written.
    """


def main() -> None:
    # A command makes few cycles and soon exits; collecting would only rescan what the imports built.
    gc.set_threshold(1_000_000)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    code = run(sys.argv[1:])
    # Python would otherwise spend a quarter of a short command collecting, on its way out, all that was imported.
    gc.freeze()
    sys.exit(code)


def run(arguments: list[str]) -> int:
    """Run one command line and give its exit code."""
    own_arguments = arguments[: arguments.index("--")] if "--" in arguments else arguments
    try:
        code = labbook.main(arguments, prog_name="labbook", standalone_mode=False)
        sys.stdout.flush()
        return code if isinstance(code, int) else 0
    except click.ClickException as error:
        error.show()
        message, code = error.format_message(), 2
    except (click.Abort, KeyboardInterrupt):
        warn(message := "Interrupted.")
        code = 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except LabbookError as error:
        message, code = str(error), error.exit_code
        warn(f"Error: {message}")
    except OSError as error:
        message, code = f"{error.filename or 'Cannot go on'}: {error.strerror or error}.", 2
        warn(f"Error: {message}")
    if "--json" in own_arguments:
        print_json({"error": message, "exit_code": code})
    return code
