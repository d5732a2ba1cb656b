"""Named snapshots of all findings, to be cited."""

from typing import TYPE_CHECKING, Unpack

from labbook.errors import RefusedError
from labbook.ledger import effects
from labbook.notebook.base import NotebookBase
from labbook.notebook.message import Message, SigningOptions
from labbook.notebook.signed import Signed

if TYPE_CHECKING:
    from labbook.findings import Release
    from labbook.findings.views import ReleaseSummary, ReleaseView


class ReleaseOperations(NotebookBase):
    def release(self, name: str, /, **options: Unpack[SigningOptions]) -> "Signed[ReleaseSummary]":
        """Sign every finding as it stands, under a name that is never used again."""
        from labbook.findings.releases import Manifest, Released, check_name
        from labbook.findings.views import ReleaseSummary

        self._snapshot()
        with self._draft(Message.of(options)) as draft:
            check_name(name, draft.before.findings.releases())
            # The entry's own links may withdraw rows, and it must release what stands once it is signed.
            findings = (draft.preview() if draft.message.links else draft.before).findings
            released = findings.all()
            if not released:
                raise RefusedError(
                    "There is no finding to release. Start one with `labbook finding new NAME`."
                )
            manifest = Manifest(name, tuple(findings.names()), findings.quoted_numbers())
            parts = tuple(draft.put_json(Released.of(finding)) for finding in released)
            draft.effects.append(effects.Release(details=draft.put_json(manifest), parts=parts))
            return draft.sign("release", f"Release {name}", ReleaseSummary.of(name, released))

    def releases(self) -> "list[Release]":
        """Oldest first."""
        return self._snapshot(numbers=False).findings.releases()

    def released(self, name: str) -> "ReleaseView":
        """A release's findings as they were signed, and how they have moved since."""
        from labbook.findings.views import ReleaseView

        findings = self._snapshot().findings
        matching = [r for r in findings.releases() if name.lower() in (r.name.lower(), r.address.lower())]
        if not matching:
            raise RefusedError(f"There is no release called {name!r}. `labbook release` lists them.")
        if len(matching) > 1:
            addresses = ", ".join(release.address for release in matching)
            raise RefusedError(
                f"Merged branches each signed a release called {name}. Give one of {addresses}."
            )
        [release] = matching
        return ReleaseView(release, findings.released(release), findings.since_release(release))
