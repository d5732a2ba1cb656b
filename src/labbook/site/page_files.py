"""A page of labbook's as Markdown: front matter, and one block of HTML.

Markdown leaves such a block alone under any extension, which is what keeps users' text from being read as an
include, an attribute list or a fence.
"""

import json
from pathlib import Path

from msgspec import Struct


class PageFile(Struct, frozen=True):
    title: str
    """As HTML, since the theme prints a title as it is."""
    weight: float
    """In search results; 0 leaves the page out."""
    html: str

    def text(self) -> str:
        title = json.dumps(self.title, ensure_ascii=False)
        search = json.dumps({"boost": self.weight} if self.weight else {"exclude": True})
        front = f"title: {title}\nsearch: {search}\nhide: [navigation, toc]\nrender_macros: false"
        return f"---\n{front}\n---\n\n{self.html}\n"

    @classmethod
    def read(cls, folder: Path, url: str) -> "PageFile":
        with open(f"{folder}/{url}index.md", "rb", buffering=0) as file:
            front, _, html = file.read().decode().partition("\n---\n")
        title, search = (json.loads(line.partition(": ")[2]) for line in front.split("\n")[1:3])
        return cls(title, search.get("boost", 0), html.strip("\n"))
