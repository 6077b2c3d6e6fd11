"""One resolution of a TIFF's picture: the red, green and blue samples of any part of it."""

import math
from itertools import product
from typing import IO, Any

import numpy as np

from edge.imaging.formats.bands import read_into
from edge.imaging.formats.picture import CMYK, DAMAGED, SEVERAL, UnfitError, library
from edge.imaging.pixels import MAX_MEGAPIXELS, Region

MAX_FOCAL_PLANES = 200
# TIFF's codes for what the samples mean, and for the compressions that need no further library.
WHITE_IS_ZERO, BLACK_IS_ZERO, RGB, PALETTE, INKS, YCBCR = 0, 1, 2, 3, 5, 6
UNCOMPRESSED, JPEG, BUILT_IN = 1, 7, (1, 8, 32946, 32773)


class Level:
    """It has so many focal `planes`. `colours` are the channels that hold red, green and blue.

    If it is in compressed strips, which span its width, each has `strip_rows`.
    """

    def __init__(self, series: Any, file: IO[bytes], colours: tuple[int, ...] | None) -> None:
        self._series, self._file, self._key = series, file, series.keyframe
        key = self._key
        self.width, self.height, self.bits = key.imagewidth, key.imagelength, key.bitspersample
        strip = min(key.rowsperstrip, self.height), self.width
        self._segment = (key.tilelength, key.tilewidth) if key.is_tiled else strip
        _check_colours(key)
        self.is_raw = key.compression == UNCOMPRESSED
        self._is_flat = key.is_final
        self.strip_rows = 0 if key.is_tiled or self._is_flat else self._segment[0]
        self._pages = self._pages_by_plane(colours)
        self.planes = len(self._pages)
        self.is_colour = key.samplesperpixel >= 3 or len(self._pages[0]) == 3
        self._check_size()

    def samples(self, plane: int, region: Region) -> np.ndarray:
        """Of shape (height, width, 3), and as deep as the file's."""
        found = [self._of_page(page, region) for page in self._pages[plane]]
        samples = found[0] if len(found) == 1 else np.concatenate(found, axis=2)
        if self._key.photometric == PALETTE:
            return np.asarray(self._key.colormap.T[samples[..., 0]])
        if samples.shape[2] >= 3:
            return np.ascontiguousarray(samples[..., :3])
        grey = samples[..., :1].repeat(3, axis=2)
        return ~grey if self._key.photometric == WHITE_IS_ZERO else grey

    def _pages_by_plane(self, colours: tuple[int, ...] | None) -> list[list[int]]:
        series, key = self._series, self._key
        axes = series.axes[: len(series.axes) - len(key.axes)]
        pages = np.arange(math.prod(series.shape[: len(axes)])).reshape(series.shape[: len(axes)])
        if any(page is None for page in series.pages):
            if len(series.parent.pages) > 1 or key.samplesperpixel < 3:
                raise UnfitError("has its colours or planes in several files: save it as one.")
            return [[next(at for at, page in enumerate(series.pages) if page is not None)]]
        # Three grey pages are a colour each, unless the file says that they are something else.
        axis = axes.find("C") if "C" in axes else axes.find("S")
        if axis < 0 and pages.shape == (3,) and (colours or axes in "IQ"):
            axis = 0
        if axis >= 0 and key.samplesperpixel == 1 and key.photometric != PALETTE:
            if pages.shape[axis] != 3:
                raise UnfitError(
                    f"has {pages.shape[axis]} channels, which are not red, green and blue: export"
                    " it as RGB."
                )
            pages = np.moveaxis(pages, axis, -1)[..., list(colours or range(3))].reshape(-1, 3)
        elif "C" in axes:
            raise UnfitError(SEVERAL)
        else:
            pages = pages.reshape(-1, 1)
        if len(pages) > MAX_FOCAL_PLANES:
            raise UnfitError(f"has more than {MAX_FOCAL_PLANES} planes: keep those near the focus.")
        return [list(map(int, plane)) for plane in pages]

    def _check_size(self) -> None:
        key, series = self._key, self._series
        if not self._is_flat and math.prod(self._segment) > MAX_MEGAPIXELS * 1e6:
            raise UnfitError("cannot be read a part at a time: save it as a tiled TIFF.")
        if key.compression not in BUILT_IN:
            library("imagecodecs")
        if series.is_truncated:
            end = key.dataoffsets[0] + series.nbytes
        else:
            pages = (page for page in series.pages if page is not None)
            end = max(int(np.add(p.dataoffsets, p.databytecounts).max()) for p in pages)
        if end > series.parent.filehandle.size:
            raise UnfitError(DAMAGED)

    def _of_page(self, number: int, region: Region) -> np.ndarray:
        key, series = self._key, self._series
        separate, *_, together = key.shaped
        found = np.zeros((separate, region.height, region.width, together), key.dtype)
        if not self._is_flat:
            self._decode(series.pages[number], region, found)
        # Of a large stack, ImageJ lists only the first page.
        elif series.is_truncated:
            found = self._copied(key.dataoffsets[0] + number * key.nbytes, region, found)
        else:
            found = self._copied(series.pages[number].dataoffsets[0], region, found)
        return found[0] if separate == 1 else np.moveaxis(found[..., 0], 0, 2)

    def _copied(self, start: int, region: Region, found: np.ndarray) -> np.ndarray:
        pixel_bytes = found.shape[3] * found.itemsize
        for sample, rows in enumerate(found):
            for y, row in enumerate(rows, sample * self.height + region.top):
                read_into(self._file, start + (y * self.width + region.left) * pixel_bytes, row)
        is_native = found.dtype.newbyteorder(self._series.parent.byteorder).isnative
        return found if is_native else found.byteswap(inplace=True)

    def _decode(self, page: Any, region: Region, found: np.ndarray) -> None:
        high, wide = self._segment
        down, across = -(-self.height // high), -(-self.width // wide)
        rows = range(region.top // high, (region.top + region.height - 1) // high + 1)
        columns = range(region.left // wide, (region.left + region.width - 1) // wide + 1)
        for sample, row, column in product(range(len(found)), rows, columns):
            index = (sample * down + row) * across + column
            if not (size := page.databytecounts[index]):
                if not self._key.is_tiled:  # A scanner may leave out a tile, but not a strip.
                    raise UnfitError(DAMAGED)
                continue
            self._file.seek(page.dataoffsets[index])
            content, tables = self._file.read(size), page.jpegtables or self._key.jpegtables
            segment = self._key.decode(content, index, jpegtables=tables)[0][0]
            y, x = row * high - region.top, column * wide - region.left
            part = segment[max(0, -y) : region.height - y, max(0, -x) : region.width - x]
            found[sample, max(0, y) :, max(0, x) :][: part.shape[0], : part.shape[1]] = part


def _check_colours(key: Any) -> None:
    if key.photometric == INKS:
        raise UnfitError(CMYK)
    is_known = key.photometric in (WHITE_IS_ZERO, BLACK_IS_ZERO, RGB, PALETTE) or (
        key.photometric,
        key.compression,
    ) == (YCBCR, JPEG)
    if not is_known or key.imagedepth > 1 or key.dtype is None or key.dtype.kind not in "buif":
        raise UnfitError("holds raw or other samples than red, green and blue: export it as RGB.")
