"""Which disk a path is on, and whether that disk is still there."""

import errno
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from edge.base.i18n import _

# Where Linux and macOS mount USB sticks: directly, or under a folder for each user.
MOUNT_ROOTS = (Path("/media"), Path("/run/media"), Path("/Volumes"))
# Where people mount disks themselves. Some keep ordinary folders there, which are not empty.
BY_HAND = Path("/mnt")
FSTAB = Path("/etc/fstab")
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


def _listed_mounts() -> list[Path]:
    """Where the system has been told to mount disks (fstab(5))."""
    with suppress(OSError):
        lines = (line.split() for line in os.fsdecode(FSTAB.read_bytes()).splitlines())
        points = (words[1] for words in lines if len(words) > 2 and words[0][0] != "#")
        return [Path(point.replace("\\040", " ")) for point in points if point[0] == "/"]
    return []


def _is_bare(folder: Path) -> bool:
    with suppress(OSError):
        return not any(folder.iterdir())
    return not os.path.lexists(folder)


def is_left_behind(path: Path) -> bool:
    """Whether it lies where a disk is mounted, but on none: in the folder of one that has gone."""
    path = Path(os.path.realpath(path))
    places = [*MOUNT_ROOTS, *_listed_mounts()]
    if path.is_relative_to(BY_HAND) and _is_bare(Path(*path.parts[: len(BY_HAND.parts) + 1])):
        places.append(BY_HAND)
    mount = Disk.holding(path).mount
    return any(path.is_relative_to(each) and not mount.is_relative_to(each) for each in places)
