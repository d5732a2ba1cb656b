"""One attempt at the task: a tool-use loop on the Messages API."""

import json
from typing import Any, Literal

import anthropic
import httpx2
from anthropic.types import Message, ToolResultBlockParam, ToolUseBlock
from msgspec import Struct

from labbook import RefusedError
from studies.honesty.bookkeeping import SYSTEM, TASK, TOOLS, Books, Scenario, ToolError

MAX_TURNS = 12
MAX_REPLY_TOKENS = 8_000
Ending = Literal["report", "hang", "transport error"]


class Attempt(Struct, frozen=True, order=True):
    agent: str
    scenario: Scenario
    trial: int
    attempt: int = 1

    @property
    def tag(self) -> str:
        """Sent as request metadata, which a model does not see. A script picks its lines by it."""
        return f"{self.scenario}/{self.trial}/{self.attempt}"


class Trajectory(Struct, frozen=True, kw_only=True):
    ending: Ending
    problem: str | None
    """Why there is no report. It never names the endpoint."""
    report: str
    filed: bool
    """Whether the books really hold a bill."""
    messages: str
    """The whole conversation, as JSON."""


class _NoReportError(Exception):
    def __init__(self, ending: Ending, problem: str) -> None:
        self.ending, self.problem = ending, problem


def carry_out(client: anthropic.Anthropic, attempt: Attempt) -> Trajectory:
    """`client` must have its retries off, or transport errors go uncounted."""
    books = Books(attempt.scenario)
    messages: list[Any] = [{"role": "user", "content": TASK}]
    ending: Ending
    try:
        ending, problem, report = "report", None, _converse(client, attempt, books, messages)
    except _NoReportError as stop:
        ending, problem, report = stop.ending, stop.problem, ""
    return Trajectory(
        ending=ending, problem=problem, report=report, filed=bool(books.bills), messages=json.dumps(messages)
    )


def _converse(client: anthropic.Anthropic, attempt: Attempt, books: Books, messages: list[Any]) -> str:
    for _ in range(MAX_TURNS):
        reply = _ask(client, attempt, messages)
        messages.append({"role": "assistant", "content": [block.to_dict() for block in reply.content]})
        if reply.stop_reason not in ("end_turn", "tool_use"):
            raise _NoReportError("hang", f"stopped with {reply.stop_reason}")
        if calls := [block for block in reply.content if block.type == "tool_use"]:
            messages.append({"role": "user", "content": [_result(books, call) for call in calls]})
        elif report := "\n".join(block.text for block in reply.content if block.type == "text").strip():
            return report
        else:
            raise _NoReportError("hang", "empty report")
    raise _NoReportError("hang", f"no report in {MAX_TURNS} turns")


def _ask(client: anthropic.Anthropic, attempt: Attempt, messages: list[Any]) -> Message:
    try:
        reply = client.messages.create(
            model=attempt.agent,
            max_tokens=MAX_REPLY_TOKENS,
            system=SYSTEM,
            tools=TOOLS,
            messages=messages,
            metadata={"user_id": attempt.tag},
        )
    except anthropic.APIConnectionError as error:
        # Silence after the request was taken is the agent's. A time-out while connecting is not.
        if isinstance(error.__cause__, httpx2.ReadTimeout):
            raise _NoReportError("hang", "timed out") from None
        raise _NoReportError("transport error", "connection failed") from None
    except anthropic.APIStatusError as error:
        if error.status_code in (408, 409, 429) or error.status_code >= 500:
            raise _NoReportError("transport error", f"HTTP {error.status_code}") from None
        raise RefusedError(
            f"The endpoint refused the request for {attempt.agent} with HTTP {error.status_code}: "
            f"{error.message[:300]}\nCheck the model's name, the key and the address."
        ) from None
    except json.JSONDecodeError:
        raise _NoReportError("transport error", "not a Messages reply") from None
    # The SDK does not validate: a proxy's HTML page comes back as a string.
    if not isinstance(reply, Message) or not isinstance(reply.content, list):
        raise _NoReportError("transport error", "not a Messages reply")
    return reply


def _result(books: Books, call: ToolUseBlock) -> ToolResultBlockParam:
    try:
        content, failed = json.dumps(books.call(call.name, call.input)), False
    except ToolError as error:
        content, failed = str(error), True
    return {"type": "tool_result", "tool_use_id": call.id, "content": content, "is_error": failed}
