"""Auditing a grader."""

from labbook.notebook.base import NotebookBase


class AuditOperations(NotebookBase):
    pass
