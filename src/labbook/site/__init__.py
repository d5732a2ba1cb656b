"""Turns what stands in the ledger into Markdown and assets, and has mkdocs-material render them."""
