"""Keys and verification."""

from labbook.notebook.base import NotebookBase


class TeamOperations(NotebookBase):
    pass
