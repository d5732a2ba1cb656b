"""Giving results back in other forms."""

from labbook.notebook.base import NotebookBase


class ExportOperations(NotebookBase):
    pass
