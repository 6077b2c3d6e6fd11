"""Drawn debris: ragged clumps and granular haze, of which CRIC's clean smears hold very little."""

import cv2
import numpy as np
from numpy.random import Generator

from edge.imaging.pixels import Pixels

# Optical densities in red, green and blue: haematoxylin, light green, eosin, and soot.
_DYES = np.array([(0.9, 1.15, 0.7), (1.2, 0.85, 0.7), (0.55, 1.3, 0.85), (1, 1, 1)], np.float32)


def _noise(side: int, cells: int, rng: Generator) -> np.ndarray:
    coarse = rng.standard_normal((cells, cells), np.float32)
    return np.asarray(cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC))


def with_clump(pixels: Pixels, rng: Generator) -> Pixels:
    """A square of about 22 µm with a clump over its middle, too ragged to pass for a nucleus."""
    side = len(pixels)
    axis = np.linspace(-1, 1, side, dtype=np.float32)
    along = ((axis + 1j * axis[:, None]) * np.exp(1j * rng.uniform(0, np.pi))).astype(np.complex64)
    radius, stretch = rng.uniform(0.35, 1.1), rng.uniform(1, 1.7)
    inside = 1 - np.hypot(along.real / stretch, along.imag * stretch) / radius
    lobes, grain = _noise(side, int(rng.integers(5, 11)), rng), _noise(side, 24, rng)
    shape = inside + rng.uniform(0.25, 0.45) * lobes + rng.uniform(0.05, 0.25) * grain
    mass = np.clip(shape * rng.uniform(1.5, 8), 0, 1) * (1 + rng.uniform(0, 0.25) * grain)
    dye = rng.dirichlet(np.full(len(_DYES), 0.5)) @ _DYES * np.exp(rng.uniform(-0.9, 1.1))
    return np.asarray(pixels * np.exp(-mass.clip(0)[..., None] * dye.astype(np.float32)), np.uint8)
