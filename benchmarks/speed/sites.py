"""Building a site from nothing, and again after one more entry."""

import shutil
from functools import partial
from pathlib import Path

from benchmarks.speed.bench import Bench
from benchmarks.speed.drivers.jobs import NOTE
from benchmarks.speed.fixtures import study
from benchmarks.speed.report import Goal, Race, races_table
from benchmarks.speed.timing import Sample, expect

# With the entries in the navigation, every page would list every other, and the peers would take far longer.
_SETTINGS = """\
site_name: Notebook
nav: [index.md]
not_in_nav: /entries/
theme: {name: material, variant: classic, font: false}
plugins: [search]
"""
_TOOLS = {"labbook": "labbook", "mkdocs": "mkdocs", "Zensical": "zensical"}


def run(bench: Bench) -> str:
    entries = bench.sizes.site_entries
    source = study(bench, entries)
    folders: dict[str, Path] = {}

    def build(tool: str, pages: int) -> Sample:
        sample = bench.tool(tool, folders[tool], "build")
        built = list(folders[tool].glob("site/entries/*/index.html"))
        expect(tool, min(len(built), pages), pages)
        return sample

    def from_nothing(tool: str, _: int) -> Sample:
        folders[tool] = bench.folder(tool, source) if tool == "labbook" else _plain_site(bench, tool, source)
        return build(tool, entries)

    def one_more(tool: str, number: int) -> Sample:
        folder, word = folders[tool], f"latecomer{number}"
        if tool == "labbook":
            bench.labbook(folder, "entry", "new", "-m", word, "-m", NOTE)
        else:
            (folder / f"docs/entries/{word}.md").write_text(f"# {word}\n\n{NOTE}\n")
        sample = build(tool, entries + number + 1)
        index = folder / ("site/search.json" if tool == "zensical" else "site/search/search_index.json")
        searched = index.read_text()
        expect(f"{tool}'s search", (word in searched, "Sweep 0" in searched), (True, True))
        return sample

    def one_more_correction(number: int) -> Sample:
        folder = folders["labbook"]
        bench.labbook(folder, "invalidate", "--table", "runs_0", "--where", f"trial = {99 - number}")
        before = (folder / "site/findings.json").read_text()
        sample = build("labbook", entries)
        expect("labbook's findings", (folder / "site/findings.json").read_text() != before, True)
        return sample

    whole = bench.race(
        {name: partial(from_nothing, tool) for name, tool in _TOOLS.items()},
        goes=2 * bench.repeats - 1,
        warm_up=False,
    )
    again = {name: partial(one_more, tool) for name, tool in _TOOLS.items()}
    rebuilt = bench.race(
        again | {"labbook after a correction": one_more_correction}, goes=bench.many_goes, warm_up=False
    )
    return races_table(
        [
            Race(f"Rebuild a site of {entries:,} entries after one more", rebuilt, [Goal(("Zensical",), 2)]),
            Race("Build it from nothing", whole, [Goal(("mkdocs",), 1 / 1.25)]),
        ]
    )


def _plain_site(bench: Bench, tool: str, notebook: Path) -> Path:
    """The entries' Markdown alone: the peers verify nothing, run no query and draw no chart."""
    folder = bench.folder(tool)
    shutil.copytree(notebook / "entries", folder / "docs/entries")
    (folder / "docs/index.md").write_text("# Notebook\n")
    (folder / "mkdocs.yml").write_text(_SETTINGS)
    return folder
