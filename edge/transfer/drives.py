"""USB sticks that are plugged into the machine that serves the page."""

import os
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from edge.base.mounts import is_mount
from edge.transfer.parcel import SUFFIX

# Linux waits 30 s for each block of a failing stick. A sound one lists its files in far less.
PATIENCE_S = 3.0


class DriveState(StrEnum):
    WRITABLE = "writable"
    READ_ONLY = "read-only"
    UNREADABLE = "unreadable"
    NOT_ANSWERING = "not-answering"


@dataclass(frozen=True)
class Drive:
    path: Path
    state: DriveState
    parcels: tuple[Path, ...] = ()

    @property
    def readable(self) -> bool:
        return self.state in (DriveState.WRITABLE, DriveState.READ_ONLY)


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    """Without names that a page could not send back as they are."""
    with os.scandir(folder) as entries:
        shown = [each for each in entries if each.name.isprintable() and each.name[0] != "."]
    return sorted(shown, key=lambda each: each.name)


def _subfolders(folder: Path) -> list[Path]:
    """From the listing alone, which touches no stick that is mounted on one of them."""
    try:
        return [Path(each) for each in _entries(folder) if each.is_dir(follow_symlinks=False)]
    except OSError:
        return []


def _drive_at(folder: Path) -> Drive | None:
    """A folder left behind by an unplugged stick is no mount, and so no drive."""
    if not is_mount(folder):
        return None
    try:
        files = [Path(each) for each in _entries(folder) if each.is_file(follow_symlinks=False)]
    except OSError:
        return Drive(folder, DriveState.UNREADABLE)
    state = DriveState.WRITABLE if os.access(folder, os.W_OK) else DriveState.READ_ONLY
    return Drive(folder, state, tuple(path for path in files if path.suffix.lower() == SUFFIX))


class _Probe(threading.Thread):
    """Looks at one folder. A read from a failing stick cannot be interrupted, only left behind."""

    def __init__(self, folder: Path) -> None:
        super().__init__(daemon=True)
        self.folder, self._deadline = folder, time.monotonic() + PATIENCE_S
        self._found: Drive | None = Drive(folder, DriveState.NOT_ANSWERING)

    def run(self) -> None:
        self._found = _drive_at(self.folder)

    def result(self) -> Drive | None:
        self.join(self._deadline - time.monotonic())
        return self._found


_probes: dict[Path, _Probe] = {}
_probes_lock = threading.Lock()


def _probe(folder: Path) -> _Probe:
    """One at a time for a folder, or each reload would leave another thread stuck on it."""
    with _probes_lock:
        if folder not in _probes or not _probes[folder].is_alive():
            _probes[folder] = _Probe(folder)
            _probes[folder].start()
        return _probes[folder]


def _drives_in(folders: Sequence[Path], depth: int) -> list[Drive]:
    drives = []
    for probe in [_probe(sub) for folder in folders for sub in _subfolders(folder)]:
        if drive := probe.result():
            drives.append(drive)
        elif depth:
            drives += _drives_in([probe.folder], depth - 1)
    return drives


def can_find_drives(roots: Sequence[Path]) -> bool:
    """Windows gives a stick a letter, and mounts it in no folder unless it is told to."""
    return os.name == "posix" or any(map(os.path.isdir, roots))


def plugged_in(roots: Sequence[Path]) -> list[Drive]:
    """Never fails and never waits long, whatever state a stick is in."""
    return _drives_in(roots, depth=1)
