"""Whether a frame is fit to screen, and if not, why. `benchmarks/frame_checks.py` measures it."""

import math
from collections.abc import Callable
from functools import cache
from weakref import WeakKeyDictionary

import cv2
import numpy as np

from edge.base.faults import MAX_OBSCURED_SHARE, FrameFault
from edge.imaging.empty_glass import is_empty_glass
from edge.imaging.registration.texture import Texture
from edge.imaging.views import Views

MIN_SIDE_UM = 16
# Grey levels. The dimmest real fields have a white of 99, and are screened well at half of that.
MIN_WHITE = 60
# Real fields can have as much clipped glass, but then they have darker nuclei.
MAX_CLIPPED_SHARE, WASHED_OUT = 0.6, 110
# What is opaque has under this share of white, and under this mean depth of texture. The edges of
# a blot have detail, so less of the field need be opaque than is obscured.
OPAQUE_SHARE, MIN_DETAIL, MAX_OPAQUE_SHARE = 0.4, 2.0, 0.6
# In optical density, between neighbouring pixels. A sensor's own noise stays under it.
MAX_SENSOR_GRAIN = 0.08
# A nucleus covers more texture pixels than this, and in real fields is deeper than 15.
NUCLEUS_PX, MIN_DEPTH = 12, 8
# `sharpness` is 0.27 for a featureless blur. Under this, a frame is soft and needs a crisp edge.
MIN_SHARPNESS = 0.4
# The high-grade signs of CRIC's fields fall with any blur, and at 1 µm most are gone. That gives
# 0.40. The limit can go no higher: the softest real fields that are in focus give 0.43.
MIN_CRISPNESS = 0.41
# Soft real fields are up to 1.32 times as sharp one way as another, and shaken ones 1.36 or more.
MAX_LOPSIDEDNESS = 1.4
# So crisp an edge in a soft frame may be an unnoticed stamp's, in this share at its top or bottom.
MAX_LENS_CRISPNESS, STAMP_MARGIN = 0.55, 0.15
# The network's logit. Where it is in doubt, purple nuclei add to it, and straight edges take away.
MIN_SMEAR, PURPLE_WEIGHT, SQUARE_WEIGHT = 0.5, 8, 20
# Haematoxylin absorbs more green than blue, by 0.3 of its depth or more in half of real fields.
PURPLENESS_RANGE = (-0.1, 0.3)
# Cells have no preferred direction, and streaked smears reach this. Print and screens pass 0.5.
USUAL_SQUARENESS, PRINT_SQUARENESS = 0.25, 0.4
# With less of the frame as deep as a nucleus, its few edges may line up by chance.
FEW_EDGES_SHARE = 0.02
# Enough places to measure on, which bounds the work for a very large frame.
SAMPLES = 80_000
_DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))

_DENSITY = np.log(271 / (np.arange(256) + 16)).astype(np.float32)
_THIRDS = np.full(3, 1 / 3, np.float32)
_MEASURED: WeakKeyDictionary[Views, list[float]] = WeakKeyDictionary()


def _density(levels: np.ndarray) -> np.ndarray:
    return cv2.LUT(levels, _DENSITY)


def _stride(values: np.ndarray, samples: int) -> int:
    return max(1, round(math.sqrt(values.size / samples)))


def _grid(values: np.ndarray, rim: int, samples: int) -> Callable[[int, int], np.ndarray]:
    """An even grid of about so many samples, that can be moved down and across by up to `rim`."""
    stride = _stride(values, samples)
    bottom, right = (side - rim for side in values.shape)
    return lambda y, x: values[rim + y : bottom + y : stride, rim + x : right + x : stride]


def sharpness(grey: np.ndarray) -> float:
    """The steepest steps in density over 1 µm, as a share of the steepest over 4 µm.

    It is taken in the worst of four directions, since a moving stage blurs only one.
    """
    return min(_sharpness_each_way(grey))


def _sharpness_each_way(grey: np.ndarray) -> list[float]:
    if min(grey.shape) <= 8:
        return [0.0]
    stride = _stride(grey, SAMPLES)
    rows, columns = (len(range(4, side - 4, stride)) for side in grey.shape)
    # Grids that are a whole number of strides apart have the same samples.
    samples = cache(lambda y, x: _density(grey[y::stride, x::stride]))

    def at(down: int, across: int) -> np.ndarray:
        (top, y), (left, x) = divmod(4 + down, stride), divmod(4 + across, stride)
        return np.asarray(samples(y, x)[top : top + rows, left : left + columns])

    def step(down: int, across: int) -> np.ndarray:
        return np.ravel(cv2.absdiff(at(down, across), at(-down, -across)))

    ratios = []
    for down, across in _DIRECTIONS:
        wide = step(4 * down, 4 * across)
        steep = wide[wide > wide.max() / 2]
        # The steepest half percent, or fewer in a sparse field, where the rest would be noise.
        count = max(1, min(len(wide) // 200, len(steep)))
        fine, coarse = (
            _energy(s, count) for s in (step(down, across), steep if steep.size else wide)
        )
        ratios.append(math.sqrt(fine / (coarse + 1e-9)))
    return ratios


def _energy(steps: np.ndarray, count: int) -> float:
    """The sum of the squares of so many of the greatest."""
    # Nearly always a few values hold them all, and only those need ordering.
    few = steps[steps > steps.max() / 3]
    greatest = np.partition(few if len(few) >= count else steps, -count)[-count:]
    return float(greatest @ greatest)


def crispness(grey: np.ndarray) -> float:
    """Like `sharpness`, of only the crispest strong edges: thick cells are soft even in focus."""
    if min(grey.shape) <= 8:
        return 0.0
    # The square root makes the sensor's noise the same at every level.
    levels = np.sqrt(grey + np.float32(16))
    at, ratios = _grid(levels, 4, levels.size), []
    for down, across in _DIRECTIONS:
        wide = cv2.absdiff(at(4 * down, 4 * across), at(-4 * down, -4 * across))
        wide = cv2.dilate(wide, np.ones((7, 7), np.uint8))
        strong = wide >= np.quantile(wide[::3, ::3], 0.995) / 2
        fine = cv2.absdiff(at(down, across), at(-down, -across))
        ratios.append(float(np.quantile(fine[strong] / (wide[strong] + 1e-6), 0.995)))
    return min(ratios)


def focus_of(views: Views) -> float:
    """Its `sharpness`, which costs nothing once the frame has been checked."""
    return min(_sharpness_of(views))


def _sharpness_of(views: Views) -> list[float]:
    if (ways := _MEASURED.get(views)) is None:
        ways = _MEASURED[views] = _sharpness_each_way(views.grey)
    return ways


def is_blurred(grey: np.ndarray) -> bool:
    return _is_blurred(grey, _sharpness_each_way(grey))


def _is_blurred(grey: np.ndarray, ways: list[float]) -> bool:
    if min(ways) >= MIN_SHARPNESS:
        return False
    if max(ways) > MAX_LOPSIDEDNESS * min(ways):
        return True
    if (crisp := crispness(grey)) > MAX_LENS_CRISPNESS:
        margin = round(STAMP_MARGIN * len(grey))
        crisp = crispness(grey[margin : len(grey) - margin])
    return crisp < MIN_CRISPNESS


def is_blank(texture: Texture) -> bool:
    """Whether it shows nothing like a nucleus. A smear that is far out of focus shows none."""
    return bool(np.count_nonzero(texture >= MIN_DEPTH) < NUCLEUS_PX)


def _is_grainy(grey: np.ndarray) -> bool:
    lines = _density(grey[:: max(1, grey.size // SAMPLES)])
    return bool(abs(np.diff(lines)).mean() > MAX_SENSOR_GRAIN)


def _is_obscured(views: Views, white: float) -> bool:
    """Under ink or a clot. A thick cluster is as dark, but has detail."""
    dark = np.mean(views.sample @ _THIRDS < OPAQUE_SHARE * white)
    if dark <= MAX_OBSCURED_SHARE:
        return False
    detail = cv2.blur(np.abs(views.texture, dtype=np.float32), (9, 9))
    grey = cv2.resize(views.grey, detail.shape[::-1], interpolation=cv2.INTER_AREA)
    opaque = (grey < OPAQUE_SHARE * white) & (detail < MIN_DETAIL)
    return bool(views.within_lit_part(opaque).mean() > MAX_OPAQUE_SHARE)


def _squareness(texture: Texture) -> float:
    at = _grid(texture, 1, SAMPLES)
    x, y = (np.subtract(at(*to), at(-to[0], -to[1]), dtype=np.float32) for to in _DIRECTIONS[:2])
    # Four times a slope's angle is the same for all four sides of a rectangle.
    cosine, sine, weight = x * x - y * y, 2 * x * y, x * x + y * y + 1e-6
    aligned = ((cosine * cosine - sine * sine) / weight).sum(), 2 * (cosine * sine / weight).sum()
    return math.hypot(*aligned) / float(weight.sum() + 1e-6)


def _purpleness(views: Views) -> float:
    """Of the darkest spots."""
    texture = views.texture
    if texture.size > views.picture.size / 3:  # The picture of a very large frame is reduced.
        texture = texture[::2, ::2]
    colours = cv2.resize(views.picture, texture.shape[::-1], interpolation=cv2.INTER_AREA)
    clear = np.quantile(_density(views.sample), 0.03, axis=(0, 1))
    darkest = texture >= max(np.quantile(texture, 0.995), texture.max() / 3)
    stain = _density(colours[darkest]) - clear
    return float(np.median((stain[:, 1] - stain[:, 2]) / stain.mean(axis=1).clip(0.01)))


def _is_smear(views: Views) -> bool:
    if views.appearance.is_plain:
        return True
    purple = PURPLE_WEIGHT * np.clip(_purpleness(views), *PURPLENESS_RANGE)
    square = SQUARE_WEIGHT * max(0, _squareness(views.texture) - USUAL_SQUARENESS)
    square *= min(1, float(np.mean(views.texture >= MIN_DEPTH)) / FEW_EDGES_SHARE)
    return bool(views.appearance.smear + purple - square >= MIN_SMEAR)


def is_print_or_noise(views: Views) -> bool:
    is_noise = is_blank(views.texture) and _is_grainy(views.grey)
    return is_noise or _squareness(views.texture) > PRINT_SQUARENESS


def check_frame(views: Views) -> FrameFault | None:
    """The frame's first fault, or None if it has none. Only empty glass is BLANK."""
    side_px = min(views.width, views.height)
    if min(side_px, side_px * views.um_per_px) < MIN_SIDE_UM:
        return FrameFault.TOO_SMALL
    white = float(np.quantile(views.sample[..., 1], 0.99))
    if white < MIN_WHITE:
        return FrameFault.DARK
    if _is_obscured(views, white):
        return FrameFault.OBSCURED
    is_empty, has_no_nuclei = is_empty_glass(views), is_blank(views.texture)
    if (is_empty or has_no_nuclei) and _is_grainy(views.grey):
        return FrameFault.NOT_A_SMEAR
    if is_empty:
        return FrameFault.BLANK
    if np.mean(views.sample >= 254) > MAX_CLIPPED_SHARE and views.grey.min() > WASHED_OUT:
        return FrameFault.TOO_BRIGHT
    if has_no_nuclei or _is_blurred(views.grey, _sharpness_of(views)):
        return FrameFault.BLURRED
    return None if _is_smear(views) else FrameFault.NOT_A_SMEAR
