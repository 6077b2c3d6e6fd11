"""A drawn imitation of a Pap smear, for the demo and for tests. It holds no patient's cells."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from PIL import Image

from edge.imaging.pixels import Pixels

UM_PER_PX = 0.25
CELLS_PER_MM2 = 260
LEUKOCYTES_PER_MM2 = 200

# Optical densities in red, green and blue.
_CYTOPLASM_DYES = np.array([(0.62, 0.30, 0.22), (0.45, 0.30, 0.16), (0.07, 0.36, 0.50)])
_HAEMATOXYLIN = np.array((0.80, 0.95, 0.55))


@dataclass(frozen=True)
class DrawnCell:
    x: int
    y: int
    abnormal: bool


@dataclass(frozen=True, eq=False)
class Smear:
    """At `UM_PER_PX`."""

    pixels: Pixels
    cells: tuple[DrawnCell, ...]


class _Canvas:
    """Optical density, to which each thing drawn adds, as overlapping cells do on glass."""

    def __init__(self, width: int, height: int, rng: Generator) -> None:
        self.density = np.full((height, width, 3), 0.03, np.float32)
        self._rng = rng

    def blob(
        self, at: np.ndarray, radius_um: float, dye: np.ndarray, ragged: float, grain: float
    ) -> None:
        rng, radius = self._rng, radius_um / UM_PER_PX
        low = np.maximum(at - 1.5 * radius, 0).astype(int)
        high = np.clip(at + 1.5 * radius, 0, self.density.shape[1::-1]).astype(int)
        area = self.density[low[1] : high[1], low[0] : high[0]]
        if not area.size:
            return
        down, across = np.ogrid[low[1] : high[1], low[0] : high[0]]
        offset = ((across - at[0]) + 1j * (down - at[1])).astype(np.complex64)
        angles = np.linspace(-np.pi, np.pi, 90)
        waves = [np.cos(k * angles + rng.uniform(0, 7)) * rng.random() / k for k in range(2, 8)]
        edge = np.interp(np.angle(offset), angles, radius * (1 + ragged * np.sum(waves, axis=0)))
        inside = np.clip((edge - np.abs(offset)) / 2, 0, 1)
        texture = 1 + grain * (self._mottle(inside.shape, 4) + self._mottle(inside.shape, 14))
        area += (inside * texture)[..., None].astype(np.float32) * dye.astype(np.float32)

    def _mottle(self, shape: tuple[int, ...], size_px: int) -> np.ndarray:
        coarse = self._rng.standard_normal([side // size_px + 2 for side in shape], np.float32)
        return np.asarray(Image.fromarray(coarse).resize([*shape[::-1]], Image.Resampling.BICUBIC))


def _places(count: int, size: np.ndarray, apart_um: float, rng: Generator) -> list[np.ndarray]:
    places: list[np.ndarray] = []
    for place in rng.uniform(0, 1, (count * 20, 2)) * (size - 1):
        distances = np.linalg.norm(np.reshape(places, (-1, 2)) - place, axis=1)
        if len(places) < count and (distances > apart_um / UM_PER_PX).all():
            places.append(place)
    return places


def draw_smear(width: int, height: int, seed: int, abnormal_share: float = 0.1) -> Smear:
    """Squamous cells among leukocytes. Abnormal ones have a large, dark, coarse nucleus."""
    rng, size = np.random.default_rng(seed), np.array([width, height])
    canvas, area_mm2 = _Canvas(width, height, rng), width * height * (UM_PER_PX / 1000) ** 2
    cells = []
    for at in _places(max(1, round(area_mm2 * CELLS_PER_MM2)), size, 36, rng):
        abnormal = bool(rng.random() < abnormal_share)
        dye = rng.choice(_CYTOPLASM_DYES) * rng.uniform(0.8, 1.2)
        if abnormal:
            canvas.blob(at + rng.normal(0, 4, 2), rng.uniform(11, 16), dye * 1.7, 0.25, 0.10)
            canvas.blob(at, rng.uniform(5.8, 7.2), _HAEMATOXYLIN * 1.1, 0.25, 0.17)
        else:
            canvas.blob(at + rng.normal(0, 8, 2), rng.uniform(20, 27), dye, 0.3, 0.06)
            canvas.blob(at, rng.uniform(2.6, 3.6), _HAEMATOXYLIN * 1.1, 0.15, 0.06)
        cells.append(DrawnCell(int(at[0]), int(at[1]), abnormal))
    for at in rng.uniform(0, 1, (round(area_mm2 * LEUKOCYTES_PER_MM2), 2)) * size:
        canvas.blob(at, 4, np.array((0.2, 0.15, 0.08)), 0.15, 0.1)
        for lobe in rng.normal(0, 5, (3, 2)):
            canvas.blob(at + lobe, 1.4, _HAEMATOXYLIN * 1.5, 0.3, 0.05)
    light = np.exp(-canvas.density, out=canvas.density)
    light *= 255
    return Smear(light.astype(np.uint8), tuple(cells))


def draw_micrometer(width: int, height: int, um_per_px: float, degrees: float = 1.5) -> Pixels:
    """A stage micrometer with divisions of 10 µm, every fifth line longer, a little askew."""
    down, across = np.ogrid[-height // 2 : height // 2, -width // 2 : width // 2]
    turned = (across + 1j * down) * np.exp(-1j * np.radians(degrees)) * um_per_px
    line = np.rint(turned.real / 10)
    on_line = np.clip((0.8 - abs(turned.real - 10 * line)) / um_per_px + 0.5, 0, 1)
    ink = on_line * (abs(turned.imag) < np.where(line % 5, 30, 50))
    return np.asarray((247 - ink[..., None] * (215, 212, 205)).astype(np.uint8))
