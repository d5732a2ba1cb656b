"""docs/format.md and docs/trust.md, held against what labbook writes."""

import base64
import hashlib
import json
import re
from pathlib import Path
from typing import get_args

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

import labbook
from labbook.ledger import record as records
from labbook.ledger.effects import Effect

DOCS = Path(__file__).parents[2] / "docs"
FORMAT = (DOCS / "format.md").read_text()
BEGIN, END = b"-----BEGIN SSH SIGNATURE-----\n", b"-----END SSH SIGNATURE-----\n"


def recipe(page):
    return re.search(r"```sh\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)[1]


def test_ssh_keygen_accepts_every_record_by_the_recipe_and_no_other(
    study, cli, shell, program, forge, new_key
):
    program("ssh-keygen")
    (study.root / "allowed_signers").write_text(cli("key", "list", "--allowed-signers").out)
    checked = shell(recipe("format.md"), study.root)
    assert (checked.returncode, checked.stdout.count('Good "labbook" signature')) == (0, 3)
    stranger = forge(study, new_key("stranger"))
    assert shell(recipe("format.md"), study.root).returncode == 1
    stranger.unlink()
    own = forge(study)
    changed = own.read_bytes().replace(b'"note"', b'"plan"')
    own.unlink()
    own.with_stem(hashlib.sha256(changed.partition(BEGIN)[0]).hexdigest()).write_bytes(changed)
    assert shell(recipe("format.md"), study.root).returncode == 1


def test_a_reader_written_from_the_page_reproduces_every_byte(study):
    def s(value):
        return len(value).to_bytes(4) + value

    study.regrade([{"task": 4, "passed": True}], "runs", overturns=study.entries()[0].id)
    for path in (study.root / "ledger/records").iterdir():
        payload, _, armour = path.read_bytes().partition(BEGIN)
        record = json.loads(payload)
        assert payload.decode("ascii") == json.dumps(record, indent=2) + "\n"
        assert path.name == f"{hashlib.sha256(payload).hexdigest()}.txt"
        key, raw = (
            base64.b64decode(record["signer"].split()[1]),
            base64.b64decode(armour.removesuffix(END))[-64:],
        )
        common = s(b"labbook") + s(b"") + s(b"sha512")
        Ed25519PublicKey.from_public_bytes(key[-32:]).verify(
            raw, b"SSHSIG" + common + s(hashlib.sha512(payload).digest())
        )
        text = base64.b64encode(b"SSHSIG\0\0\0\1" + s(key) + common + s(s(b"ssh-ed25519") + s(raw)))
        assert armour == b"".join(text[n : n + 70] + b"\n" for n in range(0, len(text), 70)) + END


def test_the_example_record_is_a_real_one():
    content = re.search(r"```\n(\{\n.*?)```", FORMAT, re.DOTALL)[1].encode()
    assert records.parse(*records.split(content)).kind == "note"


def test_the_page_lists_every_field_in_order():
    def spelled(struct):
        return [f"`{field.name}{'' if field.required else '?'}`" for field in msgspec.structs.fields(struct)]

    rows = [
        [cell.strip() for cell in line.split("|")[1:3]]
        for line in FORMAT.splitlines()
        if line.startswith("| `")
    ]
    first_cells = " ".join(row[0] for row in rows)
    assert (
        " ".join(spelled(records.Record)) in first_cells and " ".join(spelled(records.Wording)) in first_cells
    )
    own_fields = {
        tag: fields for tags, fields in rows[len(spelled(records.Record)) :][::-1] for tag in tags.split(", ")
    }
    for effect in get_args(Effect):
        *own, details, parts = spelled(effect)
        assert (details, parts) == ("`details?`", "`parts?`")
        assert own_fields[f"`{effect.__struct_config__.tag}`"] == ", ".join(own)


def test_every_kind_of_problem_is_explained():
    source = "".join(path.read_text() for path in Path(records.__file__).parent.glob("*.py"))
    kinds = set(re.findall(r'(?:Problem|intruder)\(\s*"([a-z-]+)"', source))
    assert len(kinds) > 15
    assert [kind for kind in kinds if f"`{kind}`" not in (DOCS / "trust.md").read_text()] == []


def test_the_recipe_purges_a_redacted_text_from_git(book, commit, shell, git):
    book.new_entry("Note", body="sk-leaked-token")
    commit(book)
    book.redact_text("sk-leaked-token")
    search = "git cat-file --batch-all-objects --batch | grep -aq sk-leaked-token"
    assert shell(search, book.root).returncode == 0
    assert shell(recipe("trust.md"), book.root).returncode == 0
    assert shell(search, book.root).returncode == 1
    assert labbook.open(book.root).verify().ok
