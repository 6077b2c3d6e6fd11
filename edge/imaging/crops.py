"""Cropping. Training and the rig both cut their cells with these functions."""

import cv2
import numpy as np

from edge.imaging.pixels import Pixels
from edge.imaging.rescaled import Rescaled
from edge.imaging.scaling import known_scale


def window(pixels: Pixels | Rescaled, left: int, top: int, width: int, height: int) -> Pixels:
    """A rectangle of the picture, mirrored wherever it reaches past an edge."""
    rows, columns = pixels.shape[:2]
    above, below = max(0, -top), max(0, top + height - rows)
    before, after = max(0, -left), max(0, left + width - columns)
    # Only what the rectangle shows, directly or in the mirror, is copied.
    y, x = max(0, min(top, rows - below)), max(0, min(left, columns - after))
    part = pixels[y : max(top + height, above), x : max(left + width, before)]
    if above or below or before or after:
        part = np.asarray(cv2.copyMakeBorder(part, above, below, before, after, cv2.BORDER_REFLECT))
    return part[top + above - y :, left + before - x :][:height, :width]


def crop_nucleus(pixels: Pixels, x: int, y: int, crop_um: float, um_per_px: float) -> Pixels:
    """A square of `crop_um` a side around a nucleus, at the picture's own resolution."""
    side = max(1, round(crop_um / um_per_px))
    return window(pixels, x - side // 2, y - side // 2, side, side)


def crop_single_cell(pixels: Pixels, crop_um: float | None, um_per_px: float | None) -> Pixels:
    """What the members see of a single-cell image: its middle, or all of it with no `crop_um`."""
    if crop_um is None:
        return pixels
    height, width = pixels.shape[:2]
    return crop_nucleus(pixels, width // 2, height // 2, crop_um, known_scale(um_per_px))
