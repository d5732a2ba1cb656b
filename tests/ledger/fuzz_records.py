"""Fuzzes the record parser: `pip install atheris`, then `python tests/ledger/fuzz_records.py -max_total_time=60`."""

import contextlib
import sys
import tempfile
from pathlib import Path

if __name__ == "__main__":
    import atheris

    instrumented = atheris.instrument_imports(include=["labbook.ledger"])
else:
    instrumented = contextlib.nullcontext()

with instrumented:
    from labbook.errors import LabbookError
    from labbook.ledger import effects, sshsig
    from labbook.ledger import record as records
    from labbook.ledger.chain import check_chain

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

PRIVATE = Ed25519PrivateKey.from_private_bytes(bytes(32))
KEY = sshsig.key_text(PRIVATE.public_key())
HASH = "a" * 64


def record(kind, parents, *does, **fields):
    common = {"format": 1, "notebook": "0" * 32, "nonce": "1" * 32, "signer": KEY, "text": HASH}
    times = {"date": "2026-10-26", "recorded_at": "2026-10-26T09:00:00.000000Z"}
    return records.Record(kind=kind, parents=parents, effects=does, **common, **times, **fields)


FIRST = record("key", (), effects.Found(open=True))
ID = records.record_id(records.encode(FIRST))
BATCH = effects.Batch(table="t", id="b" * 12, schema=HASH, parts=(HASH,), rows=(3,), updates=ID)
SEEDS = [
    records.encode(each)
    for each in (
        FIRST,
        record(
            "run", (ID,), BATCH, effects.Version(finding="f"), links=(records.Link("overturns", ID, True),)
        ),
        record("correction", (ID,), effects.Join(), effects.Regrade(table="t", touches=(ID,)), moves=HASH),
        record(
            "key",
            (ID,),
            effects.Revoke(key=KEY, after=ID),
            effects.Admit(key=KEY),
            effects.Recover(replaces=KEY),
        ),
        record("redaction", (ID,), effects.Redact(object=HASH, replacement=HASH), attachments=(HASH,)),
    )
]


def check(data):
    """Reads the bytes as a file, and again with a true signature, so that the parser behind it is reached.

    Anything but a clean refusal is raised. Gives how many of the two were accepted.
    """
    accepted = 0
    for content in (data, data + sshsig.sign(data, KEY, PRIVATE.sign)):
        payload = content.partition(sshsig.BEGIN)[0]
        with contextlib.suppress(LabbookError):
            read = records.read(content, records.record_id(payload))
            assert records.encode(read) + sshsig.sign(payload, KEY, PRIVATE.sign) == content
            check_chain({ID: FIRST, records.record_id(payload): read}, ID, {sshsig.fingerprint(KEY)})
            accepted += 1
    return accepted


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate((*SEEDS, SEEDS[1] + sshsig.sign(SEEDS[1], KEY, PRIVATE.sign))):
            Path(corpus, str(number)).write_bytes(seed)
        atheris.Setup([*sys.argv, corpus], lambda data: check(data) and None)
        atheris.Fuzz()
