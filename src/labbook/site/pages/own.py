"""What the user adds to the site, and the theme that frames it."""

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
    folder = settings.own_pages
    return dict(_listed(settings, folder, "", linked=False)) if folder and folder.is_dir() else {}


def _listed(settings: Settings, path: Path, name: str, *, linked: bool) -> Iterator[tuple[str, Path]]:
    """A link is followed to other files of the notebook, but to nothing private: anyone may have committed it."""
    root, real = settings.file.parent, path.resolve() if path.exists() else None
    parts = real.relative_to(root).parts if real and real.is_relative_to(root) else (".",)
    if real is None or parts[:1] == ("ledger",) or any(part.startswith(".") for part in parts):
        raise RefusedError(
            f"{path} is, or is a link to, something missing, hidden, in the ledger or outside the notebook. "
            "Put a copy of what you mean to publish among your pages."
        )
    if real.is_file():
        yield name, path
    elif real.is_dir():
        if not parts or settings.site.is_relative_to(real) or (linked and path.is_symlink()):
            raise RefusedError(f"{path} would publish all of {real}. Give your pages a folder of their own.")
        for inner in sorted(path.iterdir()):
            if not inner.name.startswith(".") and inner.name != "__pycache__":
                through_link = linked or (bool(name) and path.is_symlink())
                yield from _listed(settings, inner, f"{name}/{inner.name}".lstrip("/"), linked=through_link)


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
