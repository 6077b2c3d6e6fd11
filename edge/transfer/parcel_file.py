"""Reading a parcel so that a disk that fails is never taken for a parcel that is damaged."""

import errno
import io
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, cast

from edge.base.errors import DriveError, EdgeError
from edge.base.i18n import _
from edge.base.mounts import Disk
from edge.base.names import MAX_BARCODE_LENGTH
from edge.transfer.drive_faults import not_read
from edge.transfer.parcel import Parcel
from edge.transfer.receipts import Receipt
from edge.transfer.record_files import DAMAGE


def _not_read(error: OSError) -> DriveError:
    message = _("The parcel could not be read from its disk (%(why)s): take it in again.")
    return DriveError(message % {"why": error.strerror or error})


class ParcelFile(io.BufferedIOBase):
    """Raises DriveError in place of OSError, which Python's ZIP reader would call a bad file.

    `failure` is the latest that it raised.
    """

    def __init__(
        self, file: IO[bytes], explain: Callable[[OSError], DriveError] = _not_read
    ) -> None:
        self._file, self._explain = file, explain
        self.failure: DriveError | None = None
        self._position = 0
        self._length = self.seek(0, io.SEEK_END)

    def as_io(self) -> IO[bytes]:
        return cast(IO[bytes], self)

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        try:
            self._position = self._file.seek(offset, whence)
        except OSError as error:
            if error.errno == errno.EINVAL:
                # No fault of the disk's. This is a ValueError too, and so counts as damage.
                raise io.UnsupportedOperation("there is no such place in the file") from error
            raise self._failed(error) from error
        return self._position

    def read(self, size: int | None = -1) -> bytes:
        left = max(0, self._length - self._position)
        wanted = left if size is None or size < 0 else min(size, left)
        content = b""
        try:
            # A read that meets a bad block returns what came before it, and the next one fails.
            while len(content) < wanted:
                if not (more := self._file.read(wanted - len(content))):
                    raise OSError(errno.EIO, os.strerror(errno.EIO))
                content += more
        except OSError as error:
            raise self._failed(error) from error
        self._position += wanted
        return content

    def _failed(self, error: OSError) -> DriveError:
        self.failure = self._explain(error)
        return self.failure


def slide_names(parcel: Parcel) -> list[str]:
    """Read first, so that the slides can still be named if the stick is then pulled out."""
    names = [f"#{number + 1}" for number in range(parcel.slide_count)]
    for number in range(parcel.slide_count):
        with suppress(EdgeError, *DAMAGE):
            names[number] = parcel.slide(number).record.barcode[:MAX_BARCODE_LENGTH]
    return names


def take_in_from(
    path: Path, disk: Disk, take_in: Callable[[IO[bytes]], list[Receipt]]
) -> tuple[list[Receipt], DriveError | None]:
    """What became of each slide, and why some could not be read. Raises that if none could be."""

    def explain(error: OSError) -> DriveError:
        return not_read(disk, path.name, error)

    try:
        file = path.open("rb")
    except OSError as error:
        raise explain(error) from error
    try:
        parcel = ParcelFile(file, explain)
        receipts = take_in(parcel.as_io())
    finally:
        with suppress(OSError):  # Even closing fails on a stick that has gone.
            file.close()
    missed = any(receipt.slide_id is None for receipt in receipts)
    return receipts, parcel.failure if missed else None
