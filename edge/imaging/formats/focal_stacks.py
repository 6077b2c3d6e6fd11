"""The sharpest of several pictures of one view."""

from collections.abc import Iterable
from itertools import chain

import cv2
import numpy as np

from edge.imaging.formats.picture import SEVERAL, UnfitError
from edge.imaging.pixels import Pixels

# At this size a view looks alike at any focus. The lamp's shading is broader than the blur.
OUTLINE_PX, SHADING_PX = 48, 5.0
# Planes of one view correlate by more than this, and two fields by about 0.
MIN_CORRELATION = 0.6
# In optical density. Under it a view is bare glass, or so far out of focus as to seem so.
MIN_CONTRAST = 0.004
# Sharpness is measured on no more pixels a side.
MAX_SIDE_PX = 1500


def sharpest(planes: Iterable[Pixels]) -> Pixels:
    """Raises UnfitError if they show different fields, since all but one would go unscreened."""
    planes = iter(planes)
    best, second = next(planes), next(planes, None)
    if second is None:
        return best
    most, outlines = -1.0, []
    for plane in chain((best, second), planes):
        grey = cv2.cvtColor(plane, cv2.COLOR_RGB2GRAY)
        outlines.append(_outline(grey))
        if (detail := _detail(grey)) > most:
            best, most, its = plane, detail, outlines[-1]
    for other in outlines:
        is_telling = min(its.std(), other.std()) > MIN_CONTRAST
        if is_telling and np.corrcoef(its.ravel(), other.ravel())[0, 1] < MIN_CORRELATION:
            raise UnfitError(SEVERAL)
    return best


def _outline(grey: np.ndarray) -> np.ndarray:
    small = cv2.resize(grey, (OUTLINE_PX, OUTLINE_PX), interpolation=cv2.INTER_AREA)
    density = np.log(small.astype(np.float32) + 16)
    rim = int(2 * SHADING_PX)
    density = np.pad(density, rim, "reflect", reflect_type="odd")
    return np.asarray(density - cv2.GaussianBlur(density, (0, 0), SHADING_PX))[rim:-rim, rim:-rim]


def _detail(grey: np.ndarray) -> float:
    """Blurred a little first, so that noise counts for less, and blind to the lamp's brightness."""
    factor = min(1.0, MAX_SIDE_PX / max(grey.shape))
    size = [max(1, round(side * factor)) for side in grey.shape[::-1]]
    levels = cv2.resize(grey, size, interpolation=cv2.INTER_AREA).astype(np.float32)
    smooth = cv2.GaussianBlur(levels, (0, 0), 1.0)
    return float(cv2.Laplacian(smooth, -1).std() / (smooth.mean() + 16))
