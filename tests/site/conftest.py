import random
import shutil
import struct
import zlib
from html.parser import HTMLParser
from pathlib import Path

import pytest

import labbook

MODELS = {"alder": 0.8, "birch": 0.55, "cedar": 0.3}
SECRET_CELL = "transcript-marker-7f3a"


def png():
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    pixels = b"".join(b"\0" + bytes(range(100, 220)) for _ in range(40))
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 120, 40, 8, 0, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(pixels)) + chunk(b"IEND", b"")


def write_study(root):
    """A small study with every kind of page: corrections, a chain of overturns, a release, a withdrawn finding."""
    book, dice = labbook.init(root, title="Agent evaluations"), random.Random(4)
    rows = [
        {
            "model": model,
            "task": task,
            "passed": (task < 6 and model == "birch") or dice.random() < skill,
            "error": "connection reset" if task < 6 and model == "birch" else None,
            "messages": [
                {"role": "user", "content": f"Do task {task}. " * 6},
                {"role": "assistant", "content": SECRET_CELL},
            ],
        }
        for model, skill in MODELS.items()
        for task in range(40)
    ]
    book.new_entry("Compare three agents on forty tasks", kind="plan", date="2026-09-28")
    run = book.record(
        rows, "runs", key="model,task", outcome="passed", title="First sweep", date="2026-10-01"
    )
    sweep = [
        {
            "model": model,
            "budget": budget,
            "solved": dice.random() < skill * budget / (budget + 8 * skill**3 + 1),
        }
        for model, skill in MODELS.items()
        for budget in (1, 2, 4, 8, 16, 32)
        for _ in range(100)
    ]
    book.record(sweep, "sweep", outcome="solved", title="Budget sweep", date="2026-10-02")
    wide = [{"task": f"task-{n:02}", "passed": dice.random() < n / 60} for n in range(60) for _ in range(20)]
    book.record(wide, "tasks", outcome="passed", title="Sixty tasks", date="2026-10-02")

    def finding(name, sql, title, **more):
        return book.record_finding(name, sql=sql, title=title, date="2026-10-03", **more)

    finding(
        "by_model",
        "SELECT model, rate(passed) AS passed\nFROM runs\nGROUP BY model\nORDER BY model",
        'Birch passes {{ finding("by_model", model="birch").passed.value }} of tasks',
        prose='Alder leads with {{ finding("by_model", model="alder").passed }}.\n\nEach agent had **one** try.',
        claim="exceeds(passed, 0.1)",
        limits=["Forty tasks from one domain."],
    )
    finding(
        "budget",
        "SELECT model, budget, rate(solved) AS solved FROM sweep GROUP BY ALL",
        "More budget helps every agent",
    )
    finding(
        "gap",
        "SELECT difference(passed, model, 'birch', 'cedar', pair := task) AS gap FROM runs",
        "Birch beats cedar",
        claim="exceeds(gap, 0)",
    )
    finding(
        "per_task",
        "SELECT task, rate(passed) AS passed FROM tasks GROUP BY task",
        "Tasks range from easy to hard",
    )
    hasty = finding("hasty", "SELECT count(*) + 31217 AS trials FROM runs", "The sweep is complete")
    book.release("v1", date="2026-10-04")
    (root / "plot.png").write_bytes(png())
    claim = book.new_entry(
        "Birch is ready to ship",
        body='It passes {{ finding("by_model", model="birch").passed }}. See [the finding](findings/by_model.md).',
        date="2026-10-05",
        attach=root / "plot.png",
    )
    book.new_entry("Ship birch in November", kind="decision", relies_on=claim.id, date="2026-10-06")
    fix = book.invalidate(
        "runs",
        "error IS NOT NULL",
        title="Dropped connections were counted as passes",
        body="The harness scored an empty reply as a pass.",
        overturns=claim.id,
        supplements=run.id,
        date="2026-10-26",
    )
    wrong = book.regrade(
        [{"model": "cedar", "task": t, "passed": True} for t in range(20)],
        "runs",
        title="Regrade cedar leniently",
        date="2026-11-02",
    )
    book.new_entry("The lenient grader accepted wrong answers", overturns=wrong.id, date="2026-11-03")
    book.new_entry("The sweep was not complete", overturns=hasty.id, relies_on=fix.id, date="2026-11-04")
    return book


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """Built, and shared: do not change it."""
    book = write_study(tmp_path_factory.mktemp("study"))
    book.build()
    return book


@pytest.fixture
def copy_of_study(study, tmp_path, monkeypatch):
    """Not yet built."""
    root = shutil.copytree(study.root, tmp_path / "copy", ignore=shutil.ignore_patterns("site", ".labbook"))
    monkeypatch.chdir(root)
    return labbook.open(root)


class Page(HTMLParser):
    """The content of a built page: its text, the text that is not struck through, and its tags."""

    def __init__(self, path):
        super().__init__()
        self.html = Path(path).read_text()
        self.tags, self._text, self._standing, self._struck = [], [], [], 0
        self.feed(self.html[self.html.index("<article") : self.html.rindex("</article>")])
        self.text, self.standing = (
            " ".join("".join(pieces).split()) for pieces in (self._text, self._standing)
        )
        self.links = [attributes["href"] for tag, attributes in self.tags if "href" in attributes]

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        self._struck += tag == "del"

    def handle_endtag(self, tag):
        self._struck -= tag == "del"

    def handle_data(self, data):
        self._text.append(data)
        self._standing.append("" if self._struck else data)


@pytest.fixture(scope="session")
def page():
    """Reads the one page of a notebook's site whose address matches a pattern."""

    def read(book, pattern=""):
        (path,) = (book.root / "site").glob(f"{pattern}/index.html".lstrip("/"))
        return Page(path)

    return read


@pytest.fixture(scope="session")
def files_of():
    return lambda folder: {
        p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()
    }


@pytest.fixture(scope="session")
def configure():
    def edit(book, old, new):
        path = book.root / "mkdocs.yml"
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new, 1))

    return edit
