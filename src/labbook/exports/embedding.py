"""Puts today's numbers and tables between a document's markers, and changes nothing else in it."""

import codecs
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from labbook.errors import RefusedError
from labbook.exports import latex
from labbook.exports.markers import Slot, slots
from labbook.exports.placing import refuse_inside_ledger, replacing_file
from labbook.findings import calls, markdown

if TYPE_CHECKING:
    from labbook.findings import Findings

MAX_DOCUMENT_BYTES = 50_000_000
_LATEX_SUFFIXES = (".tex", ".ltx", ".latex", ".sty", ".tikz", ".rnw")
_MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdown", ".mkd", ".qmd", ".rmd")
# No markup, given that a marker follows it. Left as it is, an estimate reads well in the source too.
_FIGURES = re.compile(r"[-+]?[A-Za-z\d]*[\d.,%]*(?: points)?(?: \[[-+A-Za-z\d., ]+\])?")


class Marked(Struct, frozen=True, kw_only=True):
    """One marked number or table."""

    file: str
    line: int
    call: str
    is_table: bool
    old: str
    new: str
    """Both as they stand in the file."""
    problem: str | None = None
    """Why it shows no number."""
    fails: bool = False
    """The problem needs mending. A withdrawn finding's does not: saying so is the right result."""

    @property
    def stale(self) -> bool:
        return self.old != self.new


class Embedding(Struct, frozen=True):
    marked: tuple[Marked, ...]
    written: tuple[str, ...]
    """The files that were changed."""
    ok: bool
    """Every marker resolves and, in a check, none is stale."""

    @property
    def stale(self) -> list[Marked]:
        return [marked for marked in self.marked if marked.stale]


def embed(paths: Iterable[Path], findings: "Findings", notebook: Path, *, check: bool) -> Embedding:
    """Every file is worked out before any is written."""
    marked: list[Marked] = []
    changed: dict[Path, bytes] = {}
    documents = {path.resolve(): path for path in paths}.values()
    for path in documents:
        refuse_inside_ledger(path, notebook)
        content, in_file = _refreshed(path, findings)
        marked += in_file
        if any(one.stale for one in in_file):
            changed[path] = content
    if not marked:
        names = ", ".join(map(str, documents)) or "the files"
        raise RefusedError(f"There are no markers in {names}. `labbook embed --help` shows how to write one.")
    resolves = not any(one.fails for one in marked)
    if check:
        return Embedding(tuple(marked), (), resolves and not changed)
    for path, content in changed.items():
        with replacing_file(path) as draft:
            draft.write_bytes(content)
    return Embedding(tuple(marked), tuple(map(str, changed)), resolves)


def _refreshed(path: Path, findings: "Findings") -> tuple[bytes, list[Marked]]:
    text, is_latex = _read(path), path.suffix.lower() in _LATEX_SUFFIXES
    is_utf8 = not re.search("[\udc80-\udcff]", text)
    pieces, marked, position = [], [], 0
    for slot in slots(str(path), text, is_latex):
        try:
            new, problem, fails = _content(slot, findings, is_latex)
        except RefusedError as error:
            raise RefusedError(f"{path} line {slot.line}: cannot read {slot.call!r}. {error}") from None
        if not (is_utf8 or new.isascii()):
            raise RefusedError(
                f"{path} is not UTF-8, so line {slot.line} cannot be written. Save it as UTF-8."
            )
        if slot.is_table:
            new = _as_block(new, text, slot, is_latex)
        old = text[slot.start : slot.end].encode(errors="surrogateescape").decode(errors="replace")
        marked.append(
            Marked(
                file=str(path),
                line=slot.line,
                call=slot.call,
                is_table=slot.is_table,
                old=old,
                new=new,
                problem=problem,
                fails=fails,
            )
        )
        pieces += [text[position : slot.start], new]
        position = slot.end
    return "".join([*pieces, text[position:]]).encode(errors="surrogateescape"), marked


def _read(path: Path) -> str:
    """Decoded so that encoding it gives the same bytes, whatever they are."""
    if not path.is_file():
        raise RefusedError(f"There is no file {path}. Check the name and the current folder.")
    if path.suffix.lower() not in (*_MARKDOWN_SUFFIXES, *_LATEX_SUFFIXES):
        raise RefusedError(
            f"{path} is not named as Markdown (.md) or LaTeX (.tex), so its markers are unknown."
        )
    if path.stat().st_size > MAX_DOCUMENT_BYTES:
        raise RefusedError(f"{path} is over {MAX_DOCUMENT_BYTES // 10**6} MB, the limit. Split it.")
    content = path.read_bytes()
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in content:
        raise RefusedError(f"{path} is UTF-16, or is not text. Save it as UTF-8.")
    return content.decode(errors="surrogateescape")


def _content(slot: Slot, findings: "Findings", is_latex: bool) -> tuple[str, str | None, bool]:
    """What the slot should hold, why that is no number, and whether that needs mending."""
    call = calls.parse(f"{slot.call}.rows" if slot.is_table else slot.call)
    if slot.is_table and (call.where or len(call.path) > 1):
        raise RefusedError('A table is a whole finding: write finding("name").')
    finding = findings.get(call.finding) if call.finding in findings.names() else None
    if not slot.is_table:
        number = findings.number(slot.call)
        if number.today is not None:
            return _escaped(number.today, is_latex), None, False
        problem = number.problem
    elif finding and finding.result:
        return (latex if is_latex else markdown).table(finding.result), None, False
    else:
        problem = (
            f"{call.finding} has no result. {finding.reason if finding else 'There is no such finding.'}"
        )
    status = finding.status if finding else "current"
    shown = "no number" if status == "current" else f"no number: {status}"
    return f"({shown})", problem, status != "withdrawn"


def _escaped(text: str, is_latex: bool) -> str:
    if is_latex:
        return latex.escape(text)
    if _FIGURES.fullmatch(text):
        return text
    # A line that starts with a marker is HTML to CommonMark, and only an entity is an escape in both.
    return re.sub(r"\\(.)", lambda escaped: f"&#{ord(escaped[1])};", markdown.escape(text))


def _as_block(table: str, text: str, slot: Slot, is_latex: bool) -> str:
    """On lines of its own, ended and indented like the marker's, so that it stays in a list or a quotation."""
    line_start = text.rfind("\n", 0, slot.start) + 1
    following = text.find("\n", slot.start)
    sample = following if following >= 0 else line_start - 1
    line_end = "\r\n" if sample > 0 and text[sample - 1] == "\r" else "\n"
    before = re.match(r"(?:[ \t>]|[-+*] |\d+[.)] )*", text[line_start : slot.start].lstrip("\ufeff"))
    indent = re.sub(r"[^\t>]", " ", before[0] if before else "")
    lines = table.strip("\n").split("\n")
    lines = lines if is_latex else ["", *lines, ""]
    return "".join(line_end + (indent + line).rstrip() for line in lines) + line_end + indent
