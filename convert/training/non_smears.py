"""Drawn pictures of what is no smear: scenes, materials, print and screens.

No photograph is used. Heaps of shapes that hide one another have the statistics of photographs
(Lee, Mumford and Huang, "Occlusion models for natural images", IJCV 41, 2001).
"""

import string
from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from edge.imaging.pixels import Pixels

SIDE_PX = 128
_SHAPE = (SIDE_PX, SIDE_PX)
_FREQUENCIES = np.meshgrid(np.fft.rfftfreq(SIDE_PX), np.fft.fftfreq(SIDE_PX))
# Logarithms of red, green and blue: fur, skin and wood; leaves; sky; grey; yellow; red.
_USUAL_TINTS = np.array(
    [(0, -0.3, -0.6), (-0.25, 0, -0.8), (-0.6, -0.25, 0), (0, 0, 0), (0, -0.1, -1), (0, -1, -1)]
)
_USUAL_SHARES = (0.4, 0.15, 0.12, 0.21, 0.06, 0.06)


def _clouds(rng: Generator, slope: float, stretch: float = 1) -> np.ndarray:
    """Noise of unit variance whose amplitude falls with frequency to the power of `slope`."""
    frequency = np.hypot(_FREQUENCIES[0] * stretch, _FREQUENCIES[1]) + 1 / SIDE_PX
    noise = np.fft.irfft2(np.fft.rfft2(rng.standard_normal(_SHAPE)) / frequency**slope)
    return np.asarray((noise - noise.mean()) / noise.std(), np.float32)


def _palette(rng: Generator, count: int) -> np.ndarray:
    """Lighter and darker shades of a few colours, as a lit scene has."""
    usual = _USUAL_TINTS[rng.choice(len(_USUAL_TINTS), 4, p=_USUAL_SHARES)]
    tints = usual[rng.integers(rng.integers(1, 5), size=4)] * rng.uniform(0.2, 1.4, (4, 1))
    tints += rng.normal(0, 0.5 if rng.random() < 0.2 else 0.05, (4, 3))
    colours = np.exp(tints - tints.max(axis=1, keepdims=True))[rng.integers(4, size=count)]
    return np.asarray(colours * rng.uniform(rng.uniform(0, 150), 255, (count, 1)))


def _filled(colour: np.ndarray) -> Pixels:
    return np.full((*_SHAPE, 3), colour, np.uint8)


def _heap(rng: Generator) -> np.ndarray:
    colours = _palette(rng, int(np.exp(rng.uniform(1.5, 5.5))))
    picture, corners = _filled(colours[0]), rng.choice([3, 4, 5, 12])
    least, squat = rng.uniform(1.5, 10), rng.uniform(0.05, 1)
    for colour in colours[1:].tolist():
        radius, centre = least / rng.uniform(0.02, 1), rng.uniform(0, SIDE_PX, 2)
        outline = np.exp(2j * np.pi * np.arange(corners) / corners) * rng.uniform(0.7, 1, corners)
        points = (outline.real + 1j * squat * outline.imag) * radius * np.exp(7j * rng.random())
        polygon = (np.column_stack([points.real, points.imag]) + centre).astype(np.int32)
        cv2.fillPoly(picture, [polygon], colour, cv2.LINE_AA)
    return picture


def _material(rng: Generator) -> np.ndarray:
    """Cloud, foliage, stone, wood or plain noise."""
    levels = _clouds(rng, rng.uniform(0, 2.5), np.exp(abs(rng.normal(0, 1))))
    colours = _palette(rng, int(rng.integers(2, 7)))
    if rng.random() < 0.6:
        colours = colours[colours.sum(axis=1).argsort()]
    stops = np.sort(rng.normal(0, 1.5, len(colours)))
    return np.dstack([np.interp(levels, stops, channel) for channel in colours.T])


def _strands(rng: Generator) -> np.ndarray:
    """Fur, grass, twigs or wires."""
    colours = _palette(rng, int(np.exp(rng.uniform(2, 6))))
    picture, spread, length = _filled(colours[0]), rng.uniform(0, 1.5), rng.uniform(4, 80)
    for colour in colours[1:].tolist():
        start, angle = rng.uniform(0, SIDE_PX, 2), rng.normal(0, spread)
        end = start + length * np.array([np.cos(angle), np.sin(angle)])
        ends = np.array([start, end], np.int32)
        cv2.polylines(picture, [ends], False, colour, int(rng.integers(1, 3)), cv2.LINE_AA)
    return picture


def _relief(rng: Generator) -> np.ndarray:
    """Folds, bumps and hollows, lit from one side."""
    heights = _clouds(rng, rng.uniform(2, 3.2))
    heights = abs(heights) if rng.random() < 0.4 else heights
    slope = np.gradient(heights)[0]
    light = np.tanh(slope / slope.std() * rng.uniform(0.2, 1) + rng.uniform(0, 0.7) * heights)
    return np.asarray(_palette(rng, 1) * np.exp(rng.uniform(0.3, 1.2) * (light[..., None] - 1)))


def _coat(rng: Generator) -> np.ndarray:
    """Striped or spotted fur or feathers."""
    pattern = _clouds(rng, rng.uniform(1, 2), rng.uniform(1, 3))
    pattern += rng.uniform(0.1, 0.6) * _clouds(rng, rng.uniform(0.3, 1), rng.uniform(2, 8))
    dark = np.logaddexp(0, 2 * (pattern - rng.uniform(-0.5, 1)))[..., None] * rng.uniform(0.15, 0.7)
    dye = 1.3 - _palette(rng, 1) / 400
    return np.asarray(_palette(rng, 1) ** 0.5 * 16 * np.exp(-dark * dye))


def _with_eyes(picture: np.ndarray, rng: Generator) -> np.ndarray:
    """Or buttons, berries or stones: a dark spot alone must not make a smear."""
    picture = np.ascontiguousarray(picture.clip(0, 255), np.uint8)
    for colour in _palette(rng, int(rng.integers(1, 7))):
        centre, axes = rng.uniform(0, SIDE_PX, 2), rng.uniform(2, 12) * rng.uniform(0.6, 1, 2)
        angle = rng.uniform(0, 180)
        for size, shade in ((2.3, colour / 6), (2, colour), (1, colour / 8))[: rng.integers(1, 4)]:
            box = centre.tolist(), (axes * size).tolist(), angle
            cv2.ellipse(picture, box, shade.tolist(), cv2.FILLED, cv2.LINE_AA)
    return picture.astype(np.float32)


def _print(rng: Generator) -> np.ndarray:
    """A page, label or screen."""
    colours = _palette(rng, 6)
    paper, ink = (
        (colours[0], colours[1]) if rng.random() < 0.4 else (np.full(3, 245), colours[1] / 3)
    )
    picture = cv2.resize(_filled(paper), None, fx=3, fy=3)
    for colour in colours[2 : rng.integers(2, 7)].tolist():
        box = rng.integers(0, len(picture), 4).tolist()
        cv2.rectangle(picture, box, colour, int(rng.choice([-1, 2])))
    size, font = np.exp(rng.uniform(-1.2, 1.3)), int(rng.integers(8))
    for y in range(0, len(picture), int(size * rng.uniform(26, 90))):
        words = "".join(rng.choice([*string.ascii_letters, *string.digits, *" " * 12], 80))
        at = (int(rng.integers(-50, 100)), y)
        cv2.putText(picture, words, at, font, size, ink.tolist(), max(1, int(2 * size)))
    return cv2.resize(picture, _SHAPE, interpolation=cv2.INTER_AREA)


def _grid(rng: Generator) -> np.ndarray:
    """A barcode, a square code, or a repeated pattern such as tiles or windows."""
    rows = 1 if rng.random() < 0.3 else int(rng.integers(4, 50))
    shape = (rows, int(rng.integers(10, 70)) if rows == 1 else rows)
    bits = rng.integers(2, size=shape if rng.random() < 0.5 else rng.integers(2, 5, 2))
    bits = np.tile(bits, shape)[: shape[0], : shape[1]]
    colours = _palette(rng, 2) if rng.random() < 0.5 else np.array([[250.0] * 3, [20] * 3])
    return cv2.resize(colours[bits], _SHAPE, interpolation=cv2.INTER_NEAREST)


def _bent(picture: np.ndarray, rng: Generator) -> np.ndarray:
    by = rng.uniform(0, 8)
    down, across = np.mgrid[:SIDE_PX, :SIDE_PX].astype(np.float32)
    across, down = (axis + by * _clouds(rng, rng.uniform(1.8, 3)) for axis in (across, down))
    return cv2.remap(picture, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def _plain(rng: Generator) -> np.ndarray:
    return _filled(_palette(rng, 1)[0] if rng.random() < 0.6 else np.full(3, 245))


_SURFACES: tuple[Callable[[Generator], np.ndarray], ...] = (
    *(_heap, _material) * 3,
    *(_strands, _print, _relief, _coat) * 2,
    _grid,
)


def _surface(rng: Generator) -> np.ndarray:
    picture = _SURFACES[rng.integers(len(_SURFACES))](rng).astype(np.float32)
    return _bent(picture, rng) if rng.random() < 0.4 else picture


def draw_non_smear(rng: Generator) -> Pixels:
    """Up to three surfaces, each in front of the last, under uneven light."""
    picture = _surface(rng)
    for _ in range(rng.integers(3)):
        outline = _clouds(rng, rng.uniform(1.6, 3))[..., None] * np.exp(rng.uniform(0, 3.5))
        front = _plain(rng) if rng.random() < 0.4 else _surface(rng)
        picture += (front - picture) * outline.clip(0, 1)
    picture = _with_eyes(picture, rng) if rng.random() < 0.3 else picture
    if rng.random() < 0.7:
        light = rng.uniform(0, 0.4) * _clouds(rng, 2.2) + rng.uniform(0, 0.15) * _clouds(rng, 1)
        picture *= np.exp(light - light.max() / 2)[..., None]
    if rng.random() < 0.3:
        picture = cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.5, 2))
    return np.asarray(picture.clip(0, 255), np.uint8)
