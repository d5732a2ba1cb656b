"""The site's files in a new notebook."""

import html
import json
import re
import shutil
from contextlib import suppress
from pathlib import Path
from string import Template

from labbook.errors import RefusedError

WORK = ".labbook"
CONFIG, CONFIG_BESIDE_ANOTHER = "mkdocs.yml", "mkdocs.labbook.yml"
_NAMES_WORK = re.compile("\0?".join(map(re.escape, WORK)).encode())  # In UTF-8 or UTF-16.
_STARTER = Path(__file__).with_name("starter")
_HIDE_ALL_BUT_FOLDERS = (
    "# labbook writes everything here. Only the two folders are tracked: mkdocs needs them in a fresh clone.\n"
    "*\n!/.gitignore\n!/pages/\n!/theme/\n!.gitkeep\n"
)


def write_site_files(root: Path, *, title: str, workflow: bool) -> None:
    """Files that are there already are kept."""
    config = config_path(root)
    if not config.exists():
        site = _free_name(root, "site")
        # The theme prints the name as it is, so it is written as HTML.
        name = html.escape(title).replace("&#x27;", "'")
        _start(config, "mkdocs.yml", title=_quoted(name), site=site, pages=_free_name(root, "pages"))
        _ignore(root, site)
    write_work_folder(root / WORK)
    if workflow:
        _write_workflow(root)


def config_path(root: Path) -> Path:
    """mkdocs.yml, unless that belongs to another site, such as the manual of the code around the notebook."""
    usual, other = root / CONFIG, root / CONFIG_BESIDE_ANOTHER
    theirs = (root / "mkdocs.yaml").exists()
    if usual.exists():
        theirs = not _NAMES_WORK.search(usual.read_bytes())
    return other if theirs or other.exists() else usual


def write_work_folder(folder: Path) -> None:
    for name, content in {
        "pages/.gitkeep": "",
        "theme/.gitkeep": "",
        ".gitignore": _HIDE_ALL_BUT_FOLDERS,
    }.items():
        if not (path := folder / name).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("x") as file:
                file.write(content)


def is_built_site(folder: Path) -> bool:
    return (folder / "assets" / "labbook.css").is_file() and not (folder / "ledger" / "records").exists()


def remove_built(root: Path) -> None:
    """Remove all that was built from the ledger, since it may hold what has just been redacted."""
    from labbook.site.settings import read_settings

    site = root / "site"
    with suppress(RefusedError, OSError):
        site = read_settings(config_path(root)).site
    built = [path for path in site.iterdir() if not path.name.startswith(".")] if is_built_site(site) else []
    if (root / WORK).is_dir() and not (root / WORK).is_symlink():
        built += [root / WORK / name for name in ("pages", "next", "next-last")]
    for path in built:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
    if built:
        write_work_folder(root / WORK)
        with suppress(OSError):
            site.rmdir()


def _free_name(root: Path, name: str) -> str:
    """A folder that is there already holds something else, and must be neither replaced nor published."""
    taken = ((root / name).exists() and not is_built_site(root / name)) or (
        name == "site" and config_path(root).name != CONFIG
    )
    return _free_name(root, f"notebook-{name}") if taken else name


def _ignore(root: Path, site: str) -> None:
    path = root / ".gitignore"
    text = path.read_bytes() if path.exists() else b""
    rules = [line.strip().strip(b"/").decode(errors="replace") for line in text.splitlines()]
    added = [] if site in rules else [f"/{site}/"]
    if WORK in rules or ".*" in rules:
        added.append(f"# {WORK}/.gitignore hides its contents; its folders must reach a clone.\n!/{WORK}/")
    if added:
        with path.open("a") as file:
            file.write(("\n" if text and not text.endswith(b"\n") else "") + "\n".join(added) + "\n")


def _write_workflow(root: Path) -> None:
    top = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), root)
    path = top / ".github" / "workflows" / "publish-notebook.yml"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        _start(path, "workflow.yml", branch="main, master", folder=_quoted(root.relative_to(top).as_posix()))


def _start(path: Path, template: str, **values: str) -> None:
    with path.open("x", encoding="utf-8") as file:
        file.write(Template((_STARTER / template).read_text(encoding="utf-8")).substitute(values))


def _quoted(text: str) -> str:
    return json.dumps("".join(c if c.isprintable() else " " for c in text), ensure_ascii=False)
