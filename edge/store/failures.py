"""Turning SQLite's errors into sentences that say what to do."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edge.base.errors import DamageError, StoreError
from edge.base.i18n import _

# How SQLite says that it cannot write its log: on a disk that is read-only, or full.
UNWRITABLE = (
    *(sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN),
    *(sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR),
)


def code_of(error: sqlite3.Error) -> int:
    """SQLite's primary result code, or 0 for an error of Python's own."""
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def is_damage(error: sqlite3.Error) -> bool:
    """As against a disk that is full, read-only or failing, or a store that is busy."""
    return code_of(error) not in (*UNWRITABLE, sqlite3.SQLITE_BUSY)


def _explanation(error: sqlite3.Error, path: Path) -> StoreError:
    code, details = code_of(error), {"path": path, "why": error}
    if code == sqlite3.SQLITE_FULL:
        message = _("The disk that holds %(path)s is full: free some space.")
    elif code == sqlite3.SQLITE_READONLY:
        message = _("%(path)s can only be read, as its disk is full, read-only or not yours.")
    elif code == sqlite3.SQLITE_BUSY:
        message = _("Another program is holding %(path)s: try again when it has finished.")
    elif not is_damage(error):
        message = _("%(path)s cannot be read or written (%(why)s): its disk is full or failing.")
    else:
        message = _(
            "%(path)s is damaged (%(why)s): keep it, and restore a backup into a new data folder."
        )
        return DamageError(message % details)
    return StoreError(message % details + " " + _("What was stored before is kept."))


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise _explanation(error, path) from error
