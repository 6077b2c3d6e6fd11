"""Keeping SQLite's log short while readers come and go.

SQLite starts its log afresh only at a moment when nobody reads from it. Beside a sweep and a
reviewer there may never be one, so each time that the log doubles, the writer waits for one. A
reader that outlasts the wait, such as a backup, keeps the log growing until it ends.
"""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from edge.store.turns import BUSY_TIMEOUT_S

# Four times the length at which SQLite itself begins to fold the log into the store.
USUAL_BYTES = 16_000_000
# The wait doubles with the log, from about the time that a page takes to be read. The longest is
# as much as a person should have to wait for a mark to be kept.
FIRST_WAIT_S, LONGEST_WAIT_S = 0.25, 2.0
_RETRY_S = 0.01


def _doublings(store: Path) -> int:
    with suppress(OSError):
        size = store.with_name(f"{store.name}-wal").stat().st_size
        # SQLite cuts the file back to exactly USUAL_BYTES when it starts afresh.
        return (max(0, size - 1) // USUAL_BYTES).bit_length()
    return 0


@contextmanager
def kept_short(db: sqlite3.Connection, store: Path) -> Iterator[None]:
    """Around a transaction, within its turn. Never fails the work, which is on the disk already."""
    before = _doublings(store)
    yield
    if (after := _doublings(store)) > before:
        with suppress(sqlite3.Error):
            empty(db, min(FIRST_WAIT_S * 2 ** (after - 1), LONGEST_WAIT_S))


def empty(db: sqlite3.Connection, wait_s: float) -> None:
    deadline = time.monotonic() + wait_s
    # SQLite's own waiting is for one of the readers' slots, which new readers may keep taken.
    db.execute("PRAGMA busy_timeout = 0")
    try:
        while db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()[0][0]:
            if time.monotonic() > deadline:
                return
            time.sleep(_RETRY_S)
    finally:
        db.execute(f"PRAGMA busy_timeout = {round(BUSY_TIMEOUT_S * 1000)}")
