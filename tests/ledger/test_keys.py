import re
import shlex
import stat
import subprocess
import time

import pytest

import labbook
from labbook.ledger import sshsig
from labbook.ledger.keys import ensure_key, load_signer


def public(key):
    return load_signer(key).key


def fingerprint(key):
    return sshsig.fingerprint(public(key))


@pytest.fixture
def colleague(study, new_key, clone):
    key = new_key("colleague")
    study.add_key(public(key), name="Colleague")
    return clone(study, "colleague", key=key)


def test_the_first_key_is_private_and_needs_no_notebook(reader, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with reader():
        shown = cli("key", "show", "--json").json
        assert cli("key", "show").out == f"{shown['key']} Test author\n"
    assert stat.S_IMODE((tmp_path / shown["path"]).stat().st_mode) == 0o600


def test_a_non_member_is_told_the_very_command_that_lets_them_in(book, reader, cli, ledger_files):
    before = ledger_files(book)
    with reader():
        refusal = cli("entry", "new", "-m", "Hello", code=2).err
    assert ledger_files(book) == before
    cli(*shlex.split(re.search(r"labbook (key add .*)", refusal)[1]))
    with reader():
        cli("entry", "new", "-m", "Hello")
    assert [(m["founder"], m["records"]) for m in cli("key", "list", "--json").json] == [
        (True, 2),
        (False, 1),
    ]


def test_a_key_is_added_from_a_file_words_or_standard_input(book, cli, new_key, tmp_path):
    (tmp_path / "a.pub").write_bytes(f"\ufeff{public(new_key('a'))} First one\r\n".encode())
    cli("key", "add", tmp_path / "a.pub")
    cli("key", "add", *public(new_key("b")).split(), "second")
    cli("key", "add", "-", stdin=f"{public(new_key('c'))}\n")
    assert [member.name for member in book.members()][1:] == [
        "First one",
        "second",
        fingerprint(new_key("c")),
    ]
    assert "member already" in cli("key", "add", tmp_path / "a.pub", code=2).err
    assert "private key" in cli("key", "add", new_key("a"), code=2).err
    assert "Ed25519" in cli("key", "add", "ssh-rsa AAAAB3", code=2).err
    assert "cannot be read" in cli("key", "add", "nowhere.pub", code=2).err


def test_a_running_program_sees_its_key_let_in_and_revoked(book, new_key):
    theirs = labbook.open(book.root, key=new_key("newcomer"))
    assert not theirs.is_member()
    book.add_key(theirs.own_key().key, name="Newcomer")
    assert theirs.is_member()
    book.revoke_key("Newcomer")
    assert not theirs.is_member()


def test_any_key_joins_an_open_notebook_for_all_to_see(tmp_path, new_key):
    book = labbook.init(tmp_path / "open", open=True)
    guest = labbook.open(book.root, key=new_key("guest"))
    guest.new_entry("Hello")
    guest.new_entry("Again")
    assert [event.action for event in book.verify().provenance.key_events] == ["founded", "joined"]


def test_late_records_of_a_revoked_key_are_set_aside(study, colleague, pull, passes, new_key, cli):
    colleague.record([{"task": 5, "passed": True}], "runs")
    pull(study, colleague)
    cli("key", "revoke", "colleague")
    late = colleague.regrade([{"task": 4, "passed": True}], "runs")
    admitted = colleague.add_key(public(new_key("friend")))
    friends = labbook.open(colleague.root, key=new_key("friend")).record(
        [{"task": 6, "passed": True}], "runs"
    )
    pull(study, colleague)
    pull(colleague, study)
    assert passes(study) == passes(colleague) == (4, 5)
    assert set(study.verify().provenance.set_aside) == {late.id, admitted.id, friends.id}
    assert [member.status for member in study.members()] == ["active", "revoked", "set aside"]
    assert study.entry(late.id).entry.status == "set aside"
    with pytest.raises(labbook.RefusedError, match="revoked"):
        colleague.new_entry("More")
    with pytest.raises(labbook.RefusedError, match="for good"):
        study.add_key(public(new_key("colleague")))


def test_revoking_after_an_entry_signs_what_that_moves(study, colleague, pull, passes, cli):
    good = colleague.record([{"task": 5, "passed": True}], "runs")
    stolen = colleague.regrade([{"task": 4, "passed": True}], "runs")
    pull(study, colleague)
    assert "80.0%" in cli("key", "revoke", "Colleague", "--after", good, "--dry-run").out
    assert passes(study) == (5, 5)
    signed = study.revoke_key("Colleague", after=good.name)
    (change,) = signed.moves[0].rows[0].changes
    assert (change.before.k, change.after.k, signed.report.set_aside) == (5, 4, (stolen.name,))
    assert passes(study) == (4, 5) and study.verify(recompute=True).ok


def test_revoking_a_thief_undoes_their_redaction(study, colleague, pull, passes):
    good = study.entries()[-1].id
    colleague.redact_cells("runs", "passed", "task = 4")
    pull(study, colleague)
    assert passes(study) == (3, 3)
    assert study.revoke_key("Colleague", after=good).moves
    assert passes(study) == (3, 4) and study.verify().ok


def test_only_the_founder_revokes_and_never_themselves(study, colleague):
    with pytest.raises(labbook.RefusedError, match="Only the founder"):
        colleague.revoke_key("Test author")
    with pytest.raises(labbook.RefusedError, match="cannot revoke itself"):
        study.revoke_key("Test author")
    with pytest.raises(labbook.RefusedError, match="No member"):
        study.revoke_key("nobody")


def test_a_recovered_key_stops_each_reader_until_they_accept_it(study, reader, cli, monkeypatch):
    with reader("new laptop"):
        told = cli("key", "recover", "--json").json["report"]["fingerprint"]
        cli("invalidate", "--table", "runs", "--where", "task = 4")
        numbers = cli("findings", "--json").out
    assert f"labbook key trust {told}" in cli("findings", code=1).err
    assert told in cli("key", "trust", told[:20], code=2).err
    assert "as the founder" in cli("key", "trust", told).out
    assert cli("findings", "--json").out == numbers
    with reader("ci"), monkeypatch.context() as patch:
        patch.setenv("LABBOOK_TRUST", told)
        assert cli("findings", "--json").out == numbers
        patch.delenv("LABBOOK_TRUST")
        cli("findings", code=1)


def test_a_recovered_founder_revokes_and_the_lost_key_no_longer_can(study, colleague, clone, pull, new_key):
    thief = clone(study, "thief")
    recovered = labbook.open(study.root, key=new_key("new"))
    recovered.recover_key()
    with pytest.raises(labbook.RefusedError, match="Only the founder"):
        study.revoke_key("Colleague")
    spiteful = thief.revoke_key("Colleague")
    recovered.revoke_key(fingerprint(None))
    pull(study, thief)
    assert study.verify().provenance.set_aside == (spiteful.id,)
    assert [(m.status, m.founder) for m in study.members()] == [
        ("revoked", False),
        ("active", False),
        ("active", True),
    ]


def test_accepting_a_member_does_not_accept_their_claim_to_be_founder(study, reader, cli):
    with reader("member"):
        member = labbook.open(study.root).own_key()
    study.add_key(member.key, name="Member")
    with reader("member"):
        cli("key", "recover", code=2)
        cli("key", "recover", "--replaces", "Test author")
    assert [problem.kind for problem in study.verify().problems] == ["unaccepted"]


def test_an_impostors_committed_recovery_can_be_removed(study, reader, cli, commit, shell, passes):
    with reader("impostor"):
        cli("key", "recover")
        cli("invalidate", "--table", "runs", "--where", "task = 4")
    commit(study)
    for problem in study.verify().problems:
        shell(re.search(r"`(rm [^`]+)`", problem.repair)[1], study.root)
    commit(study)
    assert study.verify().ok and passes(study) == (3, 4)


@pytest.fixture
def ssh_key(tmp_path, program):
    def make(passphrase, kind="ed25519"):
        path = tmp_path / f"id_{kind}"
        subprocess.run([program("ssh-keygen"), "-q", "-t", kind, "-N", passphrase, "-f", path], check=True)
        return path

    return make


def answering(tmp_path, passphrase):
    script = tmp_path / "askpass"
    script.write_text(f"#!/bin/sh\necho {passphrase}\n")
    script.chmod(0o755)
    return {"SSH_ASKPASS": str(script), "SSH_ASKPASS_REQUIRE": "force"}


def test_the_users_own_ssh_key_signs(ssh_key, tmp_path):
    key = ssh_key("")
    book = labbook.init(tmp_path / "own", key=key)
    assert book.verify().provenance.members[0].key in key.with_suffix(".pub").read_text()
    with pytest.raises(labbook.RefusedError, match="not an Ed25519"):
        labbook.open(book.root, key=ssh_key("", "ecdsa")).new_entry("No")
    with pytest.raises(labbook.RefusedError, match="Cannot read the key"):
        labbook.open(book.root, key=tmp_path / "absent").new_entry("No")


def test_a_key_with_a_passphrase_signs_through_ssh_keygen(book, ssh_key, process, tmp_path, ledger_files):
    key = ssh_key("sesame")
    book.add_key(key.with_suffix(".pub"))
    key.with_suffix(".pub").unlink()
    before, named = ledger_files(book), {"LABBOOK_KEY": str(key)}
    assert (
        "ssh-add" in process("entry", "new", "-m", "No", env=named | answering(tmp_path, "wrong"), code=2).err
    )
    assert ledger_files(book) == before
    process("entry", "new", "-m", "Yes", env=named | answering(tmp_path, "sesame"))
    assert book.verify().provenance.members[1].records == 1


def test_a_key_that_is_only_in_an_agent_signs(book, ssh_key, program, monkeypatch, tmp_path_factory):
    key, socket = ssh_key(""), tmp_path_factory.mktemp("a") / "s"
    book.add_key(key.with_suffix(".pub"))
    with subprocess.Popen([program("ssh-agent"), "-D", "-a", socket], stdout=subprocess.DEVNULL) as agent:
        try:
            while not socket.exists() and agent.poll() is None:
                time.sleep(0.01)
            monkeypatch.setenv("SSH_AUTH_SOCK", str(socket))
            subprocess.run([program("ssh-add"), "-q", key], check=True)
            key.unlink()
            labbook.open(book.root, key=key.with_suffix(".pub")).new_entry("From the agent")
        finally:
            agent.terminate()
    assert book.verify().provenance.members[1].records == 1


def test_a_name_that_is_not_utf_8_is_kept_as_far_as_it_reads(book, tmp_path):
    other = labbook.init(tmp_path / "other", key=ensure_key(tmp_path / "key")).own_key()
    book.add_key(other.key, name="Ren\udce9")
    assert book.members()[-1].name == "Ren\ufffd"
