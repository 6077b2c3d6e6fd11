"""Each thread's connection to the store, and its transactions."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edge.store import lost_work
from edge.store.failures import explained
from edge.store.location import FILE_NAME
from edge.store.opening import open_read_only, open_writable
from edge.store.reading import snapshot


class _ThreadState(threading.local):
    db: sqlite3.Connection | None = None
    writing = False


class Database:
    """SQLite's errors within any of its blocks become StoreError. The blocks may be nested."""

    def __init__(self, folder: Path, read_only: bool = False) -> None:
        self.folder, self._path = folder, folder / FILE_NAME
        self._open = open_read_only if read_only else open_writable
        self._thread = _ThreadState()

    @contextmanager
    def connected(self) -> Iterator[sqlite3.Connection]:
        with explained(self._path):
            if self._thread.db:
                yield self._thread.db
                return
            with self._open(self._path) as db:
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
            db.execute("BEGIN IMMEDIATE")
            self._thread.writing = True
            try:
                with db:
                    yield db
            finally:
                self._thread.writing = False
            lost_work.note_head(db, self.folder)


class Part:
    """One part of a `Store`."""

    def __init__(self, database: Database) -> None:
        self._reading, self._writing = database.reading, database.writing
