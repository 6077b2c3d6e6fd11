"""Finding and locking a Raspberry Pi camera's exposure and colour."""

import math
from typing import Any

import numpy as np

from edge.base.errors import CameraError
from edge.base.i18n import N_, _
from edge.capture import exposing
from edge.capture.exposing import Limits, Setting
from edge.imaging.brightness import glass_in
from edge.imaging.calibration import CLIPPED_LEVEL, CameraModel, Exposure
from edge.imaging.pixels import Pixels

# A setting passes through the buffers and then the sensor's own delay of two or three frames.
LOCKING_FRAMES, MAX_LOCKING_FRAMES = 8, 40
# 31 frames a second. At 30, the bands of 60 Hz mains would stand still and pass for shading.
FRAME_US, MAX_FRAME_US = 32_300, 100_000
# A sensor rounds time to whole rows, of up to 35 µs, and gain to steps of up to a sixteenth.
ROW_US, ROUNDING = 40, 0.07
# Gains for red and blue are about this under a white lamp, and libcamera takes up to 32.
FIRST_COLOUR_GAIN, COLOUR_GAINS = 2.0, (0.5, 16.0)
COLOUR_TOLERANCE = 0.01
_NO_LOCK = N_(
    "The camera does not keep the exposure and colour that it is given: restart the Pi, and if"
    " that does not help, update python3-picamera2 with apt."
)


def check_lock(exposure: Exposure, metadata: dict[str, Any]) -> None:
    """Raises CameraError unless the frame with that `metadata` was taken with the `exposure`."""
    if not _holds(exposure, metadata):
        raise CameraError(_(_NO_LOCK))


def _holds(exposure: Exposure, metadata: dict[str, Any]) -> bool:
    asked = (exposure.analogue_gain, exposure.red_gain, exposure.blue_gain)
    given = (metadata.get("AnalogueGain", 0), *metadata.get("ColourGains", (0, 0)))
    time_us = metadata.get("ExposureTime", math.inf)
    return abs(time_us - exposure.time_us) <= ROW_US and bool(np.allclose(given, asked, ROUNDING))


class PiExposing:
    """For a `Picamera2` that has been started, since some releases lose controls set before."""

    def __init__(self, camera: Any, model: CameraModel, timeout_s: float) -> None:
        self._camera, self._model, self._timeout_s = camera, model, timeout_s
        self._colours = np.full(2, FIRST_COLOUR_GAIN)

    def find(self, white: np.ndarray) -> Exposure:
        times, gains = (self._camera.camera_controls[n] for n in ("ExposureTime", "AnalogueGain"))
        limits = Limits(max(times[0], ROW_US), MAX_FRAME_US, *gains[:2])
        setting = exposing.find_level(self._look, limits, white, None)
        self._balance(setting, white)
        setting = exposing.find_level(self._look, limits, white, setting)
        return self._exposure(exposing.steadied(self._look, limits, white, setting))

    def lock(self, exposure: Exposure) -> None:
        """Controls can be dropped in silence, so it waits for a frame that shows them."""
        controls = {
            "AeEnable": False,
            "AwbEnable": False,
            "ExposureTime": exposure.time_us,
            "AnalogueGain": exposure.analogue_gain,
            "ColourGains": (exposure.red_gain, exposure.blue_gain),
            "FrameDurationLimits": (FRAME_US, MAX_FRAME_US),
            "NoiseReductionMode": 0,
        }
        offered = self._camera.camera_controls
        self._camera.set_controls({name: controls[name] for name in controls if name in offered})
        for frames in range(1, MAX_LOCKING_FRAMES):
            metadata = self._camera.capture_metadata(wait=self._timeout_s)
            if "Lux" in metadata:
                raise CameraError(
                    _(
                        "The camera was started with its stock tuning, which alters each picture:"
                        " start the program again, and let nothing in it use picamera2 before"
                        " edge-screen."
                    )
                )
            if frames >= LOCKING_FRAMES and _holds(exposure, metadata):
                return
        raise CameraError(_(_NO_LOCK))

    def _balance(self, setting: Setting, white: np.ndarray) -> None:
        for _turn in range(exposing.MAX_TRIES):
            glass = glass_in(self._look(setting, 1)[0]).clip(1)
            wanted = white / glass
            off = wanted[[0, 2]] / wanted[1]
            if abs(off - 1).max() < COLOUR_TOLERANCE or glass.min() >= CLIPPED_LEVEL:
                return
            # Not to the power of gamma, since the colour matrix about doubles any change.
            self._colours = (self._colours * off.clip(0.7, 1.4)).clip(*COLOUR_GAINS)

    def _exposure(self, setting: Setting) -> Exposure:
        red, blue = self._colours.round(3).tolist()
        time_us, gain, steadied = setting.time_us, setting.gain, setting.against_flicker
        return Exposure(time_us, gain, red, blue, self._model, against_flicker=steadied)

    def _look(self, setting: Setting, count: int) -> list[Pixels]:
        self.lock(self._exposure(setting))
        frames = []
        for _turn in range(count):
            with self._camera.captured_request(wait=self._timeout_s) as request:
                frames.append(request.make_array("main"))
        return frames
