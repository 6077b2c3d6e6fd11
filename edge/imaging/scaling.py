"""Scales, and resizing pictures between them. Training and the rig share these functions.

Interpolation is Pillow's antialiased bilinear, on which bundles are trained and self-tested. OpenCV
has no such filter, and its nearest ones change pixels by tens of levels, and so change scores.
"""

import math

import cv2
import numpy as np
from PIL import Image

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
    # Pillow takes as long to gather a crop's rows as to resize it.
    picture = Image.fromarray(np.ascontiguousarray(pixels))
    return np.asarray(picture.resize((width, height), Image.Resampling.BILINEAR))


def reduced(pixels: Pixels | Plane, by: int) -> Pixels | Plane:
    """The mean of each square of `by` pixels a side, which costs a fraction of a resize."""
    if by == 1:
        return pixels
    down, across = (1 / min(by, side) for side in pixels.shape[:2])
    means = cv2.resize(pixels, None, None, across, down, cv2.INTER_AREA)
    # OpenCV drops a last row or column that is under half filled, which would stretch the rest.
    below, after = (math.ceil(pixels.shape[axis] / by) - means.shape[axis] for axis in (0, 1))
    return np.asarray(cv2.copyMakeBorder(means, 0, below, 0, after, cv2.BORDER_REPLICATE))


def reduction_for(factor: float) -> int:
    """The whole number by which `rescale` reduces a picture, before it interpolates."""
    return max(1, int(MAX_OVERSHOOT / factor))


def rescale(pixels: Pixels, factor: float, ready: Pixels | None = None) -> Pixels:
    """`ready` spares work: it is these pixels, already reduced by `reduction_for(factor)`."""
    height, width = pixels.shape[:2]
    size = (max(1, round(width * factor)), max(1, round(height * factor)))
    by = reduction_for(factor)
    picture = reduced(pixels, by) if ready is None else ready
    if picture.shape[1::-1] == size:
        return picture
    # A colour at a time: all at once, Pillow would hold two more copies of a large frame.
    planes = (cv2.extractChannel(picture, colour) for colour in range(3))
    resized = [_interpolated(plane, size, width / by, height / by) for plane in planes]
    return np.asarray(cv2.merge(resized))


def shrink(grey: Plane, factor: float) -> Plane:
    """By exactly `factor`, if under 1. `rescale` rounds the size, which stretches a frame."""
    if factor >= 1:
        return grey
    height, width = (max(1, int(side * factor)) for side in grey.shape)
    if factor == 0.5:
        return reduced(grey, 2)[:height, :width]
    return _interpolated(grey, (width, height), width / factor, height / factor)


def _interpolated(plane: np.ndarray, size: tuple[int, int], right: float, bottom: float) -> Plane:
    """One channel as far as `right` and `bottom`, at this width and height."""
    box = (0, 0, min(right, plane.shape[1]), min(bottom, plane.shape[0]))
    return np.asarray(Image.fromarray(plane).resize(size, Image.Resampling.BILINEAR, box))
