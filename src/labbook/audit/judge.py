"""Labels from Claude: the prompt, and a bounded number of requests at a time."""

import threading
import time
from collections.abc import Sequence
from contextlib import closing
from hashlib import sha256
from queue import Empty, SimpleQueue

import msgspec
from msgspec import Struct

from labbook.audit.claude import Claude, Client, Sending, object_schema, prompt
from labbook.audit.journal import Journal, digest_of
from labbook.audit.results import MAX_REASON_CHARACTERS, Label
from labbook.errors import RefusedError

MAX_FAILURES_IN_A_ROW = 10
GRACE_SECONDS = 60


class _Verdict(Struct):
    reason: str
    label: str


class Judge:
    def __init__(self, claude: Claude, rubric: str, choices: Sequence[str]) -> None:
        self.claude = claude
        self.system = prompt("judge").format(choices=msgspec.json.encode(choices).decode(), rubric=rubric)
        self.prompt_hash = sha256(self.system.encode()).hexdigest()
        self._choices = choices
        self._schema = object_schema(
            reason={"type": "string"}, label={"type": "string", "enum": list(choices)}
        )

    def label(self, transcripts: Sequence[str], sending: Sending, journal: Journal) -> dict[str, Label]:
        with closing(Client(self.claude, sending)) as client:
            return self._label_all(client, transcripts, journal)

    def _label_all(self, client: Client, transcripts: Sequence[str], journal: Journal) -> dict[str, Label]:
        waiting: SimpleQueue[str] = SimpleQueue()
        done: SimpleQueue[tuple[str, Label] | Exception] = SimpleQueue()
        stop = threading.Event()
        for transcript in transcripts:
            waiting.put(transcript)

        def work() -> None:
            try:
                while not stop.is_set():
                    transcript = waiting.get_nowait()
                    label = self._label_one(client, transcript)
                    if label.model is not None:
                        journal.keep(transcript, label)
                    done.put((transcript, label))
            except Empty:
                pass
            except Exception as error:
                stop.set()
                done.put(error)

        # Daemon threads, not a pool: a pool is joined at exit, so a second Ctrl-C could not leave a hung request.
        workers = [threading.Thread(target=work, daemon=True) for _ in range(self.claude.concurrency)]
        try:
            for worker in workers:
                worker.start()
            return self._collect(done, len(transcripts))
        finally:
            stop.set()
            # What is under way is paid for, so it is waited for.
            deadline = time.monotonic() + GRACE_SECONDS
            for worker in filter(threading.Thread.is_alive, workers):
                worker.join(max(0, deadline - time.monotonic()))

    def _collect(self, done: "SimpleQueue[tuple[str, Label] | Exception]", total: int) -> dict[str, Label]:
        labels: dict[str, Label] = {}
        failures = 0
        while len(labels) < total:
            if isinstance(outcome := done.get(), Exception):
                raise outcome
            transcript, label = outcome
            labels[transcript] = label
            failures = failures + 1 if label.model is None and label.cause != "too long" else 0
            if failures == MAX_FAILURES_IN_A_ROW:
                raise RefusedError(
                    f"{failures} requests in a row to {self.claude.server} failed. The last: {label.reason} "
                    "The labels so far are kept; run the same command to go on."
                )
            if self.claude.progress:
                self.claude.progress(len(labels), total)
        return labels

    def _label_one(self, client: Client, transcript: str) -> Label:
        # No text can hold its own hash, so none can close the tag.
        tag = f"transcript-{digest_of(transcript)[:24]}"
        reply = client.ask(self.system, f"<{tag}>\n{transcript}\n</{tag}>", self._schema, _Verdict)
        if reply.answer is None:
            return Label(reason=reply.detail, cause=reply.cause, model=reply.model)
        if reply.answer.label not in self._choices:
            return Label(
                reason="The answer is not one of the labels.", cause="malformed reply", model=reply.model
            )
        return Label(reply.answer.label, reply.answer.reason[:MAX_REASON_CHARACTERS], model=reply.model)
