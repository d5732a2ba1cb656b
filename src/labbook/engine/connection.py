"""The one place where DuckDB connections are made, and where DuckDB's errors become labbook's."""

import atexit
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import duckdb

from labbook.errors import RefusedError

Connection = duckdb.DuckDBPyConnection


def connect(**settings: str | int | bool) -> Connection:
    """A new in-memory database for labbook's own SQL. A user's query goes through `labbook.engine.run`."""
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "temp_directory": str(_spill_root(os.getpid()) / os.urandom(8).hex()),
            **settings,
        }
    )
    connection.execute("SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian'")
    return quiet(connection)


def quiet(connection: Connection) -> Connection:
    """The progress bar is a setting of each connection, and would write to stdout."""
    return connection.execute("SET enable_progress_bar = false")


@cache
def _spill_root(process: int) -> Path:
    """A private folder, so that rows which spill to disk are readable by nobody else."""
    import tempfile

    root = Path(tempfile.mkdtemp(prefix="labbook-spill-"))
    atexit.register(lambda: shutil.rmtree(root, ignore_errors=True) if os.getpid() == process else None)
    return root


@contextmanager
def refusing(what: str) -> Iterator[None]:
    """Turns a DuckDB error into `RefusedError("WHAT: the cause")`."""
    try:
        yield
    except duckdb.Error as error:
        raise RefusedError(f"{what}: {cause_of(error)}") from None
    except RuntimeError as error:
        if str(error) == "Query interrupted":  # how DuckDB reports Ctrl-C
            raise KeyboardInterrupt from None
        raise


def cause_of(error: Exception) -> str:
    """DuckDB's message without its class and its excerpt of SQL that the user never wrote."""
    message = re.split(r"\n+LINE \d+:", str(error))[0]
    return re.sub(r"^[A-Za-z ]+ Error: ", "", message).strip()
