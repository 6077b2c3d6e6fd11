"""Finding an exposure by trying some and looking at the pixels. Every real camera shares this.

A camera's own automatic exposure is made for scenes, and greys or clips a bright field.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from edge.base.errors import CameraError
from edge.base.i18n import _
from edge.imaging.brightness import banding, glass_in
from edge.imaging.calibration import CLIPPED_LEVEL, CameraModel, Exposure, ExposureAim
from edge.imaging.pixels import Pixels

# Levels are light to the power of 1 / this, as in the pictures that the models learnt from.
GAMMA = 2.2
# The brightest glass is set to this level, so that the too-bright check fires before it clips.
GLASS_LEVEL, LEVEL_TOLERANCE = 215.0, 4.0
# A stage that moves at 1 mm a second smears a picture by 1 µm in this time.
SHORT_US = 1000
# Times in µs and gains, in the order in which they are spent. Gain 4 doubles the shot noise.
LADDER = ((500, 1), (500, 2), (SHORT_US, 2), (SHORT_US, 4), (66_000, 4), (66_000, 8))
MAX_TRIES = 12
# Bands of this share of the level are a tenth as dark as pale cytoplasm, and of twice it a fifth.
STEADY_FLICKER, MAX_FLICKER = 0.03, 0.06
FLICKER_FRAMES = 6
# Two for the dimmer of an LED, then one flash of a lamp on 60 Hz and on 50 Hz mains.
STEADYING_TIMES_US = (2000, 4000, 8333, 10_000)


@dataclass(frozen=True)
class Limits:
    """Of a camera's exposure time and gain."""

    least_us: int
    most_us: int
    least_gain: float = 1.0
    most_gain: float = 1.0


@dataclass(frozen=True)
class Setting:
    time_us: int
    gain: float
    against_flicker: bool = False

    @property
    def light(self) -> float:
        return self.time_us * self.gain


# Sets the camera, and gives so many frames that were taken after the setting took hold.
Look = Callable[[Setting, int], list[Pixels]]


def check_fits(exposure: Exposure | None, camera: CameraModel) -> None:
    """Raises CameraError if the exposure, and the empty field with it, are another camera's."""
    if exposure is None or isinstance(exposure, ExposureAim) or exposure.camera == camera:
        return
    made = exposure.camera
    if made is None or (made.board, made.sensor) == (camera.board, camera.sensor):
        raise CameraError(
            _(
                "This objective was calibrated before an update changed the camera's settings:"
                " calibrate it again. Unfinished slides can then be resumed."
            )
        )
    message = _(
        "This objective was calibrated with %(then)s, and the camera is now %(now)s: calibrate it"
        " again, or go back to that camera."
    )
    pair = _("%(sensor)s on %(board)s")
    then, now = (pair % {"sensor": each.sensor, "board": each.board} for each in (made, camera))
    raise CameraError(message % {"then": then, "now": now})


def white_for(exposure: Exposure | None) -> np.ndarray:
    """The red, green and blue at which clear glass is wanted."""
    if isinstance(exposure, ExposureAim):
        return np.array(exposure.white)
    return np.full(3, GLASS_LEVEL)


def setting_for(light: float, limits: Limits) -> Setting:
    """The shortest exposure that gathers so much `light`, in µs at a gain of 1, on the ladder."""
    gain = 1.0
    for time_us, most_gain in LADDER:
        time_us = min(max(time_us, limits.least_us), limits.most_us)
        gain = min(max(light / time_us, gain), most_gain)
        gain = min(max(gain, limits.least_gain), limits.most_gain)
        if light <= time_us * gain * (1 + 1e-9):
            break
    return Setting(min(max(round(light / gain), limits.least_us), time_us), round(gain, 3))


def find_level(look: Look, limits: Limits, white: np.ndarray, start: Setting | None) -> Setting:
    """Brings the glass to `white`, or just under if the camera's steps are coarse.

    A lamp that is too dim or too bright for that leaves it at the end of its range.
    """
    least = limits.least_us * limits.least_gain
    most = min(limits.most_us, LADDER[-1][0]) * min(limits.most_gain, LADDER[-1][1])
    light = min(max(start.light if start else LADDER[0][0], least), most)
    under, over = 0.0, math.inf
    for tried in range(MAX_TRIES):
        setting = setting_for(light, limits)
        glass = glass_in(look(setting, 1)[0])
        level = float((glass * white.max() / white).max())
        if abs(level - white.max()) <= LEVEL_TOLERANCE:
            return setting
        under, over = (light, over) if level < white.max() else (under, light)
        if under >= most or over <= least or over < under * 1.03:
            break
        factor = (white.max() / max(level, 1)) ** GAMMA
        light *= 1 / 4 if glass.max() >= CLIPPED_LEVEL else min(factor, 16)
        light = min(max(light, least), most)
        # A USB camera's tone curve is anyone's guess, so the power law alone may not close in.
        if under and over < math.inf and (tried % 2 or not under < light < over):
            light = math.sqrt(under * over)
    return setting_for(under or least, limits)


def steadied(look: Look, limits: Limits, white: np.ndarray, short: Setting) -> Setting:
    """A longer exposure at less gain, if the lamp flickers and is dim enough to allow one."""
    if banding(look(short, FLICKER_FRAMES)) <= STEADY_FLICKER:
        return short
    for time_us in STEADYING_TIMES_US:
        if short.time_us < time_us <= limits.most_us:
            longer = find_level(
                look, replace(limits, least_us=time_us, most_us=time_us), white, short
            )
            frames = look(longer, FLICKER_FRAMES)
            if glass_in(frames[0]).max() > white.max() + 2 * LEVEL_TOLERANCE:
                break
            if banding(frames) <= STEADY_FLICKER:
                return replace(longer, against_flicker=True)
    return short
