"""Compressing a picture that is to be kept, and opening it again."""

import io
import os
from dataclasses import dataclass
from typing import IO

import cv2
from PIL import Image

from edge.imaging.pixels import Pixels


@dataclass(frozen=True)
class Steps:
    """How coarsely brightness and colour are rounded, and by how much more at each finer frequency.

    JPEG's usual tables round fine detail ten times as coarsely as broad shading, which suits
    holiday photographs. Chromatin is fine detail, and more even steps keep it in fewer bytes.
    """

    brightness: float
    colour: float
    rise: float

    @property
    def tables(self) -> list[list[int]]:
        factors = [1 + self.rise * (down + across) for down in range(8) for across in range(8)]
        return [[round(step * f) for f in factors] for step in (self.brightness, self.colour)]


def steps_to_keep(um_per_px: float, thrifty: bool = False) -> Steps:
    """As true to a smear as quality 85, in fewer bytes: see benchmarks/storage.py.

    `thrifty` steps save a further eighth, and lose under 1 dB.
    Pixels finer than an objective resolves are smooth, so that rounding shows more and saves less.
    """
    by = 1.2 if thrifty else 1
    return Steps(6.2 * by, 4.4 * by, 0.12) if um_per_px < 0.2 else Steps(7.5 * by, 5 * by, 0.06)


def jpeg_of(pixels: Pixels, quality: int | Steps) -> bytes:
    if isinstance(quality, int):
        turned = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
        return cv2.imencode(".jpg", turned, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
    # OpenCV takes no tables. Pillow is as quick only if it has no pixels to repack.
    padded = cv2.cvtColor(pixels, cv2.COLOR_RGB2RGBA)
    picture = Image.frombuffer("RGBX", pixels.shape[1::-1], padded, "raw", "RGBX", 0, 1)
    with _file_in_memory() as file:
        picture.save(file, "JPEG", qtables=quality.tables, subsampling="4:2:0")
        file.seek(0)
        return file.read()


def _file_in_memory() -> IO[bytes]:
    """Pillow lets other threads run only while it writes to a file of the system's."""
    return open(os.memfd_create("jpeg"), "w+b") if hasattr(os, "memfd_create") else io.BytesIO()


def picture_in(jpeg: bytes) -> Image.Image:
    with Image.open(io.BytesIO(jpeg), formats=["JPEG"]) as picture:
        return picture.convert("RGB")


def width_of(jpeg: bytes) -> int:
    with Image.open(io.BytesIO(jpeg), formats=["JPEG"]) as picture:
        return picture.width
