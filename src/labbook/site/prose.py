"""Users' Markdown as HTML. Nothing in it runs, and nothing in it is loaded from another host."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from markupsafe import Markup, escape
from msgspec import Struct

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_OUTSIDE = re.compile(r"https?://|mailto:", re.IGNORECASE)
# Numbers pass through Markdown as characters of the private use area, so that none is read as markup.
_OPEN, _CLOSE = "\U000f0000", "\U000f0001"
_MARK = re.compile(f"{_OPEN}([0-9]+){_CLOSE}")
_UNMARKED = {ord(_OPEN): "\ufffd", ord(_CLOSE): "\ufffd"}


class Number(Struct, frozen=True):
    """A figure in prose."""

    now: str | None
    """None if it no longer resolves."""
    then: str | None = None
    """What it showed at signing, if that is not what it shows now."""

    def __str__(self) -> str:
        now = self.now or "no current value"
        return now if self.then is None else f"{self.then} (now {now})"

    def __html__(self) -> str:
        now = self.now or "no current value"
        if self.then is None:
            return Markup('<span class="lb-number">{}</span>').format(now)
        return Markup(
            '<del data-search-exclude title="As signed">{}</del> <ins title="Today">{}</ins>'
        ).format(self.then, now)


class Prose(Struct, frozen=True):
    pieces: tuple[str | Number, ...] = ()
    links: Mapping[str, str] = {}
    """Where each relative link leads, from the site's root. Any other is shown as text."""
    images: Mapping[str, str] = {}
    """The same for images, or a `data:` URL."""

    def __bool__(self) -> bool:
        return any(self.pieces)

    def __str__(self) -> str:
        return "".join(map(str, self.pieces))

    @property
    def stale(self) -> bool:
        return any(isinstance(piece, Number) and piece.then is not None for piece in self.pieces)

    def line(self) -> Markup:
        """As plain text with its numbers, for a title."""
        return Markup("").join(self.pieces)

    def html(self, root: str, *, lead: bool = False) -> Markup:
        """`root` leads from the page to the site's root. `lead` asks for the first paragraph alone."""
        text = "".join(
            piece.translate(_UNMARKED) if isinstance(piece, str) else f"{_OPEN}{index}{_CLOSE}"
            for index, piece in enumerate(self.pieces)
        )
        parser = _parser()
        tokens = parser.parse(text)
        if lead:
            first = (
                i for i, token in enumerate(tokens) if token.type == "paragraph_open" and not token.level
            )
            start = next(first, len(tokens))
            tokens = tokens[start : start + 3]
        for token in tokens:
            if token.type in ("heading_open", "heading_close"):
                token.tag = f"h{max(2, int(token.tag[1]))}"
        html = parser.renderer.render(tokens, parser.options, {"prose": self, "root": root, "open": []})
        return Markup(self._as_text(html))

    def _as_text(self, html: str) -> str:
        return _MARK.sub(lambda mark: escape(str(self._piece(mark))), html)

    def _piece(self, mark: re.Match[str]) -> str | Number:
        # A character reference can spell a mark too.
        index = int(mark[1][:9])
        return self.pieces[index] if index < len(self.pieces) and type(self.pieces[index]) is Number else ""


def _text(_: Any, tokens: Sequence["Token"], index: int, __: Any, env: dict[str, Any]) -> str:
    return _MARK.sub(lambda mark: escape(env["prose"]._piece(mark)), escape(tokens[index].content))


def _link_open(_: Any, tokens: Sequence["Token"], index: int, __: Any, env: dict[str, Any]) -> str:
    href = str(tokens[index].attrs["href"])
    inside = env["prose"].links.get(unquote(href))
    env["open"].append("a" if _OUTSIDE.match(href) or inside is not None else "span")
    if _OUTSIDE.match(href):
        return f'<a href="{escape(href)}" rel="noopener noreferrer">'
    return "<span>" if inside is None else f'<a href="{env["root"]}{escape(inside)}">'


def _link_close(_: Any, tokens: Sequence["Token"], index: int, __: Any, env: dict[str, Any]) -> str:
    return f"</{env['open'].pop()}>"


def _image(renderer: Any, tokens: Sequence["Token"], index: int, options: Any, env: dict[str, Any]) -> str:
    address = str(tokens[index].attrs["src"])
    words = escape(renderer.renderInlineAsText(tokens[index].children, options, env) or unquote(address))
    if image := env["prose"].images.get(unquote(address)):
        return f'<img src="{"" if image.startswith("data:") else env["root"]}{escape(image)}" alt="{words}">'
    if _OUTSIDE.match(address) and not env["open"]:
        return f'<a href="{escape(address)}" rel="noopener noreferrer">{words} (image on another site)</a>'
    return str(words)


def _code(_: Any, tokens: Sequence["Token"], index: int, *__: Any) -> str:
    """Without the fence's language: the theme acts on some class names."""
    return f"<pre><code>{escape(tokens[index].content)}</code></pre>\n"


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"html": False, "xhtmlOut": False}).enable(["table", "strikethrough"])
    rules = {"text": _text, "link_open": _link_open, "link_close": _link_close, "image": _image}
    for name, rule in (rules | {"fence": _code, "code_block": _code}).items():
        parser.add_render_rule(name, rule)
    parser.add_render_rule(
        "table_open", lambda *_: '<div class="lb-scroll" tabindex="0"><table class="lb-table">'
    )
    parser.add_render_rule("table_close", lambda *_: "</table></div>\n")
    return parser
