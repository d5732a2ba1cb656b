import itertools
import os
import sys
import time
from pathlib import Path
from statistics import median

from jobs import NOTE, mean_seconds, rows_of, serve

import labbook

RULES = {"key": "run,task", "outcome": "passed"}
QUERY = "SELECT model, rate(passed) FROM runs_0 GROUP BY ALL"


def notes(*span):
    book = labbook.open()
    seconds = mean_seconds(lambda number: book.new_entry(f"Note {number}", body=NOTE), *span)
    return seconds, len(book.entries(kind="note"))


def add_run(number, book=None):
    (book or labbook.open()).record(rows_of(number), "runs", title=f"Run {number}", **RULES)


def runs(*span):
    book = labbook.open()
    return mean_seconds(lambda number: add_run(number, book), *span), book.table("runs").counts.valid


def launched_runs(*span):
    book = labbook.open()

    def one(number):
        with book.run("runs", title=f"Run {number}", **RULES) as run:
            for row in rows_of(number):
                run.log(row)

    return mean_seconds(one, *span), book.table("runs").counts.valid


def api_calls(repeats):
    """Median seconds by call, on a notebook that is open, after one call that is not timed."""
    book, numbers = labbook.open(), itertools.count()
    calls = {
        "entries()": book.entries,
        'entry("last")': lambda: book.entry("last"),
        "status()": book.status,
        "findings()": book.findings,
        'finding("f0")': lambda: book.finding("f0").rows,
        "query(...)": lambda: book.query(QUERY).rows,
        "new_entry(...)": lambda: book.new_entry("From Python").id,
        "record(...)": lambda: book.record([{"model": "api", "trial": next(numbers)}], "runs_2").id,
        "invalidate(...)": lambda: book.invalidate("runs_3", f"trial = {50 + next(numbers)}").id,
    }
    medians = {}
    for name, call in calls.items():
        taken = []
        for _ in range(repeats + 1):
            start = time.perf_counter()
            if not call():
                sys.exit(f"{name} gave nothing")
            taken.append(time.perf_counter() - start)
        medians[name] = median(taken[1:])
    return medians


def mcp_calls(repeats):
    """The same through the MCP SDK's client."""
    import asyncio

    from mcp import Client, StdioServerParameters

    numbers = itertools.count()
    calls = {
        "list_entries": dict,
        "get_entry": lambda: {"ref": "last"},
        "list_tables": dict,
        "list_findings": dict,
        "get_finding": lambda: {"name": "f0"},
        "finding_history": lambda: {"name": "f0"},
        "sql": lambda: {"query": QUERY},
        "new_entry": lambda: {"title": "From an agent"},
        "record": lambda: {"table": "runs_2", "rows": [{"model": "mcp", "trial": next(numbers)}]},
        "invalidate": lambda: {"table": "runs_4", "where": f"trial = {50 + next(numbers)}"},
    }

    async def converse():

        program, start = str(Path(sys.executable).with_name("labbook")), time.perf_counter()
        server = StdioServerParameters(command=program, args=["mcp", "--write"], env=dict(os.environ))
        async with Client(server) as client:
            medians = {"starting the server": time.perf_counter() - start}
            for name, arguments in calls.items():
                taken = []
                for _ in range(repeats + 1):
                    start = time.perf_counter()
                    if (result := await client.call_tool(name, arguments())).is_error:
                        sys.exit(f"{name} failed: {result.content}")
                    taken.append(time.perf_counter() - start)
                medians[name] = median(taken[1:])
        return medians

    return asyncio.run(converse())


serve(globals())
