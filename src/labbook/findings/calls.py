"""Finding the `{{ finding(...) }}` calls in Markdown, and reading them."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from labbook.errors import RefusedError

if TYPE_CHECKING:
    from jinja2 import Environment, nodes

MAX_CALL_CHARACTERS = 1_000
FORM = '{{ finding("name", column="value").column }}'
Constant = str | int | float | bool | None

_OPENING = re.compile(r"\{\{\s*+finding\s*+\(")
_CALL = re.compile(r"""\{\{((?:[^"'{}]|"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|\{[^{}]*+\})*+)\}\}""")
_FENCE = re.compile(r"(?:[ \t>]|[-+*] |\d{1,9}[.)] )*+(`{3,}+(?=[^`]*+$)|~{3,}+)(.*)", re.DOTALL)
_NEW_BLOCK = re.compile(r"[ \t>]*+(?:$|[-+*] |\d{1,9}[.)] |#{1,6} )")
_BACKTICKS = re.compile(r"(\\*+)(`++)|\\++")


class Call(Struct, frozen=True):
    finding: str
    where: tuple[tuple[str, Constant], ...]
    path: tuple[str, ...]
    """The column, then the field of it, if any."""

    def __str__(self) -> str:
        """One spelling, so that a frozen number stays frozen when its call is only laid out anew."""
        named = [f"{name}={_json(value)}" for name, value in self.where if name.isidentifier()]
        if others := {name: value for name, value in self.where if not name.isidentifier()}:
            named.append(f"**{_json(others)}")
        steps = "".join(f".{step}" if step.isidentifier() else f"[{_json(step)}]" for step in self.path)
        return f"finding({', '.join([_json(self.finding), *named])}){steps}"


def spans(text: str) -> Iterator[tuple[int, int]]:
    """Where something opens like a call and is closed, outside code."""
    if not _OPENING.search(text):
        return
    for start, end in outside_code(text):
        position = start
        while opening := _OPENING.search(text, position, end):
            first, position = opening.span()
            stop = min(end, first + MAX_CALL_CHARACTERS)
            if whole := _CALL.match(text, first, stop):
                position = whole.end()
            elif (closing := text.find("}}", position, stop)) >= 0:
                position = closing + 2
            else:
                continue
            yield first, position


@lru_cache(maxsize=4096)
def parse(expression: str) -> Call:
    """Jinja's sandbox reads it, and only literals and look-ups are taken from the tree, so nothing can run."""
    from jinja2 import TemplateSyntaxError, nodes
    from jinja2.parser import Parser

    try:
        parser = Parser(_sandbox(), expression.strip()[:MAX_CALL_CHARACTERS], state="variable")
        node, path = parser.parse_expression(), list[str]()
        while isinstance(node, nodes.Getattr | nodes.Getitem):
            path.insert(0, node.attr if isinstance(node, nodes.Getattr) else _word(node.arg))
            node = node.node
        match node:
            case nodes.Call(node=nodes.Name(name="finding"), args=[name], dyn_args=None) if parser.stream.eos:
                where = _arguments(node)
                if 1 <= len(path) <= 2 and len(dict(where)) == len(where):
                    return Call(_word(name).lower(), tuple(sorted(where, key=lambda w: w[0])), tuple(path))
    except (TemplateSyntaxError, ValueError, RecursionError):
        pass
    raise RefusedError(f"It is not of the form {FORM}, with plain quotes and literal values.")


@cache
def _sandbox() -> "Environment":
    from jinja2.sandbox import SandboxedEnvironment

    return SandboxedEnvironment()


def _arguments(call: "nodes.Call") -> list[tuple[str, Constant]]:
    from jinja2 import nodes

    where = [(keyword.key, _literal(keyword.value)) for keyword in call.kwargs]
    if isinstance(call.dyn_kwargs, nodes.Dict):
        return where + [(_word(pair.key), _literal(pair.value)) for pair in call.dyn_kwargs.items]
    if call.dyn_kwargs:
        raise ValueError
    return where


def _literal(node: "nodes.Expr") -> Constant:
    from jinja2 import nodes

    match node:
        case nodes.Const(value=str() | int() | float() | None as value):
            return value
        case nodes.Neg(node=nodes.Const(value=int() | float() as number)):
            return -number
        case nodes.Name(name="null" | "NULL"):
            return None
    raise ValueError


def _word(node: "nodes.Expr") -> str:
    if not isinstance(word := _literal(node), str):
        raise ValueError
    word.encode()  # An escape can spell half a surrogate pair.
    return word


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def outside_code(text: str) -> Iterator[tuple[int, int]]:
    """The stretches of Markdown that are in no fenced block and no code span."""
    fence, start, position = None, 0, 0
    for line in text.split("\n"):
        mark, following = _FENCE.match(line), min(len(text), position + len(line) + 1)
        if fence:
            if mark and mark[1].startswith(fence) and not mark[2].strip():
                fence = None
            start = following
        elif mark or _NEW_BLOCK.match(line.rstrip("\r")):
            yield from _outside_spans(text, start, position)
            fence, start = (mark[1], following) if mark else (None, position)
        position = following
    yield from _outside_spans(text, start, len(text))


def _outside_spans(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """A run of backticks opens a span only if a run of the same length follows in the paragraph."""
    runs = [run for run in _BACKTICKS.finditer(text, start, end) if run[2]]
    last = {len(run[2]): index for index, run in enumerate(runs)}
    opened = 0
    for index, run in enumerate(runs):
        length = len(run[2])
        if opened:
            if length == opened:
                opened, start = 0, run.end()
        elif (length := length - len(run[1]) % 2) and last.get(length, -1) > index:
            yield start, run.end() - length
            opened = length
    yield start, end
