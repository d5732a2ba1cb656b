"""The key that signs: made on first use, or named by LABBOOK_KEY."""

import os
from base64 import b64decode, b64encode
from collections.abc import Callable
from functools import partial
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from msgspec import Struct

from labbook.errors import RefusedError
from labbook.ledger import files, home, sshsig

_MAX_KEY_BYTES = 64_000
_PUBLIC_PART = b"\0\0\0\x0bssh-ed25519\0\0\0\x20"


class Signer(Struct, frozen=True):
    path: Path
    key: str
    sign: Callable[[bytes], bytes]
    """Gives the armoured signature of a record's bytes."""


def load_signer(path: Path | None = None) -> Signer:
    """A key with a passphrase, or a public key whose other half is in ssh-agent, signs through ssh-keygen."""
    named = path or os.environ.get("LABBOOK_KEY")
    path = Path(named).expanduser().absolute() if named else ensure_key(home.config_folder() / "key")
    try:
        content = files.read_regular(str(path), _MAX_KEY_BYTES)[0] or b""
    except OSError as error:
        raise RefusedError(f"Cannot read the key {path}: {error.strerror}. Check LABBOOK_KEY.") from None
    key = sshsig.find_key(content.decode(errors="replace"))
    try:
        private = None if key else serialization.load_ssh_private_key(content, password=None)
    except TypeError:  # It has a passphrase.
        private, key = None, _public_part(content)
    except (ValueError, UnsupportedAlgorithm):
        private = None
    if isinstance(private, Ed25519PrivateKey):
        key = sshsig.key_text(private.public_key())
        return Signer(path, key, partial(sshsig.sign, key=key, sign_raw=private.sign))
    if not key:
        raise RefusedError(
            f"{path} is not an Ed25519 key in OpenSSH's format. Make one with `ssh-keygen -t ed25519`, "
            "or unset LABBOOK_KEY to use labbook's own."
        )
    return Signer(path, key, partial(_sign_with_ssh_keygen, path, key))


def ensure_key(path: Path) -> Path:
    if not path.exists():
        content = Ed25519PrivateKey.generate().private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH, serialization.NoEncryption()
        )
        home.create_secret(path, content)
    return path


def _public_part(private_file: bytes) -> str | None:
    """OpenSSH keeps the public key in the clear, ahead of what the passphrase protects."""
    _, found, rest = b64decode(private_file.split(b"-----")[2]).partition(_PUBLIC_PART)
    return f"ssh-ed25519 {b64encode(found + rest[:32]).decode()}" if found else None


def _sign_with_ssh_keygen(path: Path, key: str, payload: bytes) -> bytes:
    import subprocess

    command = ["ssh-keygen", "-Y", "sign", "-q", "-n", sshsig.NAMESPACE.decode(), "-f", str(path)]
    try:
        done = subprocess.run(command, input=payload, capture_output=True, cwd="/")
    except FileNotFoundError:
        raise RefusedError(f"Signing with {path} needs ssh-keygen. Install OpenSSH 8.2 or later.") from None
    if done.returncode:
        said = " ".join(done.stderr.decode(errors="replace").split())
        raise RefusedError(
            f"ssh-keygen could not sign with {path}: {said}\n"
            "Give its passphrase at a terminal, or load the key with `ssh-add`."
        )
    try:
        sshsig.verify(payload, done.stdout, key)
    except sshsig.BadSignatureError:
        raise RefusedError(f"ssh-keygen signed with another key than {path}. Check its .pub file.") from None
    return done.stdout
