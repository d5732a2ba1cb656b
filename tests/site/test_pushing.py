import pytest

import labbook


@pytest.fixture
def remote(book, git, tmp_path):
    git(tmp_path, "init", "-q", "--bare", "-b", "main", "remote.git")
    book.new_entry("First")
    git(book.root, "add", "-A")
    git(book.root, "commit", "-qm", "Notebook")
    git(book.root, "branch", "-M", "main")
    git(book.root, "remote", "add", "origin", tmp_path / "remote.git")
    git(book.root, "push", "-q", "origin", "main")
    return tmp_path / "remote.git"


@pytest.fixture
def clone(remote, git, tmp_path):
    def make(*options):
        git(tmp_path, "clone", "-q", *options, remote, "clone")
        return tmp_path / "clone"

    return make


def test_publish_pushes_the_site_and_touches_nothing_local(book, remote, clone, cli, git, files_of):
    (book.root / "staged.txt").write_text("staged")
    git(book.root, "add", "staged.txt")
    (book.root / ".git/info/exclude").write_text("*.json\n")
    git(book.root, "config", "core.autocrlf", "true")
    (book.root / "windows.txt").write_bytes(b"a\r\nb\r\n")
    book.new_entry("With a file", attach="windows.txt")

    def local():
        return (
            git(book.root, "status", "--porcelain"),
            git(book.root, "branch"),
            git(book.root, "ls-files", "-s"),
        )

    before = local()
    published = cli("publish", "--json").json
    assert local() == before
    assert git(remote, "rev-parse", "gh-pages").strip() == published["commit"]
    pushed = {p: c for p, c in files_of(clone("-b", "gh-pages")).items() if not p.startswith(".git/")}
    assert pushed == files_of(book.root / "site") | {".nojekyll": b""}
    assert "up to date" in cli("publish").out


def test_publishing_adds_to_the_branch_and_keeps_its_custom_domain(book, remote, clone, git):
    book.publish()
    pages = clone("-b", "gh-pages")
    (pages / "CNAME").write_text("lab.example.org\n")
    git(pages, "add", "CNAME")
    git(pages, "commit", "-qm", "Domain")
    git(pages, "push", "-q")
    book.new_entry("Second")
    assert book.publish().changed
    assert git(remote, "rev-list", "--count", "gh-pages") == "3\n"
    assert git(remote, "show", "gh-pages:CNAME") == "lab.example.org\n"


def test_a_clone_that_lacks_a_published_correction_cannot_undo_it(book, remote, clone, cli, git):
    behind = clone()
    book.new_entry("First was wrong", overturns="last")
    commit = book.publish().commit
    for options in ([], ["--fresh"]):
        assert "would undo them" in cli("-C", behind, "publish", *options, code=2).err
    assert git(remote, "rev-parse", "gh-pages").strip() == commit


def test_a_runner_with_no_key_and_no_git_identity_publishes(
    remote, clone, process, git, tmp_path, monkeypatch
):
    runner = clone()
    for name in ("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"):
        monkeypatch.delenv(name)
    git(runner, "config", "user.useConfigOnly", "true")
    process("-C", runner, "publish", env={"XDG_CONFIG_HOME": str(tmp_path / "runner")})
    assert "First" in git(remote, "show", "gh-pages:notebook/index.html")
    assert not any(
        b"PRIVATE KEY" in path.read_bytes() for path in (tmp_path / "runner").rglob("*") if path.is_file()
    )


def test_a_notebook_in_a_subfolder_publishes_at_the_top_of_the_branch(book, remote, git):
    labbook.init(book.root / "inner").publish(branch="inner-pages")
    assert "index.html" in git(remote, "ls-tree", "--name-only", "inner-pages").split()


def test_after_a_redaction_it_says_what_the_branch_still_holds(book, remote, cli, git):
    entry = book.new_entry("Oops", body="hunter2")
    book.publish()
    book.redact_entry(entry.id, title="It held a password")
    assert "publish --fresh" in cli("publish").err
    assert "hunter2" in git(remote, "log", "-p", "gh-pages")
    assert "--fresh" not in cli("publish", "--fresh").err
    assert "hunter2" not in git(remote, "log", "-p", "gh-pages")


def test_another_site_is_replaced_only_when_asked(book, remote, clone, cli, git):
    other = clone()
    git(other, "switch", "-q", "--orphan", "gh-pages")
    (other / "index.html").write_text("Their manual")
    git(other, "add", "index.html")
    git(other, "commit", "-qm", "Manual")
    git(other, "push", "-q", "origin", "gh-pages")
    assert "holds another site" in cli("publish", code=2).err
    cli("publish", "--fresh")
    assert "Findings" in git(remote, "show", "gh-pages:index.html")


@pytest.mark.parametrize(
    ("options", "says"),
    [
        (["--branch", "main", "--fresh"], "holds your work"),
        (["--branch", "a..b"], "not a branch name"),
        (["--remote", "nowhere"], "no git remote called nowhere"),
    ],
)
def test_a_wrong_destination_is_refused(remote, cli, git, options, says):
    before = git(remote, "show-ref")
    assert says in cli("publish", *options, code=2).err
    assert git(remote, "show-ref") == before


def test_a_refused_push_is_reported(remote, cli):
    (hook := remote / "hooks/pre-receive").write_text("#!/bin/sh\necho the branch is protected >&2\nexit 1\n")
    hook.chmod(0o755)
    assert "the branch is protected" in cli("publish", code=2).err


def test_a_damaged_ledger_is_not_pushed(book, remote, cli, git):
    min((book.root / "ledger/objects").iterdir()).unlink()
    cli("publish", code=1)
    assert "gh-pages" not in git(remote, "branch")
