"""Each thread's connection to the store, and its transactions."""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from edge.store import log_size, lost_work
from edge.store.failures import explained
from edge.store.location import FILE_NAME
from edge.store.missing_disk import remember_disk
from edge.store.opening import open_read_only, open_writable
from edge.store.reading import snapshot
from edge.store.turns import Turns


class _ThreadState(threading.local):
    db: sqlite3.Connection | None = None
    writing = False


class Database:
    """SQLite's errors within any of its blocks become StoreError. The blocks may be nested."""

    def __init__(self, folder: Path, read_only: bool, after_migration: Callable[[], None]) -> None:
        self.folder, self._path, self._read_only = folder, folder / FILE_NAME, read_only
        self._after_migration, self._thread = after_migration, _ThreadState()
        self._turns, self._disk_noted = Turns(folder), False

    def _open(self) -> AbstractContextManager[sqlite3.Connection]:
        if self._read_only:
            return open_read_only(self._path)
        return open_writable(self._path, self._follow_up)

    def _follow_up(self, db: sqlite3.Connection) -> None:
        self._thread.db, self._thread.writing = db, True
        try:
            self._after_migration()
        finally:
            self._thread.db, self._thread.writing = None, False

    @contextmanager
    def connected(self) -> Iterator[sqlite3.Connection]:
        with explained(self._path):
            if self._thread.db:
                yield self._thread.db
                return
            with self._open() as db:
                if not (self._read_only or self._disk_noted):
                    remember_disk(self.folder)
                    self._disk_noted = True
                self._thread.db = db
                try:
                    yield db
                finally:
                    self._thread.db = None

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        with self.connected() as db, snapshot(db):
            yield db

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        with self.connected() as db:
            if self._thread.writing:
                yield db
                return
            if db.in_transaction:
                raise RuntimeError("Nothing can be written within a snapshot.")
            # SQLite refuses to write to a read-only store, whose folder must get no lock files.
            turn = nullcontext() if self._read_only else self._turns.take()
            with turn, log_size.kept_short(db, self._path):
                db.execute("BEGIN IMMEDIATE")
                self._thread.writing = True
                try:
                    with db:
                        before = lost_work.entries(db)
                        yield db
                finally:
                    self._thread.writing = False
                lost_work.note_head(db, self.folder)
                lost_work.fold_in_signatures(db, before)

    def outside_transaction(self, script: str = "") -> None:
        """For what SQLite cannot do within one. Its log is then emptied, unless it is in use."""
        with self.connected() as db, self._turns.take():
            if db.in_transaction:
                raise RuntimeError("That would end the transaction.")
            db.executescript(script)
            log_size.empty(db, log_size.FIRST_WAIT_S)


class Part:
    """One part of a `Store`."""

    def __init__(self, database: Database) -> None:
        self._reading, self._writing = database.reading, database.writing
