"""An append-only lab notebook and findings publisher. Start with `labbook.open(path)` or `labbook.init(path)`."""

from labbook.errors import CheckFailedError, ContestedError, DamagedError, LabbookError, RefusedError
from labbook.notebook import Notebook, Signed, init, open
from labbook.notebook.run_reports import RunFailedError, RunInterrupted

__all__ = [
    "CheckFailedError",
    "ContestedError",
    "DamagedError",
    "LabbookError",
    "Notebook",
    "RefusedError",
    "RunFailedError",
    "RunInterrupted",
    "Signed",
    "init",
    "open",
]
