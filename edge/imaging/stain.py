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
    def whitening(self) -> np.ndarray:
        """The gain and offset of red, green and blue, as an affine map (3, 4)."""
        gains = 256 / np.array(self.white)
        return np.column_stack([np.diag(gains), gains - 1])


def measure_stain(pixels: Pixels) -> Stain:
    """Of a picture, or of a column of pixels gathered from one."""
    stride = max(1, round((pixels.size / 3 / SAMPLES) ** (1 if pixels.shape[1] == 1 else 0.5)))
    sample = np.ascontiguousarray(pixels[::stride, ::stride])
    grey = sample[..., 0].astype(np.uint16) + sample[..., 1] + sample[..., 2]
    ranks = int(grey.size * DENSE_SHARE), int(grey.size * (1 - CLEAR_SHARE))
    dense, clear = np.bincount(grey.ravel()).cumsum().searchsorted(ranks, "right").tolist()
    means = (cv2.mean(sample, part.view(np.uint8)) for part in (grey >= clear, grey <= dense))
    return Stain(*(tuple(level + 1 for level in mean[:3]) for mean in means))


def normalized(pixels: Pixels, stain: Stain) -> Pixels:
    """With the background's optical density taken off, so that bare glass is white.

    The strength of the stain is left alone: how dark nuclei are is a sign of disease.
    """
    return np.asarray(cv2.transform(pixels, stain.whitening))
