"""The part of a frame that is lit and unmarked, and the frame with the rest painted over."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from edge.imaging.pixels import Pixels, Plane, Region
from edge.imaging.scaling import reduced
from edge.imaging.stamps import find_stamps
from edge.imaging.surround import light_of, may_have_surround

MAP_SIDE_PX = 400
# With less left, it is a page or a screen, and is judged whole.
MIN_UNMARKED_SHARE = 0.7
# The paint fades in over about this distance, since an edge would pass for sharp focus.
FADE_UM = 1.0


@dataclass(frozen=True, eq=False)
class LitPart:
    """`light` has, for each square of `by` pixels, its share of the light: 0 if it is left out."""

    light: np.ndarray
    by: int

    @property
    def share(self) -> float:
        return float((self.light > 0).mean())

    def mask(self, shape: tuple[int, ...]) -> np.ndarray:
        """True within the part, for a picture of the frame at any size."""
        inside = (self.light > 0).view(np.uint8)
        return np.asarray(
            cv2.resize(inside, shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT) > 0
        )

    def holds(self, points: np.ndarray) -> np.ndarray:
        """For each x, y in the frame's pixels, (n, 2)."""
        x, y = (points // self.by).T
        return np.asarray(self.light[y, x] > 0)

    def cleaned(self, pixels: Pixels, um_per_px: float) -> Pixels:
        """With a soft rim brightened, and the part's own colours spread smoothly over the rest."""
        inside = (self.light > 0).astype(np.float32)
        light = _spread(self.light[..., None], inside)
        paint = _spread(reduced(pixels, self.by) / light, inside)
        faded = cv2.GaussianBlur(inside, (0, 0), max(FADE_UM / um_per_px / self.by, 0.5))
        kept = (2 * faded - 1).clip(0, 1) ** 2 * inside

        def full_size(values: np.ndarray) -> Plane:
            levels = np.rint(values).clip(0, 255).astype(np.uint8)
            grown = cv2.resize(levels, None, None, self.by, self.by, cv2.INTER_LINEAR)
            return np.asarray(grown[: pixels.shape[0], : pixels.shape[1]])

        # A colour at a time and in whole numbers, to spare memory.
        gain, cleaned = full_size(100 * kept / light[..., 0]), np.empty_like(pixels)
        for colour in range(3):
            own = cv2.multiply(cv2.extractChannel(pixels, colour), gain, scale=0.01)
            cleaned[..., colour] = cv2.add(own, full_size(paint[..., colour] * (1 - kept)))
        return cleaned


def _spread(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """`values` (rows, columns, channels) where `known` is 1, and elsewhere the nearest's mean."""
    if known.min() > 0:
        return values
    half = tuple((side + 1) // 2 for side in known.shape[::-1])
    weights, sums = (
        cv2.resize(each, half, interpolation=cv2.INTER_AREA).reshape(*half[::-1], -1)
        for each in (known, values * known[..., None])
    )
    coarse = _spread(sums / weights.clip(1e-9), (weights[..., 0] > 0).astype(np.float32))
    around = cv2.resize(coarse, known.shape[::-1]).reshape(values.shape)
    return np.where(known[..., None] > 0, values, around)


def find_lit_part(pixels: Pixels) -> LitPart | None:
    """None if it is the whole frame."""
    by = math.ceil(max(pixels.shape) / MAP_SIDE_PX)
    light = light_of(reduced(pixels, by)) if may_have_surround(pixels) else None
    stamps = find_stamps(pixels)
    if light is None and not stamps:
        return None
    if light is None:
        light = np.ones([math.ceil(side / by) for side in pixels.shape[:2]], np.float32)
    unmarked = light.copy()
    for left, top, right, bottom in stamps:
        unmarked[top // by : math.ceil(bottom / by), left // by : math.ceil(right / by)] = 0
    if np.count_nonzero(unmarked) >= MIN_UNMARKED_SHARE * np.count_nonzero(light):
        light = unmarked
    return LitPart(light, by) if light.any() and not light.all() else None


def lit_rectangle(pixels: Pixels) -> Region:
    """The largest that lies within an eyepiece's circle, or the whole frame if it shows none."""
    by = math.ceil(max(pixels.shape) / MAP_SIDE_PX)
    light = light_of(reduced(pixels, by)) if may_have_surround(pixels) else None
    if light is None or not light.any():
        return Region(0, 0, pixels.shape[1], pixels.shape[0])
    # The lit part is convex, so two rows decide how wide a rectangle between them can be.
    lit, rows = light > 0, np.arange(len(light))
    lefts = lit.argmax(axis=1)
    rights = (lit.shape[1] - lit[:, ::-1].argmax(axis=1)) * lit.any(axis=1)
    left, right = np.maximum.outer(lefts, lefts), np.minimum.outer(rights, rights)
    areas = (right - left).clip(0) * (rows + 1 - rows[:, None])
    top, last = np.unravel_index(areas.argmax(), areas.shape)
    x, y = int(left[top, last] * by), int(top * by)
    ends = np.minimum([right[top, last] * by, (last + 1) * by], pixels.shape[1::-1]).tolist()
    return Region(x, y, ends[0] - x, ends[1] - y)
