"""The `labbook` command: a thin layer on the Python API, and the only one that prints."""

from labbook.cli.root import main

__all__ = ["main"]
