"""Storing and reading releases: `details` is a Manifest, and each of `parts` is one finding as it stood."""

import re
from collections import Counter
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from labbook.engine import Result
from labbook.errors import RefusedError
from labbook.findings.finding import Finding, Status, Timing, Verdict
from labbook.findings.release import Release
from labbook.findings.versions import Versions
from labbook.ledger import effects
from labbook.ledger.objects import Objects
from labbook.state import State

NAME = re.compile(r"(?!(?i:index)\b)(?!.*\.\.)[A-Za-z0-9](?:[A-Za-z0-9._-]{0,62}[A-Za-z0-9])?")


class Manifest(Struct, frozen=True):
    name: str
    findings: tuple[str, ...]
    numbers: dict[str, str]


class Released(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Its words are not repeated here: `entry` signed them."""

    name: str
    version: int
    entry: str
    status: Status
    waiting_for: tuple[str, ...] = ()
    verdict: Verdict | None = None
    timing: Timing | None = None
    result: Result | None = None
    keys: tuple[str, ...] = ()
    tables: tuple[str, ...] = ()
    findings: tuple[str, ...] = ()

    @classmethod
    def of(cls, finding: Finding) -> "Released":
        released = cls(**{name: getattr(finding, name) for name in cls.__struct_fields__})
        return replace(released, result=finding.result and replace(finding.result, trace=None))


def listed(state: State, objects: Objects) -> list[Release]:
    manifests = {
        entry_id: objects.load(effect.details, Manifest)
        if objects.current(effect.details or "") is not None
        else Manifest("(redacted)", (), {})
        for entry_id, effect in state.effects(effects.Release)
    }
    uses = Counter(manifest.name.lower() for manifest in manifests.values())
    releases = []
    for entry_id, manifest in manifests.items():
        # It becomes a path, and a stranger may have written it.
        name = manifest.name if NAME.fullmatch(manifest.name) else "release"
        unique = name == manifest.name and uses[name.lower()] == 1
        entry = state.entry(entry_id)
        releases.append(
            Release(
                name=manifest.name,
                address=name if unique else f"{name}-{entry_id[:8]}",
                entry=entry_id,
                date=entry.date,
                title=entry.title,
                withdrawn=entry.status in ("overturned", "superseded"),
                findings=manifest.findings,
                numbers=manifest.numbers,
            )
        )
    return releases


def stored(state: State, objects: Objects, entry_id: str) -> Iterator[Released]:
    """A finding whose part was redacted is left out."""
    for effect in state.records[entry_id].effects:
        if isinstance(effect, effects.Release):
            yield from (objects.load(part, Released) for part in effect.parts if objects.current(part))


def as_finding(released: Released, versions: Versions) -> Finding:
    finding = Finding(
        **{name: getattr(released, name) for name in Released.__struct_fields__},
        definition=versions.definition(released.name, released.entry),
    )
    return (
        finding if finding.result else replace(finding, reason=f"It was {finding.standing} at this release.")
    )


def check_name(name: str, earlier: list[Release]) -> None:
    if not NAME.fullmatch(name):
        raise RefusedError(
            f"{name!r} cannot name a release, since the name becomes part of a URL. Use up to 64 letters, digits, "
            "dots, dashes and underscores, with a letter or digit at each end, such as v1.0."
        )
    for release in earlier:
        if name.lower() in (release.name.lower(), release.address.lower()):
            raise RefusedError(
                f"{release.name} was released on {release.date}, and may have been cited. Choose a new name."
            )
