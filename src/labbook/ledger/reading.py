"""Reads and checks the record files that are new or have changed."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from msgspec import Struct

from labbook.errors import CheckFailedError
from labbook.ledger import files, lookahead
from labbook.ledger import record as records
from labbook.ledger.problems import RESTORE, Problem
from labbook.ledger.record import MAX_RECORD_BYTES, NewerFormatError, Record
from labbook.ledger.sshsig import fingerprint
from labbook.threads import cores, together

_FILE_BROWSER_LITTER = ("Thumbs.db", "desktop.ini")
_FILES_A_SHARE = 200
_THREADS = 2


class Reading(Struct):
    records: dict[str, Record] = {}
    """Those that had to be read, and are whole and signed."""
    stamps: dict[str, int] = {}
    """Of all sound record files, by file name."""
    unreadable: set[str] = set()
    problems: list[Problem] = []


def read_changed(folder: Path, verified: Mapping[str, int]) -> Reading:
    """`verified` holds the stamp that each file had when it was last found sound."""
    reading = Reading(stamps=lookahead.stamps(folder))
    if reading.stamps == verified:
        return reading
    changed = sorted(name for name, stamp in reading.stamps.items() if verified.get(name) != stamp)
    for name in changed:
        del reading.stamps[name]
    for share in _in_shares(partial(_read, folder), changed):
        reading.records |= share.records
        reading.stamps |= share.stamps
        reading.unreadable |= share.unreadable
        reading.problems += share.problems
    return reading


def _in_shares(read: Callable[[Sequence[str]], Reading], names: Sequence[str]) -> list[Reading]:
    """Half of the work is checking signatures, during which another thread may run."""
    if len(names) <= _FILES_A_SHARE:
        return [read(names)]
    starts, at_once = range(0, len(names), _FILES_A_SHARE), min(_THREADS, cores())
    return together([partial(read, names[start : start + _FILES_A_SHARE]) for start in starts], at_once)


def _read(folder: Path, names: Sequence[str]) -> Reading:
    reading = Reading()
    for name in names:
        if name.startswith(".") or name in _FILE_BROWSER_LITTER:
            continue
        shown = f"ledger/records/{name.encode(errors='replace').decode()}"
        record_id = records.id_in(shown)
        if not record_id:
            repair = "Give it its name back, or move it out of ledger/."
            reading.problems.append(Problem("stray", shown, "it is not named as a record", repair))
            continue
        try:
            content, stamp = files.read_regular(f"{folder}/{name}", MAX_RECORD_BYTES)
            if content is None:
                raise records.MalformedError(f"it is not a file of at most {MAX_RECORD_BYTES:,} bytes")
            reading.records[record_id], reading.stamps[name] = records.read(content, record_id), stamp
        except NewerFormatError as error:
            raise NewerFormatError(
                f"Cannot read {shown}: {error}. Please upgrade labbook. "
                f"If its signer, {fingerprint(error.signer)}, is no member, remove the file instead."
            ) from None
        except FileNotFoundError:
            continue
        except PermissionError:
            reading.unreadable.add(record_id)
            repair = "Mend its permissions with `chmod`."
            reading.problems.append(Problem("unreadable", shown, "you may not read it", repair))
        except CheckFailedError as error:
            reading.unreadable.add(record_id)
            repair = f"{RESTORE} If it never was a record, remove it."
            reading.problems.append(Problem("altered", shown, str(error), repair))
    return reading
