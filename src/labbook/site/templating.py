"""Pages from templates."""

import datetime
import re
from collections.abc import Callable
from functools import cache, cached_property, lru_cache
from html import escape
from pathlib import Path
from typing import TypeVar

import jinja2
from markupsafe import Markup

from labbook.phrases import count
from labbook.site.page_files import PageFile
from labbook.site.pages import SECTIONS
from labbook.site.sources import Source, key_of

V = TypeVar("V")
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ufffe\uffff]")
# Users' text never holds a bare "<", so with these breaks escaped no line of the file starts with it.
_BREAK_BEFORE_TEXT = re.compile(r"\n(?!<)")
_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_TONES = {
    "good": {"supported"},
    "bad": {"contradicted", "overturned", "withdrawn", "broken", "set aside", "revoked"},
    "doubt": {
        "inconclusive", "contested", "needs review", "partly corrected", "numbers changed", "wording contested",
        "partial", "draft", "recovered", "redacted",
    },
}  # fmt: skip


class Templates:
    """A template sees only its view, so the view is all that a page's key has to cover."""

    def __init__(self, cache: Path) -> None:
        self._cache = cache

    def page(
        self,
        url: str,
        template: str,
        title: str,
        view: V,
        *,
        search: float = 1,
        fetch: Callable[[V], object] = lambda _: None,
    ) -> Source:
        """`search` is the page's weight in search results; 0 leaves it out.

        `fetch` works out what follows from the view but is costly, such as charts, only if the page is written.
        """

        def make() -> bytes:
            root = "../" * url.count("/") or "./"
            html = self.fill(template, view, root=root, title=title, fetched=fetch(view)).strip()
            block = _BREAK_BEFORE_TEXT.sub("&#10;", html).replace("\t", "&#9;")
            heading = escape(_UNPRINTABLE.sub("\ufffd", title))
            return PageFile(heading, search, f'<div class="lb">\n{block}\n</div>').text().encode()

        # Each is an index page, since only then do mkdocs and Zensical agree on where a relative link leads.
        return Source(f"{url}index.md", key_of(url, template, title, view, search), make)

    def section(
        self,
        url: str,
        template: str,
        view: V,
        *,
        search: float = 0,
        fetch: Callable[[V], object] = lambda _: None,
    ) -> Source:
        return self.page(url, template, SECTIONS[url], view, search=search, fetch=fetch)

    def compile_all(self) -> None:
        for name in self._environment.list_templates():
            self._environment.get_template(name)

    def file(self, path: str, template: str, view: object) -> Source:
        return Source(path, key_of(template, view), lambda: self.fill(template, view).encode())

    def fill(self, template: str, view: object, **more: object) -> str:
        filled = self._environment.get_template(template).render(view=view, **more)
        return _UNPRINTABLE.sub("\ufffd", filled.replace("\r\n", "\n"))

    @cached_property
    def _environment(self) -> jinja2.Environment:
        environment = jinja2.Environment(
            loader=_Unindented(Path(__file__).with_name("templates")),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            auto_reload=False,
            optimized=False,  # Folding constants takes longer than it ever saves.
            bytecode_cache=compiled_templates(self._cache),
        )
        environment.filters |= {
            each.__name__: each for each in (day, month, instant, count, size, phrases, sql, tone)
        }
        return environment


class _Unindented(jinja2.FileSystemLoader):
    def get_source(self, environment: jinja2.Environment, template: str) -> tuple[str, str, None]:  # type: ignore[override]
        source, path, _ = super().get_source(environment, template)
        return re.sub(r"(?m)^ +|(?<=\n)\n", "", source), path, None


def compiled_templates(cache: Path) -> jinja2.BytecodeCache:
    (cache / "templates").mkdir(exist_ok=True)
    return jinja2.FileSystemBytecodeCache(str(cache / "templates"))


def day(date: str) -> str:
    return f"{int(date[8:10])} {_MONTHS[int(date[5:7]) - 1][:3]} {date[:4]}"


def month(date: str) -> str:
    return f"{_MONTHS[int(date[5:7]) - 1]} {date[:4]}"


def instant(time: str) -> str:
    return f"{day(time)}, {datetime.datetime.fromisoformat(time):%H:%M} UTC"


def size(length: int) -> str:
    return f"{length / 1e6:.1f} MB" if length >= 10**6 else f"{max(1, round(length / 1e3))} kB"


@lru_cache(maxsize=4096)
def phrases(text: str) -> str:
    """A list that a line may break only at its commas."""
    if ", " not in text:
        return text
    whole = '<span class="lb-whole">'
    return Markup(f"{whole}{escape(text).replace(', ', f',</span> {whole}')}</span>")


def sql(text: str) -> Markup:
    return Markup(_highlighter()(text).rstrip())


@cache
def _highlighter() -> Callable[[str], str]:
    from pygments import highlight
    from pygments.formatters.html import HtmlFormatter
    from pygments.lexers.sql import SqlLexer

    lexer, formatter = SqlLexer(), HtmlFormatter(nowrap=True)
    return lambda text: highlight(text, lexer, formatter)


def tone(label: str) -> str:
    """The colour that a status or label is shown in."""
    return next((name for name, labels in _TONES.items() if label in labels), "plain")
