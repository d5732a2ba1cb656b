"""The databases that users' queries run in. They hold nothing, so one of each kind serves a whole process."""

import glob
import os
from collections.abc import Collection
from functools import lru_cache

from labbook.engine.connection import Connection, connect
from labbook.engine.quoting import literal
from labbook.engine.request import Mode

_latest: dict[int, Connection] = {}


def database(mode: Mode, folders: Collection[str]) -> Connection:
    """Work on a cursor of it, which has temporary tables of its own."""
    # A path is checked both as the pattern that names it and as it is.
    spellings = {spelling for folder in map(str, folders) for spelling in (folder, glob.escape(folder))}
    allowed = () if mode is Mode.AD_HOC else tuple(sorted(spellings))
    return _database(os.getpid(), mode, allowed)


def any_cursor() -> Connection:
    """For work that reads no table, such as parsing. Opening a database costs more than most queries do."""
    return (_latest.get(os.getpid()) or _database(os.getpid(), Mode.FINDING, ())).cursor()


@lru_cache(maxsize=8)
def _database(process: int, mode: Mode, folders: tuple[str, ...]) -> Connection:
    # Float sums, any_value() and ties follow the order in which threads finish, so a finding gets one thread.
    database = connect(threads=1) if mode is Mode.FINDING else connect()
    if mode is not Mode.AD_HOC:
        database.execute(f"SET allowed_directories = {literal(folders)}; SET enable_external_access = false")
    _latest[process] = database
    return database
