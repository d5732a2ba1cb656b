"""The key that signs: made on first use, or named by LABBOOK_KEY."""

import os
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from labbook.errors import RefusedError
from labbook.ledger import home, sshsig


class Signer:
    def __init__(self, path: Path, private: Ed25519PrivateKey) -> None:
        self.path = path
        self.key = sshsig.key_text(private.public_key())
        self._private = private

    def sign(self, payload: bytes) -> bytes:
        return sshsig.sign(payload, self.key, self._private.sign)


def load_signer(path: Path | None = None) -> Signer:
    named = path or os.environ.get("LABBOOK_KEY")
    path = Path(named).expanduser() if named else ensure_key(home.config_folder() / "key")
    try:
        private = serialization.load_ssh_private_key(path.read_bytes(), password=None)
    except (OSError, ValueError, TypeError, UnsupportedAlgorithm) as error:
        raise RefusedError(f"Cannot use the key {path}: {error}. Name another in LABBOOK_KEY.") from None
    if not isinstance(private, Ed25519PrivateKey):
        raise RefusedError(f"{path} is not an Ed25519 key. Make one with `ssh-keygen -t ed25519`.")
    return Signer(path, private)


def ensure_key(path: Path) -> Path:
    if not path.exists():
        content = Ed25519PrivateKey.generate().private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH, serialization.NoEncryption()
        )
        home.create_secret(path, content)
    return path
