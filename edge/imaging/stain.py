"""Taking the lamp and the camera's white balance out of a frame. Training and the rig share it."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from edge.imaging.pixels import Pixels

# The clearest twentieth of a field stands for bare glass, and its very densest part for nuclei.
CLEAR_SHARE = 0.05
DENSE_SHARE = 0.002
SAMPLES = 20_000


@dataclass(frozen=True)
class Stain:
    """`white` is the RGB of bare glass, from 1 to 256, and `dense` that of the darkest nuclei."""

    white: tuple[float, ...]
    dense: tuple[float, ...]

    @property
    def density(self) -> np.ndarray:
        """The optical density of the darkest nuclei, in red, green and blue."""
        return np.asarray(np.log(np.divide(self.white, self.dense)))

    @cached_property
    def table(self) -> np.ndarray:
        """What each level of red, green and blue becomes, (256, 1, 3)."""
        light = 256 * np.arange(1, 257).reshape(256, 1, 1) / self.white - 1
        return np.asarray(np.clip(light + 0.5, 0, 255), np.uint8)


def measure_stain(pixels: Pixels) -> Stain:
    """Of a picture, or of a column of pixels gathered from one."""
    stride = max(1, round((pixels.size / 3 / SAMPLES) ** (1 if pixels.shape[1] == 1 else 0.5)))
    sample = pixels[::stride, ::stride].reshape(-1, 3).astype(np.float32) + 1
    grey = sample[:, 0] + sample[:, 1] + sample[:, 2]
    ranks = int(len(grey) * DENSE_SHARE), int(len(grey) * (1 - CLEAR_SHARE))
    dense, clear = np.partition(grey, ranks)[list(ranks)]
    means = (sample[part].mean(axis=0, dtype=float) for part in (grey >= clear, grey <= dense))
    return Stain(*(tuple(mean.tolist()) for mean in means))


def normalized(pixels: Pixels, stain: Stain) -> Pixels:
    """With the background's optical density taken off, so that bare glass is white.

    The strength of the stain is left alone: how dark nuclei are is a sign of disease.
    """
    return np.asarray(cv2.LUT(pixels, stain.table))
