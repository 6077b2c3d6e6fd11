"""Writers take turns, so that nobody commits while another folds the log into the store.

SQLite from 3.7.0 to 3.51.2 can lose a commit that starts the log afresh while another connection
is beginning a checkpoint (sqlite.org/wal.html, "The WAL-Reset Bug"). Its own write lock does not
prevent that, since a commit gives it up before its automatic checkpoint. A turn lasts until the
commit has returned, and so covers both. The only other checkpoint is that of a connection which
closes, and SQLite runs it only under a lock that shows no other connection to be open.
"""

import errno
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

# Longer than the longest transaction, which takes in a whole slide from a parcel.
BUSY_TIMEOUT_S = 30
# How often another program's lock is tried. A commit to an SD card takes several times as long.
POLL_S = 0.003


def _failure(code: int, why: str) -> sqlite3.Error:
    """As SQLite would have failed for the same cause, so that it is handled and explained alike."""
    error = sqlite3.OperationalError(why)
    error.sqlite_errorcode = code
    return error


class Turns:
    """Threads are served in the order in which they came. A turn ends with its process."""

    def __init__(self, folder: Path) -> None:
        self._locks = folder / "locks"
        self._files = {
            name: FileLock(self._locks / name, mode=0o600, thread_local=False)
            for name in ("store", "store-next")
        }
        self._queue: deque[object] = deque()
        self._moved = threading.Condition()

    @contextmanager
    def take(self) -> Iterator[None]:
        deadline = time.monotonic() + BUSY_TIMEOUT_S
        with self._first_in_queue(deadline), ExitStack() as held:
            # Whoever waits holds `store-next`, so a program that has just written cannot go again.
            with self._lock("store-next", deadline):
                held.enter_context(self._lock("store", deadline))
            yield

    @contextmanager
    def _first_in_queue(self, deadline: float) -> Iterator[None]:
        me = object()
        try:
            with self._moved:
                self._queue.append(me)
                if not self._moved.wait_for(
                    lambda: self._queue[0] is me, deadline - time.monotonic()
                ):
                    raise _failure(sqlite3.SQLITE_BUSY, "another thread is writing")
            yield
        finally:
            with self._moved:
                self._queue = deque(other for other in self._queue if other is not me)
                self._moved.notify_all()

    def _lock(self, name: str, deadline: float) -> AbstractContextManager[object]:
        try:
            self._locks.mkdir(mode=0o700, exist_ok=True)
            return self._files[name].acquire(max(0, deadline - time.monotonic()), POLL_S)
        except Timeout as error:
            raise _failure(sqlite3.SQLITE_BUSY, "another program is writing") from error
        except OSError as error:
            codes = {
                errno.ENOSPC: sqlite3.SQLITE_FULL,
                errno.EROFS: sqlite3.SQLITE_READONLY,
                errno.EACCES: sqlite3.SQLITE_READONLY,
            }
            code = codes.get(error.errno or 0, sqlite3.SQLITE_IOERR)
            raise _failure(code, error.strerror or str(error)) from error
