"""A frame at each scale at which it is worked on, so that its full size is gone through once."""

import math

import cv2
import numpy as np

from edge.imaging.decoding import Pixels
from edge.imaging.registration.texture import Texture, texture_of
from edge.imaging.scaling import reduced, reduction_for, rescale, shrink

# Chromatin can be read down to about this scale. Frames are checked at exactly this one, so that
# the thresholds hold for every camera.
WORKING_UM_PER_PX = 0.5
# No screen shows more, and it bounds the memory that a very large frame takes.
MAX_SIDE_PX = 2400


class Views:
    """`grey` is at the working scale, unless the frame itself is coarser.

    `picture` is the frame reduced by a whole number, to `picture_um_per_px`. That is no coarser
    than `grey`, unless it would be too large.
    """

    def __init__(self, pixels: Pixels, um_per_px: float) -> None:
        self.pixels, self.um_per_px = pixels, um_per_px
        self.height, self.width = pixels.shape[:2]
        by = max(1, int(WORKING_UM_PER_PX / um_per_px))
        picture = reduced(pixels, by)
        grey = np.asarray(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), np.uint8)
        self.grey = shrink(grey, by * um_per_px / WORKING_UM_PER_PX)
        if max(picture.shape) > MAX_SIDE_PX:
            by = math.ceil(max(self.width, self.height) / MAX_SIDE_PX)
            picture = reduced(pixels, by)
        self.picture, self.picture_um_per_px, self._by = picture, by * um_per_px, by
        self.texture: Texture = texture_of(self.grey, max(um_per_px, WORKING_UM_PER_PX))

    @property
    def area_mm2(self) -> float:
        """Of the part that can be screened."""
        return self.width * self.height * (self.um_per_px / 1000) ** 2

    def at(self, um_per_px: float) -> Pixels:
        factor = self.um_per_px / um_per_px
        ready = self.picture if reduction_for(factor) == self._by else None
        return rescale(self.pixels, factor, ready)
