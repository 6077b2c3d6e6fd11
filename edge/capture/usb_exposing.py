"""Locking a USB camera's exposure and colour, as far as it lets them be locked."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from edge.capture import exposing
from edge.capture.exposing import Limits, Setting
from edge.capture.v4l2 import EXPOSURE_UNIT_US, MANUAL, Node, Range
from edge.imaging.brightness import glass_in
from edge.imaging.calibration import CameraModel, Control, Exposure
from edge.imaging.pixels import Pixels

# A camera keeps what the last program set, so these go back to the maker's values.
AS_MADE = ("brightness", "contrast", "saturation", "hue", "gamma", "sharpness", "zoom")
SWITCHED_OFF = ("backlight", "auto_frame_rate", "auto_focus")
# Frames for a control to show, and for automatic exposure and white balance to come to rest.
LOCKING_FRAMES, SETTLING_FRAMES = 5, 30
# Gain has no unit. Its whole range is taken for this factor, so that under half is usually used.
GAIN_SPAN = 8.0
# A quarter of the light halves the level. A camera that makes up most of that is not locked.
MAX_DIMMED_LEVEL = 0.85
# Halving the range of colour temperatures so often leaves about 50 K.
COLOUR_TRIES = 6

# Passes over the first number of frames, and gives the second.
Frames = Callable[[int, int], list[Pixels]]


class UsbExposing:
    """A control counts only if it reads back, and an exposure only if the picture follows it."""

    def __init__(self, node: Node, frames: Frames, white: np.ndarray) -> None:
        self._node, self._frames, self._white = node, frames, white
        # In the order first set, in which each automatic control is off before its value is given.
        self._held: dict[str, int] = {}
        self._gains, self._times = node.range_of("gain"), node.range_of("exposure")

    def find(self, model: CameraModel) -> Exposure:
        node = self._node
        for name in AS_MADE + SWITCHED_OFF:
            if values := node.range_of(name):
                self._hold(name, values.default if name in AS_MADE else values.least)
        if "auto_focus" in self._held and node.range_of("focus"):
            self._hold("focus", node.get("focus"))
        temperatures = node.range_of("temperature")
        colour = bool(
            temperatures
            and self._hold("auto_white", 0)
            and self._hold("temperature", temperatures.default)
        )
        if not colour:
            self._release("auto_white", "temperature")
        setting = self._find_level()
        if colour and temperatures:
            self._balance(temperatures)
        if setting and self._times:
            limits = self._limits(self._times)
            setting = exposing.find_level(self._look, limits, self._white, setting)
            setting = exposing.steadied(self._look, limits, self._white, setting)
            self._look(setting, 0)
        controls = tuple(Control(name, value) for name, value in self._held.items())
        time_us = self._held.get("exposure", 0) * EXPOSURE_UNIT_US
        found = Exposure(time_us, 1.0, 1.0, 1.0, model, controls, colour and bool(setting))
        return replace(found, against_flicker=bool(setting and setting.against_flicker))

    def _find_level(self) -> Setting | None:
        """None if the camera must be left to expose by itself."""
        if self._times and self._hold("auto_exposure", MANUAL):
            limits = self._limits(self._times)
            setting = exposing.find_level(self._look, limits, self._white, None)
            if self._follows(setting, limits):
                return setting
        self._release("auto_exposure", "exposure", "gain")
        self._frames(SETTLING_FRAMES, 0)
        return None

    def _follows(self, setting: Setting, limits: Limits) -> bool:
        """Some cameras say yes to everything, and go on adjusting themselves."""
        other_us = setting.time_us // 4
        if other_us < limits.least_us:
            other_us = min(setting.time_us * 4, limits.most_us)
        levels = []
        for time_us in sorted((setting.time_us, other_us)):
            self._look(replace(setting, time_us=time_us), 0)
            levels.append(glass_in(self._frames(SETTLING_FRAMES // 2, 1)[0]).mean())
        self._look(setting, 0)
        return "exposure" in self._held and bool(levels[0] < MAX_DIMMED_LEVEL * levels[1])

    def _balance(self, temperatures: Range) -> None:
        """The bluer the lamp is said to be, the redder the picture."""
        low, high = float(temperatures.least), float(temperatures.most)
        for _ in range(COLOUR_TRIES):
            self._hold("temperature", temperatures.nearest(middle := (low + high) / 2))
            red, _green, blue = glass_in(self._frames(LOCKING_FRAMES, 1)[0]) / self._white
            low, high = (low, middle) if red > blue else (middle, high)

    def _limits(self, times: Range) -> Limits:
        least_us, most_us = (max(t, 1) * EXPOSURE_UNIT_US for t in (times.least, times.most))
        return Limits(least_us, most_us, 1.0, GAIN_SPAN if self._gains else 1.0)

    def _look(self, setting: Setting, count: int) -> list[Pixels]:
        if times := self._times:
            self._hold("exposure", times.nearest(setting.time_us / EXPOSURE_UNIT_US))
        if gains := self._gains:
            share = (setting.gain - 1) / (GAIN_SPAN - 1)
            self._hold("gain", gains.nearest(gains.least + share * (gains.most - gains.least)))
        return self._frames(LOCKING_FRAMES, count)

    def _hold(self, name: str, value: int) -> bool:
        """A camera may round a value to one of its own, which is then the one to give it."""
        given = self._node.set(name, value)
        if given is None or (name.startswith("auto_") and given != value):
            self._held.pop(name, None)
            return False
        self._held[name] = given
        return True

    def _release(self, automatic: str, *manual: str) -> None:
        for name in (automatic, *manual):
            self._held.pop(name, None)
        if values := self._node.range_of(automatic):
            self._hold(automatic, values.default)
