"""Keeping two scans off one camera or one slide, across processes and threads.

A lock is a transaction on an empty SQLite file: that works on every system, and ends with its
process, so that a crash or a power cut leaves nothing locked.
"""

import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path

from edge.base.durable import make_folder
from edge.base.errors import CallError, StoreError

# Long enough to outlast `is_being_scanned`, which holds a lock for an instant.
PATIENCE_S = 0.2


@contextmanager
def _lock(path: Path, complaint: str, patience_s: float = PATIENCE_S) -> Iterator[None]:
    make_folder(path.parent.parent)
    path.parent.mkdir(mode=0o700, exist_ok=True)
    # Only if absent: closing any descriptor of a file drops this process's locks on it.
    with suppress(FileExistsError):
        path.touch(mode=0o600, exist_ok=False)
    with closing(sqlite3.connect(path, patience_s, check_same_thread=False)) as holder:
        try:
            holder.execute("PRAGMA journal_mode = OFF")
            holder.execute("BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise CallError(complaint) from error
            raise StoreError(f"{path} cannot be locked ({error}).") from error
        yield


def _slide_file(folder: Path, slide: str) -> Path:
    return folder / "locks" / hashlib.sha256(slide.encode()).hexdigest()[:32]


def camera_lock(folder: Path) -> AbstractContextManager[None]:
    complaint = "The camera is in use: finish or stop the other scan or calibration first."
    return _lock(folder / "locks" / "camera", complaint)


def slide_lock(folder: Path, slide: str) -> AbstractContextManager[None]:
    complaint = f"Slide {slide} is being scanned already: finish or stop that scan first."
    return _lock(_slide_file(folder, slide), complaint)


def discard_slide_lock(folder: Path, slide: str) -> None:
    """For a slide that can take no more frames, whose lock therefore guards nothing."""
    with suppress(OSError):
        _slide_file(folder, slide).unlink()


def bundles_lock(folder: Path) -> AbstractContextManager[None]:
    complaint = "Another program is changing the bundles: try again when it has finished."
    return _lock(folder / "locks" / "bundles", complaint)


def working_in(path: Path) -> AbstractContextManager[None]:
    """Marks unfinished work as not abandoned, for `is_held`."""
    return _lock(path, f"{path.parent} is in use by another program.")


def is_held(path: Path) -> bool:
    if not path.exists():
        return False
    try:
        with _lock(path, "", patience_s=0):
            return False
    except CallError:
        return True
    except StoreError:  # On a read-only disk, nobody is at work.
        return False


def is_being_scanned(folder: Path, slide: str) -> bool:
    return is_held(_slide_file(folder, slide))
