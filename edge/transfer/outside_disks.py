"""What backups and archives both ask of the place that they are written to."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edge.base.durable import sync_folder
from edge.base.errors import CallError, DriveError
from edge.base.i18n import _
from edge.base.mounts import Disk
from edge.store.store import Store
from edge.transfer.drive_faults import saving_on
from edge.transfer.files import check_folder_of, check_mounted
from edge.transfer.partials import marked_unfinished

# A cell's results as JSON, and what a small file can take up on a large FAT disk.
CELL_BYTES, FILES_BYTES = 700, 100_000


def check_place(store: Store, out: Path) -> None:
    if out.resolve().is_relative_to(store.folder.resolve()):
        raise CallError(
            _("That is in the data folder, and would be lost with it: use another disk.")
        )
    check_folder_of(out)
    if os.path.lexists(out) and not out.is_dir():
        raise CallError(_("%(path)s is a file: name a folder.") % {"path": out})


def made(folder: Path, disk: Disk) -> Path:
    """Never with its parents, which could be in the place of a pulled stick."""
    check_mounted(disk)
    if not folder.is_dir():
        folder.mkdir(mode=0o700)
        sync_folder(folder.parent)
    return folder


@contextmanager
def filling(folder: Path, disk: Disk) -> Iterator[None]:
    """A new folder, which counts only once the block has ended."""
    with saving_on(disk):
        check_mounted(disk)
        try:
            # Within as well, to tell a full disk before removing the folder makes room on it.
            with marked_unfinished(folder), saving_on(disk):
                yield
                check_mounted(disk)
        except FileExistsError as error:
            message = _("Another program is writing to %(path)s: try again when it has finished.")
            raise CallError(message % {"path": folder.parent}) from error
        check_mounted(disk)


def shares_disk(store: Store, out: Path) -> bool:
    return out.stat().st_dev == store.folder.stat().st_dev


def bytes_outside(store: Store, slide_id: int) -> int:
    """About what the whole slide takes in a parcel, a backup or an archive."""
    cells = store.slides.get(slide_id).cell_count
    return store.space.picture_bytes(slide_id) + CELL_BYTES * cells + FILES_BYTES


def check_room_on(folder: Path, size_bytes: int) -> None:
    if (free := shutil.disk_usage(folder).free) < size_bytes:
        message = _(
            "There is no room on %(disk)s: %(needed).1f MB are needed, and %(free).1f MB are free."
            " Keep that disk, and use another."
        )
        figures = {"needed": size_bytes / 1e6, "free": free / 1e6}
        raise DriveError(message % {"disk": Disk.holding(folder).name, **figures})


def not_read_back(disk: Disk) -> DriveError:
    check_mounted(disk)
    message = _("The copy on %(disk)s does not read back as it was written: use another disk.")
    return DriveError(message % {"disk": disk.name})
