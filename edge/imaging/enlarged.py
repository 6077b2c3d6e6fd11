"""A coarse frame at the finder's scale, made a tile at a time, since all of it may not fit."""

import numpy as np
from PIL import Image

from edge.imaging.pixels import Pixels


class Enlarged:
    """Can be sliced like the array that `rescale(pixels, factor)` gives, for a factor above 1."""

    def __init__(self, pixels: Pixels, factor: float) -> None:
        self._pixels = pixels
        self.shape = (round(pixels.shape[0] * factor), round(pixels.shape[1] * factor), 3)

    def __getitem__(self, part: tuple[slice, slice]) -> Pixels:
        spans = np.array([part[axis].indices(self.shape[axis])[:2] for axis in (0, 1)])
        source = (
            spans * np.array(self._pixels.shape[:2])[:, None] / np.array(self.shape[:2])[:, None]
        )
        # With a pixel to spare on each side, to interpolate from.
        top, left = np.maximum(source[:, 0].astype(int) - 1, 0).tolist()
        bottom, right = (source[:, 1].astype(int) + 2).tolist()
        (y0, y1), (x0, x1) = (source - [[top], [left]]).tolist()
        height, width = (spans[:, 1] - spans[:, 0]).tolist()
        near = Image.fromarray(self._pixels[top:bottom, left:right])
        return np.asarray(near.resize((width, height), Image.Resampling.BILINEAR, (x0, y0, x1, y1)))
