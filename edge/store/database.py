"""Opening the store, its schema version, and transactions that survive a power cut."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from edge.durable import sync_folder
from edge.errors import StoreError

FILE_NAME = "results.sqlite"
# Step n brings a store from version n - 1 to n, by running these scripts in one transaction.
MIGRATIONS = (("results.sql", "reviews.sql", "people.sql"), ("learning.sql",))
SCHEMA_VERSION = len(MIGRATIONS)
BUSY_TIMEOUT_S = 30


def data_folder() -> Path:
    if chosen := os.environ.get("EDGE_SCREEN_DATA"):
        return Path(chosen).expanduser()
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "edge-screen"


@contextmanager
def open_store(folder: Path) -> Iterator[sqlite3.Connection]:
    """A connection for this thread. SQLite's errors within the block become StoreError."""
    path = folder / FILE_NAME
    try:
        if not path.exists():
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            # SQLite gives its log files the permissions of the database.
            path.touch(mode=0o600)
            sync_folder(folder)
            sync_folder(folder.resolve().parent)
    except OSError as error:
        raise StoreError(
            f"Results cannot be kept in {folder} ({error.strerror}): set EDGE_SCREEN_DATA to a"
            " folder that you can write to."
        ) from error
    try:
        with closing(sqlite3.connect(path, BUSY_TIMEOUT_S, isolation_level=None)) as db:
            db.row_factory = sqlite3.Row
            _prepare(db, path)
            yield db
    except sqlite3.Error as error:
        raise StoreError(f"The results in {path} cannot be read or written ({error}).") from error


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    """All of the block's writes are on the disk when it ends, or none is."""
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


@contextmanager
def snapshot(db: sqlite3.Connection) -> Iterator[sqlite3.Connection]:
    """The block's reads agree with each other, while a scan goes on."""
    db.execute("BEGIN")
    with db:
        yield db


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _prepare(db: sqlite3.Connection, path: Path) -> None:
    if _version(db) > SCHEMA_VERSION:
        raise StoreError(f"{path} was written by a later edge-screen: update this one to open it.")
    db.execute("PRAGMA journal_mode = WAL")
    # With NORMAL, a power cut can lose transactions that had been committed.
    db.execute("PRAGMA synchronous = FULL")
    db.execute("PRAGMA foreign_keys = ON")
    if _version(db) < SCHEMA_VERSION:
        with transaction(db):
            # Read again under the lock: another process may have migrated meanwhile.
            for scripts in MIGRATIONS[_version(db) :]:
                for script in scripts:
                    _run_script(db, Path(__file__).with_name(script))
            db.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")


def _run_script(db: sqlite3.Connection, script: Path) -> None:
    """Statement by statement, because `executescript` would commit the open transaction."""
    statement = ""
    for line in script.read_text(encoding="utf-8").splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            db.execute(statement)
            statement = ""
