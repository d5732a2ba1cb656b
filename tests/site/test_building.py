import gzip
import json
import os
import shutil
import signal
import subprocess
import sys

import pytest

import labbook

MADE_BY_THE_RENDERER = ("search/search_index.json", "sitemap.xml", "sitemap.xml.gz")


def tool(name, book, *arguments, code=0):
    done = subprocess.run(
        [sys.executable, "-m", name, *arguments], cwd=book.root, capture_output=True, text=True
    )
    assert done.returncode == code, done.stdout + done.stderr
    return done.stderr


def add_own_pages(book, configure):
    (book.root / "pages/arcade").mkdir(parents=True)
    (book.root / "pages/arcade/index.html").write_text("<!doctype html><script>let a = '{{ x }}'</script>")
    (book.root / "pages/about.md").write_text(
        '# About\n\nBirch: {{ finding("by_model", model="birch").passed }}. [More](findings/by_model/index.md)\n'
    )
    configure(book, "# repo_url:", "repo_url:")
    (book.root / "pages/.notes").write_text("private")
    configure(
        book,
        "  # - About: about.md",
        "  - Arcade: arcade/index.html\n  - findings/budget/index.md\n  - about.md",
    )
    configure(
        book,
        "# notice: A line",
        'notice: "The agents are **scripts** {{ 7 * 7 }}: [why](about.md)." # A line',
    )
    configure(book, "# site_url: https://example.org/notebook/", "site_url: https://example.org/lab/")


def test_the_same_ledger_builds_the_same_bytes_elsewhere_on_another_day(
    study, copy_of_study, process, files_of, tmp_path
):
    elsewhere = {"XDG_CACHE_HOME": str(tmp_path / "cache"), "SOURCE_DATE_EPOCH": "86400", "TZ": "Asia/Tokyo"}
    process("build", env=elsewhere)
    assert files_of(copy_of_study.root / "site") == files_of(study.root / "site")


def test_a_rebuild_renders_only_what_changed_and_equals_a_build_from_nothing(
    copy_of_study, configure, files_of, tmp_path
):
    book = copy_of_study
    configure(book, "# site_url: https://example.org/notebook/", "site_url: https://example.org/lab/")
    book.build()
    assert book.build().rendered == 0
    book.new_entry("A quokka appears", date="2026-11-05")
    assert book.build().rendered == 4  # Itself, its month, the notebook's front page, and the heads.
    changes = [
        lambda: book.amend("2026-10-05", title="Birch seemed ready"),
        lambda: book.invalidate("runs", "task = 39"),
        lambda: configure(book, "Agent evaluations", "Renamed"),
        lambda: (book.root / "site/data/index.html").write_text("defaced"),
        lambda: (book.root / "site/stray.html").write_text("left behind"),
        lambda: (book.root / ".labbook/pages/index.md").write_text("defaced"),
    ]
    for number, change in enumerate(changes):
        change()
        hidden = shutil.ignore_patterns("site", ".labbook")
        fresh = labbook.open(shutil.copytree(book.root, tmp_path / str(number), ignore=hidden))
        assert files_of(book.build().path) == files_of(fresh.build().path), number
    index = json.loads((book.root / "site/search/search_index.json").read_text())
    assert {"A quokka appears", "Budget sweep"} <= {document["title"] for document in index["docs"]}
    sitemap = (book.root / "site/sitemap.xml.gz").read_bytes()
    assert b"https://example.org/lab/findings/gap/" in gzip.decompress(sitemap)
    assert sitemap[4:8] == bytes(4)


@pytest.mark.parametrize("with_own_pages", [False, True])
def test_plain_mkdocs_in_a_fresh_clone_makes_the_same_pages(
    copy_of_study, configure, git, files_of, tmp_path, with_own_pages
):
    book = copy_of_study
    book.new_entry("Ünïcode 日本語 & <b>", body="```\n--8<-- 'x'\n\n\ttab\n```")
    configure(book, "tables: []", "tables: [runs]")
    if with_own_pages:
        add_own_pages(book, configure)
    built = book.build()
    assert not built.warnings
    git(book.root, "add", "-A")
    git(book.root, "commit", "-qm", "Notebook")
    git(tmp_path, "clone", "-q", book.root, "clone")
    clone = labbook.open(tmp_path / "clone")
    tool("mkdocs", clone, "build", "--strict")
    ours, theirs = files_of(built.path), files_of(clone.root / "site")
    assert ours.keys() == theirs.keys()
    assert [path for path in ours if ours[path] != theirs[path] and path not in MADE_BY_THE_RENDERER] == []
    assert not git(clone.root, "status", "--porcelain")


def test_plain_mkdocs_never_shows_a_stale_number(copy_of_study, page):
    copy_of_study.build()
    copy_of_study.invalidate("runs", "task = 39")
    tool("mkdocs", copy_of_study, "build")
    assert "24/34" not in page(copy_of_study).text
    assert "/33, 7 invalid" in page(copy_of_study).text


def test_zensical_builds_the_same_pages(copy_of_study, configure, page, files_of):
    book = copy_of_study
    book.new_entry(
        "<script>alert(1)</script> {{ x }}", body="```\n--8<-- 'mkdocs.yml'\n```\n\nA {: onclick=x }"
    )
    add_own_pages(book, configure)
    ours = files_of(book.build().path)
    addresses = [path.removesuffix("index.html") for path in ours if b'<div class="lb">' in ours[path]]
    before = {address: page(book, address) for address in addresses}
    shutil.rmtree(book.root / "site")
    tool("zensical", book, "build")
    for address, expected in before.items():
        theirs = page(book, address)
        assert theirs.text == expected.text, address
        assert [os.path.normpath(link) for link in theirs.links] == [
            os.path.normpath(link) for link in expected.links
        ]
        assert "The agents are <strong>scripts</strong>" in theirs.html
        assert "<script>alert" not in theirs.html
    theirs = files_of(book.root / "site")
    for path in (
        "feed.xml",
        "ledger.json",
        "findings/gap/badge.svg",
        "arcade/index.html",
        "assets/labbook.css",
    ):
        assert theirs[path] == ours[path]


def test_own_pages_have_live_numbers_and_every_page_has_the_notice(copy_of_study, configure, page):
    book = copy_of_study
    add_own_pages(book, configure)
    site = book.build().path
    assert "Birch: 70.6% [53.8, 83.2]." in page(book, "about").text
    assert page(book, "about").links == ["../findings/by_model/"]
    assert (site / "arcade/index.html").read_bytes() == (book.root / "pages/arcade/index.html").read_bytes()
    assert not (site / ".notes").exists()
    for path in set(site.rglob("*.html")) - {site / "arcade/index.html"}:
        assert "<strong>scripts</strong> &#123;&#123; 7 * 7 }}" in path.read_text()
    assert '<a href="../../about/">why</a>' in page(book, "findings/gap").html
    book.invalidate("runs", "task = 39")
    book.build()
    assert "70.6%" not in page(book, "about").text


def test_the_users_own_templates_and_hooks_apply(book, configure, page):
    (book.root / "overrides").mkdir()
    (book.root / "overrides/main.html").write_text(
        '{% extends "labbook.html" %}{% block footer %}at {{ page.url | length }}{% endblock %}'
    )
    (book.root / "hook.py").write_text("def on_post_page(output, **_):\n    return output + 'hooked'\n")
    configure(book, "custom_dir: .labbook/theme", "custom_dir: overrides")
    configure(book, "plugins:", "hooks: [hook.py]\nplugins:")
    book.build()
    assert "at 5" in page(book, "data").html
    assert page(book, "data").html.endswith("hooked")


def test_build_says_what_it_left_out(copy_of_study, cli, files_of):
    (copy,) = copy_of_study.root.glob("entries/*first-sweep*")
    copy.write_text(copy.read_text() + "\nUnsigned musing\n")
    (copy_of_study.root / "queries/gap.sql").write_text("SELECT 'Unsigned musing' AS gap FROM runs")
    assert cli("build", "--json").json["left_out"] == [f"entries/{copy.name}", "findings/gap.md"]
    assert copy.name in cli("build").out
    assert not any(
        b"Unsigned musing" in content for content in files_of(copy_of_study.root / "site").values()
    )


@pytest.mark.parametrize("folder", ["records", "objects"])
def test_a_damaged_ledger_publishes_nothing(copy_of_study, cli, files_of, folder):
    book = copy_of_study
    last = files_of(book.build().path)
    book.new_entry("Never published")
    victim = min((book.root / "ledger" / folder).iterdir())
    victim.write_bytes(b"X" + victim.read_bytes()[1:])
    assert victim.name in cli("build", code=1).err
    assert victim.name in tool("mkdocs", book, "build", code=1)
    assert files_of(book.root / "site") == last


KILLED_AT_A_WRITE = """
import os, signal, sys, labbook
writes = 0
def count(event, arguments):
    global writes
    if event in ("open", "os.link", "os.remove") and ".labbook" in str(arguments):
        writes += 1
        if writes == int(sys.argv[1]):
            os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(count)
labbook.open().build()
"""


def test_a_build_killed_at_any_point_leaves_a_whole_site(book, files_of):
    for moment in (2, 12, 25, 45, 70):
        last = files_of(book.build().path)
        shutil.rmtree(book.root / ".labbook/next", ignore_errors=True)
        book.new_entry(f"Entry {moment}")
        killed = subprocess.run([sys.executable, "-c", KILLED_AT_A_WRITE, str(moment)])
        assert killed.returncode == -signal.SIGKILL
        assert files_of(book.root / "site") == last
    assert b"Entry 70" in files_of(book.build().path)["notebook/index.html"]


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ("nav:", "nav: [", "Cannot use mkdocs.yml"),
        ("tables: []", "tabels: []", "unknown field `tabels`"),
        ("docs_dir: .labbook/pages", "docs_dir: entries", "docs_dir in mkdocs.yml must be"),
        ("site_dir: site", "site_dir: entries", "a build would replace"),
        ("site_dir: site", "site_dir: findings", "a build would replace"),
        ("site_dir: site", "site_dir: .", "a build would replace"),
        ("pages: pages", "pages: .", "would publish all of"),
        ("  - search", "  - no-such-plugin", "no-such-plugin"),
        ("  # - About: about.md", "  - gone.md\nstrict: true", "gone.md"),
    ],
)
def test_bad_settings_are_refused_and_nothing_is_lost(book, cli, configure, files_of, old, new, says):
    book.new_entry("Kept")
    before = files_of(book.build().path), files_of(book.root / "entries")
    configure(book, old, new)
    assert says in cli("build", code=2).err
    assert (files_of(book.root / "site"), files_of(book.root / "entries")) == before


def test_a_folder_of_other_files_is_not_replaced_by_the_site(book, cli):
    (notes := book.root / "site/notes.txt").parent.mkdir()
    notes.write_text("Mine")
    assert "labbook did not build" in cli("build", code=2).err
    assert notes.read_text() == "Mine"


@pytest.mark.parametrize(
    "name", ["index.md", "data.md", "verify/README.md", "verify/index.html", "ledger.json"]
)
def test_an_own_page_cannot_take_a_generated_ones_place(book, cli, name):
    (path := book.root / "pages" / name).parent.mkdir(parents=True)
    path.write_text("# Mine")
    assert "would take the place" in cli("build", code=2).err


@pytest.mark.parametrize("link", [".labbook/pages", ".labbook/next", ".labbook", "pages", "pages/key"])
def test_a_link_out_of_the_notebook_is_neither_emptied_nor_published(book, cli, tmp_path, link):
    (outside := tmp_path / "outside").mkdir()
    (outside / "key").write_text("private")
    shutil.rmtree(book.root / link, ignore_errors=True)
    (book.root / link).parent.mkdir(exist_ok=True)
    (book.root / link).symlink_to(outside / "key" if link.endswith("key") else outside)
    assert "link" in cli("build", code=2).err
    assert os.listdir(outside) == ["key"]
    assert not (book.root / "site").exists()


def test_a_link_among_own_pages_reaches_other_folders_but_not_gits(book, cli):
    (book.root / "game").mkdir()
    (book.root / "game/index.html").write_text("Play")
    (book.root / "pages").mkdir()
    (book.root / "pages/arcade").symlink_to("../game")
    assert (book.build().path / "arcade/index.html").read_text() == "Play"
    for target in ("../.git/config", "../ledger", "."):
        (book.root / "pages/more").unlink(missing_ok=True)
        (book.root / "pages/more").symlink_to(target)
        assert "pages/more" in cli("build", code=2).err


def test_hidden_files_in_the_site_folder_are_kept(book):
    site = book.build().path
    (site / ".git/refs").mkdir(parents=True)
    (site / ".nojekyll").touch()
    for title in ("One", "Two"):
        book.new_entry(title)
        book.build()
    assert (site / ".git/refs").is_dir()
    assert (site / ".nojekyll").exists()


@pytest.mark.parametrize("where", ["here", "in another clone"])
def test_nothing_redacted_lingers(book, page, files_of, tmp_path, where):
    (book.root / "note.txt").write_text("hunter2")
    entry = book.new_entry("The password is hunter2", body="Yes, hunter2.", attach="note.txt")
    book.build()
    book.new_entry("Another", supplements=entry.id)
    book.build()
    if where == "here":
        book.redact_entry(entry.id, title="It held a password")
    else:
        other = labbook.open(shutil.copytree(book.root, tmp_path / "other"))
        other.redact_entry(entry.id, title="It held a password")
        shutil.copytree(other.root / "ledger", book.root / "ledger", dirs_exist_ok=True)
    book.build()
    for folder in ("site", ".labbook"):
        assert not [
            p for p, content in files_of(book.root / folder).items() if b"hunter2" in content + p.encode()
        ]
        assert not list((book.root / folder).rglob("*hunter2*"))
    assert "It held a password" in page(book, f"entries/*{entry.id[:8]}").text
    assert "It held a password" in page(book, "verify").text
