"""RFC 3161 tokens: an authority's signed word that some heads existed at a time."""

from collections.abc import Sequence
from hashlib import sha512
from pathlib import Path

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from msgspec import Struct
from rfc3161_client import (
    HashAlgorithm,
    TimestampRequestBuilder,
    VerificationError,
    VerifierBuilder,
    decode_timestamp_response,
)

from labbook.errors import CheckFailedError, RefusedError
from labbook.ledger.token_bytes import is_signed_by, with_sorted_certificates

_MAX_REPLY_BYTES = 200_000


class BadTokenError(CheckFailedError):
    pass


class Token(Struct, frozen=True):
    time: str
    signed_by: str
    """The subject of the signing certificate. Anyone can make a certificate with any name."""
    trusted: bool
    """Whether that certificate leads to one of the reader's roots."""


def statement(notebook: str, heads: Sequence[str]) -> bytes:
    """What is stamped. The authority sees only its hash."""
    return "".join(f"{line}\n" for line in ("labbook timestamp 1", notebook, *heads)).encode()


def request_token(url: str, stamped: bytes) -> bytes:
    """The authority's reply, checked to be for this very request."""
    from labbook.ledger.web import fetch

    request = TimestampRequestBuilder(stamped, HashAlgorithm.SHA512).build()
    reply = fetch(url, _MAX_REPLY_BYTES, post=request.as_bytes(), content_type="application/timestamp-query")
    try:
        reply = with_sorted_certificates(reply)
        check_token(reply, stamped, (), nonce=request.nonce)
    except BadTokenError as error:
        raise RefusedError(
            f"{url} gave no valid timestamp: {error}. Check the address, or name another authority."
        ) from None
    return reply


def check_token(
    reply: bytes, stamped: bytes, roots: Sequence[x509.Certificate], nonce: int | None = None
) -> Token:
    try:
        response = decode_timestamp_response(reply)
        if response.status != 0:
            raise BadTokenError(
                f"the authority declined ({' '.join(response.status_string) or response.status})"
            )
        carried = [x509.load_der_x509_certificate(der) for der in response.signed_data.certificates]
        (signer,) = response.signed_data.signer_infos
        (leaf,) = (c for c in carried if (c.issuer, c.serial_number) == (signer.issuer, signer.serial_number))
        signed, info = is_signed_by(reply, leaf), response.tst_info
    except (ValueError, x509.InvalidVersion, UnsupportedAlgorithm):
        raise BadTokenError("it is not an RFC 3161 reply with its signer's certificate") from None
    if not signed:
        raise BadTokenError("its signature does not hold, or is not RSA or ECDSA with SHA-2")
    if info.message_imprint.message != sha512(stamped).digest() or (
        nonce is not None and info.nonce != nonce
    ):
        raise BadTokenError("it attests something else than these heads")
    try:
        trusted = bool(roots) and VerifierBuilder(roots=list(roots)).build().verify_message(response, stamped)
    except VerificationError:
        trusted = False
    return Token(info.gen_time.strftime("%Y-%m-%dT%H:%M:%SZ"), leaf.subject.rfc4514_string(), trusted)


def read_roots(paths: Sequence[Path]) -> list[x509.Certificate]:
    roots = []
    for path in paths:
        try:
            roots += x509.load_pem_x509_certificates(path.read_bytes())
        except OSError as error:
            raise RefusedError(f"Cannot read {path}: {error.strerror}.") from None
        except ValueError:
            raise RefusedError(
                f"{path} holds no PEM certificate. Convert a DER one with `openssl x509 -inform der`."
            ) from None
    return roots
