"""Why a stick or another disk could not be written or read, and the sentence that says so."""

import errno
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import StrEnum

from edge.base.errors import DriveError
from edge.base.i18n import N_, _
from edge.base.mounts import GONE, Disk


class DriveFault(StrEnum):
    GONE = "gone"
    FULL = "full"
    READ_ONLY = "read-only"
    FORBIDDEN = "forbidden"
    TOO_LARGE = "too-large"
    BAD_NAME = "bad-name"
    FAILING = "failing"


_BY_ERRNO = {
    errno.ENOSPC: DriveFault.FULL,
    errno.EDQUOT: DriveFault.FULL,
    errno.EROFS: DriveFault.READ_ONLY,
    errno.EACCES: DriveFault.FORBIDDEN,
    errno.EPERM: DriveFault.FORBIDDEN,
    errno.EFBIG: DriveFault.TOO_LARGE,
    errno.EILSEQ: DriveFault.BAD_NAME,
    errno.ENAMETOOLONG: DriveFault.BAD_NAME,
}
_NOT_SAVED = {
    DriveFault.GONE: N_(
        "Nothing was saved on %(disk)s, because it was pulled out. Plug it in and save again."
    ),
    DriveFault.FULL: N_(
        "Nothing was saved on %(disk)s, because it is too full. Delete files from it, choose"
        " fewer slides, or use another."
    ),
    DriveFault.READ_ONLY: N_(
        "Nothing was saved on %(disk)s, because it can only be read. Unlock it, or use another."
    ),
    DriveFault.FORBIDDEN: N_(
        "Nothing was saved on %(disk)s, because writing there is not allowed. Use another place."
    ),
    DriveFault.TOO_LARGE: N_(
        "Nothing was saved on %(disk)s, because it cannot hold so large a file. Choose fewer"
        " slides."
    ),
    DriveFault.BAD_NAME: N_(
        "Nothing was saved on %(disk)s, because it refuses that name. Choose a short one of plain"
        " letters and digits."
    ),
    DriveFault.FAILING: N_(
        "Nothing was saved on %(disk)s, because it is failing or was pulled out (%(why)s). Plug it"
        " in again, or use another."
    ),
}
_NOT_READ = {
    DriveFault.GONE: N_(
        "%(file)s could not be read, because %(disk)s was pulled out. Plug it in and take the"
        " parcel in again."
    ),
    DriveFault.FORBIDDEN: N_("%(file)s cannot be read on %(disk)s (%(why)s): copy it again."),
    DriveFault.FAILING: N_(
        "%(file)s could not be read, because %(disk)s is failing or was pulled out (%(why)s). Plug"
        " it in again and take the parcel in again, or bring the parcel on another."
    ),
}


def fault_of(error: OSError, disk: Disk) -> DriveFault:
    if error.errno in GONE or not disk.is_mounted:
        return DriveFault.GONE
    return _BY_ERRNO.get(error.errno or 0, DriveFault.FAILING)


def _has_no_room(disk: Disk) -> bool:
    with suppress(OSError):
        usage = shutil.disk_usage(disk.mount)
        return usage.total > 0 and usage.free == 0
    return False


def not_saved(disk: Disk, fault: DriveFault, why: str | None = None) -> DriveError:
    return DriveError(_(_NOT_SAVED[fault]) % {"disk": disk.name, "why": why})


@contextmanager
def saving_on(disk: Disk) -> Iterator[None]:
    """The disk's errors within the block become a DriveError."""
    try:
        yield
    except OSError as error:
        if error.errno is None:  # A library's, and not the system's.
            raise
        fault = fault_of(error, disk)
        # Not every FAT driver says "no space" when it has none.
        if error.errno == errno.EPERM and _has_no_room(disk):
            fault = DriveFault.FULL
        raise not_saved(disk, fault, error.strerror) from error


def perhaps_not_saved(disk: Disk, file_name: str) -> DriveError:
    message = _(
        "%(file)s may not be whole, because %(disk)s failed or was pulled out at the last moment."
        " Plug it in and save again."
    )
    return DriveError(message % {"file": file_name, "disk": disk.name})


def not_read(disk: Disk, file_name: str, error: OSError) -> DriveError:
    message = _NOT_READ.get(fault_of(error, disk), _NOT_READ[DriveFault.FAILING])
    return DriveError(_(message) % {"file": file_name, "disk": disk.name, "why": error.strerror})
