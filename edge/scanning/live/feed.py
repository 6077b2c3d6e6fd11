"""A live scan's frames, from a camera that is opened again whenever it hangs."""

from collections.abc import Callable
from contextlib import suppress

from edge.base.errors import CameraError
from edge.base.i18n import _
from edge.capture.source import Camera, Shot
from edge.scanning import advice
from edge.scanning.live.controls import Controls

# A lost camera is opened again so many times, so far apart: time to reseat a cable.
MAX_REOPENINGS = 20
REOPENING_WAIT_S = 3.0


class Feed:
    def __init__(self, camera: Camera, controls: Controls, reopening_wait_s: float) -> None:
        self.camera, self._controls, self._wait_s = camera, controls, reopening_wait_s
        self._failures = 0

    def take(self, how: Callable[[], Shot | None]) -> Shot | None:
        """By one of the camera's methods. None if it had to be opened again, or the scan has ended
        meanwhile. Raises EOFError if it has no more frames, and CameraError if it stays lost."""
        try:
            shot = how()
        except CameraError:
            self._reopen()
            return None
        if shot is None:
            raise EOFError
        self._failures = 0
        return shot

    def _reopen(self) -> None:
        controls = self._controls
        controls.advise(advice.CAMERA_LOST, urgent=True)
        controls.show(preview=None, focus=0.0, in_focus=False)
        while self._failures < MAX_REOPENINGS:
            self.camera.close()
            if controls.ended.wait(self._wait_s if self._failures else 0):
                return
            self._failures += 1
            with suppress(CameraError):
                self.camera.open()
                return
        view = controls.view
        if view.fields or view.waiting:
            message = _(
                "The camera has stopped answering: plug a USB one in again, or switch the Pi off"
                " and reseat its ribbon cable. Then resume slide %(slide)s, whose fields are all"
                " kept."
            )
        else:
            message = _(
                "The camera has stopped answering: plug a USB one in again, or switch the Pi off"
                " and reseat its ribbon cable. Then scan slide %(slide)s again."
            )
        raise CameraError(message % {"slide": view.slide.barcode})
