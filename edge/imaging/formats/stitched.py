"""A JPEG or PNG that is too large to decode whole, read from top to bottom by libvips."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from edge.imaging.formats.bands import Bands
from edge.imaging.formats.picture import CMYK, DAMAGED, Picture, UnfitError, library
from edge.imaging.pixels import MAX_MEGAPIXELS, MAX_SIDE_PX, Pixels, Region

BAND_ROWS = 32
_SAMPLES = {"uchar": "uint8", "ushort": "uint16"}
_SILENCE = logging.NullHandler()
_LARGE = f"more than {MAX_MEGAPIXELS} megapixels, or {MAX_SIDE_PX:,} pixels a side"
_AS_TIFF = "save it as a tiled TIFF."


class Stitched(Picture):
    def __init__(self, path: Path) -> None:
        remedy = f'since it has {_LARGE}: install the extra ".[stitched]", or {_AS_TIFF}'
        self._vips = vips = library("pyvips", remedy)
        logging.getLogger("pyvips").addHandler(_SILENCE)
        self._bands: Bands | None = None
        with self._checked():
            source = vips.Source.new_from_descriptor(file := os.open(path, os.O_RDONLY))
            os.close(file)
            image = vips.Image.new_from_source(source, "", access="sequential", fail_on="warning")
        is_streamed = image.get("vips-loader").startswith(("jpegload", "pngload"))
        if not is_streamed or (image.get_typeof("interlaced") and image.get("interlaced")):
            raise UnfitError(f"has {_LARGE}, and cannot be read a part at a time: {_AS_TIFF}")
        if image.interpretation == "cmyk":
            raise UnfitError(CMYK)
        self.width, self.height = image.width, image.height
        # Converting it within libvips would double the rows that it holds.
        self._rows, self._sample = vips.Region.new(image), np.dtype(_SAMPLES[image.format])

    def prepare_for_tiles(self, scratch: Path) -> None:
        self._bands = Bands(self._decoded, self.width, self.height, BAND_ROWS, scratch)

    def region(self, region: Region) -> Pixels:
        assert self._bands is not None
        return self._bands.region(region)

    def close(self) -> None:
        del self._rows
        if self._bands:
            self._bands.close()

    def _decoded(self, band: Region) -> Pixels:
        with self._checked():
            rows = self._rows.fetch(0, band.top, band.width, band.height)
        samples = np.frombuffer(rows, self._sample).reshape(band.height, band.width, -1)
        colours = samples[..., :3] if samples.shape[2] >= 3 else samples[..., :1].repeat(3, axis=2)
        return np.asarray(colours >> 8 * (self._sample.itemsize - 1), np.uint8)

    @contextmanager
    def _checked(self) -> Iterator[None]:
        try:
            yield
        except self._vips.Error:
            raise UnfitError(DAMAGED) from None
