"""A large frame at the finder's scale, made a tile at a time, since all of it may not fit."""

import math

import cv2
import numpy as np

from edge.imaging.pixels import Pixels
from edge.imaging.scaling import antialiased


class Rescaled:
    """Can be sliced like the array that `rescale(pixels, factor)` gives, where that only
    interpolates."""

    def __init__(self, pixels: Pixels, factor: float) -> None:
        self._pixels = pixels
        self.shape = (round(pixels.shape[0] * factor), round(pixels.shape[1] * factor), 3)

    def __getitem__(self, part: tuple[slice, slice]) -> Pixels:
        (top, y, down, height), (left, x, across, width) = map(self._along, (0, 1), part)
        near = antialiased(self._pixels[top, left], 1 / across, 1 / down)
        onto = np.array([[across, 0, x], [0, down, y]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return np.asarray(
            cv2.warpAffine(near, onto, (width, height), None, flags, cv2.BORDER_REPLICATE)
        )

    def _along(self, axis: int, wanted: slice) -> tuple[slice, float, float, int]:
        """The source's pixels that are needed, the first sample's place in them, and the samples'
        spacing and number."""
        start, stop, _ = wanted.indices(self.shape[axis])
        step = self._pixels.shape[axis] / self.shape[axis]
        first, spare = (start + 0.5) * step - 0.5, math.ceil(step) + 1
        begin = max(0, int(first) - spare)
        return slice(begin, math.ceil(stop * step) + spare), first - begin, step, stop - start
