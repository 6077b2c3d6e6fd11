"""Cropping. Training and the rig both cut their cells with these functions."""

import numpy as np

from edge.imaging.decoding import Pixels
from edge.imaging.scaling import known_scale


def _mirrored(start: int, count: int, length: int) -> list[slice]:
    """The stretches, forwards and backwards, of which that part of a mirrored axis is made."""
    stretches = []
    while count > 0:
        lap, at = divmod(start, length)
        size = min(count, length - at)
        backwards = slice(-1 - at, -1 - at - size, -1)
        stretches.append(backwards if lap % 2 else slice(at, at + size))
        start, count = start + size, count - size
    return stretches


def window(pixels: Pixels, left: int, top: int, width: int, height: int) -> Pixels:
    """A rectangle of the picture, mirrored wherever it reaches past an edge."""
    rows, columns = pixels.shape[:2]
    if 0 <= left <= columns - width and 0 <= top <= rows - height:
        return pixels[top : top + height, left : left + width]
    across = _mirrored(left, width, columns)
    return np.vstack(
        [
            np.hstack([pixels[down, part] for part in across])
            for down in _mirrored(top, height, rows)
        ]
    )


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
