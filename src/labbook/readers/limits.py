"""Input past these limits is refused. docs/importers.md lists them."""

PART_BYTES = 45_000_000
ROW_BYTES = 128_000_000
DOCUMENT_BYTES = 4_000_000_000
"""For what has to be parsed whole: a JSON document, or the sheets of a workbook."""
COLUMNS = 5_000
NESTING = 100
FILES = 100_000
SHEET_CELLS = 50_000_000
EXPANSION = 500
"""How many times its own size a compressed file may grow to, once it is past EXPANSION_FLOOR_BYTES."""
EXPANSION_FLOOR_BYTES = 500_000_000
