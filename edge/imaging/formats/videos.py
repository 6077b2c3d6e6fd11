"""MP4 and MOV, through OpenCV's FFmpeg.

FFmpeg patches over a damaged frame, and tells of it only on standard error. So it runs in a process
of its own, `video_decoder.py`, whose complaints can be heard.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from edge.imaging.formats.picture import DAMAGED, MAX_UNSQUARENESS, Kind, Picture, UnfitError
from edge.imaging.pixels import Pixels, Region

VIDEO_SUFFIXES = frozenset({".m4v", ".mov", ".mp4"})
# Cinema 4K, and four hours at 60 frames a second.
MAX_MEGAPIXELS, MAX_FRAMES = 9, 864_000
_DECODER = Path(__file__).with_name("video_decoder.py")
_QUIET_AND_ONLY_MP4 = {
    "OPENCV_LOG_LEVEL": "SILENT",
    # Other formats can be playlists, which would have it open further files or addresses.
    "OPENCV_FFMPEG_CAPTURE_OPTIONS": "format_whitelist;mov",
}


@dataclass(frozen=True, eq=False)
class VideoFrame:
    """They are counted from 1."""

    number: int
    at_s: float
    pixels: Pixels


def open_video(path: Path) -> Picture | None:
    return Video(path) if path.suffix.lower() in VIDEO_SUFFIXES else None


class Video(Picture):
    """Its frames are turned as the phone was held. It has about `count` of them."""

    kind = Kind.VIDEO

    def __init__(self, path: Path) -> None:
        self._complaints = TemporaryFile()  # noqa: SIM115
        inherited = {name: value for name, value in os.environ.items() if "OPENCV_" not in name}
        self._decoder = subprocess.Popen(
            [sys.executable, "-P", _DECODER, path.absolute()],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=self._complaints,
            env=inherited | _QUIET_AND_ONLY_MP4,
            start_new_session=True,  # Ctrl-C would end it, and the file would seem damaged.
        )
        assert self._decoder.stdout is not None
        self._pipe = self._decoder.stdout
        try:
            self._read_header()
        except BaseException:
            self.close()
            raise

    def frames(self) -> Iterator[VideoFrame]:
        """Once only. Raises UnfitError in place of the first that is damaged or missing."""
        number = 0
        while line := self._pipe.readline():
            pixels = np.empty((self.height, self.width, 3), np.uint8)
            read = self._pipe.readinto(pixels.data.cast("B"))  # type: ignore[attr-defined]
            if read != pixels.nbytes or self._has_complained():
                raise UnfitError(DAMAGED)
            yield VideoFrame(number := number + 1, float(line), pixels)
        if self._decoder.wait() or self._has_complained():
            raise UnfitError(DAMAGED)

    def region(self, region: Region) -> Pixels:
        raise UnfitError("is a video, and one picture is needed here.")

    def close(self) -> None:
        self._decoder.kill()
        self._decoder.wait()
        self._pipe.close()
        self._complaints.close()

    def _read_header(self) -> None:
        if not (line := self._pipe.readline()):
            raise UnfitError(
                "is not a whole MP4 or MOV video that can be read: copy it again, or export it as"
                " H.264."
            )
        self.width, self.height, self.count, self._said_at_opening, pixel = json.loads(line)
        if min(pixel) > 0 and max(pixel) / min(pixel) > 1 + MAX_UNSQUARENESS:
            raise UnfitError("has pixels that are not square: export it again with square ones.")
        if self.width * self.height > MAX_MEGAPIXELS * 1e6 or self.count > MAX_FRAMES:
            raise UnfitError(
                f"has frames larger than 4K, or more than {MAX_FRAMES:,} of them: film in Full HD,"
                " and in shorter parts."
            )

    def _has_complained(self) -> bool:
        return bool(os.fstat(self._complaints.fileno()).st_size > self._said_at_opening)
