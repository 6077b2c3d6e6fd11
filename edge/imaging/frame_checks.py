"""Whether a frame is fit to screen, and if not, why.

Each threshold lies outside the range of the real fields of three laboratories (CRIC, SIPaKMeD and
Mendeley LBC), or at its very end. `benchmarks/sweep.py` counts how many of them are rejected.
"""

import math
from collections.abc import Callable

import cv2
import numpy as np

from edge.base.faults import MAX_OBSCURED_SHARE, FrameFault
from edge.imaging.decoding import Pixels
from edge.imaging.registration.texture import Texture
from edge.imaging.scaling import reduced
from edge.imaging.views import Views

MIN_SIDE_UM = 16
# Grey levels. The brightest quarter of a real field is above 120.
MIN_WHITE = 100
OPAQUE_BELOW = 90
# A nucleus covers more texture pixels than this, and in real fields is deeper than 16.
NUCLEUS_PX, MIN_DEPTH = 12, 8
# A featureless blur gives 0.27, CRIC 0.5 to 0.7, and CRIC defocused by 1 µm about 0.35. The softest
# twentieth of the other two falls under it as well.
MIN_SHARPNESS = 0.36
# Neighbouring pixels of a smear differ by under 0.45 of what those 4 µm apart do; those of noise
# and print by over 0.8. A sensor's own noise stays under `MAX_SENSOR_GRAIN` in optical density.
MAX_GRAIN_RATIO, MAX_SENSOR_GRAIN = 0.55, 0.04
# A smear is dark spots on a pale background, with a skewness from 0.4. In a scene, light and dark
# detail are about as common.
MIN_SKEWNESS = 0.25
# Cells have no preferred direction, and streaked smears reach 0.25. Print and screens pass 0.5.
MAX_SQUARENESS = 0.4
# Nuclei are round, or at least purple: haematoxylin absorbs more green than blue. Of round spots,
# dark ones outweigh light ones by 3 in nine real fields of ten, and as many have a purpleness of
# 0.15. A landscape has neither.
MIN_ROUNDNESS, MIN_PURPLENESS = 3.0, 0.15
# Enough places to measure on, which bounds the work for a very large frame.
SAMPLES = 80_000
# Means need fewer than extremes do.
SAMPLES_OF_A_MEAN = 20_000

_DENSITY = np.log(271 / (np.arange(256) + 16)).astype(np.float32)


def _density(levels: np.ndarray) -> np.ndarray:
    return cv2.LUT(levels, _DENSITY)


def _grid(values: np.ndarray, rim: int, samples: int) -> Callable[[int, int], np.ndarray]:
    """An even grid of about so many samples, that can be moved down and across by up to `rim`."""
    stride = max(1, round(math.sqrt(values.size / samples)))
    bottom, right = (side - rim for side in values.shape)
    return lambda y, x: values[rim + y : bottom + y : stride, rim + x : right + x : stride]


def sharpness(grey: np.ndarray) -> float:
    """The steepest steps in density over 1 µm, as a share of the steepest over 4 µm.

    It is taken in the worst of four directions, since a moving stage blurs only one.
    """
    if min(grey.shape) <= 8:
        return 0.0
    at = _grid(grey, 4, SAMPLES)

    def step(down: int, across: int) -> np.ndarray:
        rise = _density(at(down, across)) - _density(at(-down, -across))
        return np.ravel(np.square(rise, out=rise))

    ratios = []
    for down, across in ((0, 1), (1, 0), (1, 1), (1, -1)):
        wide = step(4 * down, 4 * across)
        # The steepest half percent, or fewer in a sparse field, where the rest would be noise.
        count = max(1, min(len(wide) // 200, int(np.count_nonzero(wide > wide.max() / 4))))
        fine, coarse = (_sum_of_greatest(steps, count) for steps in (step(down, across), wide))
        ratios.append(math.sqrt(fine / (coarse + 1e-9)))
    return min(ratios)


def _sum_of_greatest(values: np.ndarray, count: int) -> float:
    # Nearly always a few values hold them all, and only those need ordering.
    few = values[values > values.max() / 8]
    return float(np.partition(few if len(few) >= count else values, -count)[-count:].sum())


def is_blank(texture: Texture) -> bool:
    return bool(np.count_nonzero(texture >= MIN_DEPTH) < NUCLEUS_PX)


def _is_grainy(grey: np.ndarray) -> bool:
    lines = _density(grey[:: max(1, grey.size // SAMPLES_OF_A_MEAN)])
    near, far = (abs(lines[:, apart:] - lines[:, :-apart]).mean() for apart in (1, 8))
    return bool(near > max(MAX_SENSOR_GRAIN, MAX_GRAIN_RATIO * far))


def _is_speckled(texture: Texture) -> bool:
    at = _grid(texture.astype(np.float32), 1, SAMPLES_OF_A_MEAN)
    depth = at(0, 0)
    energy = depth * depth
    if (energy * depth).mean() < MIN_SKEWNESS * energy.mean() ** 1.5:
        return False
    x, y = at(0, 1) - at(0, -1), at(1, 0) - at(-1, 0)
    # Four times a slope's angle is the same for all four sides of a rectangle.
    cosine, sine, weight = x * x - y * y, 2 * x * y, x * x + y * y + 1e-6
    squareness = math.hypot(
        ((cosine * cosine - sine * sine) / weight).sum(), 2 * (cosine * sine / weight).sum()
    )
    return bool(squareness < MAX_SQUARENESS * weight.sum())


def _has_round_spots(texture: Texture) -> bool:
    at = _grid(texture.astype(np.float32), 2, SAMPLES)
    twice = 2 * at(0, 0)
    xx, yy = at(0, 2) + at(0, -2) - twice, at(2, 0) + at(-2, 0) - twice
    xy = (at(2, 2) + at(-2, -2) - at(2, -2) - at(-2, 2)) / 4
    # The Hessian's determinant is positive on a spot, and nought along an edge or a line.
    spots = (xx * yy - xy * xy).clip(0) ** 2
    dark = (spots * (xx < 0)).sum()
    return bool(dark >= MIN_ROUNDNESS * (spots.sum() - dark))


def _has_purple_spots(picture: Pixels, texture: Texture) -> bool:
    colours = cv2.resize(picture, texture.shape[::-1], interpolation=cv2.INTER_AREA)
    stride = max(1, round(math.sqrt(texture.size / SAMPLES_OF_A_MEAN)))
    clear = np.quantile(_density(colours[::stride, ::stride]), 0.03, axis=(0, 1))
    stain = _density(colours[texture >= np.quantile(texture, 0.995)]) - clear
    purpleness = (stain[:, 1] - stain[:, 2]) / stain.mean(axis=1).clip(0.01)
    return bool(np.median(purpleness) >= MIN_PURPLENESS)


def check_frame(views: Views) -> FrameFault | None:
    """The frame's first fault, or None if it has none."""
    side_px, grey, texture = min(views.width, views.height), views.grey, views.texture
    if min(side_px, side_px * views.um_per_px) < MIN_SIDE_UM:
        return FrameFault.TOO_SMALL
    darker = np.bincount(reduced(grey, 4).ravel()).cumsum()
    clearest, white = darker.searchsorted(darker[-1] * np.array([MAX_OBSCURED_SHARE, 0.99]))
    if white < MIN_WHITE:
        return FrameFault.DARK
    if clearest < OPAQUE_BELOW:
        return FrameFault.OBSCURED if clearest < white / 1.5 else FrameFault.DARK
    if _is_grainy(grey):
        return FrameFault.NOT_A_SMEAR
    if is_blank(texture):
        return FrameFault.BLANK
    if sharpness(grey) < MIN_SHARPNESS:
        return FrameFault.BLURRED
    has_nuclei = _has_round_spots(texture) or _has_purple_spots(views.picture, texture)
    return None if has_nuclei and _is_speckled(texture) else FrameFault.NOT_A_SMEAR
