"""Watching the live view: how sharp it is, and whether the stage has come to rest."""

from dataclasses import dataclass

import numpy as np

from edge.imaging.decoding import Pixels
from edge.imaging.frame_checks import MIN_SHARPNESS, MIN_WHITE, is_blank, sharpness
from edge.imaging.registration.texture import Texture
from edge.imaging.views import Views

PREVIEW_WIDTH_PX = 640
# Two views differ if the change in their texture has this share of its energy. A shift of half a
# micrometre gives about that, and so does a turn of the fine focus; noise gives a tenth of it.
MAX_CHANGE = 0.05
# Added to each pixel's energy, so that noise on empty glass does not count as change.
NOISE_ENERGY = 8.0
# The stage is at rest once so many frames in a row have shown no change.
RESTING_FRAMES = 2
# The focus meter reads 0 and 1 at these: a featureless blur, and a crisp real field.
METER_RANGE = (0.27, 0.6)


@dataclass(frozen=True, eq=False)
class LiveView:
    """`fresh` says that the view differs from the one last marked as dealt with."""

    preview: Pixels
    focus: float
    in_focus: bool
    at_rest: bool
    fresh: bool
    lamp_off: bool


def _differ(new: Texture, old: Texture | None) -> bool:
    if old is None or old.shape != new.shape:
        return True
    a, b = new.astype(np.float32), old.astype(np.float32)
    return bool(((a - b) ** 2).mean() > MAX_CHANGE * ((a * a + b * b).mean() + NOISE_ENERGY))


class Viewfinder:
    def __init__(self, um_per_px: float) -> None:
        self._um_per_px = um_per_px
        self._last: Texture | None = None
        self._dealt_with: Texture | None = None
        self._still_frames = 0

    def look(self, pixels: Pixels) -> LiveView:
        views = Views(pixels, self._um_per_px)
        texture = views.texture
        # Noise is all there is to see in the dark, and it would pass for motion and for detail.
        if lamp_off := bool(pixels[::8, ::8].max() < MIN_WHITE / 2):
            texture = np.zeros_like(texture)
        self._still_frames = 0 if _differ(texture, self._last) else self._still_frames + 1
        self._last = texture
        sharp = 0.0 if is_blank(texture) else sharpness(views.grey)
        return LiveView(
            preview=views.at(self._um_per_px * max(1, views.width / PREVIEW_WIDTH_PX)),
            focus=float(np.interp(sharp, METER_RANGE, (0, 1))),
            in_focus=sharp >= MIN_SHARPNESS,
            at_rest=self._still_frames >= RESTING_FRAMES,
            fresh=_differ(texture, self._dealt_with),
            lamp_off=lamp_off,
        )

    def mark_dealt_with(self) -> None:
        self._dealt_with = self._last
