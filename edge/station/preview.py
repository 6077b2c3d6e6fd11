"""A live picture from the camera with no scan behind it, for calibrating."""

import threading
import time
from pathlib import Path

from edge.base.errors import EdgeError
from edge.base.locks import camera_lock
from edge.capture.source import Camera, opened
from edge.imaging.brightness import glass_in
from edge.imaging.pixels import Pixels

FRAME_INTERVAL_S = 0.2
# A page that was closed must not keep the camera from a scan at the command line.
UNWATCHED_FOR_S = 10
# When the glass has changed by so many levels, the lamp or the objective has, and not the field.
MAX_LEVEL_CHANGE = 35


class Preview:
    """It runs until it is closed, fails, or nobody has looked for a while.

    It also ends when the light changes, so that the next one finds an exposure to suit.
    """

    def __init__(self, data_folder: Path, camera: Camera, subject: str) -> None:
        self.subject = subject
        self._pixels: Pixels | None = None
        self._error: EdgeError | None = None
        self._watched_at = time.monotonic()
        self._closing, self._settled = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, args=(data_folder, camera), daemon=True)
        self._thread.start()

    @property
    def running(self) -> bool:
        return self._thread.is_alive()

    def look(self) -> Pixels | None:
        self._watched_at = time.monotonic()
        self._settled.wait(UNWATCHED_FOR_S)
        if self._error:
            raise self._error
        return self._pixels

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _run(self, data_folder: Path, camera: Camera) -> None:
        try:
            with camera_lock(data_folder), opened(camera):
                first_level = None
                while shot := camera.grab():
                    self._pixels = shot.pixels
                    self._settled.set()
                    unwatched = time.monotonic() - self._watched_at > UNWATCHED_FOR_S
                    level = float(glass_in(shot.pixels).mean())
                    first_level = level if first_level is None else first_level
                    relit = abs(level - first_level) > MAX_LEVEL_CHANGE
                    if self._closing.wait(FRAME_INTERVAL_S) or unwatched or relit:
                        break
        except EdgeError as error:
            self._error = error
        finally:
            self._settled.set()
