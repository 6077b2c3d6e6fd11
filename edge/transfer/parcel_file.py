"""Reading a parcel so that a disk that fails is never taken for a parcel that is damaged."""

import errno
import io
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, cast

from edge.base.errors import DriveError
from edge.base.i18n import _
from edge.base.mounts import Disk
from edge.transfer.drive_faults import not_read
from edge.transfer.receipts import Receipt


def _not_read(error: OSError) -> DriveError:
    message = _("The parcel could not be read from its disk (%(why)s): take it in again.")
    return DriveError(message % {"why": error.strerror or error})


class ParcelFile(io.BufferedIOBase):
    """Raises DriveError in place of OSError, which Python's ZIP reader would call a bad file."""

    def __init__(
        self, file: IO[bytes], explain: Callable[[OSError], DriveError] = _not_read
    ) -> None:
        self._file, self._explain = file, explain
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
            raise self._explain(error) from error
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
            raise self._explain(error) from error
        self._position += wanted
        return content


def take_in_from(
    path: Path, disk: Disk, take_in: Callable[[IO[bytes]], list[Receipt]]
) -> list[Receipt]:

    def explain(error: OSError) -> DriveError:
        return not_read(disk, path.name, error)

    try:
        file = path.open("rb")
    except OSError as error:
        raise explain(error) from error
    try:
        return take_in(ParcelFile(file, explain).as_io())
    finally:
        with suppress(OSError):  # Even closing fails on a stick that has gone.
            file.close()
