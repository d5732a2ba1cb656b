"""Who signed, what the heads are, and how a reader checks both."""

import shlex
from collections.abc import Iterator

from msgspec import Struct

from labbook.ledger.provenance import Provenance, allowed_signers
from labbook.site.edition import Edition, Ref
from labbook.site.sources import Source


class VerifyPage(Struct, frozen=True):
    provenance: Provenance
    refs: dict[str, Ref]
    repository: str
    published: str
    """Both are words for a shell."""


def verify_pages(edition: Edition) -> Iterator[Source]:
    provenance, settings = edition.contents.provenance, edition.settings
    redacted = (entry for redaction in provenance.redactions for entry in redaction.entries)
    named = (*provenance.heads, *provenance.set_aside, *redacted)
    view = VerifyPage(
        provenance,
        {record_id: edition.ref(record_id) for record_id in named if record_id in edition.entries},
        shlex.quote(settings.repository or "REPOSITORY_URL"),
        shlex.quote(f"{settings.url or 'SITE_URL/'}ledger.json"),
    )
    yield edition.templates.section("verify/", "verify.html", view)
    yield Source.of("ledger.json", edition.contents.heads_file)
    yield Source.of("verify/allowed_signers.txt", allowed_signers(provenance.members).encode())
