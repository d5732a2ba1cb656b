"""RFC 3161 tokens: an authority's signed word that some heads existed at a time."""

from collections.abc import Sequence
from pathlib import Path

from cryptography import x509
from msgspec import Struct
from rfc3161_client import (
    TimestampRequestBuilder,
    TimeStampResponse,
    VerificationError,
    VerifierBuilder,
    decode_timestamp_response,
)

from labbook.errors import CheckFailedError, RefusedError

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

    request = TimestampRequestBuilder().data(stamped).build()
    reply = fetch(url, _MAX_REPLY_BYTES, post=request.as_bytes(), content_type="application/timestamp-query")
    try:
        reply = _in_der_order(reply)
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
        # Against its own certificates: this shows that the token is whole, not who made it.
        _verify(response, stamped, carried, nonce)
    except VerificationError as error:
        raise BadTokenError(f"the token does not hold ({error})") from None
    except (ValueError, x509.InvalidVersion):
        raise BadTokenError("it is not an RFC 3161 reply with its signer's certificate") from None
    try:
        trusted = bool(roots) and _verify(response, stamped, roots, nonce)
    except VerificationError:
        trusted = False
    return Token(
        response.tst_info.gen_time.strftime("%Y-%m-%dT%H:%M:%SZ"), leaf.subject.rfc4514_string(), trusted
    )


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


def _verify(
    response: TimeStampResponse, stamped: bytes, roots: Sequence[x509.Certificate], nonce: int | None
) -> bool:
    return VerifierBuilder(roots=list(roots), nonce=nonce).build().verify_message(response, stamped)


def _in_der_order(reply: bytes) -> bytes:
    """Many authorities list their certificates unsorted, which DER forbids. No signature covers that order."""
    try:
        start, end = 0, len(reply)
        # The reply, its token, the token's content, the signed data, and the fourth field of that.
        for place in (0, 1, 1, 0, 3):
            _, start, end = _elements(reply, start, end)[place]
        certificates = sorted(reply[first:last] for first, _, last in _elements(reply, start, end))
    except IndexError:
        return reply
    return reply[:start] + b"".join(certificates) + reply[end:]


def _elements(der: bytes, start: int, end: int) -> list[tuple[int, int, int]]:
    """Where each element starts, where its content does, and where it ends."""
    found = []
    while start < end:
        length, content = der[start + 1], start + 2
        if length >= 0x80:
            content += length - 0x80
            length = int.from_bytes(der[start + 2 : content])
        found.append((start, content, content + length))
        start = content + length
    return found
