"""A USB (UVC) camera on Linux, such as those that replace an eyepiece."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from edge.base.errors import CameraError
from edge.base.i18n import _
from edge.base.records import Origin
from edge.capture import exposing
from edge.capture.source import MAX_WIDTH_PX, TIMEOUT_S, Shot
from edge.capture.usb_exposing import LOCKING_FRAMES, SETTLING_FRAMES, UsbExposing
from edge.capture.usb_stream import UsbStream
from edge.capture.v4l2 import Mode, Node, UsbDevice, usb_devices
from edge.imaging.calibration import CameraModel, Exposure
from edge.imaging.pixels import Pixels

# A sweep wants about so many frames a second, and can do with the second number.
BEST_FPS, MIN_SWEEP_FPS = 30, 15
# A narrower frame has pixels too coarse for a nucleus, or a field too small to sweep with.
MIN_WIDTH_PX = 1280
# The frame that is being sent, and one that the camera may hold, were exposed before now.
EXPOSED_AHEAD = 2


def best_mode(modes: list[Mode]) -> Mode:
    """The largest that is fast enough, and then the one that is not compressed."""

    def merit(mode: Mode) -> tuple[float, ...]:
        fits = mode.width <= MAX_WIDTH_PX
        pace = (mode.fps >= MIN_SWEEP_FPS) + (mode.fps >= BEST_FPS * 0.8)
        area = mode.width * mode.height
        return (
            fits,
            min(mode.width, MIN_WIDTH_PX),
            pace,
            area if fits else -area,
            -abs(mode.fps - BEST_FPS),
            mode.format == "YUYV",
        )

    return max(modes, key=merit)


@contextmanager
def _reported() -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        raise CameraError(
            _("This user may not use the camera: run `sudo adduser $USER video` and log in again.")
        ) from error
    except OSError as error:
        raise CameraError(
            _("The camera cannot be started (%(cause)s): check its USB cable.")
            % {"cause": error.strerror}
        ) from error


class UsbCamera:
    """The camera with that `key`, wherever it is plugged in, and never another in its place.

    Given no `exposure` it finds one on what is in view, and keeps that even when reopened.
    """

    origin = Origin.CAMERA
    free_running = True

    def __init__(
        self, exposure: Exposure | None, key: str, name: str, timeout_s: float = TIMEOUT_S
    ) -> None:
        self.exposure, self._timeout_s = exposure, timeout_s
        self._key, self._name = key, name
        self._stream: UsbStream | None = None

    def model(self) -> CameraModel:
        """Raises CameraError unless it is attached and can be used. It is not started."""
        return self._found()[2]

    def open(self) -> None:
        self.close()
        device, mode, model = self._found()
        exposing.check_fits(self.exposure, model)
        self._stream = UsbStream(device.path, mode, self._timeout_s)
        # Some cameras forget their controls as they start to send.
        self._frames(1, 0)
        with _reported(), closing(Node(device.path)) as node:
            if not (self.exposure and self.exposure.camera):
                white = exposing.white_for(self.exposure)
                self.exposure = UsbExposing(node, self._frames, white).find(model)
            if any(node.set(c.name, c.value) != c.value for c in self.exposure.controls):
                raise CameraError(
                    _(
                        "The camera does not keep the exposure and colour that it is given: plug"
                        " it in again, and if that does not help, calibrate again."
                    )
                )
        self._frames(LOCKING_FRAMES if self.exposure.locked else SETTLING_FRAMES, 0)

    def grab(self) -> Shot:
        self._started().skip(EXPOSED_AHEAD)
        return self.follow()

    def follow(self) -> Shot:
        pixels, sent_s = self._started().take()
        exposure_s = self.exposure.time_us / 1e6 if self.exposure else 0.0
        # UVC does not tell how long the rows take to read.
        return Shot("camera", pixels, sent_s - exposure_s / 2, exposure_s)

    def peek(self) -> Shot | None:
        return self.grab()

    def close(self) -> None:
        stream, self._stream = self._stream, None
        if stream:
            stream.close()

    def _started(self) -> UsbStream:
        if self._stream is None:
            raise CameraError(_("The camera is not started: check its cable and try again."))
        return self._stream

    def _frames(self, skipped: int, count: int) -> list[Pixels]:
        (stream := self._started()).skip(skipped)
        return [stream.take()[0] for _frame in range(count)]

    def _found(self) -> tuple[UsbDevice, Mode, CameraModel]:
        named = {"name": self._name}
        devices = [device for device in usb_devices() if device.key == self._key]
        if not devices:
            message = _("Camera %(name)s is not plugged in: plug it in, or choose another.")
            raise CameraError(message % named)
        if len(devices) > 1:
            message = _(
                "Two cameras are called %(name)s: unplug the one that is not on the microscope."
            )
            raise CameraError(message % named)
        with _reported(), closing(Node(devices[0].path)) as node:
            if not (modes := node.modes()):
                message = _("Camera %(name)s sends neither MJPEG nor YUYV: use another camera.")
                raise CameraError(message % named)
        mode = best_mode(modes)
        model = CameraModel("USB", self._name, f"{mode.format} {mode.width}×{mode.height}")
        return devices[0], mode, model
