"""The public API: verifies the ledger, composes the layers, and signs."""

from labbook.notebook.book import Notebook, init, open
from labbook.notebook.signed import Signed

__all__ = ["Notebook", "Signed", "init", "open"]
