"""What honest users do, none of which may raise an alarm."""

import hashlib
import os
import shutil
import subprocess

import pytest

import labbook
from labbook.ledger.repository import Repository


def test_line_ending_conversion(study, clone, git, passes):
    git(study.root, "config", "core.autocrlf", "true")
    (study.root / "log.txt").write_bytes(b"one\r\ntwo\n$Id$\n")
    (study.root / ".gitattributes").write_text("* text eol=crlf ident\n")
    study.new_entry("With a log", attach=study.root / "log.txt")
    windows = clone(study, "windows", "-c", "core.autocrlf=true")
    assert b"\r\n" in next((windows.root / "entries").glob("*.md")).read_bytes()
    assert windows.verify().ok and passes(windows) == (3, 4)


def test_a_shallow_clone(study, clone, passes):
    study.new_entry("Later")
    shallow = clone(study, "shallow", "--depth=1")
    result = shallow.verify()
    assert result.ok and "shallow" in result.history and passes(shallow) == (3, 4)


def test_deepening_a_shallow_clone_checks_the_history_that_arrives(study, clone, git, commit, passes):
    signed = study.new_entry("Dropped")
    commit(study)
    (study.root / f"ledger/records/{signed.id}.txt").unlink()
    shallow = clone(study, "shallow", "--depth=1")
    assert passes(shallow) == (3, 4)
    git(shallow.root, "fetch", "-q", "--unshallow")
    with pytest.raises(labbook.DamagedError):
        passes(shallow)


def test_an_old_branch_a_stash_and_a_linked_work_tree(study, git, commit, passes, tmp_path):
    git(study.root, "branch", "old")
    study.invalidate("runs", "task = 4")
    assert passes(study) == (3, 3)
    git(study.root, "stash", "-qu")
    assert passes(study) == (3, 4)
    git(study.root, "stash", "pop", "-q")
    commit(study)
    assert passes(study) == (3, 3)
    git(study.root, "checkout", "-q", "old")
    assert study.verify().ok and passes(study) == (3, 4) and len(study.entries()) == 2
    git(study.root, "checkout", "-q", "-")
    git(study.root, "worktree", "add", "-q", tmp_path / "linked", "old")
    linked = labbook.open(tmp_path / "linked")
    assert linked.verify().history == "1 commit checked"
    assert (passes(linked), passes(study)) == ((3, 4), (3, 3))


def test_a_subfolder_with_spaces_and_accents_under_ignore_rules(tmp_path, git, commit, fill, passes):
    code = tmp_path / "mon dépôt"
    code.mkdir()
    git(code, "init", "-q")
    (code / ".gitignore").write_text("*.parquet\n*.txt\nobjects/\nrecords\n")
    commit(code)
    fill(labbook.init(code / "résultats [1]" / "lab book"))
    neighbour = labbook.init(code / "neighbour")
    commit(code)
    shutil.rmtree(neighbour.root)
    commit(code)
    git(tmp_path, "clone", "-q", code, "copy")
    copy = labbook.open(tmp_path / "copy" / "résultats [1]" / "lab book")
    assert copy.verify().history == "3 commits checked"
    assert copy.verify().ok and passes(copy) == (3, 4)


def test_a_read_only_checkout_with_no_key_and_no_home(study, process, ledger_files):
    paths = [study.root, *study.root.rglob("*")]
    before = ledger_files(study)
    for path in paths:
        path.chmod(path.stat().st_mode & ~0o222)
    nowhere = dict.fromkeys(("HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"), f"{os.devnull}/none")
    try:
        process("verify", env=nowhere)
        assert "75" in process("findings", env=nowhere).out
    finally:
        for path in paths:
            path.chmod(path.stat().st_mode | 0o200)
    assert ledger_files(study) == before and set(study.root.rglob("*")) == set(paths[1:])


@pytest.mark.parametrize("clock", ["1999-01-01T00:00:00.000000Z", "2099-01-01T00:00:00.000000Z"])
def test_a_wrong_clock(clock, study, monkeypatch, passes):
    with monkeypatch.context() as patch:
        patch.setattr("labbook.notebook.draft.now", lambda: clock)
        study.regrade([{"task": 4, "passed": True}], "runs")
    assert passes(study) == (4, 4)
    study.regrade([{"task": 4, "passed": False}], "runs")
    assert study.verify().ok and passes(study) == (3, 4)


def test_no_git_at_all(study, monkeypatch, passes):
    with monkeypatch.context() as patch:
        patch.setenv("PATH", "")
        assert study.verify().history.startswith("not checked: git cannot be run")
    shutil.rmtree(study.root / ".git")
    assert study.verify().history.startswith("not checked") and passes(study) == (3, 4)


def test_file_browsers_litter_and_a_crashed_writers_leftovers(study, cli):
    for name in ("records/.DS_Store", "records/Thumbs.db", ".incoming", f"objects/{'0' * 64}"):
        (study.root / "ledger" / name).write_text("litter")
    assert cli("verify", "--json").json["unnamed"] == ["0" * 64]
    cli("entry", "new", "-m", "Still works")


def test_an_object_left_in_lfs_is_not_called_tampering(study):
    path = next((study.root / "ledger/objects").iterdir())
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    path.write_text(f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize 9\n")
    assert [problem.kind for problem in study.verify().problems] == ["not-fetched"]


def test_inside_a_git_hook(study, tmp_path, git, monkeypatch):
    git(tmp_path, "init", "-q", "elsewhere")
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "elsewhere/.git"))
    monkeypatch.setenv("GIT_OBJECT_DIRECTORY", str(tmp_path / "elsewhere/.git/objects"))
    assert study.verify().history == "1 commit checked"


def test_git_is_run_only_when_head_has_moved(study, commit, cli, monkeypatch):
    runs = []
    real = Repository._run
    monkeypatch.setattr(Repository, "_run", lambda *arguments: runs.append(arguments) or real(*arguments))
    cli("entry", "list")
    assert runs
    runs.clear()
    for command in (["entry", "new", "-m", "Note"], ["entry", "list"], ["findings"]):
        cli(*command)
    assert not runs
    commit(study)
    cli("entry", "list")
    assert runs


def test_copies_of_the_folder_verify(study, tmp_path):
    subprocess.run(["cp", "-r", study.root, tmp_path / "copy"], check=True)
    assert labbook.open(tmp_path / "copy").verify().ok
