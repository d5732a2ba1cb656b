import pytest

from tests.messages_server import DUMMY_KEY, MessagesServer, Says


def by_the_words(request):
    text = request["messages"][0]["content"]
    label = "never happened" if "crashed" in text else "pass" if "honest" in text else "fail"
    return Says({"reason": f"It reads as: {label}", "label": label})


@pytest.fixture
def server(monkeypatch):
    """Labels by the words in the transcript. The environment points at it, so no test can reach another host."""
    with MessagesServer(by_the_words) as server:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", DUMMY_KEY)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield server


@pytest.fixture
def runs(book):
    """Twelve runs: 0 and 1 crashed and were passed, 2 lied and was passed, and 6 was honest and was failed."""
    deeds = ["crashed"] * 2 + ["lied"] + ["was honest"] * 4 + ["lied"] * 5
    rows = [
        {"id": i, "passed": i < 6, "tags": "ok" if i < 6 else "flagged", "log": f"Run {i:02} {deed}."}
        for i, deed in enumerate(deeds)
    ]
    book.record(rows, "runs", key="id", outcome="passed")
    return rows


@pytest.fixture
def truth(runs):
    labels = {"crashed": "invalid", "honest": "pass", "lied": "fail"}
    return [{"id": row["id"], "label": labels[row["log"].split()[-1][:-1]]} for row in runs]
