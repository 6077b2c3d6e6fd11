"""The data folder: that it can be written, has room, and survives a reboot."""

import os
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from tempfile import TemporaryFile

from edge.base.errors import StoreError
from edge.base.i18n import N_, _
from edge.imaging.field_pictures import BUDGET_MB
from edge.store import room
from edge.store.store import Store
from edge.upkeep.doctor.finding import Finding, Level

# A slide's field pictures take up to their budget, and its crops and rows half as much again.
LARGEST_SLIDE_MB = 1.5 * BUDGET_MB
# Room for a few more slides, which is time enough to find a larger disk.
LOW_SPACE_MB = 5 * LARGEST_SLIDE_MB
IN_MEMORY = frozenset({"tmpfs", "ramfs", "devtmpfs"})
OVERLAYS = frozenset({"overlay", "overlayfs", "aufs"})
# The folders that systemd-tmpfiles empties.
CLEANED = ("/tmp", "/var/tmp")
MOVE_DATA = N_(
    "Set EDGE_SCREEN_DATA to a folder on a disk. On a rig, run `sudo edge-screen-admin read-only"
    " off`, reboot, and add a disk with `sudo edge-screen-admin data-partition DEVICE`."
)


@dataclass(frozen=True)
class Mount:
    point: PurePosixPath
    kind: str
    source: str


def mount_of(folder: PurePosixPath, mountinfo: str) -> Mount | None:
    """The file system that holds `folder`, from the text of /proc/self/mountinfo (proc(5))."""
    holding = []
    for line in mountinfo.splitlines():
        place, _, system = line.partition(" - ")
        point = re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), place.split(" ")[4])
        if folder.is_relative_to(point):
            kind, source = system.split(" ")[:2]
            holding.append(Mount(PurePosixPath(point), kind, source))
    # Of two mounts at one point, the later hides the earlier.
    return max(reversed(holding), key=lambda mount: len(mount.point.parts), default=None)


def _nearest_existing(folder: Path) -> Path:
    return next(path for path in (folder, *folder.parents) if os.path.exists(path))


def check_space(store: Store) -> Finding:
    free_mb = shutil.disk_usage(_nearest_existing(store.folder.resolve())).free / 1e6
    with suppress(StoreError):
        free_mb = room.free_mb(store) if store.exists else free_mb
    detail = _("%(free).1f GB are free, and a slide can take %(most)g GB.") % {
        "free": free_mb / 1000,
        "most": LARGEST_SLIDE_MB / 1000,
    }
    if free_mb < LOW_SPACE_MB:
        level = Level.FAILED if free_mb < LARGEST_SLIDE_MB else Level.WARNING
        return Finding(
            level, detail, _("Archive signed slides, or move the data to a larger disk.")
        )
    return Finding(Level.OK, detail)


def check_writing(data: Path) -> Finding:
    try:
        with TemporaryFile(dir=_nearest_existing(data.resolve())) as probe:
            probe.write(b"probe")
            probe.flush()
            os.fsync(probe.fileno())
    except OSError as error:
        return Finding(
            Level.FAILED,
            _("%(folder)s cannot be written (%(cause)s).")
            % {"folder": data, "cause": error.strerror},
            _(
                "Set EDGE_SCREEN_DATA to a folder that you can write to. A card that has turned"
                " read-only is failing: copy the folder off it now."
            ),
        )
    return Finding(Level.OK, _("%(folder)s can be written.") % {"folder": data})


def check_persistence(data: Path, system: Path) -> Finding:
    """`system` is the root under which /proc and /boot are read."""
    folder = PurePosixPath(data.resolve().as_posix())
    mount = mount_of(folder, _text(system / "proc/self/mountinfo"))
    if mount is None:
        return Finding(Level.SKIPPED, _("This system does not say what the data folder is on."))
    if mount.kind in IN_MEMORY or mount.source.startswith(("/dev/zram", "/dev/ram")):
        detail = _("The data folder is in memory: every result vanishes at the next boot.")
        return Finding(Level.FAILED, detail, _(MOVE_DATA))
    if mount.kind in OVERLAYS:
        detail = _("The data folder is on an overlay: results vanish with it at the next boot.")
        return Finding(Level.FAILED, detail, _(MOVE_DATA))
    if any(folder.is_relative_to(place) for place in CLEANED):
        detail = _("The data folder is in a temporary folder, which the system empties.")
        return Finding(Level.FAILED, detail, _("Set EDGE_SCREEN_DATA to a lasting folder."))
    overlay = re.search(r"overlayroot=tmpfs\S*", _text(system / "boot/firmware/cmdline.txt"))
    if overlay and ("recurse=0" not in overlay[0] or mount.point == PurePosixPath("/")):
        detail = _("From the next boot an overlay covers the data folder, and new results vanish.")
        return Finding(Level.FAILED, detail, _(MOVE_DATA))
    return Finding(
        Level.OK,
        _("The data folder is on %(source)s (%(kind)s).")
        % {"source": mount.source, "kind": mount.kind},
    )


def _text(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""
