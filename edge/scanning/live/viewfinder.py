"""Watching the live view: how sharp it is, and whether the stage has come to rest."""

from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np

from edge.base.faults import FrameFault
from edge.imaging.frame_checks import MIN_SHARPNESS, MIN_WHITE, is_blank, is_blurred, sharpness
from edge.imaging.pixels import Pixels, Plane
from edge.imaging.registration import coarse
from edge.imaging.registration.texture import Texture
from edge.imaging.scaling import reduced
from edge.imaging.views import WORKING_UM_PER_PX, Views

PREVIEW_WIDTH_PX = 480
# Two views differ if the change in their texture has this share of its energy. A shift of half a
# micrometre gives about that, and so does a turn of the fine focus; noise gives a tenth of it.
MAX_CHANGE = 0.05
# Or if it has this share in any block of about a cell's size, as when a lone cell moves.
BLOCK_PX, MAX_BLOCK_CHANGE = 24, 0.25
# Added to each pixel's energy, so that noise on empty glass does not count as change.
NOISE_ENERGY = 8.0
# The stage is at rest once so many frames in a row have shown no change.
RESTING_FRAMES = 2
# Blur hides motion from the texture, but not from the coarse pattern. That changes by the first
# share in a shift of about 2 µm, and by the second while it is still matched as the same field.
MAX_COARSE_CHANGE, MAX_CHANGE_OF_A_GAP = 0.01, 0.1
COARSE_NOISE_ENERGY = 1e-5
# The focus meter reads 0 and 1 at these: a featureless blur, and a crisp real field.
METER_RANGE = (0.27, 0.6)


@dataclass(frozen=True, eq=False)
class LiveView:
    """`fresh` says that the view differs from the one last marked as dealt with."""

    views: Views
    preview: Pixels
    sharpness: float
    in_focus: bool
    at_rest: bool
    fresh: bool
    lamp_off: bool

    @property
    def focus(self) -> float:
        return focus_meter(self.sharpness)


def focus_meter(sharp: float) -> float:
    return float(np.interp(sharp, METER_RANGE, (0, 1)))


def preview_of(views: Views) -> Pixels:
    """The reduced picture as it is, unless that is far larger than a screen needs."""
    by = views.picture.shape[1] // PREVIEW_WIDTH_PX
    return reduced(views.picture, by) if by > 1 else views.picture


def _differ(new: Texture, old: Texture | None) -> bool:
    if old is None or old.shape != new.shape:
        return True
    a, b = new.astype(np.float32), old.astype(np.float32)
    change, energy = (a - b) ** 2, a * a + b * b + NOISE_ENERGY
    if change.mean() > MAX_CHANGE * energy.mean():
        return True
    blocks = [max(1, side // BLOCK_PX) for side in a.shape[::-1]]
    changes, energies = (
        cv2.resize(each, blocks, interpolation=cv2.INTER_AREA) for each in (change, energy)
    )
    return bool((changes > MAX_BLOCK_CHANGE * energies).any())


def _coarsely_differ(new: np.ndarray, old: np.ndarray, by: float) -> bool:
    if new.shape != old.shape:
        return True
    return bool(((new - old) ** 2).mean() > by * (new**2 + old**2).mean() + COARSE_NOISE_ENERGY)


class Viewfinder:
    def __init__(self, um_per_px: float) -> None:
        self._um_per_px = um_per_px
        self._last: Texture | None = None
        self._dealt_with: Texture | None = None
        self._still_frames = 0
        self._greys: deque[Plane] = deque(maxlen=RESTING_FRAMES + 1)
        self._gaps: dict[FrameFault, np.ndarray] = {}

    def look(self, pixels: Pixels) -> LiveView:
        views = Views(pixels, self._um_per_px)
        texture = views.texture
        # Noise is all there is to see in the dark, and it would pass for motion and for detail.
        if lamp_off := bool(pixels[::8, ::8].max() < MIN_WHITE / 2):
            texture = np.zeros_like(texture)
        self._still_frames = 0 if _differ(texture, self._last) else self._still_frames + 1
        self._last = texture
        self._greys.append(views.grey)
        sharp = 0.0 if is_blank(texture) else sharpness(views.grey)
        return LiveView(
            views=views,
            preview=preview_of(views),
            sharpness=sharp,
            in_focus=sharp >= MIN_SHARPNESS or (bool(sharp) and not is_blurred(views.grey)),
            at_rest=self._still_frames >= RESTING_FRAMES,
            fresh=_differ(texture, self._dealt_with),
            lamp_off=lamp_off,
        )

    def mark_dealt_with(self) -> None:
        self._dealt_with = self._last

    def take_gap(self, fault: FrameFault) -> bool:
        """Whether the last view, which has that fault, is to be kept as a gap. It is not while the
        stage creeps on, nor for each further turn of the focus at a field that was kept."""
        now, before = (self._coarse(self._greys[at]) for at in (-1, 0))
        if _coarsely_differ(now, before, MAX_COARSE_CHANGE):
            return False
        if fault in self._gaps and not _coarsely_differ(
            now, self._gaps[fault], MAX_CHANGE_OF_A_GAP
        ):
            return False
        self._gaps[fault] = now
        return True

    def forget_gaps(self) -> None:
        self._gaps.clear()

    def _coarse(self, grey: Plane) -> np.ndarray:
        um_per_px = max(self._um_per_px, WORKING_UM_PER_PX)
        return coarse.Pattern(grey, um_per_px).band(coarse.UM_PER_PX)
