"""Defining and reading findings."""

from labbook.notebook.base import NotebookBase


class FindingOperations(NotebookBase):
    pass
