"""A phone's scale, from its photo or video of a stage micrometer through the eyepiece."""

import os
from contextlib import suppress
from itertools import islice
from statistics import median

from edge.base.errors import CallError
from edge.base.i18n import _
from edge.imaging.decoding import opened, read_image
from edge.imaging.formats.picture import refusing
from edge.imaging.formats.videos import Video
from edge.imaging.lit_part import lit_rectangle
from edge.imaging.micrometer import measure_scale
from edge.imaging.pixels import Pixels

# Of a video, so many frames are measured, from no more than its first minute or so.
MEASURED_FRAMES, MAX_FRAMES = 15, 1800
# So many must show the lines, and the share of those must agree so closely.
MIN_FRAMES, MIN_AGREEING_SHARE, MAX_SPREAD = 3, 0.8, 0.02


def phone_scale(
    path: str | os.PathLike[str], division_um: float, name: str | None = None
) -> tuple[float, int, int]:
    """Micrometres per pixel, and the width and height of the pictures for which that holds."""
    with opened(os.fspath(path), name=name) as file:
        if isinstance(file, Video):
            return _of_video(file, division_um), file.width, file.height
    pixels = read_image(os.fspath(path), name=name)
    return _measured(pixels, division_um), pixels.shape[1], pixels.shape[0]


def _measured(pixels: Pixels, division_um: float) -> float:
    return measure_scale(pixels[lit_rectangle(pixels).rows_and_columns], division_um)


def _of_video(video: Video, division_um: float) -> float:
    step, scales = max(1, min(video.count, MAX_FRAMES) // MEASURED_FRAMES), []
    with refusing(video.name):
        for frame in islice(video.frames(), 0, MAX_FRAMES, step):
            with suppress(CallError):
                scales.append(_measured(frame.pixels, division_um))
    if len(scales) < MIN_FRAMES:
        raise CallError(
            _(
                "Too few frames of this video show evenly spaced lines at a possible scale: check"
                " the division, focus on the finest lines, and hold still for some seconds."
            )
        )
    usual = median(scales)
    if sum(abs(each / usual - 1) <= MAX_SPREAD for each in scales) < MIN_AGREEING_SHARE * len(
        scales
    ):
        raise CallError(_("The scale changes within this video: film it again without zooming."))
    return round(usual, 5)
