"""Scanners' own formats, through OpenSlide. Labels and overviews are never asked for."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from edge.imaging.formats.picture import Kind, Picture, UnfitError, library, stated_scale
from edge.imaging.pixels import Pixels, Region

SCANNER_SUFFIXES = frozenset({".bif", ".dcm", ".mrxs", ".ndpi", ".scn", ".svs"})
CACHE_MB = 8
_COPY_WHOLE = "copy it again, with any files or folder that belong to it."


def open_scanner_slide(path: Path) -> Picture | None:
    is_named_so = path.suffix.lower() in SCANNER_SUFFIXES
    try:
        openslide = library("openslide")
    except UnfitError:
        if is_named_so:
            raise
        return None
    vendor = openslide.OpenSlide.detect_format(path)
    if vendor is None and is_named_so:
        raise UnfitError(f"is not a whole scanner's slide, as its name says: {_COPY_WHOLE}")
    # Of a plain tiled TIFF, OpenSlide would show one focal plane, and miss its scale.
    return None if vendor in (None, "generic-tiff") else ScannerSlide(openslide, path)


class ScannerSlide(Picture):
    """Its pixels are counted from the corner of what was scanned."""

    kind = Kind.SLIDE

    def __init__(self, openslide: Any, path: Path) -> None:
        self._error = openslide.OpenSlideError
        with self._checked(), ExitStack() as held:
            self._slide = slide = held.enter_context(openslide.OpenSlide(path))
            slide.set_cache(openslide.OpenSlideCache(CACHE_MB * 2**20))
            said = slide.properties
            if said.get("dicom.ImageType[3]") == "RESAMPLED":
                raise UnfitError(f"is only a reduced copy of its slide: {_COPY_WHOLE}")
            usual = dict(zip(("x", "y", "width", "height"), (0, 0, *slide.dimensions), strict=True))
            self._left, self._top, self.width, self.height = (
                int(said.get(f"openslide.bounds-{side}", px)) for side, px in usual.items()
            )
            self.um_per_px = stated_scale(*(float(said.get(f"openslide.mpp-{a}", 0)) for a in "xy"))
            self.series = said.get("dicom.SeriesInstanceUID")
            held.pop_all()

    def region(self, region: Region) -> Pixels:
        return self._read(region, 0)

    def reduced_region(self, region: Region, at_most: float) -> Pixels | None:
        level = self._slide.get_best_level_for_downsample(at_most)
        return self._read(region, level) if level else None

    def close(self) -> None:
        self._slide.close()

    def _read(self, region: Region, level: int) -> Pixels:
        by = self._slide.level_downsamples[level]
        width, height = (max(1, int(side / by)) for side in (region.width, region.height))
        pixels = np.empty((height, width, 3), np.uint8)
        # In bands, since each read holds three copies of four bytes a pixel.
        step = height if level else 512
        for top in range(0, height, step):
            corner = self._left + region.left, self._top + region.top + top
            with self._checked():
                band = self._slide.read_region(corner, level, (width, min(step, height - top)))
            pixels[top : top + step] = np.asarray(band.convert("RGB"))
        return pixels

    @contextmanager
    def _checked(self) -> Iterator[None]:
        try:
            yield
        except self._error:
            raise UnfitError(f"is cut off, damaged or lacks a part: {_COPY_WHOLE}") from None
