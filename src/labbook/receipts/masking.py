"""Takes secrets, and all that names this machine or its user, out of what a receipt stores."""

import os
import pwd
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from labbook.receipts.secrets import Secrets

OUTSIDE = "<outside>"
# These name nobody and are ordinary words, so they are replaced only where they stand for an account or host.
_COMMON_NAMES = frozenset(
    ["admin", "app", "debian", "dev", "localhost", "node", "root", "runner", "test", "ubuntu", "user"]
)
_SAME_EVERYWHERE = ("/dev/null", "/dev/std", "/dev/tty", "/dev/urandom", "/usr/bin/env")
# A path may follow a colour code, the `//` of a URL or a flag such as -I, but not a word or the host of a URL.
_PATH_START = r"(?:(?<![\w.~/>}])|(?<=\dm)|(?<=\[m)|(?<=//)|(?<=-[A-Za-z])|(?<=\\[nt])|(?<=[\s\d]>))"
_PATH_CHARACTER = r"[\w.@%+~=-]"


class Mask:
    def __init__(self, notebook: Path, folder: Path, command: Sequence[str]) -> None:
        """`folder` is the working folder. `command` may hold secrets of its own."""
        self.secrets = Secrets(os.environ, command)
        self._notebook, self._folder = notebook, folder
        self._places = _places(notebook, folder)
        known = "|".join(map(re.escape, self._places))
        tops = "|".join(map(re.escape, sorted(os.listdir("/"))))
        # Each alternative starts with its slash, so that the search can skip from one slash to the next.
        self._paths = re.compile(
            rf"(?=/){_PATH_START}(?:(?P<known>{known})(?![\w-]|\.\w)(?P<slash>/(?=[^\s/]))?"
            rf"|/(?:{tops})(?:/+{_PATH_CHARACTER}+)+)"
        )
        self._names = _names()

    def text(self, text: str) -> str:
        return self.content(os.fsencode(text)).decode(errors="replace")

    def content(self, content: bytes) -> bytes:
        text = self.secrets.mask(content).decode(errors="surrogateescape")
        if "/" in text:
            text = self._paths.sub(self._replace, text)
        for name, pattern, placeholder in self._names:
            if name in text:
                text = pattern.sub(placeholder, text)
        return text.encode(errors="surrogateescape")

    def path(self, path: Path) -> str:
        """An absolute path, which unlike one in a log is known to end where it does."""
        is_known = any(path.is_relative_to(place) for place in self._places)
        return self.text(str(path) if is_known else f"{OUTSIDE}/{path.name}")

    def argument(self, argument: str) -> str:
        is_path = argument.startswith("/") and " " in argument and os.path.lexists(argument)
        return self.path(Path(argument)) if is_path else self.text(argument)

    @property
    def folder(self) -> str:
        if self._folder.is_relative_to(self._notebook):
            return self.text(str(self._folder.relative_to(self._notebook)))
        if self._notebook.is_relative_to(self._folder):
            return os.path.relpath(self._folder, self._notebook)
        return self.text(f"{OUTSIDE}/{self._folder.name}")

    def _replace(self, match: re.Match[str]) -> str:
        if not match["known"]:
            last = match[0].rpartition("/")[2]
            return match[0] if match[0].startswith(_SAME_EVERYWHERE) else f"{OUTSIDE}/{last}"
        placeholder = self._places[match["known"]]
        return "" if placeholder == "." and match["slash"] else placeholder + (match["slash"] or "")


def mask_for(notebook: Path, folder: Path, command: tuple[str, ...]) -> Mask:
    """Made once for the many small runs of one harness, and again if the environment changes."""
    return _mask_in(tuple(os.environb.items()), notebook, folder, command)


@lru_cache(maxsize=1)
def _mask_in(environment: object, notebook: Path, folder: Path, command: tuple[str, ...]) -> Mask:
    return Mask(notebook, folder, command)


def _places(notebook: Path, folder: Path) -> dict[str, str]:
    """What each folder is called in a receipt, longest first."""
    named = {os.environ.get("HOME", ""): "~", sys.base_prefix: "<python>", sys.prefix: "<python>"}
    places = {
        form: name
        for place, name in named.items()
        if place.startswith("/")
        for form in (place.rstrip("/"), os.path.realpath(place))
    }
    places |= {str(notebook): "<notebook>", str(folder): "."}
    if (logical := os.environ.get("PWD", "")).startswith("/") and os.path.realpath(logical) == str(folder):
        places[logical] = "."
    return {place: places[place] for place in sorted(places, key=len, reverse=True) if len(place) > 1}


def _names() -> list[tuple[str, re.Pattern[str], str]]:
    host = os.uname().nodename
    users = [os.environ.get("USER", ""), os.environ.get("LOGNAME", "")]
    with suppress(KeyError):  # A container may run as a user that has no name.
        users.append(pwd.getpwuid(os.getuid()).pw_name)
    names = dict.fromkeys(users, "<user>") | dict.fromkeys((host, host.partition(".")[0]), "<host>")
    return [(name, _name_pattern(name), names[name]) for name in sorted(names, key=len, reverse=True) if name]


def _name_pattern(name: str) -> re.Pattern[str]:
    word = rf"(?:(?<![^\W_])|(?<=\dm)){re.escape(name)}(?![^\W_])"
    if name not in _COMMON_NAMES:
        return re.compile(word)
    return re.compile(rf"(?im)(?<=@){word}|{word}(?=@)|^{word}$|(?:(?<=user[=: ])|(?<=user: )){word}")
