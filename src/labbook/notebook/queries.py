"""Ad hoc SQL."""

from labbook.notebook.base import NotebookBase


class QueryOperations(NotebookBase):
    pass
