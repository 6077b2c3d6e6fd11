"""Compressing a picture that is to be kept, and opening it again."""

import io

import cv2
from PIL import Image

from edge.imaging.pixels import Pixels


def jpeg_of(pixels: Pixels, quality: int) -> bytes:
    """By OpenCV, which gives the same file as Pillow in half the time."""
    turned = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", turned, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def picture_in(jpeg: bytes) -> Image.Image:
    with Image.open(io.BytesIO(jpeg), formats=["JPEG"]) as picture:
        return picture.convert("RGB")
