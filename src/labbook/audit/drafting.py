"""Claude's draft of a correction's prose, checked so that each figure in it is a call that resolves."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import islice

import msgspec
from msgspec import Struct

from labbook.audit.claude import Claude, Client, object_schema, prompt
from labbook.errors import LabbookError, RefusedError
from labbook.findings import Findings, Move, calls
from labbook.findings.display import cell_text

_CHANGES_A_FINDING = 30
_FIGURE = re.compile(
    r"(?<![\w.])\d+(?:[.,/]\d+)*%?|(?<!\w)\.\d+%?|\b(?:zero|two|three|four|five|six|seven|eight|nine|ten|eleven|"
    r"twelve|(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|"
    r"thousand|million|half|per ?cent)\b",
    re.IGNORECASE,
)
_NOT_A_FIGURE = re.compile(r"\b\d{4}-\d\d-\d\d[\w-]*|^\s*\d+[.)] ", re.MULTILINE)
_SCHEMA = object_schema(title={"type": "string"}, body={"type": "string"})


class Drafted(Struct, frozen=True):
    title: str
    body: str
    model: str
    problems: tuple[str, ...]
    """What the author must mend before signing."""


class Linked(Struct, frozen=True):
    link: str
    name: str
    title: str


class _Words(Struct):
    title: str
    body: str


def draft(
    claude: Claude,
    notes: str,
    links: Sequence[Linked],
    moves: Sequence[Move],
    after: Findings,
    *,
    dry_run: bool,
) -> Drafted | None:
    """A draft with problems is sent back once to be mended. A dry run only shows what would be sent."""
    system = prompt("draft")
    facts = {"notes": notes, "links": links, "findings": [_described(move, after) for move in moves]}
    text = msgspec.json.encode(facts).decode()
    what = (
        "your notes, the titles of the linked entries, and each moved finding's title, claim and moved values"
    )
    sending = claude.sending(f"{what} (twice if the first draft needs mending)", [text], system)
    if dry_run:
        claude.agrees(sending)
        return None
    names = [link.name for link in links] + [move.finding for move in moves]
    names += [v for move in moves for row in move.rows for v in row.key.values() if isinstance(v, str)]
    with closing(Client(claude, sending)) as client:
        first = _ask(client, system, text, names, after)
        if not first.problems:
            return first
        mending = facts | {"your_first_draft": _Words(first.title, first.body), "mend": first.problems}
        try:
            return _ask(client, system, msgspec.json.encode(mending).decode(), names, after)
        except RefusedError:
            return first


def _ask(client: Client, system: str, text: str, names: Sequence[str], after: Findings) -> Drafted:
    reply = client.ask(system, text, _SCHEMA, _Words)
    if reply.answer is None or reply.model is None or not reply.answer.body.strip():
        raise RefusedError(
            f"Claude gave no draft ({reply.cause or 'no prose'}). {reply.detail} Try again, or leave out --draft."
        )
    title, body = " ".join(reply.answer.title.split()), reply.answer.body.strip()
    return Drafted(title, body, reply.model, tuple(dict.fromkeys(_problems(title, body, names, after))))


def _problems(title: str, body: str, names: Sequence[str], after: Findings) -> Iterator[str]:
    words, position = [title], 0
    for start, end in calls.spans(body):
        words.append(body[position:start])
        position = end
        try:
            after.freeze(body[start:end], {})
        except RefusedError as error:
            yield str(error)
    rest = "\n".join([*words, body[position:]])
    if re.search(r"finding\s*\(", rest):
        yield "A finding(...) call is in the title, in backticks or without its braces, so it shows no number."
    # A name such as gpt-4 holds a digit, and is no figure.
    for name in sorted({name for name in names if re.search(r"[^\W\d]", name)}, key=len, reverse=True):
        rest = re.sub(rf"(?<!\w){re.escape(name)}(?![\w%]|\.\d)", " ", rest)
    for figure in _FIGURE.findall(_NOT_A_FIGURE.sub(" ", rest)):
        yield f"'{figure}' is a typed figure, which no later correction would reach. Use a finding(...) call."


def _described(move: Move, after: Findings) -> dict[str, object]:
    definition = after.get(move.finding).definition if move.after else None
    changes = ((row, change) for row in move.rows for change in row.changes)
    return {
        "finding": move.finding,
        "title": definition and definition.title,
        "claim": definition and definition.claim,
        "summary": move.summary,
        "rows_moved": move.rows_moved,
        "values": [
            {
                "row": {name: cell_text(value) for name, value in row.key.items()},
                "column": change.column,
                "before": cell_text(change.before),
                "after": cell_text(change.after),
                "call": _call(calls.Call(move.finding, tuple(row.key.items()), (change.column,)), after),  # type: ignore[arg-type]
            }
            for row, change in islice(changes, _CHANGES_A_FINDING)
        ],
    }


def _call(call: calls.Call, after: Findings) -> str | None:
    try:
        return None if after.number(str(call)).today is None else f"{{{{ {call} }}}}"
    except LabbookError:
        return None
