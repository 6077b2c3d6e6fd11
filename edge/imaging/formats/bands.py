"""Regions of a picture that can only be decoded across its whole width.

A row of tiles of a whole slide takes hundreds of megabytes, so it waits in a file.
"""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import numpy as np

from edge.imaging.formats.picture import DAMAGED, UnfitError
from edge.imaging.pixels import Pixels, Region


def read_into(file: IO[bytes], offset: int, row: np.ndarray) -> None:
    file.seek(offset)
    if file.readinto(row.data.cast("B")) != row.nbytes:  # type: ignore[attr-defined]
        raise UnfitError(DAMAGED)


class Bands:
    """`decode` is given each band of so many `rows` once, from the top.

    So no region may begin higher than an earlier one, or be much taller than the first.
    """

    def __init__(
        self, decode: Callable[[Region], Pixels], width: int, height: int, rows: int, scratch: Path
    ) -> None:
        self._decode, self._width, self._height, self._rows = decode, width, height, rows
        self._file = TemporaryFile(dir=scratch, buffering=0)  # noqa: SIM115
        self._decoded = self._ring = 0

    def region(self, region: Region) -> Pixels:
        self._ring = self._ring or (3 * region.height // 2 // self._rows + 2) * self._rows
        while (top := self._decoded) < region.top + region.height:
            band = self._decode(Region(0, top, self._width, min(self._rows, self._height - top)))
            self._file.seek(self._offset(top, 0))
            if self._file.write(np.ascontiguousarray(band).data) != band.nbytes:
                raise UnfitError("needs more room on the disk to be read: free some space.")
            self._decoded += len(band)
        assert region.top >= self._decoded - self._ring
        pixels = np.empty((region.height, region.width, 3), np.uint8)
        for y, row in enumerate(pixels, region.top):
            read_into(self._file, self._offset(y, region.left), row)
        return pixels

    def close(self) -> None:
        self._file.close()

    def _offset(self, y: int, x: int) -> int:
        return 3 * (y % self._ring * self._width + x)
