"""A USB camera's frames, through OpenCV.

A thread takes each as it comes, so that none grows stale in a buffer and no caller waits on a
camera that hangs. Only those that are asked for are decoded.
"""

import io
import threading
import time
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from edge.base.errors import CameraError
from edge.base.i18n import _
from edge.capture.v4l2 import Mode
from edge.imaging.pixels import Pixels

# The kernel stamps frames on the monotonic clock, unless told otherwise. Such a stamp is no older.
MAX_AGE_S = 10.0


class UsbStream:
    def __init__(self, path: Path, mode: Mode, timeout_s: float) -> None:
        self._mode, self._timeout_s = mode, timeout_s
        self._changed, self._closing = threading.Condition(), threading.Event()
        self._newest: tuple[np.ndarray, float] | None = None
        self._started = self._ended = False
        self._thread = threading.Thread(target=self._run, args=(path,), daemon=True)
        self._thread.start()

    def take(self) -> tuple[Pixels, float]:
        """The newest frame that has not been taken, and when the camera began to send it."""
        deadline = time.monotonic() + self._timeout_s
        while True:
            sent, at_s = self._next(deadline)
            if (pixels := _decoded(sent, self._mode)) is not None:
                return pixels, at_s

    def skip(self, frames: int) -> None:
        """Pass over what has been sent so far, and over so many more."""
        called_s = time.monotonic()
        for _turn in range(frames):
            deadline = time.monotonic() + self._timeout_s
            while self._next(deadline)[1] < called_s:
                pass

    def close(self) -> None:
        self._closing.set()
        self._thread.join(self._timeout_s)

    def _next(self, deadline: float) -> tuple[np.ndarray, float]:
        with self._changed:
            left_s = deadline - time.monotonic()
            self._changed.wait_for(lambda: self._newest or self._ended, left_s)
            newest, self._newest = self._newest, None
        if newest and left_s > 0 and not self._ended:
            return newest
        if self._started:
            raise CameraError(_("The camera has stopped answering: check its USB cable."))
        raise CameraError(
            _(
                "The camera cannot be started: close any other program that uses it, and plug it"
                " in again, without a hub."
            )
        )

    def _run(self, path: Path) -> None:
        capture, mode = cv2.VideoCapture(), self._mode
        try:
            with suppress(cv2.error):
                capture.open(str(path), cv2.CAP_V4L2)
                capture.set(cv2.CAP_PROP_FOURCC, int.from_bytes(mode.format.encode(), "little"))
                capture.set(cv2.CAP_PROP_FRAME_WIDTH, mode.width)
                capture.set(cv2.CAP_PROP_FRAME_HEIGHT, mode.height)
                capture.set(cv2.CAP_PROP_FPS, round(mode.fps))
                capture.set(cv2.CAP_PROP_CONVERT_RGB, 0)
                while not self._closing.is_set() and (read := capture.read())[0]:
                    now_s, at_s = time.monotonic(), capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
                    with self._changed:
                        self._newest = read[1], at_s if 0 <= now_s - at_s < MAX_AGE_S else now_s
                        self._started = True
                        self._changed.notify_all()
        finally:
            with self._changed:
                self._ended = True
                self._changed.notify_all()
            capture.release()


def _decoded(sent: np.ndarray, mode: Mode) -> Pixels | None:
    """None for a frame that was cut short, as some are on a busy bus."""
    if mode.format == "YUYV":
        if sent.size != mode.width * mode.height * 2:
            return None
        packed = sent.reshape(mode.height, mode.width, 2)
        return np.asarray(cv2.cvtColor(packed, cv2.COLOR_YUV2RGB_YUYV))
    try:
        # OpenCV would fill the missing part of a picture with grey.
        with Image.open(io.BytesIO(sent.tobytes()), formats=["JPEG"]) as image:
            whole = image.size == (mode.width, mode.height) and image.mode == "RGB"
            return np.array(image) if whole else None
    except (OSError, Image.DecompressionBombError):
        return None
