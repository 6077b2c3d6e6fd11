"""An objective's calibration: its scale, and the empty field that frames are divided by."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

import cv2
import numpy as np
from PIL import Image

from edge.base.errors import CallError, ImageError
from edge.base.i18n import _
from edge.imaging.brightness import glass_colour
from edge.imaging.pixels import Pixels
from edge.imaging.scaling import known_scale, reduced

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
# So much of a frame, if too bright or clipped, is more than glints and the odd orange cell.
MAX_BRIGHT_SHARE = 0.1
# The glass under a camera with no lock is taken to be within these multiples of its calibrated
# level and tint. Cells make such a camera brighten, so what is much darker is not glass.
UNLOCKED_LEVELS, UNLOCKED_TINTS = (0.8, 2.0), (0.8, 1.25)


@dataclass(frozen=True)
class CameraModel:
    """What decides how a camera renders a field. For a USB camera, `tuning` is its mode."""

    board: str
    sensor: str
    tuning: str


@dataclass(frozen=True)
class Control:
    """One of a USB camera's settings, in the camera's own units."""

    name: str
    value: int


@dataclass(frozen=True)
class Exposure:
    """A camera's settings, which hold for that `camera` only. Version 0.2.0 recorded none.

    Unless they are `locked`, the camera goes on changing its brightness or its colour. The time is
    0 if it is not known, and `against_flicker` if it was lengthened to even out the lamp.
    """

    time_us: int
    analogue_gain: float
    red_gain: float
    blue_gain: float
    camera: CameraModel | None = None
    controls: tuple[Control, ...] = ()
    locked: bool = True
    against_flicker: bool = False


@dataclass(frozen=True)
class ExposureAim(Exposure):
    """No settings yet: a camera is to find those that show clear glass as `white`."""

    white: tuple[float, ...] = ()


@dataclass(frozen=True)
class Calibration:
    """Valid for frames of `width` × `height`. `scale_from` is "typed" or "micrometer".

    A phone's has only a scale, and no `empty_field`: a phone changes its exposure and its place on
    the eyepiece from one picture to the next.
    """

    objective: str
    um_per_px: float
    scale_from: str
    width: int
    height: int
    exposure: Exposure | None
    made_at: str
    empty_field: bytes = field(repr=False)

    @property
    def is_phone(self) -> bool:
        return not self.empty_field


def checked_objective(name: str) -> str:
    name = name.strip()
    if not (0 < len(name) <= MAX_OBJECTIVE_LENGTH and name.isprintable()):
        raise CallError(
            _("An objective's name is 1 to %(most)d printable characters.")
            % {"most": MAX_OBJECTIVE_LENGTH}
        )
    return name


def empty_field_of(frames: Sequence[Pixels]) -> Image.Image:
    """The frames' mean, reduced. Raises CallError unless they show well-lit, empty glass."""
    if len({frame.shape for frame in frames}) != 1:
        raise CallError(_("The empty field needs one or more pictures, all of one size."))
    levels = np.mean([reduced(frame, REDUCTION) for frame in frames], axis=0)
    if np.median(levels, axis=(0, 1)).min() < MIN_LEVEL:
        raise CallError(_("The empty field is too dark: turn the lamp up and calibrate again."))
    if (levels.max(axis=2) >= CLIPPED_LEVEL).mean() > MAX_CLIPPED_SHARE:
        raise CallError(
            _("The empty field is overexposed: turn the lamp down and calibrate again.")
        )
    around = cv2.GaussianBlur(levels, (0, 0), 4, borderType=cv2.BORDER_REPLICATE)
    if (levels < around * (1 - SPECK_DEPTH)).any(axis=2).mean() > MAX_SPECK_SHARE:
        raise CallError(_("The field is not empty: move to clear glass and calibrate again."))
    if np.quantile(levels.min(axis=2), MAX_SPECK_SHARE) < MIN_LEVEL:
        raise CallError(
            _(
                "Part of the field gets almost no light: open the field diaphragm, centre the"
                " camera and calibrate again."
            )
        )
    return Image.fromarray(np.rint(levels).astype(np.uint8))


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
        made_at=_now(),
        empty_field=png.getvalue(),
    )


def calibrate_phone(name: str, um_per_px: float, width: int, height: int) -> Calibration:
    scale = known_scale(um_per_px)
    return Calibration(
        checked_objective(name), scale, "micrometer", width, height, None, _now(), b""
    )


def check_phone_size(phone: Calibration, pixels: Pixels) -> None:
    """It may be held either way up."""
    height, width = pixels.shape[:2]
    if sorted((width, height)) != sorted((phone.width, phone.height)):
        raise ImageError(
            f"This picture is {width}×{height} and {phone.objective} was calibrated at"
            f" {phone.width}×{phone.height}, so its scale is unknown: a phone's photos and its"
            " videos each need a calibration of their own."
        )


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def exposure_for(calibration: Calibration) -> Exposure:
    """One that was made from files has no settings, and the camera is matched to its glass."""
    if calibration.exposure:
        return calibration.exposure
    white = glass_colour(np.asarray(Image.open(io.BytesIO(calibration.empty_field))))
    return ExposureAim(0, 1.0, 1.0, 1.0, white=tuple(white.tolist()))


class FlatField:
    """Takes a calibration's shading and colour cast out of frames.

    For a camera with no lock, it also brings each frame's own glass to white.
    """

    def __init__(self, calibration: Calibration) -> None:
        self._calibration = calibration
        empty = np.asarray(Image.open(io.BytesIO(calibration.empty_field))).clip(MIN_LEVEL // 2)
        levels = cv2.resize(empty, None, None, REDUCTION, REDUCTION, cv2.INTER_LINEAR_EXACT)
        self._levels = levels[: calibration.height, : calibration.width]
        self._empty, exposure = empty, calibration.exposure
        self._locked = exposure is None or exposure.locked
        self._has_headroom = bool(exposure and exposure.camera)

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
        levels = self._levels if self._locked else self._levels_in(pixels)
        return np.asarray(cv2.divide(pixels, levels, scale=WHITE))

    def too_bright(self, pixels: Pixels) -> bool:
        """Whether a tenth of an uncorrected frame is well above empty glass, or clipped.

        Files may show glass at nearly 255, so of them half must be clipped.
        """
        self.check_size(pixels)
        sample = pixels[::REDUCTION, ::REDUCTION]
        above = sample[..., 1] > self._levels[::REDUCTION, ::REDUCTION, 1] * MAX_LAMP_GAIN
        if self._locked and above.mean() > MAX_BRIGHT_SHARE:
            return True
        if self._has_headroom:
            return bool((sample >= CLIPPED_LEVEL).any(axis=2).mean() > MAX_BRIGHT_SHARE)
        return bool((sample[..., 1] == 255).mean() > 0.5)

    def _levels_in(self, pixels: Pixels) -> Pixels:
        """The empty field, as bright and as tinted as the glass in this frame."""
        gains = glass_colour(reduced(pixels, REDUCTION) / self._empty).clip(1e-3)
        level = gains.mean()
        gains = level.clip(*UNLOCKED_LEVELS) * (gains / level).clip(*UNLOCKED_TINTS)
        table = np.rint(np.arange(256).reshape(1, 256, 1) * gains).clip(1, 255).astype(np.uint8)
        return np.asarray(cv2.LUT(self._levels, table))
