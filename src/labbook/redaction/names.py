"""An entry's name is made from its first title, so it has to go when that does."""

from collections.abc import Mapping

from labbook.ledger.objects import Objects
from labbook.ledger.record import Wording
from labbook.redaction.holdings import Holding
from labbook.redaction.secret import Secret


def redacted_name(name: str) -> str:
    """Only the date is kept."""
    return f"{name[:10]}-redacted"


def tainted_names(
    objects: Objects, held: Mapping[str, Holding], first_wordings: set[str], secret: Secret
) -> dict[str, str]:
    """Each with its new name. A name is in lower case and cut short, so the text itself would not find it."""
    wordings = {
        name: objects.load(name, Wording) for name, holding in held.items() if holding.role == "wording"
    }
    return {
        wording.name: redacted_name(wording.name)
        for name, wording in wordings.items()
        if secret.is_in(wording.name) or (name in first_wordings and secret.is_in(wording.title))
    }
