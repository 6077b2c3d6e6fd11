"""Ways in which careless capture spoils a field. Each draws its details at random."""

import io

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image

from edge.imaging.pixels import Pixels

INKS = ((0, 0, 0), (255, 255, 255), (255, 0, 0), (255, 255, 0), (0, 255, 0), (255, 140, 0))


def as_jpeg(levels: np.ndarray) -> Pixels:
    file = io.BytesIO()
    Image.fromarray(levels.clip(0, 255).astype(np.uint8)).save(file, "JPEG", quality=90)
    return np.asarray(Image.open(file))


def through_eyepiece(pixels: Pixels, rng: Generator) -> tuple[Pixels, np.ndarray]:
    """The photo, and where it has at least half of the light. The frame may cut the circle."""
    height, width = pixels.shape[:2]
    x, y = rng.uniform(0.4, 0.6, 2) * (width, height)
    down, across = np.ogrid[:height, :width]
    out = np.hypot(across - x, down - y) / (rng.uniform(0.35, 0.62) * min(height, width))
    light = ((1 - out) / np.exp(rng.uniform(-5, -2))).clip(0, 1)
    light *= 1 - rng.uniform(0, 0.25) * out.clip(0, 1) ** 2
    surround = rng.uniform(0, 0.25) * np.quantile(pixels[::8, ::8], 0.95) * rng.uniform(0.85, 1, 3)
    noise = rng.uniform(0, 4) * rng.standard_normal(pixels.shape, np.float32)
    return as_jpeg(surround + (pixels - surround) * light[..., None] + noise), light > 0.5


def stamped(pixels: Pixels, rng: Generator) -> tuple[Pixels, np.ndarray]:
    """With a scale bar, its label and the time; and where the smear still shows."""
    height, width = pixels.shape[:2]
    size = width / 1400 * rng.uniform(0.7, 1.4)
    marks, font = np.zeros((height, width), np.uint8), cv2.FONT_HERSHEY_SIMPLEX
    x, y = int(rng.uniform(0.05, 0.75) * width), int(rng.uniform(0.9, 0.97) * height)
    marks[y : y + int(rng.uniform(4, 12) * size) + 1, x : x + width // 6] = 255
    for words, at in (
        ("50 um", (x + width // 30, y - int(15 * size))),
        ("2031-04-17 09:26:53", (width // 50, int(45 * size))),
    ):
        cv2.putText(marks, words, at, font, size, [255], max(1, round(2 * size)), cv2.LINE_AA)
    ink = np.array(INKS[rng.integers(len(INKS))])
    return as_jpeg(pixels + (ink - pixels) * (marks[..., None] / 255)), marks < 128


def defocused(pixels: Pixels, sigma_px: float) -> Pixels:
    return np.asarray(cv2.GaussianBlur(pixels, (0, 0), sigma_px))
