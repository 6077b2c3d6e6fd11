"""An objective's calibration: its scale, and the empty field that frames are divided by."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

import numpy as np
from PIL import Image, ImageFilter

from edge.base.errors import CallError, ImageError
from edge.imaging.decoding import Pixels
from edge.imaging.scaling import in_bands, known_scale

MAX_OBJECTIVE_LENGTH = 40
# The empty field is kept at one pixel in so many each way, which also averages its noise away.
REDUCTION = 8
# Empty glass is brought to this level: that of the training images' background, with headroom.
WHITE = 240
# Under this level a corner would be multiplied by more than four, and its noise with it.
MIN_LEVEL = 60
# A clipped pixel says nothing of how much light fell on it.
CLIPPED_LEVEL, MAX_CLIPPED_SHARE = 253, 0.02
# Dust may darken a hundredth of an empty field by a twentieth. Cells darken more of it.
SPECK_DEPTH, MAX_SPECK_SHARE = 0.05, 0.01
# So much above its calibrated level, the lamp washes pale cytoplasm out.
MAX_LAMP_GAIN = 1.15
# Rows corrected at a time: as floats, a whole frame of 12 megapixels would take 144 MB.
_BAND_ROWS = 16


@dataclass(frozen=True)
class Exposure:
    """A camera's locked settings."""

    time_us: int
    analogue_gain: float
    red_gain: float
    blue_gain: float


@dataclass(frozen=True)
class Calibration:
    """Valid for frames of `width` × `height`. `scale_from` is "typed" or "micrometer"."""

    objective: str
    um_per_px: float
    scale_from: str
    width: int
    height: int
    exposure: Exposure | None
    made_at: str
    empty_field: bytes = field(repr=False)


def checked_objective(name: str) -> str:
    name = name.strip()
    if not (0 < len(name) <= MAX_OBJECTIVE_LENGTH and name.isprintable()):
        raise CallError(f"An objective's name is 1 to {MAX_OBJECTIVE_LENGTH} printable characters.")
    return name


def empty_field_of(frames: Sequence[Pixels]) -> Image.Image:
    """The frames' mean, reduced. Raises CallError unless they show well-lit, empty glass."""
    if len({frame.shape for frame in frames}) != 1:
        raise CallError("The empty field needs one or more pictures, all of one size.")
    levels = np.mean([np.asarray(Image.fromarray(f).reduce(REDUCTION)) for f in frames], axis=0)
    picture = Image.fromarray(np.rint(levels).astype(np.uint8))
    if np.median(levels, axis=(0, 1)).min() < MIN_LEVEL:
        raise CallError("The empty field is too dark: turn the lamp up and calibrate again.")
    if (levels.max(axis=2) >= CLIPPED_LEVEL).mean() > MAX_CLIPPED_SHARE:
        raise CallError("The empty field is overexposed: turn the lamp down and calibrate again.")
    around = np.asarray(picture.filter(ImageFilter.GaussianBlur(4)))
    if (levels < around * (1 - SPECK_DEPTH)).any(axis=2).mean() > MAX_SPECK_SHARE:
        raise CallError("The field is not empty: move to clear glass and calibrate again.")
    if np.quantile(levels.min(axis=2), MAX_SPECK_SHARE) < MIN_LEVEL:
        raise CallError(
            "Part of the field gets almost no light: open the field diaphragm, centre the camera"
            " and calibrate again."
        )
    return picture


def calibrate(
    objective: str,
    empty_frames: Sequence[Pixels],
    um_per_px: float,
    scale_from: str = "typed",
    exposure: Exposure | None = None,
) -> Calibration:
    png = io.BytesIO()
    empty_field_of(empty_frames).save(png, "PNG")
    height, width = empty_frames[0].shape[:2]
    return Calibration(
        objective=checked_objective(objective),
        um_per_px=known_scale(um_per_px),
        scale_from=scale_from,
        width=width,
        height=height,
        exposure=exposure,
        made_at=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        empty_field=png.getvalue(),
    )


class FlatField:
    """Takes a calibration's shading and colour cast out of frames."""

    def __init__(self, calibration: Calibration) -> None:
        self._calibration = calibration
        width, height = calibration.width, calibration.height
        stored = Image.open(io.BytesIO(calibration.empty_field))
        empty = stored.point(lambda level: max(level, MIN_LEVEL // 2))

        def draw(first: int, last: int) -> Image.Image:
            box = (0, first / REDUCTION, width / REDUCTION, last / REDUCTION)
            return empty.resize((width, last - first), Image.Resampling.BILINEAR, box)

        self._levels = in_bands(width, height, draw)

    def check_size(self, pixels: Pixels) -> None:
        if pixels.shape != self._levels.shape:
            made = self._calibration
            raise ImageError(
                f"This frame is {pixels.shape[1]}×{pixels.shape[0]} and objective {made.objective}"
                f" was calibrated at {made.width}×{made.height}, so its scale is unknown:"
                " calibrate again."
            )

    def correct(self, pixels: Pixels) -> Pixels:
        self.check_size(pixels)
        corrected = np.empty(pixels.shape, np.uint8)
        for top in range(0, len(pixels), _BAND_ROWS):
            rows = slice(top, top + _BAND_ROWS)
            light = np.divide(pixels[rows], self._levels[rows], dtype=np.float32)
            light *= WHITE
            corrected[rows] = light.clip(0, 255, out=light)
        return corrected

    def too_bright(self, pixels: Pixels) -> bool:
        """Whether a tenth of an uncorrected frame is well above empty glass, or half is clipped."""
        self.check_size(pixels)
        sample = pixels[::REDUCTION, ::REDUCTION, 1]
        above = sample > self._levels[::REDUCTION, ::REDUCTION, 1] * MAX_LAMP_GAIN
        return bool(above.mean() > 0.1 or (sample == 255).mean() > 0.5)
