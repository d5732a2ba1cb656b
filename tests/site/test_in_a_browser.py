import json
import re
import shutil
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urldefrag, urljoin
from xml.etree import ElementTree

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

import labbook

SUB_PATH = "/lab/notes/"
KINDS_OF_PAGE = [
    "", "findings/by_model", "findings/budget", "findings/hasty", "findings/by_model/rows/1", "entries/*birch-is*",
    "entries/*regrade*", "notebook", "corrections", "data", "releases", "releases/v1", "verify",
]  # fmt: skip


class UnderASubPath(SimpleHTTPRequestHandler):
    def translate_path(self, path):
        return super().translate_path(
            path.removeprefix(SUB_PATH[:-1]) if path.startswith(SUB_PATH) else "/outside"
        )

    def log_message(self, *_):
        pass


@contextmanager
def visiting(browser, site, **options):
    """Fails on any script error, dialog, missing file, or request to another host, which is never sent."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(UnderASubPath, directory=site))
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    base, faults = f"http://127.0.0.1:{server.server_port}{SUB_PATH}", []
    context = browser.new_context(**options)
    context.route(re.compile(f"^(?!{re.escape(base)})"), lambda r: (faults.append(r.request.url), r.abort()))
    context.on("response", lambda reply: reply.status >= 400 and faults.append(reply.url))
    tab = context.new_page()
    tab.on("pageerror", faults.append)
    tab.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    try:
        yield tab, base
    finally:
        context.close()
        server.shutdown()
        server.server_close()
    assert not faults


def addresses(site, pattern):
    return [
        path.relative_to(site).as_posix().removesuffix("index.html")
        for path in site.glob(f"{pattern}/index.html".lstrip("/"))
    ]


@pytest.fixture(scope="module")
def site(study, configure, tmp_path_factory):
    book = labbook.open(shutil.copytree(study.root, tmp_path_factory.mktemp("browsed") / "study"))
    configure(book, "tables: []", "tables: [runs]")
    # The theme would ask this host for the repository's stars.
    configure(
        book, "# repo_url: https://example.org/you/notebook", "repo_url: https://github.com/example/lab"
    )
    configure(book, "# notice: A line", "notice: See the [data](data). A line")
    return book.build().path


def test_a_reader_walks_from_a_finding_to_what_was_overturned_and_back(browser, site):
    with visiting(browser, site, viewport={"width": 1440, "height": 900}) as (tab, base):
        content, heading = tab.locator("article"), tab.locator("article h1")
        tab.goto(base)
        for link, title in [
            ("Birch passes 70.6% of tasks", "Birch passes 70.6% of tasks"),
            ("Dropped connections were counted as passes", "Dropped connections"),
            ("Birch is ready to ship", "Birch is ready to ship"),
        ]:
            content.get_by_role("link", name=link).first.click()
            expect(heading).to_contain_text(title)
        expect(content.locator("del")).to_have_css("text-decoration-line", "line-through")
        assert (
            content.get_by_alt_text("plot.png").evaluate(
                "image => image.decode().then(() => image.naturalWidth)"
            )
            == 120
        )
        content.get_by_role("note").get_by_role("link", name="by_model").click()
        expect(heading).to_contain_text("70.6%")
        content.get_by_role("link", name="rows", exact=True).first.click()
        content.get_by_text("2 turns").first.click()
        expect(content.get_by_text("transcript-marker").first).to_be_visible()


def test_search_finds_entries_and_findings(browser, site):
    with visiting(browser, site, viewport={"width": 1440, "height": 900}) as (tab, base):
        tab.goto(f"{base}data/")
        for words, title in (
            ("empty reply", "Dropped connections"),
            ("domain", "Birch passes"),
            ("ready", "[overturned] Birch"),
        ):
            tab.get_by_role("textbox", name="Search").fill("")
            tab.get_by_role("textbox", name="Search").press_sequentially(words)
            first = tab.locator(".md-search-result__link").first
            expect(first).to_contain_text(title, timeout=30_000)
        first.click()
        expect(tab.locator("article h1").last).to_contain_text("Birch is ready to ship")


def test_filters_reach_every_month_and_survive_a_reload(browser, site):
    with visiting(browser, site) as (tab, base):
        tab.goto(f"{base}notebook/2026-11/")
        titles = tab.locator(".lb-entries > li > div > a")
        expect(titles).to_have_count(3)
        tab.get_by_label("Status").select_option("needs review")
        expect(titles).to_have_text(["Ship birch in November"])
        tab.get_by_label("Status").select_option("overturned")
        tab.get_by_label("Kind").select_option("note")
        tab.get_by_label("Author").select_option("Test author")
        expect(tab).to_have_url(re.compile("author=Test"))
        tab.reload()
        expect(titles).to_have_text(["Birch is ready to ship"])
        titles.click()
        expect(tab.locator("article h1")).to_contain_text("Birch is ready to ship")


def test_no_link_is_broken(site):
    pages = {f"/{address}": (site / address / "index.html").read_text() for address in addresses(site, "**")}
    for address, html in pages.items():
        for link in re.findall(r'(?:href|src)="([^":]*)"', html):
            assert not link.startswith("/"), (address, link)
            target, fragment = urldefrag(urljoin(address, link))
            assert target in pages or (site / unquote(target[1:])).is_file(), (address, link)
            assert not fragment or f'id="{fragment}"' in pages[target], (address, link)


@pytest.mark.parametrize(("scheme", "width"), [("light", 1440), ("dark", 390)])
def test_every_kind_of_page_is_accessible_and_fits(browser, site, scheme, width):
    options = {
        "color_scheme": scheme,
        "viewport": {"width": width, "height": 900},
        "reduced_motion": "reduce",
    }
    with visiting(browser, site, **options) as (tab, base):
        for pattern in KINDS_OF_PAGE:
            tab.goto(base + addresses(site, pattern)[0])
            assert tab.evaluate("document.documentElement.scrollWidth") <= width, pattern
            found = (
                Axe()
                .run(tab, options={"resultTypes": ["violations"], "preload": False})
                .response["violations"]
            )
            serious = [
                (v["id"], v["nodes"][0]["html"]) for v in found if v["impact"] in ("serious", "critical")
            ]
            assert not serious, pattern


HOSTILE = (
    "<script>alert(1)</script> <img src=//elsewhere.invalid/a onerror=alert(2)> {{ x }} {% raw %} "
    '{: onclick=alert(3) } a|b --8<-- "mkdocs.yml" ]]> &amp;'
)
HOSTILE_PROSE = f"""{HOSTILE}

[one](javascript:alert(4)) [two](JaVaScRiPt&#58;alert(5)) <javascript:alert(6)> [three](//elsewhere.invalid/b)
![pixel](https://elsewhere.invalid/c.png) ![data](data:image/png;base64,AAAA) ![drawing](drawing.svg)
[titled](https://example.org "\\" onmouseover=alert(7)") \U000f00000\U000f0001 &#xF0000;99&#xF0001; \x1b \ufffe

--8<-- "mkdocs.yml"

# Heading {{: onclick=alert(8) }}

``` {{ .mermaid onclick=alert(9) }}
--8<-- "mkdocs.yml"

~~~
</code></pre></div><script>alert(10)</script>
```

Cell: {{{{ finding("f").label }}}} [in a link {{{{ finding("f").label }}}}](https://example.org/{{{{finding("f").label}}}})
"""
SCRIPTED_SVG = (
    '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9" onload="alert(11)"><script>alert(12)</script>'
    '<image href="https://elsewhere.invalid/d.png"/></svg>'
)


@pytest.mark.parametrize(
    "extensions", ["", "[attr_list, md_in_html, pymdownx.snippets, pymdownx.superfences]"]
)
def test_text_from_users_and_data_stays_text(book, configure, browser, page, extensions):
    attachments = {
        "drawing.svg": SCRIPTED_SVG,
        "report.html": "<script>alert(13)</script>",
        "fake.png": "<script>alert(14)</script>",
        "notes.md": "<script>alert(15)</script>",
        '"><img src=x onerror=alert(16)>.xhtml': "<script>alert(17)</script>",
    }
    for name, content in attachments.items():
        (book.root / name).write_text(content)
    column = "<b onclick=alert(18)>|{{ y }}"
    book.record([{"label": HOSTILE, column: n, "passed": n > 1} for n in range(1, 6)], "runs", title=HOSTILE)
    book.record_finding("f", sql="SELECT DISTINCT label FROM runs", title=HOSTILE)
    book.record_finding(
        "g", sql=f'SELECT label, "{column}", rate(passed) AS "<i>" FROM runs GROUP BY ALL -- </code><script>',
        title='{{ finding("f").label }}', prose=HOSTILE_PROSE, limits=[HOSTILE],
    )  # fmt: skip
    book.record_finding("h", sql="SELECT label, rate(passed) AS passed FROM runs GROUP BY ALL", title="H")
    entry = book.new_entry(HOSTILE, body=HOSTILE_PROSE, attach=list(attachments))
    book.release("v1", title=HOSTILE)
    book.invalidate("runs", f'"{column}" = 1', title=HOSTILE, body=HOSTILE_PROSE, overturns=entry.id)
    (book.root / "pages").mkdir()
    (book.root / "pages/own.md").write_text('# Own\n\n{{ finding("f").label }}\n')
    configure(book, "tables: []", "tables: [runs]")
    if extensions:
        # With a hook, mkdocs itself takes every page through Markdown.
        (book.root / "hook.py").touch()
        configure(book, "plugins:", f"markdown_extensions: {extensions}\nhooks: [hook.py]\nplugins:")
    site = book.build().path

    for address in addresses(site, "**"):
        shown = page(book, address)
        assert "site_name:" not in shown.html
        for tag, attributes in shown.tags:
            assert tag not in ("script", "iframe", "object", "style")
            assert not [name for name in attributes if name.startswith("on")]
            assert not re.match(r"(?i)\s*(javascript:|//)", attributes.get("href", ""))
    for address in (
        "",
        "findings/g",
        "notebook",
        "corrections",
        "releases/v1",
        "data/runs",
        "own",
        f"entries/*{entry.id[:8]}",
    ):
        assert HOSTILE in page(book, address).text, address
    for path in (*site.glob("*.xml"), *site.glob("findings/*/badge.svg")):
        assert not [
            element for element in ElementTree.parse(path).iter() if element.tag.endswith(("script", "img"))
        ]
    assert HOSTILE in "".join(ElementTree.parse(site / "feed.xml").getroot().itertext())
    assert "<script" not in json.dumps(json.loads((site / "search/search_index.json").read_text()))
    files = sorted(site.glob("entries/*/files/*"))
    assert [path.suffix for path in files] == [".txt", ".txt", ".png", ".txt", ".txt"]

    if extensions:
        return
    with visiting(browser, site, viewport={"width": 1440, "height": 900}) as (tab, base):
        for address in (
            *(path.relative_to(site).as_posix() for path in files),
            "",
            "findings/g/",
            *addresses(site, f"entries/*{entry.id[:8]}"),
        ):
            tab.goto(base + address)
        assert tab.get_by_alt_text("drawing", exact=True).evaluate("image => image.naturalWidth") == 9
        assert HOSTILE in tab.title()
        tab.get_by_role("textbox", name="Search").press_sequentially("onclick")
        expect(tab.locator(".md-search-result__link").first).to_contain_text("onclick", timeout=30_000)


def test_a_small_laptop_shows_the_tabs(browser, site):
    with visiting(browser, site, viewport={"width": 1024, "height": 700}) as (tab, base):
        tab.goto(base)
        assert tab.locator(".md-tabs__link", has_text="Corrections").is_visible()
