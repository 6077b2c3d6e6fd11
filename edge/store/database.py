"""Opening the store, and transactions that survive a power cut."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from edge.base.durable import make_folder, sync_folder
from edge.base.errors import DamageError, StoreError
from edge.base.i18n import _
from edge.store import chain, witness
from edge.store.schema import SCHEMA_VERSION, migrate, version_of

FILE_NAME = "results.sqlite"
BUSY_TIMEOUT_S = 30
# How SQLite says that it cannot write its log: on a disk that is read-only, or full.
_UNWRITABLE = (
    *(sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN),
    *(sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR),
)


def data_folder() -> Path:
    if chosen := os.environ.get("EDGE_SCREEN_DATA"):
        return Path(chosen).expanduser()
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "edge-screen"


class _Connection(sqlite3.Connection):
    folder: Path


def folder_of(db: sqlite3.Connection) -> Path:
    assert isinstance(db, _Connection)
    return db.folder


@contextmanager
def open_store(folder: Path) -> Iterator[sqlite3.Connection]:
    """A connection for this thread. SQLite's errors within the block become StoreError.

    A store on a full or read-only disk opens all the same, and can then only be read.
    """
    path = folder / FILE_NAME
    _create(path)
    with explained(path), ExitStack() as held:
        try:
            db = held.enter_context(closing(_connect(path)))
            _prepare(db, path)
        except sqlite3.Error as error:
            if code_of(error) not in _UNWRITABLE:
                raise
            held.close()
            if not path.stat().st_size:  # There was no room even to make it.
                raise
            db = held.enter_context(_read_only(path))
        if not chain.holds(db, chain.NO_SLIDE, chain.Kind.SCHEMA, 0):
            raise sqlite3.DatabaseError("its tables are not laid out as they were")
        if witness.is_behind(db, witness.noted_head(folder)):
            witness.keep_loss(folder)
        yield db


@contextmanager
def scratch_store() -> Iterator[sqlite3.Connection]:
    """An empty store that ends with the block, for slides that are no patient's."""
    with TemporaryDirectory() as folder, open_store(Path(folder)) as db:
        yield db


@contextmanager
def read_store(folder: Path) -> Iterator[sqlite3.Connection]:
    """A backup or another store, as it is at this instant. Its results are left as they are."""
    path = folder / FILE_NAME
    with explained(path), _read_only(path) as db, snapshot(db):
        yield db


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    """All of the block's writes are on the disk when it ends, or none is."""
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield
    witness.note_head(db, folder_of(db))


@contextmanager
def snapshot(db: sqlite3.Connection) -> Iterator[sqlite3.Connection]:
    """The block's reads agree with each other, while a scan goes on."""
    if db.in_transaction:
        yield db
        return
    db.execute("BEGIN")
    with db:
        yield db


def code_of(error: sqlite3.Error) -> int:
    """SQLite's primary result code, or 0 for an error of Python's own."""
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def is_damage(error: sqlite3.Error) -> bool:
    """As against a disk that is full, read-only or failing, or a store that is busy."""
    return code_of(error) not in (*_UNWRITABLE, sqlite3.SQLITE_BUSY)


def explanation(error: sqlite3.Error, path: Path) -> StoreError:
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
    return StoreError(f"{message % details} {_('What was stored before is kept.')}")


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise explanation(error, path) from error


def _create(path: Path) -> None:
    try:
        if not path.exists():
            make_folder(path.parent)
            # SQLite gives its log files the permissions of the database.
            path.touch(mode=0o600)
            sync_folder(path.parent)
    except OSError as error:
        raise StoreError(
            f"Results cannot be kept in {path.parent} ({error.strerror}): set EDGE_SCREEN_DATA to"
            " a folder that you can write to."
        ) from error


def _connect(path: Path, options: str | None = "mode=rw") -> _Connection:
    """With no options, a database that stands in for the store and ends with the connection."""
    address = f"{path.absolute().as_uri()}?{options}" if options else ""
    db = sqlite3.connect(
        address, BUSY_TIMEOUT_S, isolation_level=None, factory=_Connection, uri=True
    )
    db.row_factory, db.folder = sqlite3.Row, path.parent
    return db


def _check_version(db: sqlite3.Connection, path: Path) -> None:
    if version_of(db) > SCHEMA_VERSION:
        raise StoreError(f"{path} was written by a later edge-screen: update this one to open it.")
    try:
        db.execute("SELECT sql FROM sqlite_schema").fetchall()
    except UnicodeDecodeError as error:  # SQLite's complaint quotes the damaged bytes.
        raise sqlite3.DatabaseError("its schema is malformed") from error


def _prepare(db: sqlite3.Connection, path: Path) -> None:
    _check_version(db, path)
    # With NORMAL, a power cut can lose transactions that had been committed.
    db.execute("PRAGMA synchronous = FULL")
    # On macOS a plain sync leaves them in the drive's own cache.
    db.execute("PRAGMA fullfsync = ON")
    db.execute("PRAGMA foreign_keys = ON")
    _use_log(db)
    if version_of(db) < SCHEMA_VERSION:
        # Not `transaction`, whose note would hide that a store has been emptied.
        db.execute("BEGIN IMMEDIATE")
        with db:
            _check_version(db, path)  # Another process may have migrated meanwhile.
            migrate(db)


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
def _read_only(path: Path) -> Iterator[_Connection]:
    with ExitStack() as held:
        try:
            db = held.enter_context(closing(_connect(path, "mode=ro")))
            _check_version(db, path)
        except sqlite3.Error as error:
            if code_of(error) not in _UNWRITABLE:
                raise
            held.close()
            db = held.enter_context(closing(_without_shared_memory(path)))
            _check_version(db, path)
        if version_of(db) < 1:
            raise sqlite3.DatabaseError("it is empty, or is not a store")
        if version_of(db) < SCHEMA_VERSION:
            older, db = db, held.enter_context(closing(_connect(path, None)))
            older.backup(db)
            db.execute("BEGIN")
            with db:
                migrate(db)
        db.execute("PRAGMA query_only = ON")
        yield db


def _without_shared_memory(path: Path) -> _Connection:
    """For a store whose -shm file cannot be made, so that nobody can be writing to it either."""
    log = path.with_name(f"{path.name}-wal")
    # An immutable database is read without its log, which holds the latest results.
    if not (log.exists() and log.stat().st_size):
        return _connect(path, "immutable=1")
    db = _connect(path, f"mode=ro&vfs={'unix' if os.name == 'posix' else 'win32'}-none")
    db.execute("PRAGMA locking_mode = EXCLUSIVE")
    return db
