"""Runs with a receipt."""

from labbook.notebook.base import NotebookBase


class RunOperations(NotebookBase):
    pass
