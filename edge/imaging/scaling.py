"""Scales, and resizing pictures between them. Training and the rig share these functions.

Interpolation is antialiased bilinear, to within a level or two of Pillow's and several times as
fast. OpenCV's own filters differ from that by tens of levels, and so would change scores.
"""

import math
from functools import lru_cache

import cv2
import numpy as np

from edge.base.errors import CallError
from edge.base.i18n import N_
from edge.imaging.pixels import Pixels, Plane

# From a 100x objective on a dense sensor to the coarsest scale at which a nucleus of 8 µm still
# covers a few pixels. Anything outside is a slip, such as nanometres or pixels per µm.
MIN_UM_PER_PX = 0.02
MAX_UM_PER_PX = 2.0
# Rounding and a micrometer's own error stay well within this. Two objectives differ by far more.
SCALE_TOLERANCE = 0.05
# Reducing by a whole number may overshoot a scale by so much, to be made up by enlarging.
MAX_OVERSHOOT = 1.1
UNKNOWN_SCALE = N_(
    "The scale is unknown and is never guessed: give the micrometres per pixel with --um-per-px."
)


def known_scale(um_per_px: float | None) -> float:
    """The scale, if it is given and plausible. Nuclear size is the main sign of disease."""
    if um_per_px is None:
        raise CallError(UNKNOWN_SCALE)
    if not MIN_UM_PER_PX <= um_per_px <= MAX_UM_PER_PX:
        raise CallError(
            f"--um-per-px must be between {MIN_UM_PER_PX:g} and {MAX_UM_PER_PX:g} micrometres"
            f" per pixel, not {um_per_px:g}."
        )
    return um_per_px


def resize(pixels: Pixels, width: int, height: int) -> Pixels:
    if pixels.shape[:2] == (height, width):
        return pixels
    return _interpolated(pixels, (width, height), width / pixels.shape[1], height / len(pixels))


def reduced(pixels: Pixels | Plane, by: int) -> Pixels | Plane:
    """The mean of each square of `by` pixels a side, which costs a fraction of a resize."""
    if by == 1:
        return pixels
    if by in (4, 6):  # Halving is far quicker. Each time it rounds up by an eighth of a level.
        return reduced(reduced(pixels, 2), by // 2)
    down, across = (1 / min(by, side) for side in pixels.shape[:2])
    means = cv2.resize(pixels, None, None, across, down, cv2.INTER_AREA)
    # OpenCV drops a last row or column that is under half filled, which would stretch the rest.
    below, after = (math.ceil(pixels.shape[axis] / by) - means.shape[axis] for axis in (0, 1))
    if below or after:
        means = cv2.copyMakeBorder(means, 0, below, 0, after, cv2.BORDER_REPLICATE)
    return np.asarray(means)


def reduction_for(factor: float) -> int:
    """The whole number by which `rescale` reduces a picture, before it interpolates."""
    return max(1, int(MAX_OVERSHOOT / factor))


def rescale(pixels: Pixels, factor: float, ready: Pixels | None = None) -> Pixels:
    """`ready` spares work: it is these pixels, already reduced by `reduction_for(factor)`."""
    height, width = pixels.shape[:2]
    size = (max(1, round(width * factor)), max(1, round(height * factor)))
    by = reduction_for(factor)
    picture = reduced(pixels, by) if ready is None else ready
    # An odd last row or column is left out, where stretching the rest would only blur it.
    if math.isclose(factor * by, 1) or picture.shape[1::-1] == size:
        return picture[: size[1], : size[0]]
    return _interpolated(picture, size, size[0] * by / width, size[1] * by / height)


def shrink(grey: Plane, factor: float) -> Plane:
    """By exactly `factor`, if under 1. `rescale` rounds the size, which stretches a frame."""
    if factor >= 1:
        return grey
    height, width = (max(1, int(side * factor)) for side in grey.shape)
    if factor == 0.5:
        return reduced(grey, 2)[:height, :width]
    return _interpolated(grey, (width, height), factor, factor)


@lru_cache(64)
def _tent(factor: float) -> np.ndarray:
    """The blur that, with bilinear sampling, makes a tent two of the new pixels wide."""
    step = max(1, 1 / factor)
    whole = int(step)
    offsets = abs(np.arange(-whole, whole + 1))
    narrow, wide = ((half - offsets) / half**2 for half in (whole, whole + 1))
    # Between two whole widths, the mixture that has the right variance.
    weights = narrow + (wide - narrow) * (step**2 - whole**2) / (2 * whole + 1)
    return np.trim_zeros(weights).astype(np.float32)


def antialiased(pixels: Pixels, across: float, down: float) -> Pixels:
    """Ready for bilinear sampling by these factors."""
    if min(across, down) >= 1:
        return pixels
    kernels = _tent(across), _tent(down)
    return np.asarray(cv2.sepFilter2D(pixels, -1, *kernels, borderType=cv2.BORDER_REPLICATE))


def _interpolated(pixels: Pixels, size: tuple[int, int], across: float, down: float) -> Pixels:
    """By exactly these factors, as far as this width and height."""
    ready = antialiased(pixels, across, down)
    sampled = cv2.resize(ready, None, None, across, down, cv2.INTER_LINEAR_EXACT)
    return np.asarray(sampled[: size[1], : size[0]])
