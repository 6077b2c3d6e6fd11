"""The picture of each screened field that is kept for the reviewer, within a budget per slide."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge.imaging.jpeg import jpeg_of
from edge.imaging.views import Views

BUDGET_MB = 500
# Field n may take 1 / (n + this) of what is left: 250 kB at first. However long a sweep goes
# on, the budget is not used up, and the first thousand fields or so are kept at their best.
PACING_FIELDS = 2000
# The finest micrometres per pixel and the JPEG quality, best first. The best is the frame's reduced
# picture as it is, in which chromatin can still be read. Each cell's crop has the full detail.
SETTINGS = (
    (0.25, 88),
    (0.25, 70),
    (0.5, 60),
    (0.7, 50),
    (1.0, 45),
    (1.5, 40),
    (2.5, 35),
    (5.0, 30),
)


@dataclass(frozen=True)
class FieldPicture:
    source_width: int
    source_height: int
    width: int
    height: int
    um_per_px: float
    jpeg: bytes


class FieldCompressor:
    """Compresses a slide's fields, of which `count` already take up `used_bytes`."""

    def __init__(self, count: int = 0, used_bytes: int = 0, budget_mb: float = BUDGET_MB) -> None:
        self._count, self._left_bytes = count, budget_mb * 1e6 - used_bytes
        self._setting = 0

    def compress(self, views: Views) -> FieldPicture:
        """The best picture that fits the field's allowance. A field is never dropped."""
        allowance = self._left_bytes / (self._count + PACING_FIELDS)
        # From just above where the last field ended, to save trying every setting each time.
        for setting in range(max(0, self._setting - 1), len(SETTINGS)):
            self._setting, kept = setting, _encode(views, *SETTINGS[setting])
            if len(kept.jpeg) <= allowance:
                break
        self._count += 1
        self._left_bytes -= len(kept.jpeg)
        return kept


def _encode(views: Views, finest: float, quality: int) -> FieldPicture:
    picture = views.picture
    factor = min(1, views.picture_um_per_px / finest)
    height, width = (max(1, round(side * factor)) for side in picture.shape[:2])
    kept = cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA)
    jpeg = jpeg_of(np.asarray(kept), quality)
    scale = views.um_per_px * views.width / width
    return FieldPicture(views.width, views.height, width, height, scale, jpeg)
