import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture
def editor(tmp_path, monkeypatch):
    """Makes the editor one that puts the given text above what it was shown."""

    def typing(text):
        script = tmp_path / "editor.py"
        script.write_text(
            "import pathlib, sys\n"
            "path = pathlib.Path(sys.argv[1])\n"
            f"pathlib.Path({str(tmp_path / 'shown')!r}).write_text(path.read_text())\n"
            f"path.write_text({text!r} + path.read_text())\n"
        )
        monkeypatch.setenv("EDITOR", f"{sys.executable} {script}")
        return tmp_path / "shown"

    return typing


def test_signing_prints_the_name_that_a_date_resolved_to(book, cli):
    cli("entry", "new", "-m", "First sweep", "--date", "2026-10-26")
    assert (
        "overturns 2026-10-26-first-sweep" in cli("entry", "new", "--overturns", "2026-10-26", "-m", "No").out
    )
    assert "[overturned] First sweep" in cli("entry", "list").out
    assert "overturned by" in cli("entry", "show", "2026-10-26").out


def test_json_is_all_that_is_printed_wherever_the_flag_stands(book, cli):
    signed = cli("entry", "new", "-m", "Title", "-m", "Prose.", "--json").json
    shown = cli("--json", "entry", "show", signed["id"]).json
    assert (shown["name"], shown["title"], shown["body"]) == (signed["name"], "Title", "Prose.")
    assert [entry["id"] for entry in cli("entry", "list", "--json").json] == [signed["id"]]
    assert "No entry matches" in cli("entry", "show", "absent", "--json", code=2).json["error"]


def test_prose_comes_from_a_file_or_standard_input(book, cli, tmp_path):
    (prose := tmp_path / "prose.md").write_bytes("\ufeff# Café\r\n\r\n{{ question }}\r\n".encode())
    cli("entry", "new", "-m", "File", "--body-file", prose)
    assert book.entry("last").body == "# Café\n\n{{ question }}"
    cli("entry", "new", "-m", "Pipe", "--body-file", "-", stdin="Piped.")
    assert book.entry("last").body == "Piped."
    prose.write_bytes(b"caf\xe9")
    assert "UTF-8" in cli("entry", "new", "-m", "x", "--body-file", prose, code=2).err
    assert "absent.md" in cli("entry", "new", "-m", "x", "--body-file", "absent.md", code=2).err


def test_the_editor_gives_the_title_and_prose(book, cli, editor):
    book.new_entry("Claim", date="2026-10-26")
    shown = editor("It was wrong\n\n# Why\nThe cache.\n")
    cli("entry", "new", "--overturns", "2026-10-26")
    assert "overturns 2026-10-26-claim" in shown.read_text()
    assert (book.entry("last").entry.title, book.entry("last").body) == ("It was wrong", "# Why\nThe cache.")
    editor("Really: ")
    cli("entry", "amend", "last")
    assert book.entry("last").entry.title == "Really: It was wrong"


def test_an_empty_text_or_no_editor_signs_nothing(book, cli, editor):
    assert "-m" in cli("entry", "new", code=2).err
    shown = editor("")
    cli("entry", "new", "--overturns", "absent", code=2)
    assert not shown.exists()
    assert "empty" in cli("entry", "new", code=2).err
    assert book.entries() == []


def test_refused_writing_is_kept(book, cli, editor):
    editor("x" * 400 + "\n\nAn hour's work.\n")
    kept = cli("entry", "new", code=2).err.partition("kept in ")[2].partition(".\n")[0]
    assert "An hour's work." in Path(kept).read_text()
    Path(kept).unlink()


def test_a_terminal_is_offered_a_choice_and_a_script_the_list(book, cli):
    for title in ("First sweep", "Budget"):
        book.new_entry(title, date="2026-10-26")
    arguments = ["entry", "new", "--overturns", "2026-10-26", "-m", "Wrong"]
    assert "2026-10-26-first-sweep, 2026-10-26-budget" in cli(*arguments, code=2).err
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"2\n")
    command = [sys.executable, "-m", "labbook", *arguments]
    subprocess.run(
        command, stdin=terminal, stderr=terminal, stdout=subprocess.DEVNULL, check=True, timeout=60
    )
    os.close(keyboard)
    os.close(terminal)
    assert [entry.name for entry in book.entries(status="overturned")] == ["2026-10-26-budget"]


def test_users_text_cannot_drive_the_terminal(book, cli):
    book.new_entry("\x1b]0;title\x07\x1b[2J", body="\x1b[31m\rhidden")
    for printed in (cli("entry", "list").out, cli("entry", "show", "last").out):
        assert "\\x1b" in printed
        assert not set(printed) & set("\x1b\x07\r")


def test_a_note_is_signed_without_the_heavy_libraries(book, process):
    imported = process("entry", "new", "-m", "Note", env={"PYTHONPROFILEIMPORTTIME": "1"}).err
    modules = {line.rpartition("|")[2].strip().partition(".")[0] for line in imported.splitlines()}
    assert "cryptography" in modules
    assert not modules & {
        "duckdb",
        "sqlglot",
        "scipy",
        "numpy",
        "jinja2",
        "yaml",
        "git",
        "mkdocs",
        "anthropic",
    }


def test_the_shell_completes_entry_names(book, cli, process):
    book.new_entry("First sweep", date="2026-10-26")
    assert "_LABBOOK_COMPLETE" in cli("completion", "zsh").out
    asking = {
        "_LABBOOK_COMPLETE": "bash_complete",
        "COMP_WORDS": "labbook entry new --overturns 20",
        "COMP_CWORD": "4",
    }
    assert process(env=asking).out.split() == ["plain,2026-10-26-first-sweep"]


def test_another_folder_is_named_with_dash_c(cli, tmp_path):
    folder = tmp_path / "carnet de données"
    assert cli("init", folder, "--json").json["path"] == str(folder)
    cli("-C", folder, "entry", "new", "-m", "Note")
    assert len(cli("-C", folder, "entry", "list", "--json").json) == 1
    assert (folder / ".git").is_dir()


@pytest.mark.parametrize("verb", ["overturn", "supersede", "reinstate"])
def test_a_guessed_command_is_answered_with_the_real_one(book, cli, verb):
    book.new_entry("First")
    if verb == "reinstate":
        book.new_entry("Second", overturns="last")
    advice = cli(verb, "last", code=2).err.partition("labbook entry new ")[2].split()[0]
    assert cli("entry", "new", advice, book.entries()[0].id, "-m", "Why", "--json").json["links"]
