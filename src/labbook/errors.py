"""Every error that labbook raises on purpose. A message says what happened, where, and what to type next."""


class LabbookError(Exception):
    exit_code = 2


class RefusedError(LabbookError):
    """The request cannot be carried out, and nothing was written."""


class CheckFailedError(LabbookError):
    """Something that is already in the notebook does not hold."""

    exit_code = 1


class DamagedError(CheckFailedError):
    """The ledger fails verification, so no number from it may be shown."""


class ContestedError(CheckFailedError):
    """Merged branches disagree about what was asked for, and no entry has settled it yet."""
