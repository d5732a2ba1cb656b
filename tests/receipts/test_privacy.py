import os
import pwd
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import labbook
from labbook.receipts.secrets import MaskedStream, Secrets

SECRET = "made-up/value+7731"


def diff_of(book):
    return (book.root / "ledger/objects" / book.receipt("last").diff).read_text()


@pytest.fixture
def committed(book, git):
    Path("eval.py").write_text("limit = 1\n")
    book.new_entry("First")
    git(book.root, "add", ".")
    git(book.root, "commit", "-m", "Start")
    return git(book.root, "rev-parse", "HEAD").strip()


def test_the_launch_holds_the_commit_and_a_diff_without_the_notebooks_own_files(book, git, committed):
    git(book.root, "config", "color.ui", "always")
    Path("eval.py").write_text("limit = 2\n")
    Path("new.py").write_text("")
    next(Path("entries").glob("*.md")).write_text("edited")
    book.run_command("true")
    code = book.receipt("last").launch.code
    assert (code.commit, code.changed, code.untracked) == (committed, 1, ("new.py",))
    assert diff_of(book) == git(book.root, "diff", "--no-color", "eval.py")


def test_a_repository_with_no_commit_and_no_repository_are_both_fine(book, git, tmp_path):
    Path("eval.py").write_text("limit = 1\n")
    git(book.root, "add", "eval.py")
    book.run_command("true")
    assert book.receipt("last").launch.code.commit is None
    assert "+limit = 1" in diff_of(book)
    (tmp_path / "plain").mkdir()
    book.run_command("true", cwd=tmp_path / "plain")
    assert book.receipt("last").launch.code is None


def test_a_damaged_repository_is_refused_and_not_taken_for_the_one_around_it(book, ledger_files):
    (book.root / "code/.git").mkdir(parents=True)
    before = ledger_files(book)
    with pytest.raises(labbook.RefusedError, match=r"git cannot read .*code"):
        book.run_command(["true"], cwd="code")
    assert ledger_files(book) == before


def test_a_command_with_no_rows_loads_no_heavy_library(book, process):
    imports = process("run", "--", "true", env={"PYTHONPROFILEIMPORTTIME": "1"}).err.split()
    assert "msgspec" in imports and not {"duckdb", "git"}.intersection(imports)


def test_later_runs_of_one_process_see_each_change_to_the_code(book, git, committed):
    def code():
        time.sleep(0.03)  # Files older than a tick of the clock are the ones that are not read again.
        book.run_command("true")
        return book.receipt("last").launch.code

    assert [code().changed for _ in range(3)] == [0, 0, 0]
    Path("eval.py").write_text("limit = 2\n")
    assert code().changed == 1
    Path("new.py").write_text("")
    assert code().untracked == ("new.py",)
    git(book.root, "commit", "--allow-empty", "-m", "Next")
    assert code().commit == git(book.root, "rev-parse", "HEAD").strip()


@pytest.mark.parametrize("name", ["SERVICE_API_KEY", "HF_TOKEN", "DB_PASSWORD", "aws_secret_access_key"])
def test_secrets_are_masked_in_the_command_the_diff_and_the_logs(
    book, cli, committed, monkeypatch, stored, log_of, name
):
    monkeypatch.setenv(name, SECRET)
    monkeypatch.setenv("HARMLESS_SETTING", "not-to-be-stored")
    Path("eval.py").write_text(f"key = {SECRET!r}\n")
    shown = cli("run", "--", "sh", "-c", f'echo "got ${name}"; echo made-up%2Fvalue%2B7731 >&2', SECRET)
    assert (log_of(book, "stdout"), log_of(book, "stderr")) == ("got [masked]\n", "[masked]\n")
    assert "+key = '[masked]'" in diff_of(book)
    assert book.receipt("last").launch.command[-1] == "[masked]"
    assert SECRET.encode() not in stored(book) and b"not-to-be-stored" not in stored(book)
    assert SECRET not in shown.out


def test_secrets_are_known_by_their_shape_and_by_the_option_that_takes_them(book, monkeypatch, log_of):
    monkeypatch.setenv("DATABASE_URL", "postgres://app:made-up-word@db.invalid/x")
    monkeypatch.setenv("MAX_TOKENS", "100000")
    script = 'echo $DATABASE_URL $MAX_TOKENS "$@"'
    book.run_command(
        ["sh", "-c", script, "sh", "--api-key", "first-one", "--token=second", "--max-tokens", "2048"]
    )
    expected = (
        "postgres://app:[masked]@db.invalid/x 100000 --api-key [masked] --token=[masked] --max-tokens 2048\n"
    )
    assert log_of(book, "stdout") == expected


@given(
    st.lists(st.sampled_from([b"abcabd", b"abcabd-longer", b"ab", b"abc", b"-", b"\n", b"xyzxyzx", b"xyz"])),
    st.integers(1, 9),
)
def test_a_stream_is_masked_alike_however_it_is_cut(pieces, size):
    secrets = Secrets({"A_KEY": "abcabd", "B_KEY": "abcabd-longer", "C_KEY": "xyzxyzx"}, ())
    content, stream = b"".join(pieces), MaskedStream(secrets)
    masked = b"".join(stream.feed(content[at : at + size]) for at in range(0, len(content), size))
    masked += stream.feed(b"")
    assert masked == secrets.mask(content)
    assert b"abcabd" not in masked


def test_a_receipt_names_no_path_host_or_user_of_the_machine(
    book, cli, tmp_path, monkeypatch, stored, log_of
):
    home, elsewhere = tmp_path / "home", tmp_path / "other disk"
    for folder in (home, elsewhere):
        folder.mkdir()
        (folder / "tasks.txt").write_text("a")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setattr(pwd, "getpwuid", lambda _: SimpleNamespace(pw_name="someuser"))
    monkeypatch.setattr(
        os, "uname", lambda: os.uname_result(("Linux", "somehost.invalid", "1", "1", "x86_64"))
    )
    Path("work").mkdir()
    monkeypatch.chdir("work")
    said = [
        f"{home}/tasks.txt",
        f"\x1b[31m{book.root}/work/out.csv",
        f"file://{book.root}/ledger",
        f'File "{sys.prefix}/lib/x.py"',
        f"--data={tmp_path}/homework/x.bin",
        "someuser@somehost",
        "https://example.invalid/usr/lib 1/2 /dev/null",
    ]
    Path("said.txt").write_text("\n".join(said))
    script = "print(open('said.txt').read()); open('out.csv', 'w').write('a\\n1\\n')"
    inputs = ("--input", home / "tasks.txt", "--input", elsewhere / "tasks.txt", "--input", "../mkdocs.yml")
    Path("../mkdocs.yml").touch()
    cli(
        "run", *inputs, "--output", Path.cwd() / "out.csv", "--table", "t", "--", sys.executable, "-c", script
    )
    assert log_of(book, "stdout").splitlines() == [
        "~/tasks.txt",
        "\x1b[31mout.csv",
        "file://<notebook>/ledger",
        'File "<python>/lib/x.py"',
        "--data=<outside>/x.bin",
        "<user>@<host>",
        said[-1],
    ]
    launch = book.receipt("last").launch
    assert [given.path for given in launch.inputs] == [
        "~/tasks.txt",
        "<outside>/tasks.txt",
        "<notebook>/mkdocs.yml",
    ]
    assert (launch.folder, launch.outputs) == ("work", ("out.csv",))
    for private in (str(tmp_path), sys.prefix, "someuser", "somehost"):
        assert private.encode() not in stored(book)


def test_an_options_secret_is_masked_inside_a_shell_line(book, log_of, stored):
    line = """echo -v --api-key first-one; echo --password="second one" --token $0 --max-tokens 2048"""
    book.run_command(["sh", "-c", line])
    expected = "-v --api-key [masked]\n--password=[masked] --token sh --max-tokens 2048\n"
    assert log_of(book, "stdout") == expected
    assert b"first-one" not in stored(book) and b"second one" not in stored(book)


def test_a_run_is_told_that_it_is_its_diff_that_was_redacted(committed, book, cli):
    Path("eval.py").write_text("limit = 'private'\n")
    cli("run", "--", "true")
    cli("redact", "last", "--only", "logs")
    assert "`git diff HEAD`" in cli("run", "--", "true", code=2).err
