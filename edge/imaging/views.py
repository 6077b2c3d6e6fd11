"""A frame at each scale at which it is worked on, so that its full size is gone through once."""

import math
from functools import cached_property

import cv2
import numpy as np

from edge.imaging.lit_part import find_lit_part
from edge.imaging.pixels import Pixels
from edge.imaging.registration.texture import Texture, texture_of
from edge.imaging.scaling import reduced, reduction_for, rescale, shrink
from edge.imaging.smear_network import Appearance, appearance_of
from edge.imaging.stain import measure_stain

# Chromatin can be read down to about this scale. Frames are checked at exactly this one, so that
# the thresholds hold for every camera.
WORKING_UM_PER_PX = 0.5
# No screen shows more, and it bounds the memory that a very large frame takes.
MAX_SIDE_PX = 2400
SAMPLES = 10_000
# The texture's filter sees so far past the edge of the lit part.
TEXTURE_RIM_PX = 2


class Views:
    """`pixels` and `picture` show the frame as it was captured, and the others only its `lit_part`.

    `cleaned` is `pixels` with any surround and stamps painted over, and `texture` is 0 there.
    `grey` is at the working scale, unless the frame itself is coarser. `picture` is the frame
    reduced by a whole number, to `picture_um_per_px`. That is no coarser than `grey`, unless it
    would be too large.
    """

    def __init__(self, pixels: Pixels, um_per_px: float) -> None:
        self.pixels, self.um_per_px = pixels, um_per_px
        self.height, self.width = pixels.shape[:2]
        self.lit_part = part = find_lit_part(pixels)
        self.cleaned = part.cleaned(pixels, um_per_px) if part else pixels
        by = max(1, int(WORKING_UM_PER_PX / um_per_px))
        working = reduced(self.cleaned, by)
        self.grey = shrink(
            np.asarray(cv2.cvtColor(working, cv2.COLOR_RGB2GRAY), np.uint8),
            by * um_per_px / WORKING_UM_PER_PX,
        )
        if max(working.shape) > MAX_SIDE_PX:
            by = math.ceil(max(self.width, self.height) / MAX_SIDE_PX)
        elif not part:
            self.picture = working
        self.picture_um_per_px, self._by = by * um_per_px, by
        self.texture: Texture = texture_of(self.grey, max(um_per_px, WORKING_UM_PER_PX))
        if part:
            rim = np.ones((2 * TEXTURE_RIM_PX + 1,) * 2, np.uint8)
            self.texture[cv2.erode(part.mask(self.texture.shape).view(np.uint8), rim) == 0] = 0

    @cached_property
    def picture(self) -> Pixels:
        return reduced(self.pixels, self._by)

    @property
    def size_um(self) -> complex:
        """Its width and height, as x + iy."""
        return complex(self.width, self.height) * self.um_per_px

    @property
    def area_mm2(self) -> float:
        """Of the part that can be screened."""
        share: float = self.lit_part.share if self.lit_part else 1
        return float(share * self.width * self.height * (self.um_per_px / 1000) ** 2)

    @cached_property
    def sample(self) -> Pixels:
        """Some thousands of pixels, from all over the lit part."""
        step = max(1, round(math.sqrt(self.width * self.height / SAMPLES)))
        return self.within_lit_part(np.ascontiguousarray(self.cleaned[::step, ::step]))

    @cached_property
    def appearance(self) -> Appearance:
        stain = measure_stain(self.sample)
        return appearance_of(self.cleaned, self.um_per_px, self.texture, stain)

    def to_edge_um(self, points: np.ndarray) -> np.ndarray:
        """From each x, y in its pixels, (n, 2), to where its picture ends. Below 0 outside it."""
        to_edge = np.minimum(points, (self.width, self.height) - points).min(axis=1)
        if part := self.lit_part:
            lit = cv2.distanceTransform((part.light > 0).view(np.uint8), cv2.DIST_L2, 3)
            x, y = (points // part.by).astype(int).clip(0, np.subtract(lit.shape[::-1], 1)).T
            to_edge = np.minimum(to_edge, np.where(lit[y, x] > 0, lit[y, x] * part.by, -np.inf))
        return np.asarray(to_edge * self.um_per_px)

    def within_lit_part(self, picture: np.ndarray) -> np.ndarray:
        """Those pixels of a picture of the frame, at any size. Unless that is all, as a column."""
        inside = self.lit_part.mask(picture.shape) if self.lit_part else None
        return picture if inside is None or not inside.any() else picture[inside][:, None]

    def at(self, um_per_px: float) -> Pixels:
        """As it was captured."""
        factor = self.um_per_px / um_per_px
        ready = self.picture if reduction_for(factor) == self._by else None
        return rescale(self.pixels, factor, ready)

    def cleaned_at(self, um_per_px: float) -> Pixels:
        if self.lit_part is None:
            return self.at(um_per_px)
        return rescale(self.cleaned, self.um_per_px / um_per_px)
