"""Never making a new, empty store in the place of one whose disk is not plugged in."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from edge.base.errors import StoreError
from edge.base.i18n import _
from edge.base.mounts import Disk, is_left_behind


def _note_of(folder: Path) -> Path:
    """It lies in the user's own folder, which is there when the data disk is not."""
    state = Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"))
    name = hashlib.sha256(os.fsencode(os.path.realpath(folder))).hexdigest()[:16]
    return state / "edge-screen" / f"disk-of-{name}"


def remember_disk(folder: Path) -> None:
    """Of a folder that has just been used, if it is not on the system's own disk."""
    mount, note = Disk.holding(folder).mount, _note_of(folder)
    with suppress(OSError):
        if mount == mount.parent:
            note.unlink(missing_ok=True)
        elif not note.exists() or note.read_bytes() != os.fsencode(mount):
            note.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            note.write_bytes(os.fsencode(mount))


def disk_is_missing(folder: Path) -> bool:
    with suppress(OSError):
        if (mount := _note_of(folder).read_bytes()) and not os.path.ismount(mount):
            return True
    return is_left_behind(folder)


def check_disk_is_there(folder: Path) -> None:
    """Before a data folder, or anything in it, is made."""
    if disk_is_missing(folder):
        message = _(
            "The disk that holds %(path)s is not plugged in, so nothing was read or stored. Plug"
            " it in. If it is lost, set EDGE_SCREEN_DATA to another folder and restore a backup."
        )
        raise StoreError(message % {"path": folder})
