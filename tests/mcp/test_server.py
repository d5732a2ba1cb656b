import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

import labbook
from labbook.ledger.keys import ensure_key
from labbook.mcp import bounds, tool
from labbook.mcp.agent import Agent
from labbook.mcp.server import make_server

ROWS = [{"id": i, "passed": i < 3} for i in range(4)]


class Session:
    def __init__(self, portal, client):
        self._portal, self._client = portal, client
        self.tools = {each.name: each for each in portal.call(client.list_tools).tools}

    def __call__(self, tool, /, **arguments):
        result = self._portal.call(self._client.call_tool, tool, arguments)
        assert not result.is_error, result.content[0].text
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    def refused(self, tool, /, **arguments):
        result = self._portal.call(self._client.call_tool, tool, arguments)
        assert result.is_error, result.content[0].text
        return result.content[0].text


@contextmanager
def connected(server):
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as client:
        yield Session(portal, client)


def over_stdio(book, *flags):
    arguments = ["-m", "labbook", "-C", str(book.root), "mcp", *flags]
    return connected(StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ)))


def tree(book):
    return {path: path.read_bytes() for path in book.root.parent.rglob("*") if path.is_file()}


@pytest.fixture
def filled(book):
    book.record(ROWS, "runs", key="id", outcome="passed", title="First run")
    book.record_finding("rate", title="The pass rate", sql="SELECT rate(passed) AS r FROM runs")
    return book


@pytest.fixture
def writer(filled):
    agent = Agent(filled.root, "agent")
    agent.admit(filled)
    with connected(make_server(filled, agent)) as session:
        yield session


def test_an_agent_records_a_run_overturns_it_and_reads_the_moved_finding(filled):
    with over_stdio(filled, "--write") as call:
        run = call("record", table="runs", rows=[{"id": 9, "passed": True}], title="Retry")
        assert call("get_finding", name="rate")["rows"][0]["r"]["k"] == 4
        correction = call("new_entry", title="The retry was cached", overturns=[run["name"]])
        [change] = correction["moves"][0]["rows"][0]["changes"]
        assert (change["before"]["n"], change["after"]["n"]) == (5, 4)
        assert call("get_finding", name="rate")["rows"][0]["r"]["estimate"] == 0.75
        assert call("get_entry", ref=run["name"])["status"] == "overturned"

    view = filled.entry(correction["id"])
    assert view.author == "agent (an agent of Test author)"
    assert view.entry.signer != filled.own_key().key
    assert filled.verify().ok


def test_without_write_it_changes_nothing_and_reads_no_file(filled, tmp_path):
    secret = tmp_path / "secret.csv"
    secret.write_text("word\nhunter2\n")
    stored = next((filled.root / "ledger" / "objects").iterdir())
    before = tree(filled)
    with over_stdio(filled) as call:
        assert all(each.annotations.read_only_hint for each in call.tools.values())
        assert "without --write" in call.refused("record", table="runs", rows=[{"id": 9}])
        for query in (
            f"FROM '{secret}'",
            f"FROM read_csv('{secret}')",
            f"FROM read_text('{filled.root}/mkdocs.yml')",
            f"FROM read_blob('{stored}')",
            f"FROM glob('{tmp_path}/*')",
            f"FROM query('FROM read_csv(''{secret}'')')",
            f"COPY runs TO '{stored}'",
            f"ATTACH '{tmp_path}/new.db'",
            "SET enable_external_access = true",
            "DELETE FROM runs",
        ):
            assert "hunter2" not in call.refused("sql", query=query)
        assert call("sql", query="SELECT count(*) AS n FROM runs")["rows"] == [{"n": 4}]
    assert tree(filled) == before


def test_standard_output_holds_only_the_protocol(filled):
    hello = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"},
    }
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "list_findings"}},
    ]
    command = [sys.executable, "-m", "labbook", "mcp", "--write"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        server.stdin.write("".join(json.dumps({"jsonrpc": "2.0"} | message) + "\n" for message in messages))
        server.stdin.flush()
        replies = [json.loads(server.stdout.readline()) for _ in range(2)]
        assert server.communicate()[0] == ""
    assert ([reply["id"] for reply in replies], server.returncode) == ([1, 2], 0)


def test_every_tool_and_argument_is_described_and_documented(writer, request):
    page = (request.config.rootpath / "docs" / "mcp.md").read_text()
    for name, each in writer.tools.items():
        assert f"`{name}`" in page
        assert len(each.description) > 40
        assert "$ref" not in json.dumps(each.input_schema)
        assert all("description" in argument for argument in each.input_schema["properties"].values())


def test_the_reading_tools_see_what_others_sign(filled, writer):
    note = filled.new_entry("A note", body='It is {{ finding("rate").r }}.')
    filled.regrade([{"id": 3, "passed": True}], "runs")
    assert writer("list_entries", kind="note")["entries"][0]["name"] == note.name
    assert writer("list_entries", offset=3, limit=1)["entries"][0]["flags"] == ["partly corrected"]
    assert writer("get_entry", ref=note.name)["stale"]
    assert writer("list_findings")["findings"][0]["title"] == "The pass rate"
    assert [event["kind"] for event in writer("finding_history", name="rate")["events"]] == [
        "correction",
        "version",
    ]
    assert writer("list_tables")["tables"][0]["columns"] == {"id": "BIGINT", "passed": "BOOLEAN"}
    assert writer("sql", query="SELECT rate(passed) r FROM runs", as_of=note.name)["rows"][0]["r"]["k"] == 3


def test_an_agent_corrects_rows_and_records_findings(filled, writer):
    assert writer("regrade", table="runs", rows=[{"id": 3, "passed": True}], dry_run=True)["id"] is None
    writer("regrade", table="runs", rows=[{"id": 0, "passed": False}])
    writer("invalidate", table="runs", where="id = 1")
    writer(
        "record_finding", name="passes", title="Passes", sql="SELECT count(*) FILTER (passed) AS n FROM runs"
    )
    writer("record_finding", name="early", title="Before its data", sql="SELECT count(*) AS n FROM later")
    assert filled.finding("passes").rows == [{"n": 1}]


def test_a_writer_reads_no_file_and_signs_none_of_the_users_edits(filled, writer, tmp_path):
    secret = tmp_path / "secret.csv"
    secret.write_text("id,passed\n1,false\n")
    (filled.root / "queries" / "rate.sql").write_text("SELECT 1 AS unfinished")
    before = tree(filled)
    for rows in (str(secret), [str(secret)], [[str(secret)]]):
        assert "do not fit" in writer.refused("record", table="loot", rows=rows)
        assert "do not fit" in writer.refused("regrade", table="runs", rows=rows)
    assert "unknown field `attach`" in writer.refused("new_entry", title="x", attach=str(secret))
    writer.refused("invalidate", table="runs", where=f"id IN (SELECT id FROM '{secret}')")
    writer.refused("record", table="t", rows=ROWS, invalid_when=f"id IN (SELECT id FROM '{secret}')")
    writer.refused("record_finding", name="loot", title="x", sql=f"FROM '{secret}'")
    assert "unsigned edits" in writer.refused("record_finding", name="rate", title="New words")
    assert tree(filled) == before


def test_answers_and_queries_are_bounded(writer, monkeypatch):
    answer = writer("sql", query="SELECT repeat('x', 100000) AS text FROM range(5000)", limit=1000)
    assert len(json.dumps(answer)) < bounds.MAX_BYTES * 1.1
    assert answer["more_rows"]
    assert f"rows: only the first {len(answer['rows'])} of 1,000 are given" in answer["cut"]
    assert answer["rows"][0]["text"].endswith("more characters]")

    monkeypatch.setattr(tool, "QUERY_SECONDS", 0.2)
    endless = "SELECT max(hash(range)) AS n FROM range(1000000000000)"
    assert "stopped after" in writer.refused("sql", query=endless)
    assert "stopped after" in writer.refused("invalidate", table="runs", where=f"id < ({endless})")
    assert "stopped after" in writer.refused("record_finding", name="slow", title="Slow", sql=endless)


def test_a_user_who_is_no_member_is_told_how_to_have_the_agent_admitted(filled, cli, tmp_path):
    agent = Agent(filled.root, "helper")
    told = agent.admit(labbook.open(filled.root, key=ensure_key(tmp_path / "stranger")))
    with connected(make_server(filled, agent)) as call:
        assert call.refused("new_entry", title="Hello") == told
        key, name = re.search(r"labbook key add '(.*)' --name '(.*)'", told).groups()
        cli("key", "add", key, "--name", name)
        assert (
            filled.entry(call("new_entry", title="Hello")["id"]).author == "helper (an agent of Test author)"
        )


def test_a_revoked_agent_is_not_let_back_in(filled, writer):
    filled.revoke_key("agent (an agent of Test author)")
    assert "revoked" in Agent(filled.root, "agent").admit(filled)
    assert "revoked" in writer.refused("new_entry", title="Hello")


def test_the_agent_never_signs_with_labbook_key(tmp_path, monkeypatch):
    monkeypatch.setenv("LABBOOK_KEY", str(ensure_key(tmp_path / "users")))
    book = labbook.init(tmp_path / "open", open=True)
    agent = Agent(book.root, "agent")
    agent.admit(book)
    assert [member.name for member in book.members()] == ["Test author", "agent (an agent of Test author)"]
    monkeypatch.setenv("LABBOOK_KEY", str(agent.book.own_key().path))
    with pytest.raises(labbook.RefusedError, match="LABBOOK_KEY names the agent's own key"):
        agent.admit(labbook.open(book.root))
