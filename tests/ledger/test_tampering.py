import os
import random
import re
import shutil

import pytest

import labbook
from labbook.ledger import record as records
from labbook.ledger import sshsig
from labbook.ledger.cache import Cache
from labbook.ledger.effects import Batch, Found, Revoke
from labbook.ledger.keys import load_signer
from labbook.ledger.record import Link

SHOWING_NUMBERS = (
    ["findings"],
    ["finding", "show", "rate"],
    ["sql", "FROM runs"],
    ["table", "list"],
    ["build"],
)


class Tamperer:
    """Each method damages the notebook and gives the file that verification must name."""

    def __init__(self, book, stored, forge, new_key, git, commit):
        self.book, self.forge, self.new_key, self.git, self.commit = book, forge, new_key, git, commit
        self.records = stored(book)
        self.first, self.run, self.newest = (book.root / f"ledger/records/{i}.txt" for i in self.records)
        batch = next(e for e in self.records[self.run.stem].effects if isinstance(e, Batch))
        self.rows = book.root / "ledger/objects" / batch.parts[0]

    def edit_a_record(self):
        self.run.write_bytes(self.run.read_bytes().replace(b'"run"', b'"note"'))
        return self.run

    def edit_rows_keeping_size_and_time(self):
        status, content = self.rows.stat(), bytearray(self.rows.read_bytes())
        content[20] ^= 1
        self.rows.write_bytes(content)
        os.utime(self.rows, ns=(status.st_atime_ns, status.st_mtime_ns))
        return self.rows

    def add_text_after_a_signature(self):
        self.run.write_bytes(self.run.read_bytes() + b"\n")
        return self.run

    def delete_a_record(self):
        self.run.unlink()
        return self.run

    def delete_the_first_record(self):
        self.first.unlink()
        return self.first

    def delete_rows(self):
        self.rows.unlink()
        return self.rows

    def swap_two_records(self):
        one, other = self.run.read_bytes(), self.newest.read_bytes()
        self.run.write_bytes(other)
        self.newest.write_bytes(one)
        return self.run

    def put_a_pipe_in_place_of_rows(self):
        self.rows.unlink()
        os.mkfifo(self.rows)
        return self.rows

    def sign_again_with_another_key(self):
        payload, _ = records.split(self.run.read_bytes())
        self.run.write_bytes(payload + load_signer(self.new_key("stranger")).sign(payload))
        return self.run

    def overturn_as_a_stranger(self):
        return self.forge(self.book, self.new_key("stranger"), links=(Link("overturns", self.run.stem),))

    def replay_a_larger_notebook(self):
        other = labbook.init(self.book.root.parent / "other")
        for number in range(5):
            signed = other.new_entry(f"Note {number}")
        shutil.copytree(other.root / "ledger", self.book.root / "ledger", dirs_exist_ok=True)
        return self.book.root / f"ledger/records/{signed.id}.txt"

    def found_it_again(self):
        fields = {
            "parents": (),
            "kind": "key",
            "effects": (Found(open=True),),
            "recorded_at": "2000-01-01T00:00:00.000000Z",
        }
        return self.forge(self.book, self.new_key("stranger"), **fields)

    def link_to_what_it_never_saw(self):
        return self.forge(self.book, parents=(self.first.stem,), links=(Link("overturns", self.run.stem),))

    def count_a_batch_twice(self):
        batches = tuple(e for e in self.records[self.run.stem].effects if isinstance(e, Batch))
        return self.forge(self.book, effects=batches)

    def hide_rows_in_a_key_record(self):
        return self.forge(self.book, kind="key", effects=self.records[self.run.stem].effects)

    def revoke_as_an_ordinary_member(self):
        key = self.new_key("member")
        self.book.add_key(load_signer(key).key)
        return self.forge(self.book, key, kind="key", effects=(Revoke(key=load_signer().key),))

    def drop_the_newest_record(self):
        self.newest.unlink()
        return self.newest

    def drop_it_in_a_commit(self):
        self.newest.unlink()
        self.commit(self.book)
        return self.newest

    def drop_it_with_a_merge(self):
        self.git(self.book.root, "checkout", "-qb", "correction")
        signed = self.book.new_entry("Wrong", overturns=self.run.stem)
        self.commit(self.book)
        self.git(self.book.root, "checkout", "-q", "-")
        labbook.open(self.book.root).findings()
        self.git(self.book.root, "merge", "-s", "ours", "-m", "Merge", "correction")
        return self.book.root / f"ledger/records/{signed.id}.txt"

    def drop_it_and_hide_the_commit_behind_a_replacement(self):
        self.newest.unlink()
        self.commit(self.book)
        self.git(self.book.root, "replace", "--graft", "HEAD")
        return self.newest

    def rename_the_newest_record(self):
        self.newest.rename(self.newest.with_name(f".{self.newest.name}"))
        return self.newest


TAMPERINGS = {
    "edit_a_record": "altered",
    "edit_rows_keeping_size_and_time": "altered",
    "add_text_after_a_signature": "altered",
    "delete_a_record": "missing",
    "delete_the_first_record": "missing",
    "delete_rows": "missing",
    "swap_two_records": "altered",
    "put_a_pipe_in_place_of_rows": "altered",
    "sign_again_with_another_key": "altered",
    "overturn_as_a_stranger": "stranger",
    "replay_a_larger_notebook": "foreign",
    "found_it_again": "second-start",
    "link_to_what_it_never_saw": "bad-link",
    "count_a_batch_twice": "bad-link",
    "hide_rows_in_a_key_record": "altered",
    "revoke_as_an_ordinary_member": "not-founder",
    "drop_the_newest_record": "dropped",
    "drop_it_in_a_commit": "dropped",
    "drop_it_with_a_merge": "dropped",
    "drop_it_and_hide_the_commit_behind_a_replacement": "dropped",
    "rename_the_newest_record": "dropped",
}


@pytest.fixture
def tamperer(study, stored, forge, new_key, git, commit, cli):
    cli("findings")
    return Tamperer(study, stored, forge, new_key, git, commit)


@pytest.mark.parametrize(("how", "kind"), TAMPERINGS.items())
def test_tampering_is_named_shows_no_number_and_its_repair_works(
    how, kind, tamperer, cli, reader, commit, shell
):
    root = tamperer.book.root
    damaged = str(getattr(tamperer, how)().relative_to(root))

    problems = cli("verify", "--json", code=1).json["problems"]
    assert (kind, damaged) in [(problem["kind"], problem["path"]) for problem in problems]
    assert damaged in cli("verify", code=1).out
    for command in SHOWING_NUMBERS:
        refused = cli(*command, code=1)
        assert refused.out == "" and "fails verification" in refused.err
    with pytest.raises(labbook.DamagedError):
        tamperer.book.findings()
    with reader():
        cli("findings", code=1)
    assert not (root / "site").exists()

    if "pipe" not in how:
        commit(root)
    for problem in problems:
        if removal := re.search(r"`(rm [^`]+)`", problem["repair"]):
            assert shell(removal[1], root).returncode == 0
    if how == "hide_rows_in_a_key_record":
        (root / damaged).unlink()
    if any("--restore" in problem["repair"] for problem in problems):
        cli("verify", "--restore")
    commit(root)
    cli("verify")
    cli("findings")


def test_changing_any_one_byte_is_caught(study, scale):
    generator = random.Random(1)
    for path in sorted((study.root / "ledger").glob("*/*")):
        content = path.read_bytes()
        for place in generator.sample(range(len(content)), min(len(content), scale(4, 10_000))):
            path.write_bytes(
                content[:place] + bytes([content[place] ^ 1 << generator.randrange(8)]) + content[place + 1 :]
            )
            assert [p.path for p in study.verify().problems] == [str(path.relative_to(study.root))]
        path.write_bytes(content)
    assert study.verify().ok


def test_every_problem_is_listed_at_once(tamperer):
    damaged = {tamperer.newest, tamperer.first, tamperer.rows}
    tamperer.first.write_text("gone")
    tamperer.rows.unlink()
    tamperer.newest.unlink()
    assert {tamperer.book.root / problem.path for problem in tamperer.book.verify().problems} == damaged


def test_a_doctored_cache_changes_no_number(study, passes, cli):
    before = cli("findings", "--json").out
    cached = [path for path in Cache(study.root).folder.rglob("*") if path.is_file()]
    assert len(cached) > 1
    for path in cached:
        path.write_bytes(path.read_bytes().replace(b"\x03", b"\x04").replace(b"Sweep", b"Swoop"))
    assert cli("findings", "--json").out == before
    assert "Swoop" not in cli("entry", "list").out
    assert passes(study) == (3, 4)


def test_a_cache_made_by_someone_else_vouches_for_nothing(tamperer, reader, cli):
    shipped = Cache(tamperer.book.root).folder
    with reader():
        shutil.copytree(shipped, Cache(tamperer.book.root).folder, dirs_exist_ok=True)
        assert Cache(tamperer.book.root).load("index", object) is None
    assert Cache(tamperer.book.root).load("index", object) is not None


def test_a_whole_other_ledger_in_its_place_is_caught(study, tmp_path, cli, commit, shell):
    shutil.rmtree(study.root / "ledger")
    commit(study)
    assert "history holds a notebook" in cli("init", code=2).err
    shutil.copytree(labbook.init(tmp_path / "other").root / "ledger", study.root / "ledger")
    commit(study)
    (problem,) = study.verify().problems
    assert problem.kind == "replaced"
    (study.root / "ledger").rename(tmp_path / "moved")
    shell(re.search("`(git [^`]+)`", problem.repair)[1], study.root)
    cli("verify", "--restore")
    assert "75" in cli("findings").out


def test_dropping_a_record_while_moving_the_notebook_is_caught(tmp_path, git, commit):
    git(tmp_path, "init", "-q")
    signed = labbook.init(tmp_path / "old").new_entry("Inconvenient")
    commit(tmp_path)
    (tmp_path / "old").rename(tmp_path / "new")
    (tmp_path / f"new/ledger/records/{signed.id}.txt").unlink()
    commit(tmp_path)
    assert [problem.kind for problem in labbook.open(tmp_path / "new").verify().problems] == ["dropped"]
    assert labbook.open(tmp_path / "new").verify(restore=True).ok


def test_rewritten_history_shows_only_against_published_heads(study, git, commit, cli, serving, tmp_path):
    study.new_entry("Wrong", overturns="last")
    commit(study)
    cli("build")
    published = shutil.copy(study.root / "site/ledger.json", tmp_path)
    git(study.root, "reset", "-q", "--hard", "HEAD~")
    cli("verify")
    assert (
        cli("verify", "--against", published, "--json", code=1).json["problems"][0]["kind"] == "unpublished"
    )
    with serving(
        lambda path, _: (tmp_path / "ledger.json").read_bytes() if path == "/lab/ledger.json" else None
    ) as url:
        cli("verify", "--against", f"{url}/lab/", code=1)
        assert "404" in cli("verify", "--against", url, code=2).err
        cli("verify", "--against", f"{url}/lab/ledger.json", "--restore")
    study.new_entry("Later work is no damage")
    cli("verify", "--against", published)
    other = labbook.init(tmp_path / "other")
    assert [problem.kind for problem in other.verify(against=published).problems] == ["other-notebook"]


@pytest.mark.parametrize("content", ["<html>", "{}", '{"format": 1, "notebook": "a", "heads": []}'])
def test_a_file_without_heads_is_refused_and_never_passes(content, book, cli, tmp_path):
    (tmp_path / "ledger.json").write_text(content)
    assert "is not a site's ledger.json" in cli("verify", "--against", tmp_path, code=2).err


def test_lost_objects_can_be_given_up(book, cli, stored, tmp_path):
    (tmp_path / "plot.txt").write_text("plot")
    book.new_entry("One", attach=tmp_path / "plot.txt")
    book.new_entry("Two")
    _, one, two = stored(book).values()
    for name in (one.text, one.attachments[0], two.text):
        (book.root / "ledger/objects" / name).unlink()
    for problem in book.verify().problems:
        cli(*re.search(r"`labbook (redact [^`]+)`", problem.repair)[1].split())
    assert len(book.verify().provenance.redactions) == 3


def test_a_newer_format_stops_every_command(book, forge, cli):
    forge(book, format=2)
    assert "upgrade labbook" in cli("entry", "list", code=2).err


def test_an_unknown_effect_stops_every_command(book, forge, cli):
    path = forge(book, kind="key", effects=(Revoke(key=load_signer().key),))
    payload = records.split(path.read_bytes())[0].replace(b'"revoke"', b'"teleport"')
    path.unlink()
    path.with_stem(records.record_id(payload)).write_bytes(payload + load_signer().sign(payload))
    assert "upgrade labbook" in cli("verify", code=2).err


def test_signatures_are_those_that_ssh_keygen_makes(new_key, program, shell, tmp_path):
    (tmp_path / "payload").write_bytes(b"bytes\n")
    key = new_key("own")
    assert shell(f"{program('ssh-keygen')} -Y sign -n labbook -f {key} payload", tmp_path).returncode == 0
    assert load_signer(key).sign(b"bytes\n") == (tmp_path / "payload.sig").read_bytes()
    assert sshsig.fingerprint(load_signer(key).key) in shell(f"ssh-keygen -lf {key}", tmp_path).stdout


def test_nothing_that_a_repository_configures_is_run(study, git, commit, cli, tmp_path, reader):
    study.new_entry("More")
    commit(study)
    ran, hook = tmp_path / "ran", study.root / "git"
    hook.write_text(f'#!/bin/sh\necho "$0 $*" >> {ran}\n')
    hook.chmod(0o755)
    (study.root / ".git/info").mkdir(exist_ok=True)
    (study.root / ".git/info/attributes").write_text("* diff=x filter=x\n")
    for name in (
        "core.fsmonitor",
        "core.pager",
        "diff.external",
        "diff.x.textconv",
        "filter.x.clean",
        "filter.x.smudge",
        "gpg.program",
    ):
        git(study.root, "config", name, hook)
    git(study.root, "config", "log.showSignature", "true")
    next((study.root / "ledger/objects").iterdir()).unlink()
    with reader():
        for command in (
            ["verify", "--restore", "--recompute"],
            ["findings"],
            ["sql", "FROM runs"],
            ["status"],
            ["key", "show"],
        ):
            cli(*command)
    assert not ran.exists()
    git(study.root, "status")
    assert ran.exists()


def test_a_partial_clone_fetches_nothing(study, git, commit, clone, tmp_path, stored):
    (study.root / f"ledger/records/{list(stored(study))[-1]}.txt").unlink()
    git(study.root, "config", "uploadpack.allowFilter", "true")
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("GIT_NO_LAZY_FETCH", raising=False)
        partial = clone(study, "partial", "--filter=blob:none")
    git(partial.root, "config", "remote.origin.uploadpack", f"touch {tmp_path}/ran; git-upload-pack")
    assert [problem.kind for problem in partial.verify().problems] == ["dropped"]
    assert not (tmp_path / "ran").exists()


def test_a_strangers_tombstones_cannot_reach_another_notebook_through_a_link(
    book, tmp_path, cli, ledger_files
):
    book.new_entry("Note", body="Words that both notebooks hold")
    theirs = labbook.open(shutil.copytree(book.root, tmp_path / "theirs"))
    theirs.redact_entry("last")
    shutil.rmtree(theirs.root / "ledger/objects")
    (theirs.root / "ledger/objects").symlink_to(book.root / "ledger/objects")
    before = ledger_files(book)
    assert "symbolic link" in cli("-C", theirs.root, "entry", "list", code=1).err
    cli("-C", theirs.root, "verify", "--restore", code=1)
    assert ledger_files(book) == before


def test_only_the_sites_commands_run_what_mkdocs_yml_holds(study, cli, tmp_path):
    study.new_entry("Private words")
    cli("build")
    with (study.root / "mkdocs.yml").open("a") as settings:
        settings.write(f"copyright: !!python/object/apply:os.mkdir ['{tmp_path}/ran']\n")
    for command in (
        ["verify", "--recompute"],
        ["status"],
        ["findings"],
        ["entry", "show", "last"],
        ["redact", "last"],
    ):
        cli(*command)
        assert not (tmp_path / "ran").exists(), command
    assert not (study.root / "site/index.html").exists()


def test_a_committed_record_whose_parent_never_existed_can_be_removed(study, forge, commit):
    orphan = forge(study, parents=("e" * 64,))
    commit(study)
    (problem,) = study.verify().problems
    assert f"remove ledger/records/{orphan.name}" in problem.repair
    orphan.unlink()
    assert study.verify().ok
