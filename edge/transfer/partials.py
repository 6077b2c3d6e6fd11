"""The hidden file or folder that an export fills, and clearing those of exports that were cut off.

An export holds a lock on its own, which ends with its process. One with no lock is a leftover.
"""

import errno
import os
import re
import secrets
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from edge.base.durable import sync_folder

_UNFINISHED = "unfinished"
_OURS = re.compile(r"\.edge-screen-export-[0-9a-f]{8}.*\.partial", re.DOTALL)
# Release 0.2.0's names could be another program's, so such a file must also begin as exports do.
_OLDER = re.compile(r"\.[a-z0-9_]{8}\.partial")
_OPENING = re.compile(
    rb'PK.{28}parcel\.json|\xef\xbb\xbfslide,|\{\s*"resourceType": "Bundle"'
    rb"|\s*<!doctype html>.*edge-screen",
    re.DOTALL,
)
_OPENING_BYTES = 1024
# A folder is locked only while a name is chosen in it, or its leftovers are deleted.
PATIENCE_S = 5.0
# The drivers of FAT and exFAT have no one way to refuse a name.
_NAME_REFUSED = (errno.EINVAL, errno.EILSEQ, errno.ENOENT, errno.EPERM)
MAX_NAME_LENGTH = 255
# At up to 4 bytes each, so many fit into a partial file's name.
_TRIED_CHARACTERS = 50


@contextmanager
def _locked(path: Path, patience_s: float = 0) -> Iterator[bool]:
    """Whether the lock was had. Windows and some network disks have no such locks."""
    with ExitStack() as stack:
        had = False
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError):
                descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
                stack.callback(_close, descriptor)
                deadline = time.monotonic() + patience_s
                while not had:
                    try:
                        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                        had = True
                    except BlockingIOError:
                        if time.monotonic() >= deadline:
                            raise
                        time.sleep(0.01)
        yield had


def _close(descriptor: int) -> None:
    with suppress(OSError):  # Even closing fails on a stick that has gone.
        os.close(descriptor)


@contextmanager
def one_at_a_time(folder: Path) -> Iterator[None]:
    """So that two exports neither take one name, nor take each other's work for a leftover."""
    with _locked(folder, PATIENCE_S):
        yield


def _remove(path: Path) -> None:
    with suppress(OSError):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def _is_partial(path: Path) -> bool:
    if _OLDER.fullmatch(path.name) and path.is_file():
        with path.open("rb") as file:
            return bool(_OPENING.match(file.read(_OPENING_BYTES)))
    return bool(_OURS.fullmatch(path.name))


def _clear_leftovers(folder: Path) -> None:
    for path in folder.glob(".*.partial"):
        with suppress(OSError):
            if path.is_symlink() or not _is_partial(path):
                continue
            with _locked(path) as abandoned:
                # Windows itself refuses to delete a file that is being written.
                abandoned |= sys.platform == "win32" and path.is_file()
            if abandoned:
                _remove(path)


def _new_path(folder: Path, extra: str = "") -> Path:
    return folder / f".edge-screen-export-{secrets.token_hex(4)}{extra}.partial"


def takes_name(folder: Path, name: str) -> bool:
    """Its unusual characters are tried on an empty file, so that no export is lost to a name."""
    if unusual := "".join(sorted({*re.findall(r"[^\w.-]", name, re.ASCII)})):
        trial = _new_path(folder, unusual[:_TRIED_CHARACTERS])
        try:
            trial.touch(mode=0o600)
        except OSError as error:
            if error.errno in _NAME_REFUSED:
                return False
            raise
        _remove(trial)
    return len(name) <= MAX_NAME_LENGTH


@contextmanager
def partial_in(folder: Path, is_folder: bool = False) -> Iterator[Path]:
    """Empty and private. It is removed when the block ends, unless it has been renamed."""
    path = _new_path(folder)
    with ExitStack() as stack:
        with one_at_a_time(folder):
            _clear_leftovers(folder)
            if is_folder:
                path.mkdir(mode=0o700)
            else:
                path.touch(mode=0o600, exist_ok=False)
            stack.callback(_remove, path)
            stack.enter_context(_locked(path))
        yield path


def is_unfinished(folder: Path) -> bool:
    """Of one that `marked_unfinished` has made."""
    return (folder / _UNFINISHED).exists() or not any(folder.iterdir())


def clear_if_abandoned(folder: Path) -> None:
    """Its mark goes last, so that it never passes for finished."""
    with suppress(OSError):
        if not is_unfinished(folder):
            return
        with _locked(mark := folder / _UNFINISHED) as abandoned:
            abandoned |= sys.platform == "win32" or not mark.exists()
        if abandoned:
            _remove_unfinished(folder)


def _remove_unfinished(folder: Path) -> None:
    with suppress(OSError):
        for path in folder.iterdir():
            if path.name != _UNFINISHED:
                _remove(path)
        if [path.name for path in folder.iterdir()] in ([], [_UNFINISHED]):
            sync_folder(folder)
            _remove(folder)


@contextmanager
def marked_unfinished(folder: Path) -> Iterator[None]:
    """Make it, with a mark that goes when the block has ended well. Else all of it is removed.

    Backups and archives are written so, since renaming a folder on FAT can lose what is in it.
    """
    mark = folder / _UNFINISHED
    with ExitStack() as stack:
        with one_at_a_time(folder.parent):
            clear_if_abandoned(folder)
            folder.mkdir(mode=0o700)
            mark.touch(mode=0o600)
            stack.enter_context(_locked(mark))
        try:
            sync_folder(folder)
            sync_folder(folder.parent)
            yield
        except BaseException:
            stack.close()
            _remove_unfinished(folder)
            raise
        with one_at_a_time(folder.parent):
            stack.close()
            mark.unlink()
    sync_folder(folder)
