"""What waits for attention."""

from labbook.notebook.base import NotebookBase


class StatusOperations(NotebookBase):
    pass
