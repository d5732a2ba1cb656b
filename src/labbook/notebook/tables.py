"""Recording and correcting rows."""

from labbook.notebook.base import NotebookBase


class TableOperations(NotebookBase):
    pass
