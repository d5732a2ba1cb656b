"""Finds the secrets that a run could show, and masks them in a stream of bytes."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from urllib.parse import quote, unquote

MASK = b"[masked]"
_PASSWORD_NAME = re.compile(r"SECRET|PASSW(OR)?D|PASSPHRASE|(^|_)PASS$|_PWD$")
_KEY_NAME = re.compile(
    r"(KEY|TOKEN|CREDENTIAL|COOKIE|WEBHOOK)(S$|$|_)|(^|_)(AUTH|AUTHORIZATION|DSN|PAT|JWT)($|_)"
)
_SETTING = re.compile(r"true|false|none|null|[\d.]{1,9}", re.IGNORECASE)
_SECRET_OPTION = re.compile(
    r"--?([\w-]*(api|access|secret|private)[-_]?key|([\w-]*[-_])?(token|secret|password))"
)
# As in `sh -c 'eval --token x'`. A value that starts with $ is a variable, which goes by its own name.
_OPTION_IN_LINE = re.compile(r"""(?<=\s)(-[\w-]+)(?:=|\s+(?!-))(?=(["'])(?!\$)(.+?)\2|([^\s'"$;&|<>()]+))""")
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s]+)@")
_KNOWN_TOKEN = re.compile(
    r"(?<![\w-])(?:sk-|gh[pousr]_|github_pat_|glpat-|hf_|xox[abps]-|AKIA|AIza)(?=[\w-]*[A-Z\d])[\w-]{16,}"
)
_BEARER = re.compile(r"\bBearer +([\w.~+/=-]{8,})")
_SHORTEST_PASSWORD, _SHORTEST_KEY = 4, 6


class Secrets:
    def __init__(self, environment: Mapping[str, str], command: Sequence[str]) -> None:
        found = {*_in_environment(environment), *_in_command(command)}
        forms = {form for secret in found for form in _forms(secret) if len(form) >= _SHORTEST_PASSWORD}
        self._forms = sorted(map(os.fsencode, forms), key=len, reverse=True)
        self._pattern = re.compile(b"|".join(map(re.escape, self._forms)) or b"(?!)")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Secrets) and set(self._forms) == set(other._forms)

    def mask(self, content: bytes) -> bytes:
        return self._pattern.sub(MASK, content) if any(form in content for form in self._forms) else content

    def decided(self, content: bytes) -> int:
        """How many bytes can be masked now. The rest may be the start of a secret that the next read ends."""
        end = len(content)
        for form in self._forms:
            start = content.find(form[0], max(0, len(content) - len(form) + 1))
            while 0 <= start < end and not form.startswith(content[start:]):
                start = content.find(form[0], start + 1)
            end = min(end, start) if start >= 0 else end
        if end < len(content):
            matches = self._pattern.finditer(content)
            return next((match.start() for match in matches if match.start() < end < match.end()), end)
        return end


class MaskedStream:
    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._held = b""

    def feed(self, chunk: bytes) -> bytes:
        """What is now safe to show. An empty chunk ends the stream."""
        content = self._held + chunk
        end = self._secrets.decided(content) if chunk else len(content)
        self._held = content[end:]
        return self._secrets.mask(content[:end])


def _in_environment(environment: Mapping[str, str]) -> Iterator[str]:
    for name, value in environment.items():
        yield from _by_shape(value)
        if _is_secret(name.upper(), value.strip()):
            yield value.strip()


def _is_secret(name: str, value: str) -> bool:
    if _PASSWORD_NAME.search(name):
        return value.lower() not in ("true", "false") and not _is_path(value)
    is_key = _KEY_NAME.search(name) and len(value) >= _SHORTEST_KEY
    return bool(is_key and not _SETTING.fullmatch(value) and not _is_path(value))


def _is_path(value: str) -> bool:
    return value.startswith("/") and os.path.lexists(value)


def _in_command(command: Sequence[str]) -> Iterator[str]:
    for argument, following in zip(command, [*command[1:], ""], strict=False):
        yield from _by_shape(argument)
        name, equals, value = argument.partition("=")
        if _SECRET_OPTION.fullmatch(name) and (equals or not following.startswith("-")):
            yield value if equals else following
        for option, _, quoted, bare in _OPTION_IN_LINE.findall(argument):
            if _SECRET_OPTION.fullmatch(option):
                yield quoted or bare
        for name, value in re.findall(r"(?<![\w-])([A-Z][A-Z\d_]*)=['\"]?([^\s'\"$]+)", argument):
            if _is_secret(name, value):
                yield value


def _by_shape(text: str) -> Iterator[str]:
    for password in _URL_PASSWORD.findall(text) if "@" in text else ():
        yield from (password, unquote(password))
    if len(text) >= 15:
        yield from _KNOWN_TOKEN.findall(text)
        yield from _BEARER.findall(text)


def _forms(secret: str) -> Iterator[str]:
    """As it would appear in a log, a URL, JSON or a traceback; and line by line, as a diff would show a key."""
    yield from (secret, quote(os.fsencode(secret), safe=""), json.dumps(secret)[1:-1], repr(secret)[1:-1])
    if "\n" in secret:
        yield from (line.strip() for line in secret.splitlines() if len(line.strip()) >= 12)
