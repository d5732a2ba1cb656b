"""The words and the date of each entry in the replay."""

import shutil
from pathlib import Path
from string import Template
from typing import Any

from labbook import Notebook

HERE = Path(__file__).parent
NOTICE = (
    "*The agents in this study are scripts with known behaviour, not models. Its dates are illustrative.*"
)


def words(entry: str, day: int, /, **computed: object) -> dict[str, Any]:
    """Signing options from entries/ENTRY.md, whose first line is the title."""
    text = Template((HERE / "entries" / f"{entry}.md").read_text(encoding="utf-8")).substitute(computed)
    title, _, body = text.partition("\n\n")
    return {"title": title, "body": f"{body}\n{NOTICE}", "date": _date(day)}


def sign_finding(book: Notebook, name: str, day: int) -> None:
    for path in (f"findings/{name}.md", f"queries/{name}.sql"):
        shutil.copyfile(HERE / path, book.root / path)
    book.record_finding(name, body=NOTICE, date=_date(day))


def _date(day: int) -> str:
    return f"2026-10-{day:02}"
