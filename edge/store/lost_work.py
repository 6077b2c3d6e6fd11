"""Noticing a store that has gone back in time.

A card that lies about having written, a flipped byte in the log, or a database copied without its
log: each leaves a store that is sound in itself and lacks its latest results. So the chain's head
is noted beside the store after every commit. The note is never synced, and may only lag. It is
made before the store's tables are, so a store that has none was copied without the files beside it.
"""

import os
import sqlite3
import struct
import zlib
from contextlib import suppress
from pathlib import Path

from edge.base.durable import sync_folder
from edge.base.i18n import _
from edge.store import chain
from edge.store.chain import Kind
from edge.store.location import HEAD_NOTE, LOSS_NOTE
from edge.store.schema import OLDEST_VERSION, version_of

_HEAD = struct.Struct(">Q32s")


def _with_crc(head: bytes) -> bytes:
    return head + zlib.crc32(head).to_bytes(4)


def note_head(db: sqlite3.Connection, folder: Path) -> None:
    """Never fails the work that it follows, which is on the disk already."""
    with suppress(OSError, sqlite3.Error, struct.error):
        descriptor = os.open(
            folder / HEAD_NOTE, os.O_WRONLY | os.O_CREAT | getattr(os, "O_BINARY", 0), 0o600
        )
        with open(descriptor, "wb") as file:
            file.write(_with_crc(_HEAD.pack(*chain.head(db))))


def make_note(folder: Path) -> None:
    """Before a store is made or migrated."""
    with suppress(OSError):
        (folder / HEAD_NOTE).touch(mode=0o600)
        sync_folder(folder)


def entries(db: sqlite3.Connection) -> int:
    return chain.head(db)[0]


def fold_in_signatures(db: sqlite3.Connection, since: int) -> None:
    """Out of the log and into the store's own file, so that a copy of that alone has them."""
    query = "SELECT 1 FROM chain NOT INDEXED WHERE id > ? AND kind IN (?, ?, ?)"
    with suppress(sqlite3.Error):
        if db.execute(query, (since, Kind.SIGNOFF, Kind.SECOND_READ, Kind.CORRECTION)).fetchall():
            db.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()


def was_copied_alone(db: sqlite3.Connection, folder: Path) -> bool:
    """Release 0.2.0's backups are stores with no note."""
    return version_of(db) > OLDEST_VERSION and not os.path.exists(folder / HEAD_NOTE)


def noted_head(folder: Path) -> tuple[int, bytes] | None:
    """None also for a note that a power cut has torn."""
    with suppress(OSError), (folder / HEAD_NOTE).open("rb") as file:
        content = file.read(_HEAD.size + 4)
        if len(content) > _HEAD.size and content == _with_crc(content[: _HEAD.size]):
            number, link = _HEAD.unpack_from(content)
            return number, link
    return None


def is_behind(db: sqlite3.Connection, noted: tuple[int, bytes] | None) -> bool:
    """`noted` must have been read before the store was."""
    query = "SELECT 1 FROM chain WHERE id = ? AND link = ?"
    return noted is not None and not db.execute(query, noted).fetchone()


def may_lack_work(db: sqlite3.Connection, folder: Path) -> bool:
    return is_behind(db, noted_head(folder)) or was_copied_alone(db, folder)


def keep_loss(folder: Path) -> None:
    """Say so in a file of its own, since the next commit writes over the note."""
    with suppress(OSError):
        (folder / LOSS_NOTE).touch(mode=0o600)
        sync_folder(folder)
        (folder / HEAD_NOTE).touch(mode=0o600)
        os.truncate(folder / HEAD_NOTE, 0)


def loss_warning(db: sqlite3.Connection, folder: Path) -> str | None:
    """Outside a transaction, whose view may be older than the note."""
    if not (os.path.exists(folder / LOSS_NOTE) or may_lack_work(db, folder)):
        return None
    return _(
        "The store has lost its latest work, or was copied without the files beside it, so a scan,"
        " mark or signature may be missing. Restore the last backup, go over the work done since,"
        " then run `edge-screen verify --accept-loss`."
    )


def accept_loss(folder: Path) -> None:
    (folder / LOSS_NOTE).unlink(missing_ok=True)
