"""The picture of each field that is kept for the reviewer, within a budget per slide."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from edge.imaging.jpeg import Steps, jpeg_of, steps_to_keep
from edge.imaging.pixels import Pixels
from edge.imaging.review_crops import sharp_um_per_px
from edge.imaging.views import Views

BUDGET_MB = 1000
# Field n may take 1 / (n + this) of what is left: 500 kB at first. However long a sweep goes
# on, the budget is not used up, and the first few thousand fields are kept at their best.
PACING_FIELDS = 2000
# The finest micrometres per pixel and the JPEG quality, best first. The best is the frame's reduced
# picture as it is, in which chromatin can still be read.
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
# For a screened field at the best setting: as true as its quality, in a sixth fewer bytes.
REDUCED_STEPS = Steps(9, 6, 0.06)
# With its crops and rows, a slide whose fields take more than this nears 3 MB for each mm².
THRIFTY_ABOVE_MB_PER_MM2 = 1.8
# A frame this coarse has so few pixels that all can be kept at the best setting's quality.
COARSE_UM_PER_PX = 0.33
# A picture with its cells inlaid takes about so much, and a larger one is too slow to show a cell.
INLAID_BYTES_PER_PX, MOST_INLAID_PX = 0.11, 6_000_000

Square = tuple[int, int, float]
"""The pixel of the frame that it is centred on, and its side in µm."""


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
        self._count, self._used_bytes, self._budget_bytes = count, used_bytes, budget_mb * 1e6
        self._setting = 0

    def compress(self, views: Views, gap: bool = False) -> FieldPicture:
        """The best reduced picture that fits the field's allowance. A field is never dropped."""
        # From just above where the last field ended, to save trying every setting each time.
        for setting in range(max(0, self._setting - 1), len(SETTINGS)):
            finest, quality = SETTINGS[setting]
            chosen = quality if gap or setting else REDUCED_STEPS
            self._setting, kept = setting, _kept(views, _reduced(views, finest), chosen)
            if len(kept.jpeg) <= self._allowance:
                break
        return self._counted(kept)

    def as_it_came(self, views: Views, jpeg: bytes) -> FieldPicture | None:
        """The frame's own JPEG, which loses nothing and costs no time. None if it is too large."""
        size = views.width, views.height
        if len(jpeg) > self._allowance or views.width * views.height > MOST_INLAID_PX:
            return None
        return self._counted(FieldPicture(*size, *size, views.um_per_px, jpeg))

    def inlay(self, views: Views, squares: Sequence[Square]) -> FieldPicture | None:
        """The reduced picture, enlarged again and with the frame's full detail in these squares.

        None if that would be too large.
        """
        um_per_px = sharp_um_per_px(views.um_per_px)
        count = views.width * views.height * (views.um_per_px / um_per_px) ** 2
        if count > min(MOST_INLAID_PX, self._allowance / INLAID_BYTES_PER_PX):
            return None
        thrifty = self._used_bytes > 1e6 * THRIFTY_ABOVE_MB_PER_MM2 * self._count * views.area_mm2
        steps = steps_to_keep(views.um_per_px, thrifty)
        quality = SETTINGS[0][1] if um_per_px >= COARSE_UM_PER_PX else steps
        return self._counted(_kept(views, _inlaid(views, squares, um_per_px), quality))

    @property
    def _allowance(self) -> float:
        return (self._budget_bytes - self._used_bytes) / (self._count + PACING_FIELDS)

    def _counted(self, kept: FieldPicture) -> FieldPicture:
        self._count += 1
        self._used_bytes += len(kept.jpeg)
        return kept


def _reduced(views: Views, finest: float) -> Pixels:
    if (factor := views.picture_um_per_px / finest) >= 1:
        return views.picture
    height, width = (max(1, round(side * factor)) for side in views.picture.shape[:2])
    return np.asarray(cv2.resize(views.picture, (width, height), interpolation=cv2.INTER_AREA))


def _inlaid(views: Views, squares: Sequence[Square], um_per_px: float) -> Pixels:
    if views.picture_um_per_px <= um_per_px:
        return views.picture
    sharp = views.pixels if um_per_px == views.um_per_px else views.at(um_per_px)
    (height, width), by = sharp.shape[:2], views.picture_um_per_px / um_per_px
    size = np.maximum(np.multiply(views.picture.shape[1::-1], by).round(), (width, height))
    enlarged = cv2.resize(views.picture, size.astype(int).tolist(), interpolation=cv2.INTER_CUBIC)
    pixels, zoom = np.asarray(enlarged, np.uint8)[:height, :width], width / views.width
    for x, y, side_um in squares:
        half = side_um / um_per_px / 2
        part = tuple(
            slice(max(0, round(at * zoom - half)), round(at * zoom + half)) for at in (y, x)
        )
        pixels[part] = sharp[part]
    return pixels


def _kept(views: Views, pixels: Pixels, quality: int | Steps) -> FieldPicture:
    height, width = pixels.shape[:2]
    scale = views.um_per_px * views.width / width
    return FieldPicture(views.width, views.height, width, height, scale, jpeg_of(pixels, quality))
