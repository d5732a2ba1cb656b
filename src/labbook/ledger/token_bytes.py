"""Two things about an RFC 3161 reply's bytes that rfc3161-client cannot do.

It refuses certificates that are listed unsorted, as many authorities list them, and it checks a signature only
together with a chain to a root, which most replies leave out.
"""

from typing import NamedTuple

from cryptography import x509
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa

# The reply, its token, the token's content, and the CMS SignedData in that (RFC 5652, section 5).
_SIGNED_DATA = (0, 1, 1, 0)
_DIGESTS = {
    bytes.fromhex("608648016503040201"): hashes.SHA256(),
    bytes.fromhex("608648016503040202"): hashes.SHA384(),
    bytes.fromhex("608648016503040203"): hashes.SHA512(),
}
_MESSAGE_DIGEST = bytes.fromhex("2a864886f70d010904")
_RSA_PSS = bytes.fromhex("2a864886f70d01010a")


class _Element(NamedTuple):
    der: bytes
    start: int
    inner: int
    end: int

    @property
    def content(self) -> bytes:
        return self.der[self.inner : self.end]

    @property
    def children(self) -> list["_Element"]:
        found, start = [], self.inner
        while start < self.end:
            length, inner = self.der[start + 1], start + 2
            if length >= 0x80:
                inner += length - 0x80
                length = int.from_bytes(self.der[start + 2 : inner])
            found.append(_Element(self.der, start, inner, start := inner + length))
        return found

    def at(self, *places: int) -> "_Element":
        return self.children[places[0]].at(*places[1:]) if places else self


def with_sorted_certificates(reply: bytes) -> bytes:
    """No signature covers their order."""
    try:
        listed = _Element(reply, 0, 0, len(reply)).at(*_SIGNED_DATA, 3)
        certificates = sorted(reply[each.start : each.end] for each in listed.children)
    except IndexError:
        return reply
    return reply[: listed.inner] + b"".join(certificates) + reply[listed.end :]


def is_signed_by(reply: bytes, certificate: x509.Certificate) -> bool:
    """Whether the token is as that certificate's key signed it. Says nothing of whose key it is."""
    try:
        signed_data = _Element(reply, 0, 0, len(reply)).at(*_SIGNED_DATA)
        _, _, digest_name, attributes, algorithm, signature, *_ = signed_data.at(-1, 0).children
        digest = _DIGESTS[digest_name.at(0).content]
        stated = [
            each.at(1, 0).content for each in attributes.children if each.at(0).content == _MESSAGE_DIGEST
        ]
        if stated != [hashes.Hash.hash(digest, signed_data.at(2, 1, 0).content)]:
            return False
        # The attributes are signed under the tag of a SET, not the one that they are stored under.
        signed, key = b"\x31" + reply[attributes.start + 1 : attributes.end], certificate.public_key()
        if isinstance(key, ec.EllipticCurvePublicKey):
            key.verify(signature.content, signed, ec.ECDSA(digest))
        elif isinstance(key, rsa.RSAPublicKey):
            pss = padding.PSS(padding.MGF1(digest), padding.PSS.AUTO)
            key.verify(
                signature.content,
                signed,
                pss if algorithm.at(0).content == _RSA_PSS else padding.PKCS1v15(),
                digest,
            )
        else:
            return False
    except (InvalidSignature, LookupError, ValueError):
        return False
    return True
