"""TIFF, through tifffile: which of its pages are the picture, and how they make one in colour."""

import logging
import struct
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from PIL.TiffImagePlugin import PREFIXES

from edge.imaging.formats.bands import Bands
from edge.imaging.formats.depth import eight_bits, white_of
from edge.imaging.formats.focal_stacks import sharpest
from edge.imaging.formats.photos import open_ycbcr_tiff
from edge.imaging.formats.picture import (
    DAMAGED,
    SEVERAL,
    Kind,
    Picture,
    UnfitError,
    library,
)
from edge.imaging.formats.tiff_levels import JPEG, YCBCR, Level
from edge.imaging.formats.tiff_metadata import Stated, stated_by
from edge.imaging.formats.zeroed import ZEROED, require_no_zeroed_rows
from edge.imaging.pixels import Pixels, Region

MAX_PAGES = 2000
# Of a picture that is read in tiles. A strip is decoded whole.
MAX_STRIP_MEGAPIXELS = 16
# White is judged from so many patches a side, of this size, in a picture that is not read whole.
PATCHES, PATCH_PX = 5, 128
# Of an uncompressed picture that is read in tiles, so many rows are checked for zeros.
ROWS_CHECKED = 100
# A label or an overview has no more.
MAX_COMPANION_MEGAPIXELS = 8
# Bits, description, strips, resolution, palette, tiles, levels, samples, and JPEG's and ImageJ's.
_NEEDED_TAGS = {258, 270, 273, 279, 282, 283, 320, 324, 325, 330, 339, 347, 50838, 50839}
_SILENCE = logging.NullHandler()
# By the Orientation tag: whether rows and columns change places, and the way that each then runs.
_UPRIGHT = {
    2: (False, 1, -1), 3: (False, -1, -1), 4: (False, -1, 1),
    5: (True, 1, 1), 6: (True, 1, -1), 7: (True, -1, -1), 8: (True, -1, 1),
}  # fmt: skip


def open_tiff(path: Path) -> Picture | None:
    with ExitStack() as held:
        file = held.enter_context(path.open("rb"))
        if file.read(4) not in PREFIXES:
            return None
        logging.getLogger("tifffile").addHandler(_SILENCE)
        file.seek(0)
        # An OME header may name other files, which are not ours to open.
        tiff = held.enter_context(library("tifffile").TiffFile(file, _multifile=False))
        _check_pages(tiff)
        first = tiff.pages.first
        if first.photometric == YCBCR and first.compression != JPEG:  # tifffile leaves it so.
            return open_ycbcr_tiff(path)
        picture = Tiff(tiff, file)
        picture.held = held.pop_all()
    return picture


def _check_pages(tiff: Any) -> None:
    """tifffile gives what is left of a file that is cut off, which would be a partial picture."""
    if not (pages := len(tiff.pages)):
        raise UnfitError(DAMAGED)
    if pages > MAX_PAGES:
        raise UnfitError(f"has more than {MAX_PAGES:,} pages: save each field as a file.")
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    (further,) = struct.unpack(tiff.tiff.offsetformat, tiff.filehandle.read(tiff.tiff.offsetsize))
    # An editor may keep ImageJ's description of a stack in a single colour picture.
    is_stack = tiff.is_imagej and (pages > 1 or tiff.pages.first.samplesperpixel < 3)
    if further or (is_stack and tiff.series[0].kind != "imagej"):
        raise UnfitError(DAMAGED)
    for page in (tiff.pages.first, *(series.keyframe for series in tiff.series)):
        if any(code not in page.tags for code in _codes_in(tiff, page) if code in _NEEDED_TAGS):
            raise UnfitError(DAMAGED)


def _codes_in(tiff: Any, page: Any) -> list[int]:
    """Of all its tags, those too whose values lie past the end of the file."""
    form, file = tiff.tiff, tiff.filehandle
    file.seek(page.offset)
    (count,) = struct.unpack(form.tagnoformat, file.read(form.tagnosize))
    entries = struct.iter_unpack(
        f"{form.byteorder}H{form.tagsize - 2}x", file.read(count * form.tagsize)
    )
    return [code for (code,) in entries]


def _main_series(tiff: Any) -> tuple[Any, Stated]:
    """The one that is no preview, label or overview."""
    own = [each for each in tiff.series if any(page is not None for page in each.pages)]
    stated = [(each, stated_by(tiff, each)) for each in own]
    found = [pair for pair in stated if not (pair[0].keyframe.is_reduced or pair[1].is_companion)]
    if len(stated) == 1 and not (own[0].keyframe.is_reduced or "label" in own[0].name.lower()):
        found = stated
    if not found:
        raise UnfitError("shows only a preview, as a camera's raw file does: save it as RGB TIFF.")
    main, *others = sorted(found, key=lambda pair: -_area(pair[0]))
    # tifffile takes any page of half the size for a level.
    unmarked = (
        not (each.keyframe.is_reduced or each.keyframe.is_tiled) for each in main[0].levels[1:]
    )
    if not all(_accompanies(*other, *main) for other in others) or (
        any(unmarked) and not main[0].keyframe.is_tiled
    ):
        raise UnfitError(SEVERAL)
    return main


def _area(series: Any) -> int:
    return int(series.keyframe.imagewidth * series.keyframe.imagelength)


def _accompanies(other: Any, its: Stated, main: Any, stated: Stated) -> bool:
    """Not every scanner marks its reduced copies and its labels."""
    if not (main.keyframe.is_tiled and 2 * _area(other) < _area(main)):
        return False
    if its.um_per_px and stated.um_per_px:
        return its.um_per_px > 1.4 * stated.um_per_px
    if stated.um_per_px:
        return _area(other) < MAX_COMPANION_MEGAPIXELS * 1e6
    shapes = [each.keyframe.imagewidth / each.keyframe.imagelength for each in (other, main)]
    return other.kind != "ome" and bool(abs(shapes[0] / shapes[1] - 1) < 0.02)


class Tiff(Picture):
    held: ExitStack

    def __init__(self, tiff: Any, file: Any) -> None:
        series, self._stated = _main_series(tiff)
        self._levels = [Level(level, file, self._stated.colours) for level in series.levels]
        self._full = full = self._levels[0]
        self.width, self.height, self.um_per_px = full.width, full.height, self._stated.um_per_px
        self.is_tiled = series.keyframe.is_tiled
        self.kind = Kind.SLIDE if self.is_tiled and len(self._levels) > 1 else Kind.PICTURE
        self._orientation = series.keyframe.tags.valueof("Orientation")
        self._white: float | None = None
        self._planes = self._planes_of(full)

    def whole(self) -> Pixels:
        pixels = super().whole()
        if self._full.is_raw and self._full.is_colour:
            require_no_zeroed_rows(pixels)
        swapped, down, across = _UPRIGHT.get(self._orientation, (False, 1, 1))
        return np.ascontiguousarray(
            (pixels.swapaxes(0, 1) if swapped else pixels)[::down, ::across]
        )

    def prepare_for_tiles(self, scratch: Path) -> None:
        full, size = self._full, (self.width, self.height)
        for y in (
            np.linspace(0, self.height - 1, ROWS_CHECKED, dtype=int)[1:] if full.is_raw else ()
        ):
            row = full.samples(full.planes - 1, Region(0, int(y), self.width, 1))
            if not row.any(axis=(0, 1)).all():
                raise UnfitError(ZEROED)
        if rows := full.strip_rows:
            if rows * self.width > MAX_STRIP_MEGAPIXELS * 1e6:
                raise UnfitError("cannot be read a part at a time: save it as a tiled TIFF.")
            bands = [Bands(plane, *size, rows * -(-32 // rows), scratch) for plane in self._planes]
            for each in bands:
                self.held.callback(each.close)
            self._planes = [each.region for each in bands]

    def region(self, region: Region) -> Pixels:
        return sharpest(plane(region) for plane in self._planes)

    def reduced_region(self, region: Region, at_most: float) -> Pixels | None:
        fine_enough = [each for each in self._levels[1:] if self.width <= at_most * each.width]
        if not fine_enough or (level := fine_enough[-1]).strip_rows:
            return None
        by = self.width / level.width
        left, top = min(int(region.left / by), level.width - 1), int(region.top / by)
        top = min(top, level.height - 1)
        width = max(1, min(int(region.width / by), level.width - left))
        height = max(1, min(int(region.height / by), level.height - top))
        return sharpest(plane(Region(left, top, width, height)) for plane in self._planes_of(level))

    def close(self) -> None:
        self.held.close()

    def _planes_of(self, level: Level) -> list[Callable[[Region], Pixels]]:
        def reader(plane: int) -> Callable[[Region], Pixels]:
            return lambda region: self._in_eight_bits(level.samples(plane, region))

        return list(map(reader, range(level.planes)))

    def _in_eight_bits(self, samples: np.ndarray) -> Pixels:
        if samples.dtype == np.uint8 and self._full.bits >= 8:
            return samples
        if self._white is None:
            is_whole = samples.shape[:2] == (self.height, self.width)
            bits = self._stated.bits or self._full.bits
            self._white = white_of(samples[::4, ::4] if is_whole else self._patches(), bits)
        return eight_bits(samples, self._white)

    def _patches(self) -> np.ndarray:
        width, height = min(PATCH_PX, self.width), min(PATCH_PX, self.height)
        lefts = np.linspace(0, self.width - width, PATCHES, dtype=int).tolist()
        tops = np.linspace(0, self.height - height, PATCHES, dtype=int).tolist()
        regions = (Region(left, top, width, height) for top in tops for left in lefts)
        return np.vstack([self._full.samples(0, region) for region in regions])
