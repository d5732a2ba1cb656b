"""Verification and timestamps."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from msgspec.structs import replace

from labbook.arguments import several
from labbook.errors import RefusedError
from labbook.ledger.effects import Timestamp
from labbook.notebook.keys import KeyOperations
from labbook.notebook.message import Message, SigningOptions
from labbook.notebook.redacting import RedactionOperations
from labbook.notebook.signed import Signed
from labbook.notebook.signers import must_join

if TYPE_CHECKING:
    from labbook.ledger.provenance import Attestation, Provenance
    from labbook.ledger.verification import Verification

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


class TeamOperations(KeyOperations, RedactionOperations):
    def verify(
        self, *, against: Paths = (), authorities: Paths = (), recompute: bool = False, restore: bool = False
    ) -> "Verification":
        """Check every byte, trusting no cache. Damage is listed in the result, not raised.

        `against` names ledger.json files or addresses that a site published; `authorities`, the root
        certificates of timestamp authorities that you trust. `recompute` derives every signed number again.
        `restore` first takes lost and altered files back from git's history.
        """
        from labbook.ledger import verification

        sources = [os.fspath(source) for source in several(against)]
        roots = [Path(path) for path in several(authorities)]
        restored = self._restore(sources) if restore else []
        result = verification.verify(self.root, sources, roots)
        result = replace(result, restored=tuple(restored))
        if not (recompute and result.ok):
            return result
        again = self._snapshot().findings.recompute()
        return replace(
            result,
            ok=not again.problems,
            problems=again.problems,
            recomputed=again.checked,
            not_recomputed=again.unchecked,
        )

    def provenance(self) -> "Provenance":
        """The members, and every join, revocation, redaction and timestamp."""
        from labbook.ledger.provenance import provenance

        objects = self._snapshot(numbers=False).objects
        return provenance(self._ledger.chain, objects)

    def timestamp(
        self, url: str, *, authorities: Paths = (), **options: Unpack[SigningOptions]
    ) -> "Signed[Attestation | None]":
        """Have the RFC 3161 authority at `url` attest that every record so far exists. It sees only a hash."""
        from urllib.parse import urlsplit

        from labbook.ledger import timestamps
        from labbook.ledger.provenance import Attestation, Authority

        roots = timestamps.read_roots([Path(path) for path in several(authorities)])
        with self._draft(Message.of(options)) as draft:
            chain = self._ledger.chain
            must_join(chain.members, self._signer.key)
            if draft.message.dry_run:
                return draft.sign("timestamp", "Timestamp", None)
            heads = chain.heads
            stamped = timestamps.statement(chain.notebook, heads)
            reply = timestamps.request_token(url, stamped)
            token = timestamps.check_token(reply, stamped, roots)
            if roots and not token.trusted:
                raise RefusedError(
                    f"The token is signed by {token.signed_by}, which the certificates you gave do not vouch for. "
                    "Check the address and the certificates."
                )
            # The address is published, so a password goes, and the query, which may hold an access token.
            parts = urlsplit(url)
            public = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
            draft.effects.append(
                Timestamp(details=draft.put_json(Authority(public)), parts=(draft.put(reply),))
            )
            signed = draft.sign("timestamp", "Timestamp", None)
        report = Attestation(signed.id or "", public, token.time, token.signed_by, heads, token.trusted)
        return replace(signed, report=report)

    def _restore(self, sources: Sequence[str]) -> list[str]:
        from labbook.ledger.problems import record_path
        from labbook.ledger.published import read_heads
        from labbook.ledger.restoring import restore

        heads = (record_path(head) for source in sources for head in read_heads(source).heads)
        return restore(self.root, [path for path in heads if not (self.root / path).exists()])
