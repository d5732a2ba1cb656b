"""OpenSSH signatures (SSHSIG) with Ed25519, byte for byte as `ssh-keygen -Y sign` writes them."""

import re
from base64 import b64decode, b64encode
from collections.abc import Callable
from functools import lru_cache
from hashlib import sha256, sha512
from typing import TYPE_CHECKING

from labbook.errors import CheckFailedError

if TYPE_CHECKING:  # A command that finds nothing new to verify does not load cryptography.
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

NAMESPACE = b"labbook"
BEGIN = b"-----BEGIN SSH SIGNATURE-----\n"
END = b"-----END SSH SIGNATURE-----\n"
KEY = re.compile(r"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI[A-P][A-Za-z0-9+/]{42}")
_ALGORITHM = b"ssh-ed25519"
_LINE_LENGTH = 70


class BadSignatureError(CheckFailedError):
    pass


def key_text(key: "Ed25519PublicKey") -> str:
    """A public key as records and authorized_keys files spell it."""
    return f"{_ALGORITHM.decode()} {b64encode(_strings(_ALGORITHM, key.public_bytes_raw())).decode()}"


def find_key(text: str) -> str | None:
    """The Ed25519 key in a line of a .pub, authorized_keys or allowed_signers file."""
    found = KEY.findall(" ".join(text.split()))
    return found[0] if len(set(found)) == 1 else None


def fingerprint(key: str) -> str:
    """What `ssh-keygen -l` shows for the key."""
    return "SHA256:" + b64encode(sha256(_blob(key)).digest()).decode().rstrip("=")


def sign(payload: bytes, key: str, sign_raw: Callable[[bytes], bytes]) -> bytes:
    return _armour(key, sign_raw(_signed_data(payload)))


def verify(payload: bytes, armoured: bytes, key: str) -> None:
    """Stricter than ssh-keygen, which overlooks trailing text: no byte of a signature can change unseen."""
    from cryptography.exceptions import InvalidSignature

    try:
        raw = b64decode(armoured[len(BEGIN) : -len(END)])[-64:]
        if armoured != _armour(key, raw):
            raise InvalidSignature
        _public_key(key).verify(raw, _signed_data(payload))
    except (InvalidSignature, ValueError):
        raise BadSignatureError("its signature is not its signer's, or was altered") from None


def _strings(*values: bytes) -> bytes:
    return b"".join([len(value).to_bytes(4) + value for value in values])


_CONTEXT = _strings(NAMESPACE, b"", b"sha512")


@lru_cache(maxsize=256)
def _blob(key: str) -> bytes:
    return b64decode(key.split()[1])


@lru_cache(maxsize=256)
def _public_key(key: str) -> "Ed25519PublicKey":
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

    return Ed25519PublicKey.from_public_bytes(_blob(key)[-32:])


def _signed_data(payload: bytes) -> bytes:
    return b"SSHSIG" + _CONTEXT + _strings(sha512(payload).digest())


def _armour(key: str, raw: bytes) -> bytes:
    fields = _strings(_blob(key)) + _CONTEXT + _strings(_strings(_ALGORITHM, raw))
    text = b64encode(b"SSHSIG" + (1).to_bytes(4) + fields)
    lines = [text[start : start + _LINE_LENGTH] + b"\n" for start in range(0, len(text), _LINE_LENGTH)]
    return BEGIN + b"".join(lines) + END
