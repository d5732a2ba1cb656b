import html
import shlex
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

CALL = 'finding("rates", model="a").rate'
OPEN, CLOSE, TABLE = (
    f"<!-- labbook: {CALL} -->",
    "<!-- /labbook -->",
    '<!-- labbook table: finding("rates") -->',
)
LATEX = rf"\iffalse labbook: {CALL}\fi"
RATE = "75.0% [30.1, 95.4]"


def write(name, text):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return Path(name)


def rendered(path):
    return MarkdownIt("commonmark").enable("table").render(path.read_text())


def test_check_fails_when_a_correction_has_not_reached_the_file(study, cli):
    readme = write("README.md", f"It passes {OPEN}{CLOSE} of runs.\n")
    cli("embed", readme)
    assert readme.read_text() == f"It passes {OPEN}{RATE}{CLOSE} of runs.\n"
    cli("embed", readme, "--check")
    study.record([{"model": "a", "task": 4, "passed": False}], "runs")
    assert f"README.md:1: {CALL} {RATE} -> 60.0%" in cli("embed", readme, "--check", code=1).out
    assert cli("embed", readme, "--check", "--json", code=1).json["marked"][0]["stale"]
    assert RATE in readme.read_text()
    cli("embed", readme, "--check", "--as-of", "2026-01-02")
    assert study.embed(readme).written == ("README.md",)
    assert "60.0%" in readme.read_text()


def test_the_advice_of_a_failed_check_makes_that_check_pass(study, cli):
    paper = write("my paper.md", f"It passes {OPEN}{CLOSE} of runs.\n")
    study.record([{"model": "a", "task": 4, "passed": False}], "runs")
    check = ("embed", paper, "--check", "--as-of", "2026-01-02")
    cli(*shlex.split(cli(*check, code=1).out.split("`")[1])[1:])
    cli(*check)


def test_the_rest_of_the_file_stays_byte_for_byte(study):
    before, after = (
        b"\xef\xbb\xbf# Caf\xe9  \r\n\rmixed\n\tIt " + OPEN.encode(),
        CLOSE.encode() + b"\r\n\x0cno end",
    )
    real = write("real.md", before + b"old" + after)
    real.chmod(0o640)
    Path("README.md").symlink_to("real.md")
    study.embed("README.md")
    assert real.read_bytes() == before + RATE.encode() + after
    assert (Path("README.md").is_symlink(), real.stat().st_mode & 0o777) == (True, 0o640)
    inode = real.stat().st_ino
    assert (study.embed("README.md").written, real.stat().st_ino) == ((), inode)


@pytest.mark.parametrize(("first", "indent"), [("", ""), ("- ", "  "), ("> ", "> ")])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_table_takes_the_line_ends_and_the_indentation_of_its_marker(study, first, indent, line_end):
    readme = write("README.md", f"{first}{TABLE}\n{indent}{CLOSE}\n\nAfter\n".replace("\n", line_end))
    study.embed(readme)
    content = readme.read_bytes().decode()
    assert content.count("\n") == content.count(line_end) > 6
    assert f"<td>{RATE}" in rendered(readme)
    assert study.embed(readme, check=True).ok


def test_markers_in_code_and_comments_are_left_alone(study):
    shown = f"`{OPEN}1{CLOSE}`\n\n```\n{OPEN}2\n```\n\n"
    readme = write("README.md", f"{shown}So {OPEN}{CLOSE}")
    quoted = f"% {LATEX}{{1}}\n\\begin{{verbatim}}\n{LATEX}{{2}}\n\\end{{verbatim}}\\verb|{LATEX}{{3}}| 5\\% "
    paper = write("paper.tex", f"{quoted}{LATEX}{{\\textbf{{old}}\\}}}}, so")
    study.embed(readme, paper)
    assert readme.read_text() == f"{shown}So {OPEN}{RATE}{CLOSE}"
    assert paper.read_text() == f"{quoted}{LATEX}{{75.0\\% [30.1, 95.4]}}, so"


def test_text_from_data_stays_text_in_both_languages(book):
    text = "<b>*x*</b> | --> 5% $y_1$ \\z {a} [l](u) `c` <!-- /labbook -->"
    book.record([{"name": text}, {"name": "[z]"}], "t")
    book.record_finding("names", sql="SELECT name, length(name) AS n FROM t ORDER BY n DESC", title="Names")
    call, table = f'finding("names", n={len(text)}).name', 'labbook table: finding("names")'
    readme = write("README.md", f"So <!-- labbook: {call} -->{CLOSE}\n\n<!-- {table} -->\n{CLOSE}\n")
    paper = write("paper.tex", f"\\iffalse labbook: {call}\\fi{{}}\n% {table}\n% /labbook\n")
    book.embed(readme, paper)
    assert rendered(readme).count(html.escape(text)) == 2
    assert paper.read_text().count(r"5\% \$y\_1\$ \textbackslash{}z \{a\}") == 2
    assert "\n{}[z] & 3 \\\\\n" in paper.read_text()
    assert book.embed(readme, paper, check=True).ok


@pytest.mark.parametrize(("how", "code"), [("withdrawn", 0), ("broken", 1), ("contested", 1)])
def test_a_finding_that_fell_leaves_no_number(study, cli, fell, how, code):
    readme = write("README.md", f"So {OPEN}{CLOSE}\n\n{TABLE}\n{CLOSE}\n")
    paper = write("paper.tex", f'{LATEX}{{}}\n% labbook table: finding("rates")\n% /labbook\n')
    cli("embed", readme, paper)
    fell(how)
    cli("embed", readme, paper, "--check", code=1)
    cli("embed", readme, paper, code=code)
    for text in (readme.read_text(), paper.read_text()):
        assert "75" not in text and text.count(f"(no number: {how})") == 2
    cli("embed", readme, paper, "--check", code=code)


def test_a_call_that_no_longer_resolves_loses_its_number_and_fails(study, cli):
    readme = write("README.md", f'So <!-- labbook: finding("rates", model="gone").rate -->99%{CLOSE}')
    assert "no row" in cli("embed", readme, code=1).err
    assert "99%" not in readme.read_text()


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("b.md", f"One\n{OPEN} my words {OPEN}1{CLOSE}", "line 2 opens a marker that is not closed"),
        ("b.md", f"So {OPEN}1\n\nMy words {CLOSE}", "same paragraph"),
        ("b.md", f"So 1{CLOSE}", "never opened"),
        ("b.md", f"<!-- labbook {CALL} -->1{CLOSE}", "cannot read"),
        ("b.md", f"<!-- labbook: rates.rate -->1{CLOSE}", "not of the form"),
        ("b.md", f'<!-- labbook table: finding("rates", model="a") -->{CLOSE}', "whole finding"),
        ("b.md", f"{OPEN}{CLOSE}".encode("utf-16"), "UTF-16"),
        ("b.tex", f"{LATEX}{{1", "not closed"),
        ("b.tex", '% labbook table: finding("rates")\nMy words', "not closed"),
        ("b.docx", "", "Markdown"),
    ],
)
def test_a_faulty_marker_is_refused_and_no_file_is_written(study, cli, name, text, cause):
    good, bad = write("a.md", f"So {OPEN}{CLOSE}"), write(name, text)
    before = good.read_bytes(), bad.read_bytes()
    assert cause in cli("embed", good, bad, code=2).err
    assert (good.read_bytes(), bad.read_bytes()) == before


def test_a_check_of_files_without_markers_does_not_pass(study, cli):
    assert "no markers" in cli("embed", write("README.md", "75%"), "--check", code=2).err
