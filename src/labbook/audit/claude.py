"""Asking Claude for one structured answer. The SDK is imported only when something is about to be sent."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Generic, TypeVar
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct

from labbook.audit.results import Cause
from labbook.errors import RefusedError
from labbook.phrases import count

T = TypeVar("T")
DEFAULT_MODEL = "claude-sonnet-5-6"
ANTHROPIC_URL = "https://api.anthropic.com"
MAX_ANSWER_TOKENS = 8_000
MAX_CONCURRENCY = 64
_BYTES_A_TOKEN = 3.5
_STOPS: dict[str | None, Cause] = {
    "refusal": "refusal",
    "max_tokens": "cut off",
    "model_context_window_exceeded": "too long",
}


class Sending(Struct, frozen=True, kw_only=True):
    """What the user is asked to agree to."""

    what: str
    server: str
    model: str
    requests: int
    tokens: int
    """A guess from the size of the text: counting them exactly would send it."""

    def __str__(self) -> str:
        requests = count(self.requests, "request")
        return (
            f"To send to {self.model} at {self.server}: {self.what}. That is {requests} and about "
            f"{self.tokens:,} input tokens, with at most {MAX_ANSWER_TOKENS:,} tokens in each answer."
        )


Consent = bool | Callable[[Sending], bool]


class Claude(Struct, frozen=True, kw_only=True):
    """How to reach Claude. Nothing is sent unless `consent` is true, or is a function that says so."""

    consent: Consent = False
    model: str | None = None
    base_url: str | None = None
    """Default: ANTHROPIC_BASE_URL, else Anthropic's API."""
    api_key: str | None = None
    """Default: ANTHROPIC_API_KEY."""
    concurrency: int = 4
    retries: int = 3
    max_characters: int = 400_000
    """A longer transcript is reported and not sent."""
    progress: Callable[[int, int], None] | None = None

    def __repr__(self) -> str:
        return f"Claude(model={self.model_id!r})"  # Without the key.

    @property
    def model_id(self) -> str:
        return self.model or DEFAULT_MODEL

    @property
    def url(self) -> str:
        return (self.base_url or os.environ.get("ANTHROPIC_BASE_URL") or ANTHROPIC_URL).rstrip("/")

    @property
    def server(self) -> str:
        """The address without any password or path."""
        try:
            parts = urlsplit(self.url)
            if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
                return parts.netloc.rpartition("@")[2]
        except ValueError:
            pass
        raise RefusedError("The base URL is not an address. Write it as in https://api.anthropic.com.")

    def sending(self, what: str, requests: Iterable[str], each: str) -> Sending:
        """`each` is the text that goes with every request."""
        sizes = [len(request.encode()) + len(each.encode()) for request in requests]
        tokens = int(float(f"{sum(sizes) / _BYTES_A_TOKEN:.2g}"))
        return Sending(what=what, server=self.server, model=self.model_id, requests=len(sizes), tokens=tokens)

    def agrees(self, sending: Sending) -> bool:
        return self.consent(sending) if callable(self.consent) else self.consent


class Reply(Struct, Generic[T], frozen=True):
    answer: T | None = None
    cause: Cause | None = None
    detail: str = ""
    model: str | None = None
    """Set if a model really answered, and so the request was paid for."""


class _Block(Struct):
    type: str
    text: str = ""


class _Message(Struct):
    content: list[_Block]
    model: str
    stop_reason: str | None


class Client:
    """Can be shared by threads."""

    def __init__(self, claude: Claude, sending: Sending) -> None:
        key = (os.environ.get("ANTHROPIC_API_KEY", "") if claude.api_key is None else claude.api_key).strip()
        if not key:
            raise RefusedError("Claude needs an API key, and none is set. Put yours in ANTHROPIC_API_KEY.")
        if not (key.isascii() and key.isprintable()):
            raise RefusedError("The API key holds characters that no key has. Set ANTHROPIC_API_KEY again.")
        if not 1 <= claude.concurrency <= MAX_CONCURRENCY:
            raise RefusedError(f"The concurrency must be between 1 and {MAX_CONCURRENCY}.")
        if not claude.agrees(sending):
            raise RefusedError(
                "Nothing was sent: that needs your consent (--yes, or consent=True in Python)."
            )
        import anthropic

        self._claude = claude
        # With the key given, the SDK looks for no other credentials.
        self._sdk = anthropic.Anthropic(api_key=key, base_url=claude.url, max_retries=claude.retries)

    def close(self) -> None:
        self._sdk.close()

    def ask(self, system: str, text: str, schema: Mapping[str, Any], type: type[T]) -> Reply[T]:
        """Raises RefusedError only for what would fail every request alike."""
        import anthropic

        try:
            # Not `parse`, which raises before the stop reason can be seen.
            body = self._sdk.messages.with_raw_response.create(
                model=self._claude.model_id,
                max_tokens=MAX_ANSWER_TOKENS,
                system=system,
                messages=[{"role": "user", "content": text}],
                output_config={"format": {"type": "json_schema", "schema": dict(schema)}},
            ).http_response.content
        except anthropic.APIStatusError as error:
            return self._failed(error.status_code, error.message)
        except anthropic.APIError as error:
            return Reply(cause="transport error", detail=error.message)
        return _reply(body, type)

    def _failed(self, status: int, message: str) -> Reply[T]:
        server, model = self._claude.server, self._claude.model_id
        hopeless = {
            401: f"{server} did not accept the API key. Check ANTHROPIC_API_KEY.",
            402: f"{server} asks for payment. Check the account's billing.",
            403: f"{server} does not let this key use {model}. Check the key's permissions.",
            404: f"{server} does not know the model {model}. Check --model and --base-url.",
        }
        if status in hopeless:
            raise RefusedError(hopeless[status])
        too_long = status == 413 or (status == 400 and "too long" in message.lower())
        return Reply(cause="too long" if too_long else "transport error", detail=message[:300])


def prompt(name: str) -> str:
    return Path(__file__).with_name("prompts").joinpath(f"{name}.txt").read_text(encoding="utf-8")


def object_schema(**fields: Mapping[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def _reply(body: bytes, type: type[T]) -> Reply[T]:
    unreadable = msgspec.DecodeError, UnicodeError, RecursionError
    try:
        message = msgspec.json.decode(body, type=_Message)
    except unreadable:
        return Reply(cause="malformed reply", detail="The server's reply is not a message.")
    model = message.model[:100]
    if message.stop_reason != "end_turn":
        cause = _STOPS.get(message.stop_reason, "malformed reply")
        return Reply(cause=cause, detail=f"The answer stopped with {message.stop_reason!s:.60}.", model=model)
    try:
        text = "".join(block.text for block in message.content if block.type == "text")
        return Reply(msgspec.json.decode(text, type=type), model=model)
    except unreadable:
        return Reply(cause="malformed reply", detail="The answer is not in the form asked for.", model=model)
