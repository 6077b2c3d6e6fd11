"""The rig, shared by every browser and thread. It does one job at a time."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol, TypeVar

from edge.base.errors import CallError, CameraError
from edge.base.i18n import _
from edge.base.locks import camera_lock
from edge.capture.rigs import Rig
from edge.capture.source import Camera, opened
from edge.imaging.pixels import Pixels
from edge.station.live_scan import LiveScan
from edge.station.preview import Preview

# Longer than a Pi should need for one field. A request that has waited so long gives way.
TURN_WAIT_S = 60


class Borrower(Protocol):
    def close(self) -> None:
        """Returns once the camera is free."""


AnyBorrower = TypeVar("AnyBorrower", bound=Borrower)


class Microscope:
    """`last_scan` is the latest sweep that was started in the background, running or not."""

    def __init__(self, data_folder: Path, rig: Rig) -> None:
        self.rig, self._folder = rig, data_folder
        self.last_scan: LiveScan | None = None
        self._turn = threading.Lock()
        self._preview: Preview | None = None
        self._borrower: Borrower | None = None

    @property
    def live(self) -> LiveScan | None:
        scan = self.last_scan
        return scan if scan and scan.running else None

    def trouble(self) -> str | None:
        """Why nothing can be captured, if that is so."""
        try:
            self.rig.probe()
        except CameraError as error:
            return str(error)
        return None

    def require_camera(self) -> None:
        """Raises unless there is one that is free, so that nobody sets a slide up in vain."""
        self.rig.probe()
        with self.alone(), camera_lock(self._folder):
            pass

    def look(self, at_micrometer: bool) -> Pixels | None:
        """What the camera sees now, outside a scan."""
        subject = "micrometer" if at_micrometer else "glass"
        with self._my_turn():
            preview = self._preview
            if not (preview and preview.running and preview.subject == subject):
                self._free_the_camera()
                camera = self.rig.on_micrometer() if at_micrometer else self.rig.on_empty_glass()
                preview = self._preview = Preview(self._folder, camera, subject)
        return preview.look()

    def capture(self, camera: Camera, count: int) -> list[Pixels]:
        """From a camera opened afresh, so that its exposure settles on what is under it now."""
        with self.alone(), camera_lock(self._folder), opened(camera):
            return [shot.pixels for _ in range(count) if (shot := camera.grab())]

    def lend(self, start: Callable[[], AnyBorrower]) -> AnyBorrower:
        """The camera, to a job that stores nothing, and so gives way to any other."""
        with self.alone():
            self._borrower = borrower = start()
        return borrower

    @contextmanager
    def alone(self) -> Iterator[None]:
        """With the camera free and nobody else at the models, which take one caller at a time."""
        with self._my_turn():
            self._free_the_camera()
            yield

    def close(self) -> None:
        if scan := self.live:
            scan.end(finish=False)
        self._stop_watching()

    def _free_the_camera(self) -> None:
        if scan := self.live:
            message = _("Slide %(slide)s is being scanned: finish it or put it aside first.")
            raise CallError(message % {"slide": scan.barcode})
        self._stop_watching()

    def _stop_watching(self) -> None:
        borrower, self._borrower = self._borrower, None
        for job in (self._preview, borrower):
            if job:
                job.close()

    @contextmanager
    def _my_turn(self) -> Iterator[None]:
        if not self._turn.acquire(timeout=TURN_WAIT_S):
            raise CallError(_("The rig is busy: try again in a moment."))
        try:
            yield
        finally:
            self._turn.release()
