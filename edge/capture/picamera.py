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
from edge.base.i18n import N_, _
from edge.base.records import Origin
from edge.capture import exposing, pi_tuning
from edge.capture.pi_exposing import PiExposing, check_lock
from edge.capture.source import MAX_WIDTH_PX, TIMEOUT_S, Shot
from edge.imaging.calibration import CameraModel, Exposure

log = logging.getLogger(__name__)

BOARDS = {"vc4": "a Pi 4 or older", "pisp": "a Pi 5"}
# picamera2 names formats by their bits and not their bytes: this one yields R, G, B.
RGB_FORMAT = "BGR888"
BUFFERS = 4
# These expose all their rows at once.
GLOBAL_SHUTTERS = ("imx296", "imx900", "mira220", "vd56g3")
# What picamera2 and libcamera raise. A wait that runs out is a TimeoutError, so an OSError.
_FAILURES = (RuntimeError, IndexError, OSError, CancelledError)
_NO_CAMERA = N_(
    "No camera was found: plug a USB camera in, or switch the Pi off and reseat both ends of the"
    " ribbon cable. Check that with `rpicam-hello --list-cameras`."
)


def _picamera2() -> Any:
    os.environ.setdefault("LIBCAMERA_LOG_LEVELS", "*:ERROR")
    try:
        from picamera2 import Picamera2
    # ValueError is what it raises under a NumPy other than the one apt built it for.
    except (ImportError, ValueError) as error:
        raise CameraError(
            _(
                "No camera was found: plug a USB camera in (on Linux), or give image files. A"
                " Raspberry Pi camera needs apt's python3-picamera2 and apt's NumPy (%(cause)s)."
            )
            % {"cause": error}
        ) from error
    # It came with timeouts. An older release takes a timeout for "wait", and so waits for ever.
    if not hasattr(Picamera2, "cancel_all_and_flush"):
        raise CameraError(
            _(
                "This picamera2 is too old to notice a camera that hangs: update python3-picamera2"
                " with apt, to 0.3.20 or later."
            )
        )
    return Picamera2


@contextmanager
def _reported(complaint: str) -> Iterator[None]:
    try:
        yield
    except _FAILURES as error:
        cause = str(error).rstrip(".") or _("timed out")
        raise CameraError(_(complaint) % {"cause": cause}) from error


def _platform() -> str:
    return str(_picamera2().platform.name).lower()


def ribbon_cameras() -> dict[str, int]:
    """picamera2's number for each kind of sensor. None is opened, so no scan is disturbed."""
    with _reported(N_("The camera's tuning cannot be written (%(cause)s): free some disk space.")):
        pi_tuning.install(_platform())
    found: dict[str, int] = {}
    with _reported(_NO_CAMERA):
        for number, info in enumerate(_picamera2().global_camera_info()):
            # libcamera lists USB cameras too, and can neither tune nor lock them.
            if "i2c" in info["Id"]:
                found.setdefault(str(info["Model"]), number)
    if not found:
        raise CameraError(_(_NO_CAMERA))
    return found


class PiCamera:
    """Given no `exposure` it finds one on what is in view, and keeps that even when reopened.

    Given no `sensor`, it is the first camera on a ribbon cable.
    """

    origin = Origin.CAMERA
    free_running = True

    def __init__(
        self, exposure: Exposure | None = None, sensor: str = "", timeout_s: float = TIMEOUT_S
    ) -> None:
        self.exposure, self._sensor, self._timeout_s = exposure, sensor, timeout_s
        self._camera: Any = None
        self._readout_s = 0.0

    def model(self) -> CameraModel:
        """Raises CameraError unless it is attached and can be used. It is not opened."""
        attached, platform = ribbon_cameras(), _platform()
        if (sensor := self._sensor or next(iter(attached))) not in attached:
            raise CameraError(
                _("The %(sensor)s camera is not attached: calibrate, and choose another.")
                % {"sensor": sensor}
            )
        return CameraModel(
            BOARDS.get(platform, platform), sensor, pi_tuning.name_of(platform, sensor)
        )

    def open(self) -> None:
        self.close()
        exposing.check_fits(self.exposure, model := self.model())
        with _reported(
            N_(
                "The camera cannot be started (%(cause)s): close any other program that uses it,"
                " and check its cable."
            )
        ):
            camera = self._camera = _picamera2()(ribbon_cameras()[model.sensor])
            # A wider sensor is read binned, 2 × 2 or 4 × 4, which keeps its whole field of view.
            width, height = camera.sensor_resolution
            binning = 2 ** max(0, math.ceil(math.log2(width / MAX_WIDTH_PX)))
            size = (width // binning // 2 * 2, height // binning // 2 * 2)
            # Once for the whole scan: switching modes uses up the camera's memory.
            main = {"format": RGB_FORMAT, "size": size}
            camera.configure(camera.create_preview_configuration(main=main, buffer_count=BUFFERS))
            if "ColourGains" not in camera.camera_controls:
                raise CameraError(_("This camera has no colours: use a colour camera."))
            # The shortest frame is the time that its rows take, and a few blank ones.
            shortest_s = camera.camera_controls["FrameDurationLimits"][0] / 1e6
            self._readout_s = 0.0 if model.sensor.startswith(GLOBAL_SHUTTERS) else shortest_s
            camera.start()
            controls = PiExposing(camera, model, self._timeout_s)
            if not (self.exposure and self.exposure.camera):
                self.exposure = controls.find(exposing.white_for(self.exposure))
            controls.lock(self.exposure)

    def grab(self) -> Shot:
        return self._shot(fresh=True)

    def follow(self) -> Shot:
        return self._shot(fresh=False)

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

    def _shot(self, fresh: bool) -> Shot:
        if self._camera is None or self.exposure is None:
            raise CameraError(_("The camera is not started: check its cable and try again."))
        with (
            _reported(N_("The camera has stopped answering (%(cause)s): check its cable.")),
            self._camera.captured_request(wait=self._timeout_s, flush=fresh or None) as request,
        ):
            pixels, metadata = request.make_array("main"), request.get_metadata()
        check_lock(self.exposure, metadata)
        # The stamp is of the end of the first row's exposure.
        exposure_s = metadata["ExposureTime"] / 1e6
        at_s = metadata["SensorTimestamp"] / 1e9 - exposure_s / 2
        return Shot("camera", pixels, at_s, exposure_s, self._readout_s)


def _shut_down(camera: Any) -> None:
    for step in (camera.cancel_all_and_flush, camera.stop, camera.close):
        try:
            step()
        except _FAILURES as error:
            log.debug("The camera's %s failed: %s", step.__name__, error)
