"""findings/NAME.md, in both directions. Also checks a definition that is given in Python or by flags."""

import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any, TypeVar

import msgspec

from labbook.engine import Ranking
from labbook.errors import RefusedError
from labbook.findings.definition import Chart, Definition

T = TypeVar("T")
MAX_TITLE_CHARACTERS = 1_000
MAX_PROSE_CHARACTERS = 1_000_000
MAX_FRONT_MATTER_CHARACTERS = 50_000
KEYS = ("title", "query", "claim", "chart", "rank", "limits", "post_hoc", "allow_joins")
QUERY_FILE = re.compile(r"\w[\w.-]{0,100}\.sql", re.ASCII)

_LAYOUT = re.compile(r"\s*+---[ \t]*+\n(.*?)^(?:---|\.\.\.)[ \t]*+$(.*)", re.DOTALL | re.MULTILINE)
_SYNTAX_SPACE = re.compile(r"^[ \xa0]*+(?:(?:-|\w++:)[ \xa0]++)?", re.MULTILINE)
_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_NULLS = ("", "~", "null", "Null", "NULL")
_QUOTE_IT = "Put the value in single quotes, or on lines of its own under `KEY: >`."
_EXPECTED = {
    "chart": "interval, line or none; or type, x, y and series under it",
    "rank": "true, a column's name, or column and higher_is_better under it",
    "limits": "text, or a list of texts",
    "post_hoc": "true or false",
    "allow_joins": "a list of tables, aliases or CTEs, such as [trajectories]",
}


def split(text: str) -> tuple[str, str]:
    """The front matter and the prose."""
    if not (layout := _LAYOUT.match(text)):
        raise RefusedError(
            "it must start with front matter: a line `---`, then `title: ...`, then a line `---`."
        )
    return layout[1], layout[2]


def read(text: str) -> dict[str, Any]:
    """The file's fields, for `definition`."""
    import yaml

    front, prose = split(text)
    if len(front) > MAX_FRONT_MATTER_CHARACTERS:
        raise RefusedError(f"its front matter is over {MAX_FRONT_MATTER_CHARACTERS:,} characters.")
    # Text pasted from a web page has no-break spaces where YAML needs plain ones.
    front = _SYNTAX_SPACE.sub(lambda match: match[0].replace("\xa0", " "), front)
    try:
        # Every scalar stays text, so that `title: No` and `title: 1.10` are read as typed.
        root = yaml.compose(front, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        mark = error.context_mark if "simple key" in (error.context or "") else error.problem_mark
        raise RefusedError(
            f"line {mark.line + 2 if mark else 2} is not YAML ({error.problem}). {_QUOTE_IT}"
        ) from None
    except (yaml.YAMLError, ValueError, RecursionError):
        raise RefusedError("its front matter holds control characters, or is nested too deeply.") from None
    fields = _plain(root, front, depth=0) if root else {}
    if not isinstance(fields, dict):
        raise RefusedError("its front matter must be lines of `key: value`, with a space after each colon.")
    if not fields.get("title"):
        raise RefusedError("it has no title. Add `title: ...` to its front matter.")
    return fields | {"prose": prose}


def write(definition: Definition) -> str:
    import yaml

    fields = msgspec.to_builtins(definition)
    front = {
        key: list(value) if isinstance(value := fields[key], tuple) else value
        for key in KEYS
        if key in fields
    }
    dumped = yaml.safe_dump(front, sort_keys=False, allow_unicode=True, width=MAX_FRONT_MATTER_CHARACTERS)
    return f"---\n{dumped}---\n\n{definition.prose}".rstrip() + "\n"


def definition(fields: Mapping[str, Any]) -> Definition:
    """Takes each field in any of the forms that a user may write it in."""
    title, prose = _line(_text(fields, "title")), re.sub(r"\A\s*\n", "", _text(fields, "prose")).rstrip()
    if not title:
        raise RefusedError("a finding needs a title.")
    if len(title) > MAX_TITLE_CHARACTERS or len(prose) > MAX_PROSE_CHARACTERS:
        raise RefusedError(
            f"a title holds at most {MAX_TITLE_CHARACTERS:,} characters, and prose {MAX_PROSE_CHARACTERS:,}."
        )
    return Definition(
        title=title,
        sql=_text(fields, "sql").strip(),
        prose=prose,
        claim=_text(fields, "claim").strip() or None,
        chart=_chart(fields.get("chart")),
        rank=_rank(fields.get("rank")),
        limits=_texts(fields, "limits"),
        post_hoc=_typed(_truth(fields.get("post_hoc") or False), bool, "post_hoc"),
        allow_joins=tuple(n.strip() for names in _allowed(fields) for n in names.split(",") if n.strip()),
        query=query_file(fields),
    )


def query_file(fields: Mapping[str, Any]) -> str | None:
    given = _text(fields, "query").strip()
    name = re.sub(r"\A(\.{1,2}/)?(queries/)?", "", given).removesuffix(".sql") + ".sql"
    if given and not QUERY_FILE.fullmatch(name):
        raise RefusedError(f"`query` names a file in queries/, such as rates.sql, not {given[:60]!r}.")
    return name if given else None


def _plain(node: Any, front: str, depth: int) -> Any:
    line = node.start_mark.line + 2
    if isinstance(node.value, str):
        if node.style:
            return node.value
        # YAML would silently drop the rest of `title: Run #4`, and the start of `title: &c. and more`.
        start, end = node.start_mark.index, node.end_mark.index
        if re.match(r"[ \t]+#[^\s#]", front[end : end + 80]) or front[start:end].startswith(("!", "&")):
            raise RefusedError(f"YAML would drop part of line {line}. {_QUOTE_IT}")
        return None if node.value in _NULLS else node.value
    if depth > 1 or (node.id == "mapping" and not all(isinstance(key.value, str) for key, _ in node.value)):
        raise RefusedError(f"YAML reads line {line} as a list or a mapping, not as text. {_QUOTE_IT}")
    if node.id == "sequence":
        return [_plain(item, front, depth + 1) for item in node.value]
    fields: dict[str, Any] = {}
    for key, value in node.value:
        if key.value in fields:
            raise RefusedError(f"`{key.value}` is given twice (line {key.start_mark.line + 2}). Keep one.")
        if depth == 0:
            _check_keys([key.value], KEYS)
        fields[key.value] = _plain(value, front, depth + 1)
    return fields


def _check_keys(keys: Iterable[str], known: tuple[str, ...], within: str = "front matter") -> None:
    for key in keys:
        if key not in known:
            close = get_close_matches(str(key).lower(), known, 1)
            hint = f"Did you mean `{close[0]}`?" if close else f"The keys are {', '.join(known)}."
            raise RefusedError(f"`{key}` is not a key of a finding's {within}. {hint}")


def _typed(value: object, type: type[T], key: str) -> T:
    try:
        return msgspec.convert(value, type)
    except (msgspec.ValidationError, UnicodeError):
        raise RefusedError(
            f"`{key}` must be {_EXPECTED.get(key, 'text')}, not {str(value)[:60]!r}."
        ) from None


def _text(fields: Mapping[str, Any], key: str) -> str:
    text = "" if fields.get(key) is None else _typed(fields[key], str, key)
    try:
        text.encode()
    except UnicodeEncodeError:
        raise RefusedError(f"`{key}` is not valid UTF-8.") from None
    return re.sub(r"\r\n?", "\n", text)


def _texts(fields: Mapping[str, Any], key: str) -> tuple[str, ...]:
    given = fields.get(key) or []
    texts = _typed([given] if isinstance(given, str) else given, list[str], key)
    return tuple(filter(None, (_text({key: text}, key).strip() for text in texts)))


def _allowed(fields: Mapping[str, Any]) -> tuple[str, ...]:
    if _truth(fields.get("allow_joins")) is True:
        raise RefusedError(f"`allow_joins` must be {_EXPECTED['allow_joins']}: each join is allowed by name.")
    return _texts(fields, "allow_joins")


def _line(text: str) -> str:
    return re.sub(r"\s*\n\s*", " ", text.strip()[: MAX_TITLE_CHARACTERS + 1])


def _truth(value: object) -> Any:
    return _TRUTH.get(value.lower(), value) if isinstance(value, str) else value


def _chart(given: object) -> Chart | None:
    given = _truth(given)
    if given is None or given is True or given in ("", "auto"):
        return None
    if isinstance(given, dict):
        _check_keys(given, Chart.__struct_fields__, "chart")
    elif not isinstance(given, Chart):
        given = {"type": str(given or "none").lower()}
    return _typed(given, Chart, "chart")


def _rank(given: object) -> Ranking | None:
    given = _truth(given)
    if isinstance(given, dict):
        _check_keys(given, Ranking.__struct_fields__, "rank")
        given = given | {"higher_is_better": _truth(given.get("higher_is_better", True))}
    elif not given:
        return None
    elif isinstance(given, str | bool):
        return Ranking(given if isinstance(given, str) else None)
    return _typed(given, Ranking, "rank")
