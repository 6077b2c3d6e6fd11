"""Opening the store's file so that commits survive a power cut, or only to read it."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from edge.base.durable import make_folder, sync_folder
from edge.base.errors import StoreError
from edge.base.i18n import _
from edge.store import log_size, lost_work
from edge.store.failures import UNWRITABLE, code_of
from edge.store.missing_disk import check_disk_is_there
from edge.store.schema import (
    OLDEST_VERSION,
    SCHEMA_VERSION,
    FollowUp,
    bring_up_to_date,
    check_layout,
    read_as_up_to_date,
    version_of,
)
from edge.store.turns import BUSY_TIMEOUT_S, Turns

# Closing any descriptor of a file drops all of the process's locks on it, SQLite's included.
_CREATING = threading.Lock()


@contextmanager
def open_writable(path: Path, follow_up: FollowUp) -> Iterator[sqlite3.Connection]:
    """A store on a full or read-only disk opens all the same, and can then only be read."""
    with _CREATING:
        _create(path)
    with ExitStack() as held:
        try:
            db = held.enter_context(closing(_connect(path)))
            _prepare(db, path, follow_up)
        except sqlite3.Error as error:
            if code_of(error) not in UNWRITABLE:
                raise
            held.close()
            if not path.stat().st_size:  # There was no room even to make it.
                raise
            db = held.enter_context(open_read_only(path))
        check_layout(db)
        if lost_work.may_lack_work(db, path.parent):
            lost_work.keep_loss(path.parent)
        yield db


def _create(path: Path) -> None:
    try:
        if not path.exists():
            check_disk_is_there(path.parent)
            make_folder(path.parent)
            # SQLite gives its log files the permissions of the database.
            path.touch(mode=0o600)
            sync_folder(path.parent)
    except OSError as error:
        raise StoreError(
            _(
                "Results cannot be kept in %(folder)s (%(cause)s): set EDGE_SCREEN_DATA to a"
                " folder that you can write to."
            )
            % {"folder": path.parent, "cause": error.strerror}
        ) from error


def _connect(path: Path, options: str = "mode=rw") -> sqlite3.Connection:
    address = f"{path.absolute().as_uri()}?{options}"
    db = sqlite3.connect(address, BUSY_TIMEOUT_S, isolation_level=None, uri=True)
    db.row_factory = sqlite3.Row
    return db


def _check_version(db: sqlite3.Connection, path: Path) -> None:
    if version_of(db) > SCHEMA_VERSION:
        raise StoreError(
            _("%(path)s was written by a later edge-screen: update this one to open it.")
            % {"path": path}
        )
    if 0 != version_of(db) < OLDEST_VERSION:
        raise sqlite3.DatabaseError("no release wrote a store of its version")
    try:
        db.execute("SELECT sql FROM sqlite_schema").fetchall()
    except UnicodeDecodeError as error:  # SQLite's complaint quotes the damaged bytes.
        raise sqlite3.DatabaseError("its schema is malformed") from error


def _prepare(db: sqlite3.Connection, path: Path, follow_up: FollowUp) -> None:
    _check_version(db, path)
    # With NORMAL, a power cut can lose transactions that had been committed.
    db.execute("PRAGMA synchronous = FULL")
    # On macOS a plain sync leaves them in the drive's own cache.
    db.execute("PRAGMA fullfsync = ON")
    db.execute("PRAGMA foreign_keys = ON")
    db.execute(f"PRAGMA journal_size_limit = {log_size.USUAL_BYTES}")
    # Debian's SQLite would write every archived picture over with zeros, by way of its log.
    db.execute("PRAGMA secure_delete = FAST")
    if not path.stat().st_size:  # It can be chosen only now. See space.py.
        db.execute("PRAGMA auto_vacuum = INCREMENTAL")
    _use_log(db)
    if version_of(db) < SCHEMA_VERSION:
        with Turns(path.parent).take():
            lost_work.make_note(path.parent)
            bring_up_to_date(db, follow_up)
    _check_version(db, path)  # A later release may have migrated it meanwhile.


def _use_log(db: sqlite3.Connection) -> None:
    """SQLite does not wait for a second process that is making the same new store."""
    deadline = time.monotonic() + BUSY_TIMEOUT_S
    while True:
        try:
            # Where it can keep no log, SQLite keeps its journal, and FULL is then not enough.
            if db.execute("PRAGMA journal_mode = WAL").fetchone()[0] != "wal":
                db.execute("PRAGMA synchronous = EXTRA")
            return
        except sqlite3.Error as error:
            if code_of(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


@contextmanager
def open_read_only(path: Path) -> Iterator[sqlite3.Connection]:
    """The file is left as it is, even if an older release wrote it."""
    with ExitStack() as held:
        try:
            db = held.enter_context(closing(_connect(path, "mode=ro")))
            _check_version(db, path)
        except sqlite3.Error as error:
            if code_of(error) not in UNWRITABLE:
                raise
            held.close()
            db = held.enter_context(closing(_without_shared_memory(path)))
            _check_version(db, path)
        if not version_of(db):
            raise sqlite3.DatabaseError("it is empty, or is not a store")
        if version_of(db) < SCHEMA_VERSION:
            read_as_up_to_date(db)
        db.execute("PRAGMA query_only = ON")
        yield db


def _without_shared_memory(path: Path) -> sqlite3.Connection:
    """For a store whose -shm file cannot be made, so that nobody can be writing to it either."""
    log = path.with_name(f"{path.name}-wal")
    # An immutable database is read without its log, which holds the latest results.
    if not (log.exists() and log.stat().st_size):
        return _connect(path, "immutable=1")
    db = _connect(path, f"mode=ro&vfs={'unix' if os.name == 'posix' else 'win32'}-none")
    db.execute("PRAGMA locking_mode = EXCLUSIVE")
    return db
