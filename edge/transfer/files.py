"""Naming and writing exported files: safe on any disk, private, and whole or not there."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import IO

from edge.base.durable import flush_and_forget, sync_folder
from edge.base.errors import CallError
from edge.base.i18n import _
from edge.base.mounts import Disk, is_left_behind
from edge.store.location import FILE_NAME, HEAD_NOTE, KEYS_FILE, LOSS_NOTE
from edge.transfer.checked_writing import fill
from edge.transfer.drive_faults import DriveFault, not_saved, perhaps_not_saved, saving_on
from edge.transfer.partials import one_at_a_time, partial_in, takes_name

# At up to 4 bytes each, and with what callers add, this stays under the usual 255 bytes.
MAX_NAME_LENGTH = 40
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt).", re.IGNORECASE)


def safe_name(text: str) -> str:
    """Letters and digits of any script, joined by hyphens. Different texts may share one."""
    kept = (
        char if unicodedata.category(char)[0] in "LMN" or char == "_" else " "
        for char in unicodedata.normalize("NFC", text)
    )
    name = "-".join("".join(kept).split())[:MAX_NAME_LENGTH].rstrip("-") or "_"
    return f"{name}_" if _WINDOWS_DEVICE.fullmatch(name) else name


def ascii_name(name: str) -> str:
    """Of a safe name, for a disk that takes no other. `Zoë-李` is `Zoe-u674e`."""
    letters = (c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    return safe_name("".join(c if c.isascii() else f"u{ord(c):x}" for c in letters))


def unused_path(folder: Path, stem: str, ending: str) -> Path:
    """The copy's number goes before the ending, so that `*-signatures.parcel` finds every copy."""
    path, copy = folder / f"{stem}{ending}", 1
    while os.path.lexists(path):
        copy += 1
        path = folder / f"{stem}-{copy}{ending}"
    return path


def _check_not_left_behind(path: Path) -> None:
    if is_left_behind(path):
        message = _("No USB stick is plugged in at %(path)s, so nothing was saved. Plug it in.")
        raise CallError(message % {"path": path})


def check_folder_of(path: Path) -> None:
    _check_not_left_behind(path)
    if not path.parent.is_dir():
        raise CallError(f"There is no folder {path.parent} to write into.")


def replace_file(path: Path, write: Callable[[IO[bytes]], object]) -> None:
    """Only its owner can read it. Any file of that name stays until the new one is on the disk."""
    disk = Disk.holding(path)
    with saving_on(disk):
        check_folder_of(path := path.resolve())
        if path.name.startswith((FILE_NAME, HEAD_NOTE, LOSS_NOTE, KEYS_FILE)) or (
            path.exists() and not path.is_file()
        ):
            raise CallError(f"An export would destroy {path}: choose another name.")
        # Within as well, to tell a full disk before removing the partial file makes room on it.
        with partial_in(path.parent) as partial, saving_on(disk):
            check_mounted(disk)
            _check_name(path, disk)
            fill(partial, write)
            partial.replace(path)
    _settle(path, disk)


def add_file(folder: Path, ending: str, write: Callable[[IO[bytes]], str], disk: Disk) -> Path:
    """Under a name not yet used, which begins with the safe name that `write` returns."""
    with saving_on(disk):
        _check_not_left_behind(folder)
        check_mounted(disk)
        with partial_in(folder) as partial, saving_on(disk):
            check_mounted(disk)
            stem = fill(partial, write)
            check_mounted(disk)
            stem = stem if takes_name(folder, stem) else ascii_name(stem)
            with one_at_a_time(folder):
                path = partial.replace(unused_path(folder, stem, ending))
    _settle(path, disk)
    return path


def new_folder(folder: Path, files: Iterable[tuple[str, bytes]]) -> None:
    """With all of these files or not there. It may take the place of an empty folder."""
    disk = Disk.holding(folder)
    with saving_on(disk):
        check_folder_of(folder := folder.resolve())
        if folder == disk.mount:
            raise CallError(f"{folder} is a whole disk: name a new folder on it.")
        if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
            raise CallError(f"{folder} already exists: name a new or empty folder.")
        with partial_in(folder.parent, is_folder=True) as partial, saving_on(disk):
            check_mounted(disk)
            _check_name(folder, disk)
            written = [_put(partial, name, content) for name, content in files]
            if folder.exists():
                folder.rmdir()
            partial.rename(folder)
    _settle(folder, disk)
    if not all(os.path.exists(folder / name) for name in written):
        raise perhaps_not_saved(disk, folder.name)


def _put(partial: Path, name: str, content: bytes) -> str:
    """`partial` itself is never made again, which could be in the folder of a pulled stick."""
    for parent in reversed(Path(name).parents[:-1]):
        if not (partial / parent).is_dir():
            (partial / parent).mkdir()
            sync_folder((partial / parent).parent)
    (partial / name).touch(mode=0o600)
    fill(partial / name, lambda file: file.write(content))
    return name


def check_mounted(disk: Disk) -> None:
    """If the stick goes after its partial file is made, every path to that file leads nowhere."""
    if not disk.is_mounted:
        raise not_saved(disk, DriveFault.GONE)


def _check_name(path: Path, disk: Disk) -> None:
    if not takes_name(path.parent, path.name):
        check_mounted(disk)
        raise not_saved(disk, DriveFault.BAD_NAME)


def _settle(path: Path, disk: Disk) -> None:
    """FAT keeps a file's length beside its name, so a renamed file must be synced again."""
    try:
        if path.is_dir():
            sync_folder(path)
            sync_folder(path.parent)
        else:
            flush_and_forget(path)
    except OSError as error:
        raise perhaps_not_saved(disk, path.name) from error
    if not disk.is_mounted:
        raise perhaps_not_saved(disk, path.name)
