"""Whether a scan, a parcel or a backup fits on the disk."""

import math
import shutil
from pathlib import Path

from edge.base.errors import NoRoomError, StoreError
from edge.base.i18n import _
from edge.store.store import Store

# A field of 0.1 mm² that is crowded with flagged cells: see benchmarks/storage.py.
FRAME_MB = 0.3
# A sweep's length is not known beforehand. An adequate smear takes about so many fields.
SWEEP_FRAMES = 350
# No scan, parcel or backup uses this, so that on a full disk slides can still be marked, signed
# and exported.
RESERVE_MB = 20
# Frames that wait to be screened leave so much more, for the results of the first of them.
SCREENING_ROOM_MB = 100
# A parcel of signatures is smaller than this, and must get in however full the disk is.
SMALL_UPLOAD_MB = 1


def _free_mb(folder: Path) -> float:
    return shutil.disk_usage(folder).free / 1e6


def free_mb(store: Store) -> float:
    """For slides: with the room that archiving has left within the store's file.

    That is of no use without some on the disk too, for SQLite's log.
    """
    on_disk = _free_mb(store.folder)
    return on_disk + (store.space.spare_bytes() / 1e6 if on_disk > RESERVE_MB / 2 else 0)


def check_room(store: Store, frames: int) -> None:
    """Before a scan of so many frames."""
    free, needed_mb = free_mb(store), RESERVE_MB + max(0, frames) * FRAME_MB
    if free < needed_mb:
        message = _(
            "This scan needs about %(needed).0f MB and the disk has %(free).0f MB free:"
            " archive signed slides, or move the data to a larger disk."
        )
        raise StoreError(message % {"needed": needed_mb, "free": free})


def has_room_to_wait(folder: Path) -> bool:
    """Before a captured frame joins a long queue."""
    return _free_mb(folder) >= RESERVE_MB + SCREENING_ROOM_MB


def check_reserve(store: Store, barcode: str) -> None:
    """Before each frame is stored."""
    if _free_mb(store.folder) < RESERVE_MB and free_mb(store) < RESERVE_MB:
        message = _(
            "The disk is full, so the scan has stopped: archive signed slides and resume slide"
            " %(slide)s, whose fields are all kept."
        )
        raise StoreError(message % {"slide": barcode})


def check_room_to_copy(folder: Path, size_bytes: int) -> None:
    """Before files of that size are put in the data folder."""
    free, needed_mb = _free_mb(folder), RESERVE_MB + size_bytes / 1e6
    if size_bytes and free < needed_mb:
        message = _(
            "It needs about %(needed)d MB, of which %(reserve)d MB stay free for signing, and the"
            " disk has %(free)d MB: archive signed slides and try again."
        )
        figures = {"needed": math.ceil(needed_mb), "reserve": RESERVE_MB, "free": int(free)}
        raise NoRoomError(message % figures)


def check_room_to_store(folder: Path, size_bytes: int) -> None:
    """Before one transaction, all of which is written to SQLite's log and then to the store."""
    check_room_to_copy(folder, 2 * size_bytes)


def check_room_to_return(store: Store, size_bytes: int) -> None:
    """Before an archived slide's pictures, which can take the room that others have left."""
    spare_bytes = store.space.spare_bytes() if free_mb(store) > _free_mb(store.folder) else 0
    check_room_to_store(store.folder, max(0, size_bytes - spare_bytes))


def check_room_to_upload(folder: Path, size_bytes: int, copies: int) -> None:
    """Before so many `copies` of a parcel are kept for as long as it is being read."""
    if size_bytes > SMALL_UPLOAD_MB * 1e6:
        check_room_to_copy(folder, copies * size_bytes)
