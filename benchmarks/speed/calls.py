"""The Python API and MCP, on notebooks of several lengths."""

from benchmarks.speed.bench import Bench
from benchmarks.speed.long_notebooks import LongNotebooks
from benchmarks.speed.report import duration, table

NOT_TIMED = {
    "The command calls it once, and it takes far longer than Python does to start.": (
        "build",
        "publish",
        "serve",
        "redact_cells",
        "redact_entry",
        "redact_object",
        "redact_text",
        "settle_redactions",
    ),
    "It needs another party, and is timed with one as a command.": ("recover_key", "timestamp", "trust_key"),
    "Its time is that of a remote model.": ("draft_correction",),
}
"""Methods of `Notebook`, by the reason."""


def run(bench: Bench) -> str:
    books, tables = LongNotebooks(bench), []
    for title, script in (("Python, in process", "api_calls"), ("MCP, one call", "mcp_calls")):
        medians = [
            bench.driver("labbook", book, "medians", bench.repeats, script=script).answer
            for book in books.folders.values()
        ]
        tables.append(
            books.table(title, ([name, *(duration(m[name]) for m in medians)] for name in medians[0]))
        )
    reasons = ([", ".join(f"`{name}`" for name in names), why] for why, names in NOT_TIMED.items())
    return "\n\n".join([*tables, table(["Not timed in Python", "Why"], reasons)])
