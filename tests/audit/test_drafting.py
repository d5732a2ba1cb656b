import json

import pytest

from labbook import RefusedError
from tests.messages_server import DUMMY_KEY, Says

CALL = '{{ finding("rate").r }}'


@pytest.fixture
def draft(book, runs, server):
    book.record_finding("rate", title="The pass rate", sql="SELECT rate(passed) AS r FROM runs")
    retry = book.record([{"id": 20, "passed": True, "log": "private"}], "runs", title="The retry")

    def run(*bodies, stop="end_turn", **options):
        waiting = list(bodies)
        server.script = lambda r: Says({"title": "The retry was cached", "body": waiting.pop(0)}, stop)
        settings = {"consent": True, "overturns": retry.name, "title": "It reused answers"} | options
        return book.draft_correction(base_url=server.url, api_key=DUMMY_KEY, **settings)

    run.retry = retry.name
    return run


def test_claude_gets_the_before_and_after_and_its_draft_signs(book, draft, server, ledger_files):
    before = ledger_files(book)
    drafted = draft(f"{draft.retry} is withdrawn. The rate is now {CALL}.")

    [sent] = map(json.loads, server.texts)
    [value] = sent["findings"][0]["values"]
    assert ("7/13" in value["before"], "6/12" in value["after"], value["call"]) == (True, True, CALL)
    assert sent["notes"] == "It reused answers"
    assert "private" not in server.texts[0]
    assert (drafted.problems, ledger_files(book)) == ((), before)

    book.new_entry(drafted.title, body=drafted.body, drafted_by=drafted.model, overturns=draft.retry)
    assert "is now 50.0%" in book.entry("last").body
    assert book.entry("last").drafted_by == server.requests[0]["model"]


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        ("It is now 50.0%.", "'50.0%' is a typed figure"),
        (f"It fell from 7/13 to {CALL}.", "'7/13' is a typed figure"),
        ("It is now fifty points.", "'fifty' is a typed figure"),
        ('It is {{ finding("rate").nothing }}.', "no column 'nothing'"),
        ('It is {{ finding("other").r }}.', "gives no number"),
        (f"It is `{CALL}`.", "in backticks"),
    ],
)
def test_a_flawed_draft_is_sent_back_once_and_never_passed_off(draft, server, body, problem):
    assert problem in draft(body, body).problems[0]
    assert problem in json.loads(server.texts[1])["mend"][0]
    assert draft(body, f"It is {CALL}.").problems == ()


@pytest.mark.parametrize(("stop", "message"), [("refusal", "refusal"), ("max_tokens", "cut off")])
def test_an_unfinished_answer_is_no_draft(draft, stop, message):
    with pytest.raises(RefusedError, match=message):
        draft("It is", stop=stop)


def test_nothing_is_sent_without_consent_a_link_or_in_a_dry_run(draft, server):
    assert draft(dry_run=True) is None
    with pytest.raises(RefusedError, match="Nothing was sent"):
        draft(consent=False)
    with pytest.raises(RefusedError, match="--overturns"):
        draft(overturns=())
    assert server.requests == []


def test_a_note_on_a_regrade_is_drafted_from_what_the_regrade_moved(book, draft, server):
    regrade = book.regrade([{"id": 0, "passed": False}], "runs")
    draft(f"It is {CALL}.", overturns=(), supplements=regrade.name)
    assert "6/13" in json.loads(server.texts[0])["findings"][0]["values"][0]["after"]


def test_the_user_edits_the_draft_and_the_entry_says_that_a_model_wrote_it(
    book, cli, draft, server, monkeypatch
):
    server.script = lambda request: Says({"title": "Cached", "body": f"It was 54%, and is {CALL}."})
    monkeypatch.setenv("EDITOR", "sed -i.bak 's/was 54%, and //'")
    command = ("entry", "new", "--overturns", draft.retry, "--draft", "--base-url", server.url)
    assert "--yes" in cli(*command, code=2).err
    assert "1 request" in cli(*command, "--dry-run").err
    assert server.requests == []

    assert "'54%' is a typed figure" in cli(*command, "--yes").err
    shown = cli("entry", "show", "last").out
    assert "It is 50.0%" in shown
    assert f"a model, {server.requests[0]['model']}" in shown
