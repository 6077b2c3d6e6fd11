"""Finding the focus at one place, and foreseeing it at the next."""

from collections.abc import Callable

import cv2
import numpy as np

from edge.imaging.pixels import Plane

# Fine detail is gone a few µm from the focus, and the coarsest still shows the way from 100 µm.
LEVELS = 4
# A search's stride doubles, up to this, for as long as the picture gets sharper.
MAX_STRIDE_UM, MAX_PICTURES = 24.0, 24
# The best picture must have so much more detail than the worst, or there is nothing to focus on.
MIN_PEAK = 1.04
# The focus is foreseen from so many of the nearest places where it was found. They are trusted
# for a slope only as far as they lie apart by more than this.
NEAREST, SLOPE_BASE_UM = 8, 60.0
# It is foreseen no farther than this from one of them: less after each error of more than so much
# of a search's fine step, and more after any other.
TRUSTED_UM, TOLERATED_STEPS, LESS_TRUST, MORE_TRUST = (100.0, 500.0), 0.25, 0.75, 1.05


def detail(grey: Plane) -> float:
    """For comparing pictures of one place. It peaks in focus, and falls steadily either side."""
    density, total = -np.log(cv2.GaussianBlur(grey.astype(np.float32), (3, 3), 0) + 16), 0.0
    for level in range(LEVELS):
        total += float(np.mean(cv2.Laplacian(density, cv2.CV_32F) ** 2)) / 2**level
        density = cv2.pyrDown(density)
    return total


def best_focus(
    detail_at: Callable[[float], float], start: float, stride: float, fine: float, reach: float
) -> float | None:
    """The nearest height with most detail, within `reach` of 0. None if there is no such peak.

    The search begins with this `stride`, and ends once it has pictures about `fine` apart.
    """
    first = sorted({float(np.clip(start + way * stride, -reach, reach)) for way in (-1, 0, 1)})
    found = {z: detail_at(z) for z in first}
    while 1 < len(found) < MAX_PICTURES:
        heights = sorted(found)
        best = max(range(len(heights)), key=lambda at: found[heights[at]])
        z = heights[best]
        if best in (0, len(heights) - 1):
            away = z - heights[best - 1 if best else 1]
            onward = z + np.sign(away) * min(2 * abs(away), MAX_STRIDE_UM)
            if (onward := float(np.clip(onward, -reach, reach))) == z:
                return None
        else:
            around = heights[best - 1 : best + 2]
            if found[z] < MIN_PEAK * min(found.values()):
                return None
            farther = max(around, key=lambda other: abs(other - z))
            if abs(farther - z) <= 1.5 * fine:
                curve, slope, _ = np.polyfit(np.subtract(around, z), [found[h] for h in around], 2)
                return z - float(slope / (2 * curve)) if curve < 0 else z
            onward = (z + farther) / 2
        found[onward] = detail_at(onward)
    return None


class FocalSurface:
    """A smear is tilted and uneven. Places are x + iy, in the stage's µm."""

    def __init__(self) -> None:
        self._places, self._heights = np.zeros(0, complex), np.zeros(0)
        self._trusted_um = TRUSTED_UM[0]

    def add(self, at: complex, z: float) -> None:
        self._places, self._heights = np.append(self._places, at), np.append(self._heights, z)

    def is_known(self, at: complex) -> bool:
        """Whether the focus has been found near enough to be foreseen there."""
        return bool(abs(self._places - at).min(initial=np.inf) < self._trusted_um)

    def note_error(self, fine_steps: float) -> None:
        """Of a height that was foreseen. An uneven smear is focused more often."""
        factor = LESS_TRUST if fine_steps > TOLERATED_STEPS else MORE_TRUST
        self._trusted_um = float(np.clip(self._trusted_um * factor, *TRUSTED_UM))

    def height(self, at: complex, otherwise: float) -> float:
        """On the plane that fits the nearest places best."""
        if not len(self._places):
            return otherwise
        apart = self._places - at
        near = np.argpartition(abs(apart), min(NEAREST, len(apart)) - 1)[:NEAREST]
        apart, weights = apart[near], 1 / (abs(apart[near]) + SLOPE_BASE_UM) ** 2
        terms = np.column_stack([np.ones(len(near)), apart.real, apart.imag])
        terms *= (weights := np.sqrt(weights / weights.max()))[:, None]
        level = np.diag([0, SLOPE_BASE_UM**2, SLOPE_BASE_UM**2])
        fit = np.linalg.solve(terms.T @ terms + level, terms.T @ (weights * self._heights[near]))
        return float(fit[0])
