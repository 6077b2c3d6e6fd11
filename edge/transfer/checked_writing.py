"""Filling a file and reading it back, since a worn or counterfeit stick loses data in silence."""

import errno
import io
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, TypeVar

from edge.base.durable import flush_and_forget
from edge.base.i18n import _

T = TypeVar("T")
_CHUNK_BYTES = 2**20


class _Summing(io.RawIOBase):
    """It cannot seek, so what passes through it is exactly what the file should hold."""

    def __init__(self, file: io.FileIO) -> None:
        self._file, self.length, self.crc = file, 0, 0

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self.length

    def write(self, content: Any) -> int:
        count = self._file.write(content)
        self.length += count
        self.crc = zlib.crc32(memoryview(content)[:count], self.crc)
        return count


def fill(path: Path, write: Callable[[IO[bytes]], T]) -> T:
    """Of a file that exists and is empty. It is on its disk when this returns, or OSError."""
    with io.FileIO(path, "r+") as raw:
        summing = _Summing(raw)
        with io.BufferedWriter(summing, _CHUNK_BYTES) as file:
            result = write(file)
    flush_and_forget(path)
    length = crc = 0
    with path.open("rb") as stored:
        while chunk := stored.read(_CHUNK_BYTES):
            length, crc = length + len(chunk), zlib.crc32(chunk, crc)
    if (length, crc) != (summing.length, summing.crc):
        raise OSError(errno.EIO, _("the file did not read back as it was written"))
    return result
