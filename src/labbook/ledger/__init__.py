"""Bytes, hashes and signatures: the files under ledger/, specified in docs/format.md."""
