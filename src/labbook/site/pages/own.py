"""What the user adds to the site, and the theme that frames it."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from labbook.errors import RefusedError
from labbook.site.edition import Edition
from labbook.site.settings import Settings
from labbook.site.sources import Source, walk

_PACKAGE = Path(__file__).parent.parent
_ROOT = "\U000f0002"


def own_files(settings: Settings) -> dict[str, Path]:
    """By path on the site. Hidden files are left out."""
    folder, root = settings.own_pages, settings.file.parent
    if folder is None or not folder.is_dir():
        return {}
    inside = folder.resolve()
    if root.is_relative_to(inside) or settings.site.is_relative_to(inside) or inside == root / "ledger":
        raise RefusedError(f"extra.labbook.pages would publish all of {inside}. Name a folder of its own.")
    found = {}
    for top, inner, names in os.walk(folder):
        inner[:] = [name for name in inner if not name.startswith(".")]
        for path in (Path(top, name) for name in (*names, *inner) if not name.startswith(".")):
            if not path.resolve().is_relative_to(root) or (path.is_symlink() and not path.is_file()):
                raise RefusedError(
                    f"{path} leads out of the notebook, or is a link to no file. Put a copy there."
                )
            if path.is_file():
                found[path.relative_to(folder).as_posix()] = path
    return dict(sorted(found.items()))


def own_source(edition: Edition, path: str, file: Path) -> Source:
    """A Markdown page may quote live numbers, as a finding does."""
    if not path.endswith(".md"):
        return Source.copy(path, file, own=True)
    try:
        text = file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise RefusedError(f"{file} is not UTF-8. Save it as UTF-8 and try again.") from None
    pieces = edition.findings.prose(text) if "{{" in text else (text,)
    return Source.of(
        path, "".join(p if isinstance(p, str) else _inert(str(p)) for p in pieces).encode(), own=True
    )


def assets() -> Iterator[Source]:
    return (Source.copy(f"assets/{path}", Path(file)) for path, file in walk(_PACKAGE / "assets"))


def theme(edition: Edition, banner: str) -> Iterator[Source]:
    yield from (Source.copy(path, Path(file)) for path, file in walk(_PACKAGE / "theme"))
    notice = edition.prose("\n\n".join(filter(None, [banner, edition.settings.notice])).replace(_ROOT, ""))
    # The theme reads this file as a template, so the notice's own braces are spelled out.
    html = str(notice.html(_ROOT)).replace("{", "&#123;") if notice else ""
    html = re.sub(f'{_ROOT}([^"]*)', r"{{ '\1' | url }}", html)
    yield Source.of("partials/labbook-notice.html", html.strip().encode())


def _inert(text: str) -> str:
    """It may come from data, and here it goes through the user's Markdown extensions."""
    return re.sub(r"[^A-Za-z0-9 .,%]|\.(?![0-9])", lambda found: f"&#{ord(found[0])};", text)
