"""A small network that tells a smear from other pictures, and sees wrong colours and sizes.

It belongs to no bundle, so it checks frames for all of them. `convert/training/smear_network.py`
makes its weights.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edge.imaging.crops import window
from edge.imaging.matrices import product_of
from edge.imaging.pixels import Pixels
from edge.imaging.registration.texture import Texture
from edge.imaging.scaling import reduced
from edge.imaging.stain import Stain, normalized

PATCH_PX, PATCH_UM_PER_PX = 64, 1.0
STRIDES = (2, 2, 2, 1)
# A few patches settle most frames: those that are plainly a smear, of the usual colours and size.
FEW_PATCHES, MAX_PATCHES = 4, 24
PLAIN_SMEAR, PLAIN_SWAPPED, PLAIN_ZOOM = 4.0, -1.0, 0.45
# To spare memory, a larger texture is only sampled for its busiest patches.
MOST_TEXTURE_PX = 1_500_000
# The network's outputs. The last is the logarithm of how well the zoom can be told in this patch.
SMEAR, SWAPPED, ZOOM, ZOOM_PRECISION = range(4)


@dataclass(frozen=True)
class Appearance:
    """The logits that a frame shows a smear, and if so that its red and blue are swapped.

    `zoom` is the number of doublings by which things look too large.
    """

    smear: float
    swapped: float
    zoom: float

    @property
    def is_plain(self) -> bool:
        usual = self.swapped < PLAIN_SWAPPED and abs(self.zoom) < PLAIN_ZOOM
        return self.smear > PLAIN_SMEAR and usual


@cache
def _shipped_weights() -> list[np.ndarray]:
    with np.load(Path(__file__).with_suffix(".npz")) as arrays:
        return [array.astype(np.float32) for array in arrays.values()]


def network_input(patches: Pixels) -> np.ndarray:
    return patches.astype(np.float32) / 64 - 2.5


def outputs_of(patches: Pixels, weights: Sequence[np.ndarray]) -> np.ndarray:
    """(n, 4), of normalized patches. In NumPy, since an interpreter serves only one thread."""
    x = network_input(patches)
    for stride, kernel, bias in zip(STRIDES, weights[::2], weights[1::2], strict=False):
        views = sliding_window_view(x, kernel.shape[:3], (1, 2, 3))[:, ::stride, ::stride, 0]
        rows = views.reshape(-1, kernel[..., 0].size)
        x = np.maximum(product_of(rows, kernel.reshape(-1, len(bias))) + bias, 0)
        x = x.reshape(*views.shape[:3], -1)
    pooled = np.hstack([x.mean(axis=(1, 2)), x.max(axis=(1, 2))])
    return np.asarray(pooled @ weights[-2] + weights[-1])


def appearance_of(pixels: Pixels, um_per_px: float, texture: Texture, stain: Stain) -> Appearance:
    """Judged on the frame's busiest patches, each counting by how much it shows."""
    by = max(1, round(PATCH_UM_PER_PX / um_per_px))
    side, size = PATCH_PX * by, np.array(pixels.shape[1::-1])
    grid = np.maximum(np.rint(size / side), 1).astype(int)
    step = math.ceil(math.sqrt(texture.size / MOST_TEXTURE_PX))
    depth = np.abs(texture[::step, ::step], dtype=np.float32)
    detail = cv2.resize(depth, grid.tolist(), interpolation=cv2.INTER_AREA).ravel()
    busiest = np.argsort(-detail, kind="stable")[:MAX_PATCHES]
    places = np.column_stack(np.divmod(busiest, grid[0])[::-1])
    corners = ((places + 0.5) * size / grid - side / 2).astype(int).tolist()
    weights = detail[busiest] / (detail.max() + 1e-6) + 1e-6

    def judged(count: int) -> Appearance:
        cut = (reduced(window(pixels, x, y, side, side), by) for x, y in corners[:count])
        outputs = outputs_of(np.array([normalized(p, stain) for p in cut]), _shipped_weights())
        smear, swapped = np.average(outputs[:, [SMEAR, SWAPPED]], 0, weights[:count]).tolist()
        precisions = np.exp(outputs[:, ZOOM_PRECISION].clip(-5, 5))
        zoom = np.average(outputs[:, ZOOM], 0, weights[:count] * precisions)
        # A whole number does not reduce a patch to quite the network's scale.
        return Appearance(smear, swapped, float(zoom + np.log2(by * um_per_px / PATCH_UM_PER_PX)))

    first = judged(FEW_PATCHES)
    return first if first.is_plain else judged(MAX_PATCHES)
