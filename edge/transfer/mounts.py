"""Which disk a path is on, and whether that disk is still there."""

import errno
import os
from dataclasses import dataclass
from pathlib import Path

from edge.base.i18n import _

# Where Linux and macOS mount USB sticks: directly, or under a folder for each user.
MOUNT_ROOTS = (Path("/media"), Path("/run/media"), Path("/Volumes"))
# How a mount answers once its device, or the program that drives it, has gone.
GONE = (errno.ENODEV, errno.ENXIO, errno.ENOTCONN, errno.ECONNABORTED)


def is_mount(folder: Path) -> bool:
    """Also of a mount whose stick has failed, which `os.path.ismount` takes for a plain folder."""
    try:
        os.lstat(folder)
    except OSError as error:
        return error.errno in (*GONE, errno.EIO) and os.path.isdir(folder.parent)
    return os.path.ismount(folder)


def stick_name(mount: Path) -> str:
    return _("USB stick %(name)s") % {"name": mount.name}


@dataclass(frozen=True)
class Disk:
    """The one that holds a path. `name` is what a message calls it."""

    mount: Path
    name: str

    @classmethod
    def stick(cls, mount: Path) -> "Disk":
        return cls(mount, stick_name(mount))

    @classmethod
    def holding(cls, path: Path) -> "Disk":
        path = Path(os.path.realpath(path))
        # From the top down, so that nothing within a failed stick is taken for a mount.
        mounts = [each for each in (*reversed(path.parents), path) if is_mount(each)]
        mount = next((each for each in mounts if not os.path.ismount(each)), None)
        mount = mount or (mounts[-1] if mounts else Path(path.anchor))
        if any(root in mount.parents for root in MOUNT_ROOTS):
            return cls.stick(mount)
        return cls(mount, _("the disk that holds %(path)s") % {"path": path})

    @property
    def is_mounted(self) -> bool:
        return os.path.ismount(self.mount)


def is_left_behind(path: Path) -> bool:
    """Whether it lies where sticks are mounted, but on none: in the folder of one that has gone."""
    path = Path(os.path.realpath(path))
    root = next((root for root in MOUNT_ROOTS if path.is_relative_to(root)), None)
    return root is not None and not Disk.holding(path).mount.is_relative_to(root)
