import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

import click
import pytest

import labbook
from labbook.cli.root import labbook as root_command

REPOSITORY = Path(__file__).parents[2]
DOCS = REPOSITORY / "docs"
PAGES = [*REPOSITORY.glob("*.md"), *DOCS.glob("*.md"), *REPOSITORY.glob("studies/**/README.md")]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
EXAMPLE = re.compile(r"^ *labbook (?:-C \S+ )?(.+)", re.MULTILINE)


def commands(group=root_command, path=()):
    for name in group.list_commands(click.Context(group)):
        command = group.get_command(click.Context(group), name)
        if isinstance(command, click.Group):
            yield from commands(command, (*path, name))
        else:
            yield " ".join((*path, name)), command


def check_session(blocks, folder):
    """Runs the shell blocks as one script. Each line of any other block must be printed by the one before it."""
    script = "echo NEXT BLOCK\n".join(text for language, text in blocks if language == "sh")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-ec", script], cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    outputs = iter(done.stdout.split("NEXT BLOCK\n"))
    for language, text in blocks:
        if language == "sh":
            printed = [line.split() for line in next(outputs).splitlines()]
        else:
            assert [line for line in text.splitlines() if line.split() not in printed] == []


def test_the_tutorial_runs_and_prints_what_it_says(tmp_path):
    check_session(FENCED.findall((DOCS / "tutorial.md").read_text()), tmp_path)


def test_the_readmes_example_runs_and_prints_what_it_says(tmp_path):
    typed, printed, *_ = FENCED.findall((REPOSITORY / "README.md").read_text().partition("## Use")[2])
    check_session([typed, printed], tmp_path)


def test_every_example_names_a_command_and_options_that_exist():
    known = dict(commands())
    texts = [text for page in PAGES for _, text in FENCED.findall(page.read_text())]
    texts += [command.help for command in known.values()]
    examples = [line for text in texts for line in EXAMPLE.findall(text.replace("\\\n", ""))]
    assert len(examples) > 100
    for example in examples:
        name = max((name for name in known if f"{example} ".startswith(f"{name} ")), key=len, default=None)
        assert name, example
        options = {option for each in known[name].params for option in (*each.opts, *each.secondary_opts)}
        own_words = re.sub(r"\".*?\"|'.*?'| -- .*| #.*", "", example).split()
        assert {word for word in own_words if re.match(r"--?\w", word)} <= options, example


def test_the_python_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(FENCED.search((DOCS / "python.md").read_text())[2], {})
    assert (tmp_path / "study" / "site" / "index.html").exists()


def test_every_command_is_in_the_manual_with_an_example_and_json():
    page = (DOCS / "commands.md").read_text()
    for name, command in commands():
        assert f"`{name}`" in page
        assert f"labbook {name}" in command.help or f" {name}" in command.help.partition("Example")[2], name
        assert any("--json" in parameter.opts for parameter in command.params), name


def test_every_public_method_is_in_the_manual():
    page = (DOCS / "python.md").read_text()
    methods = [name for name, _ in inspect.getmembers(labbook.Notebook, inspect.isfunction) if name[0] != "_"]
    assert [name for name in methods if f"`{name}(" not in page] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(REPOSITORY)))
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCED.sub("", page.read_text()))
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", FENCED.sub("", linked.read_text()), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]
