"""A Raspberry Pi camera, through picamera2. No other module imports it."""

import atexit
import logging
import math
import os
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

from edge.base.errors import CameraError
from edge.base.records import Origin
from edge.capture.source import Shot
from edge.imaging.calibration import Exposure

log = logging.getLogger(__name__)

TIMEOUT_S = 5.0
# picamera2 names formats by their bits and not their bytes: this one yields R, G, B.
RGB_FORMAT = "BGR888"
# A wider sensor is read binned, 2 × 2 or 4 × 4, which keeps its whole field of view.
MAX_WIDTH_PX = 2400
# Frames for automatic exposure and white balance to settle, and for a lock to take hold.
SETTLING_FRAMES = 30
LOCKING_FRAMES = 8
# Automatic exposure aims at mid-grey, and a bright field is nearly white.
BRIGHT_FIELD_EV = 1.0
# What picamera2 and libcamera raise. A wait that runs out is a TimeoutError, so an OSError.
_FAILURES = (RuntimeError, IndexError, OSError, CancelledError)
_NO_CAMERA = (
    "No camera was found: switch the Pi off, reseat both ends of the ribbon cable, and check with"
    " `rpicam-hello --list-cameras`."
)


def _picamera2() -> Any:
    os.environ.setdefault("LIBCAMERA_LOG_LEVELS", "*:ERROR")
    try:
        from picamera2 import Picamera2
    # ValueError is what it raises under a NumPy other than the one apt built it for.
    except (ImportError, ValueError) as error:
        raise CameraError(
            f"No camera can be used without picamera2 ({error}): on a Raspberry Pi, install"
            " python3-picamera2 with apt and keep apt's NumPy; elsewhere, give image files."
        ) from error
    # It came with timeouts. An older release takes a timeout for "wait", and so waits for ever.
    if not hasattr(Picamera2, "cancel_all_and_flush"):
        raise CameraError(
            "This picamera2 is too old to notice a camera that hangs: update python3-picamera2"
            " with apt, to 0.3.20 or later."
        )
    return Picamera2


@contextmanager
def _reported(complaint: str) -> Iterator[None]:
    try:
        yield
    except _FAILURES as error:
        cause = str(error).rstrip(".") or "timed out"
        raise CameraError(complaint.format(cause=cause)) from error


def probe_camera() -> tuple[str, ...]:
    """The models of the cameras attached. None is opened, so a running scan is not disturbed."""
    with _reported(_NO_CAMERA):
        models = tuple(str(info["Model"]) for info in _picamera2().global_camera_info())
    if not models:
        raise CameraError(_NO_CAMERA)
    return models


class PiCamera:
    """Given no `exposure` it settles on what is in view, and keeps that even when reopened."""

    origin = Origin.CAMERA
    free_running = True

    def __init__(self, exposure: Exposure | None = None, timeout_s: float = TIMEOUT_S) -> None:
        self.exposure, self._timeout_s = exposure, timeout_s
        self._camera: Any = None

    def open(self) -> None:
        self.close()
        probe_camera()
        with _reported(
            "The camera cannot be started ({cause}): close any other program that uses it, and"
            " check its cable."
        ):
            camera = self._camera = _picamera2()()
            width, height = camera.sensor_resolution
            binning = 2 ** max(0, math.ceil(math.log2(width / MAX_WIDTH_PX)))
            size = (width // binning // 2 * 2, height // binning // 2 * 2)
            # Once for the whole scan: switching modes uses up the camera's memory.
            main = {"format": RGB_FORMAT, "size": size}
            camera.configure(camera.create_preview_configuration(main=main, buffer_count=3))
            self._set(_lock(self.exposure) if self.exposure else {"ExposureValue": BRIGHT_FIELD_EV})
            camera.start()
            if self.exposure is None:
                self.exposure = _exposure_in(self._metadata_after(SETTLING_FRAMES))
                self._set(_lock(self.exposure))
            self._metadata_after(LOCKING_FRAMES)

    def grab(self) -> Shot:
        if self._camera is None:
            raise CameraError("The camera is not started: check its cable and try again.")
        with (
            _reported("The camera has stopped answering ({cause}): check its cable."),
            self._camera.captured_request(wait=self._timeout_s, flush=True) as request,
        ):
            return Shot("camera", request.make_array("main"))

    def follow(self) -> Shot:
        return self.grab()

    def peek(self) -> Shot | None:
        return self.grab()

    def close(self) -> None:
        camera, self._camera = self._camera, None
        if camera is not None:
            # Stopping a camera whose cable has moved can hang, here or as the program exits.
            atexit.unregister(camera.close)
            closer = threading.Thread(target=_shut_down, args=(camera,), daemon=True)
            closer.start()
            closer.join(self._timeout_s)

    def _set(self, controls: dict[str, object]) -> None:
        offered = self._camera.camera_controls
        self._camera.set_controls({name: controls[name] for name in controls if name in offered})

    def _metadata_after(self, frames: int) -> dict[str, Any]:
        for _ in range(frames - 1):
            self._camera.capture_metadata(wait=self._timeout_s)
        return dict(self._camera.capture_metadata(wait=self._timeout_s))


def _lock(exposure: Exposure) -> dict[str, object]:
    return {
        "AeEnable": False,
        "AwbEnable": False,
        "ExposureTime": exposure.time_us,
        "AnalogueGain": exposure.analogue_gain,
        "ColourGains": (exposure.red_gain, exposure.blue_gain),
    }


def _exposure_in(metadata: dict[str, Any]) -> Exposure:
    if not {"ExposureTime", "AnalogueGain", "ColourGains"} <= metadata.keys():
        raise CameraError(
            "This camera cannot lock its exposure and colour: use a Raspberry Pi colour camera."
        )
    red, blue = map(float, metadata["ColourGains"])
    return Exposure(int(metadata["ExposureTime"]), float(metadata["AnalogueGain"]), red, blue)


def _shut_down(camera: Any) -> None:
    for step in (camera.cancel_all_and_flush, camera.stop, camera.close):
        try:
            step()
        except _FAILURES as error:
            log.debug("The camera's %s failed: %s", step.__name__, error)
