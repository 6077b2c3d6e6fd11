"""Whether a scan fits on the disk. Nothing is ever deleted to make room."""

import shutil
from pathlib import Path

from edge.base.errors import StoreError
from edge.base.i18n import _

# A field's picture of 250 kB, and 25 cells with their crops.
FRAME_MB = 0.45
# A sweep's length is not known beforehand. An adequate smear takes about so many fields.
SWEEP_FRAMES = 350
# No scan uses this, so that on a full disk its slides can still be marked, signed and exported.
RESERVE_MB = 20


def _free_mb(folder: Path) -> float:
    return shutil.disk_usage(folder).free / 1e6


def check_room(folder: Path, frames: int) -> None:
    """Before a scan of so many frames."""
    free_mb, needed_mb = _free_mb(folder), RESERVE_MB + max(0, frames) * FRAME_MB
    if free_mb < needed_mb:
        message = _(
            "This scan needs about %(needed).0f MB and the disk has %(free).0f MB free:"
            " free some space, or move the data to a larger disk."
        )
        raise StoreError(message % {"needed": needed_mb, "free": free_mb})


def check_reserve(folder: Path, barcode: str) -> None:
    """Before each frame is stored."""
    if _free_mb(folder) < RESERVE_MB:
        message = _(
            "The disk is full, so the scan has stopped: free some space and resume slide"
            " %(slide)s, whose fields are all kept."
        )
        raise StoreError(message % {"slide": barcode})
