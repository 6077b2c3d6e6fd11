"""Random changes that leave a cell's class alone: pose, stain, focus and sensor."""

import io

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image

from edge.imaging.crops import window
from edge.imaging.pixels import Pixels

_GREY = np.full((3, 3), 1 / 3)
_QUARTER_TURN = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]]) / np.sqrt(3)
_DENSITY = -np.log(np.arange(1, 257) / 256).astype(np.float32)


def random_pose(rng: Generator, zoom: float) -> NDArray[np.float64]:
    """A 2×2 turn, mirror and zoom of up to `zoom` either way, from output to source offsets.

    Small zooms are the likelier, since the size of a nucleus is the main sign of disease.
    """
    angle = rng.uniform(0, 2 * np.pi) if rng.random() < 0.5 else rng.integers(4) * np.pi / 2
    cos, sin = np.cos(angle), np.sin(angle)
    pose = np.array([[cos, -sin], [sin, cos]]) * [rng.choice([-1, 1]), 1]
    return np.asarray(pose * (1 + zoom) ** rng.triangular(-1, 0, 1))


def warp(pixels: Pixels, x: float, y: float, pose: NDArray[np.float64], side: int) -> Pixels:
    """A square of `side` pixels centred on `x`, `y` and seen in `pose`."""
    # OpenCV counts from the middle of the first pixel, and `x`, `y` from its corner.
    shift = np.array([x, y]) - 0.5 - pose @ np.full(2, (side - 1) / 2)
    affine, flags = np.column_stack([pose, shift]), cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return np.asarray(
        cv2.warpAffine(pixels, affine, (side, side), flags=flags, borderMode=cv2.BORDER_REFLECT)
    )


def at_an_edge(crop: Pixels, rng: Generator) -> Pixels:
    """As the rig cuts a square near its frame's edge, where a nucleus meets its own reflection."""
    side = len(crop)
    inside = crop[:, : int(side * rng.uniform(0.52, 0.8))]
    return np.ascontiguousarray(np.rot90(window(inside, 0, 0, side, side), int(rng.integers(4))))


def _dye_mixing(rng: Generator, strength: float) -> NDArray[np.float32]:
    """A 3×3 change of hue, saturation, tint and depth. Most stains are paler than CRIC's."""
    hue = rng.normal(0, 0.3 * strength)
    colour = np.cos(hue) * (np.eye(3) - _GREY) + np.sin(hue) * _QUARTER_TURN
    saturation, depth = np.exp(strength * rng.normal((0, -0.1), (0.45, 0.33)))
    tint = rng.normal(0, 0.2 * strength, 3)
    return np.asarray((_GREY * (1 + tint - tint.mean()) + saturation * colour) * depth, np.float32)


def restain(pixels: Pixels, rng: Generator) -> Pixels:
    """Vary dyes, tone curve and lamp in optical density, then add the lens's glare and noise."""
    strength = rng.uniform(0.3, 1)
    tones = _DENSITY ** np.float32(np.exp(strength * rng.normal(-0.1, 0.2)))
    lamp = rng.normal(0.02, 0.06 * strength) + rng.normal(0, 0.03 * strength, 3)
    density = cv2.transform(cv2.LUT(pixels, tones), _dye_mixing(rng, strength).T)
    light = np.exp(-(density + lamp.astype(np.float32)))
    glare = rng.uniform(0, 0.25 * strength) * (rng.random() < 0.4)
    light = light * np.float32(256 * (1 - glare)) + np.float32(256 * glare - 0.5)
    if rng.random() < 0.3:
        light += rng.standard_normal(light.shape, np.float32) * rng.uniform(1, 6)
    return np.asarray(np.clip(light, 0, 255), np.uint8)


def detail(pixels: Pixels) -> float:
    """The mean step in brightness across the middle of a crop, too coarse to count noise."""
    quarter = len(pixels) // 4
    middle = pixels[quarter : 3 * quarter, quarter : 3 * quarter].sum(axis=2, dtype=np.float32)
    sums = 4 * cv2.resize(middle, (quarter, quarter), interpolation=cv2.INTER_AREA)
    return float(np.abs(np.diff(sums)).mean()) + 1


def degrade(pixels: Pixels, rng: Generator) -> Pixels:
    """Blur, coarsen and compress a square, so that its source's sharpness says nothing of class.

    The amounts suit pixels of about half a micrometre.
    """
    size, chance = len(pixels), rng.random()
    if chance < 0.45:
        pixels = np.asarray(cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.2, 1.65)))
    elif chance < 0.6:
        side = round(size / rng.uniform(1, 2.2))
        coarse = cv2.resize(pixels, (side, side), interpolation=cv2.INTER_AREA)
        pixels = np.asarray(cv2.resize(coarse, (size, size), interpolation=cv2.INTER_LINEAR))
    if rng.random() < 0.25:
        compressed = io.BytesIO()
        Image.fromarray(pixels).save(compressed, "JPEG", quality=int(rng.integers(40, 95)))
        pixels = np.asarray(Image.open(compressed))
    return pixels
