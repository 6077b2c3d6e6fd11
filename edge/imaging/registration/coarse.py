"""Matching two frames by their coarse pattern, which outlasts blur, glare and another objective.

Landmarks need sharp nuclei, and so cannot tell where a rejected frame lies.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from edge.imaging.pixels import Plane

# The pattern lies between these two blurs, in µm: about a nucleus, and about a cell.
FINE_UM, BROAD_UM = 4.0, 12.0
UM_PER_PX = 4.0
# A large frame is compared at a coarser scale, which bounds the work.
MAX_SIDE_PX = 256
# Less of an overlap than this, of the smaller frame, matches by chance.
MIN_SHARED = 0.25
# The correlation must reach the first, and over few pixels, the second divided by their root.
MIN_CORRELATION, CHANCE = 0.8, 22.0
# A pattern is not one speck: it is spread as evenly as if it filled so many pixels.
MIN_SPREAD_PX = 40


@dataclass(frozen=True)
class Box:
    """A part of a frame, in shares of its width and height."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def area(self) -> float:
        return (self.right - self.left) * (self.bottom - self.top)


class Pattern:
    """Of a grey picture at `um_per_px`."""

    def __init__(self, grey: Plane, um_per_px: float) -> None:
        factor = min(1.0, 2 * um_per_px / UM_PER_PX, 2 * MAX_SIDE_PX / max(grey.shape))
        size = [max(1, round(side * factor)) for side in grey.shape[::-1]]
        small = cv2.resize(grey, size, interpolation=cv2.INTER_AREA)
        self._density = -np.log(small.astype(np.float32) + 16)
        self.size_um = np.multiply(grey.shape[::-1], um_per_px)

    def band(self, um_per_px: float, zoom: float = 1.0) -> np.ndarray:
        """As if the frame were `zoom` times as wide as its scale says."""
        size = np.maximum(np.rint(self.size_um * zoom / um_per_px), 1).astype(int).tolist()
        density = cv2.resize(self._density, size, interpolation=cv2.INTER_AREA)
        fine, broad = (
            cv2.GaussianBlur(density, (0, 0), um / UM_PER_PX) for um in (FINE_UM, BROAD_UM)
        )
        return np.asarray(fine - broad, np.float32)


def covered_part(frame: Pattern, by: Pattern, zooms: Iterable[float] = (1.0,)) -> Box | None:
    """The part of `frame` that `by` shows too, if `frame` is at any of these `zooms`."""
    for zoom in zooms:
        um_per_px = max(UM_PER_PX, max(*frame.size_um * zoom, *by.size_um) / MAX_SIDE_PX)
        if box := _overlap(frame.band(um_per_px, zoom), by.band(um_per_px)):
            return box
    return None


@dataclass(frozen=True, eq=False)
class Shifts:
    """Every way in which b can lie on a. At row y and column x, b's corner is at `down[y]` and
    `across[x]` of a, and they have `shared` pixels, with this `correlation` and `energy`."""

    down: np.ndarray
    across: np.ndarray
    shared: np.ndarray
    correlation: np.ndarray
    energy: np.ndarray


def every_shift(a: np.ndarray, b: np.ndarray, least_share: float = 0.0) -> Shifts:
    """Or only those by which they share at least so much of b's width and height."""
    (rows, columns), (high, wide) = a.shape, b.shape
    above, beside = (side - max(1, round(least_share * side)) for side in b.shape)
    padded = cv2.copyMakeBorder(a, above, above, beside, beside, cv2.BORDER_CONSTANT)
    products = cv2.matchTemplate(padded, b, cv2.TM_CCORR)
    down, across = np.arange(len(products)) - above, np.arange(products.shape[1]) - beside
    in_a = (
        down.clip(0),
        (down + high).clip(0, rows),
        across.clip(0),
        (across + wide).clip(0, columns),
    )
    in_b = in_a[0] - down, in_a[1] - down, in_a[2] - across, in_a[3] - across
    shared = np.outer(in_a[1] - in_a[0], in_a[3] - in_a[2])
    energy = np.sqrt(_sums(a * a, *in_a) * _sums(b * b, *in_b) + 1e-9)
    return Shifts(down, across, shared, products / energy, energy)


def _overlap(a: np.ndarray, b: np.ndarray) -> Box | None:
    (rows, columns), shifts = a.shape, every_shift(a, b)
    margin = shifts.correlation - np.maximum(MIN_CORRELATION, CHANCE / np.sqrt(shifts.shared))
    margin[shifts.shared < MIN_SHARED * min(a.size, b.size)] = -1
    y, x = np.unravel_index(margin.argmax(), margin.shape)
    top, bottom = np.clip([shifts.down[y], shifts.down[y] + len(b)], 0, rows)
    left, right = np.clip([shifts.across[x], shifts.across[x] + b.shape[1]], 0, columns)
    energy = a[top:bottom, left:right].astype(float) ** 2
    if margin[y, x] < 0 or energy.sum() ** 2 <= MIN_SPREAD_PX * (energy**2).sum():
        return None
    shares = (left / columns, top / rows, right / columns, bottom / rows)
    return Box(*(round(float(share), 3) for share in shares))


def _sums(
    values: np.ndarray, top: np.ndarray, bottom: np.ndarray, left: np.ndarray, right: np.ndarray
) -> np.ndarray:
    """Over each rectangle that the rows and columns make."""
    running = cv2.integral(values, sdepth=cv2.CV_64F)
    bands = running[bottom] - running[top]
    return np.asarray((bands[:, right] - bands[:, left]).clip(0))
