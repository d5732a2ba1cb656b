"""Building and publishing the site."""

from labbook.notebook.base import NotebookBase


class SiteOperations(NotebookBase):
    pass
