from urllib.request import ProxyHandler, build_opener

import pytest

from benchmarks.speed.authority import NEW_KEY, make_authority, reply_to
from labbook.ledger import timestamps
from labbook.ledger.effects import Timestamp

# Its certificate is then longer than the root's, and openssl lists the two out of DER's order.
LONG_NAME = f"/CN=Test authority/O={'o' * 60}/OU={'u' * 60}"


@pytest.fixture(scope="module", params=[NEW_KEY, "-newkey rsa:2048 -nodes"], ids=["ecdsa", "rsa"])
def authority(request, tmp_path_factory, program, shell):
    """The folder of a local authority, whose root is root.pem. other.pem is an unrelated root."""
    program("openssl")
    folder = tmp_path_factory.mktemp("authority")
    make_authority(folder, LONG_NAME, request.param)
    made = shell(f"openssl req -x509 {NEW_KEY} -subj /CN=R -keyout other.key -out other.pem", folder)
    assert made.returncode == 0, made.stderr
    return folder


def stamping(authority, *options):
    return lambda _, query: reply_to(query, authority, *options)


@pytest.mark.parametrize("chain", [(), ("-chain", "root.pem")])
def test_verify_says_whether_the_authority_is_one_you_trust(chain, book, authority, serving, cli):
    head = book.new_entry("Plan").id
    with serving(stamping(authority, *chain)) as url:
        assert "anyone could claim" in cli("timestamp", f"{url}/?token=hidden").out
    (stamp,) = book.verify().provenance.timestamps
    assert (stamp.heads, stamp.authority, stamp.trusted) == ((head,), f"{url}/", False)
    assert "Test authority" in stamp.signed_by
    assert "vouch" in cli("verify", "--authority-cert", authority / "root.pem").out
    assert not book.verify(authorities=authority / "other.pem").provenance.timestamps[0].trusted


def test_a_password_in_the_address_is_not_stored(book, authority, serving, monkeypatch):
    with serving(stamping(authority)) as url, monkeypatch.context() as patch:
        # Only a proxy takes such an address, so the authority plays that part too.
        patch.setattr("urllib.request._opener", build_opener(ProxyHandler({"http": url})))
        patch.setenv("no_proxy", "")
        book.timestamp(url.replace("//", "//someone:hidden@"))
    assert book.provenance().timestamps[0].authority == url


def test_openssl_accepts_the_stored_token(book, authority, serving, stored, shell):
    with serving(stamping(authority, "-chain", "root.pem")) as url:
        signed = book.timestamp(url)
    record = stored(book)[signed.id]
    (authority / "stamped").write_text(f"labbook timestamp 1\n{record.notebook}\n{record.parents[0]}\n")
    token = book.root / "ledger/objects" / record.effects[0].parts[0]
    assert shell(f"openssl ts -verify -data stamped -in {token} -CAfile root.pem", authority).returncode == 0


def test_a_bad_answer_signs_nothing(book, authority, serving, cli, ledger_files):
    before, honest = ledger_files(book), stamping(authority)
    with serving(honest) as url:
        earlier = timestamps.request_token(url, timestamps.statement("another", ["head"]))
        assert (
            "do not vouch" in cli("timestamp", url, "--authority-cert", authority / "other.pem", code=2).err
        )
    answers = (b"<html>", b"", earlier, earlier[:-30], bytes.fromhex("30053003020102"), None)
    for answer in answers:
        with serving(lambda *_, answer=answer: answer) as url:
            assert url in cli("timestamp", url, code=2).err
    assert "No answer" in cli("timestamp", url, code=2).err
    assert "not an address" in cli("timestamp", "tsa.example.org", code=2).err
    assert "not asked" in cli("timestamp", url, "--dry-run").out
    assert ledger_files(book) == before


def test_a_token_moved_onto_later_heads_fails(book, authority, serving, stored, forge, cli):
    with serving(stamping(authority)) as url:
        signed = book.timestamp(url)
    book.new_entry("Written afterwards")
    (effect,) = stored(book)[signed.id].effects
    forge(book, kind="timestamp", effects=(Timestamp(details=effect.details, parts=effect.parts),))
    assert [problem.kind for problem in book.verify().problems] == ["bad-timestamp"]
    cli("redact", "--object", effect.parts[0])
    assert book.verify().provenance.timestamps == ()


def test_a_token_with_a_changed_time_fails(authority, serving):
    with serving(stamping(authority)) as url:
        reply = timestamps.request_token(url, b"heads")
    year = timestamps.check_token(reply, b"heads", ()).time[:4].encode()
    earlier = reply.replace(b"\x18\x0f" + year, b"\x18\x0f" + str(int(year) + 1).encode())
    assert earlier != reply
    with pytest.raises(timestamps.BadTokenError):
        timestamps.check_token(earlier, b"heads", ())
