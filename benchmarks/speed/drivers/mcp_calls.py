"""The tools of `labbook mcp`, through the MCP SDK's client."""

import asyncio
import os
import sys
import time
from pathlib import Path
from statistics import median

from jobs import QUERY, require, serve, trials
from mcp import Client, StdioServerParameters

_MOVED = '"finding":"f0"'


def _calls(n):
    """For the go's number: each tool's arguments, and a text that a right answer holds."""
    return {
        "list_entries": ({}, '"status":"current"'),
        "get_entry": ({"ref": "last"}, '"status":"current"'),
        "list_tables": ({}, '"name":"runs_4"'),
        "list_findings": ({}, "Finding 0"),
        "get_finding": ({"name": "f0"}, "m13"),
        "finding_history": ({"name": "f0"}, _MOVED),
        "sql": ({"query": QUERY}, "m13"),
        "new_entry": ({"title": "From an agent"}, "from-an-agent"),
        "record": ({"table": "runs_2", "rows": trials(f"mcp{n}")}, '"rows":20'),
        "invalidate": ({"table": "runs_0", "where": f"model = 'm3' AND trial = {50 + n}"}, _MOVED),
        "regrade": ({"table": "runs_0", "rows": trials("m4", range(50, 70), n % 2 == 0)}, _MOVED),
        "record_finding": ({"name": f"agents{n}", "title": "New", "sql": QUERY}, "m13"),
    }


def medians(goes):
    """Seconds by tool, after one call that is not timed."""
    return asyncio.run(_converse(goes))


async def _converse(goes):
    program = str(Path(sys.executable).with_name("labbook"))
    server = StdioServerParameters(command=program, args=["mcp", "--write"], env=dict(os.environ))
    starts = []
    for _ in range(goes + 1):
        start = time.perf_counter()
        async with Client(server):
            starts.append(time.perf_counter() - start)
    found = {"`mcp`, to start the server": median(starts[1:])}
    async with Client(server) as client:
        for name in _calls(0):
            taken = []
            for number in range(goes + 1):
                arguments, sign = _calls(number)[name]
                start = time.perf_counter()
                result = await client.call_tool(name, arguments)
                taken.append(time.perf_counter() - start)
                require(not result.is_error and sign in result.content[0].text, name, result.content)
            found[f"`{name}`"] = median(taken[1:])
    return found


serve(globals())
