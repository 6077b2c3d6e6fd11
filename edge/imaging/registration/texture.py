"""A frame reduced to its nucleus-sized detail, and the test of whether two such frames agree."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from edge.imaging.registration.move import Move

Texture = NDArray[np.int8]
"""Band-passed optical density, (rows, columns): positive in nuclei, and blind to the lamp."""

TEXTURE_UM_PER_PX = 1.0
# The band lies between Gaussians of 1.2 and 4 pixels: finer detail changes with focus and noise,
# coarser with shading. A mean of pixels d apart adds d² / 4 to a blur's variance, and these give
# the fine one, and the coarse one from that.
FINE_STEPS, COARSE_STEPS = (1, 1, 1, 1, 1, 1), (2, 2, 3, 4, 5)
_DENSITY = (90 * np.log(271 / (np.arange(256) + 16))).astype(np.float32)

BLOCK_PX = 12
MIN_STRIP_PX = 5
# The filter sees past a frame's edge, so that two frames differ there.
EDGE_PX = 2
# Sensor noise and rounding leave empty glass under this root mean square.
TEXTURED_RMS = 1.5
# Simulated revisits correlate above 0.9, and unrelated real fields near 0. Block by block too,
# because dust on the sensor makes the whole of two sparse fields correlate.
MIN_CORRELATION = 0.75
MIN_BLOCK_CORRELATION = 0.5
MIN_AGREEING_SHARE = 0.85


def texture_scale(um_per_px: float) -> float:
    """Micrometres per pixel of the texture of a frame at `um_per_px`."""
    return max(um_per_px, TEXTURE_UM_PER_PX)


def shrink(picture: Image.Image, factor: float) -> Image.Image:
    """At exactly `factor`, which rounding the size alone would not keep across a frame."""
    if factor >= 1:
        return picture
    width, height = (max(1, int(side * factor)) for side in picture.size)
    box = (0, 0, min(width / factor, picture.width), min(height / factor, picture.height))
    if factor == 0.5 and min(picture.size) > 1:
        return picture.reduce(2, (0, 0, 2 * width, 2 * height))
    return picture.resize((width, height), Image.Resampling.BILINEAR, box, reducing_gap=2)


def _blurred(levels: np.ndarray, steps: tuple[int, ...]) -> np.ndarray:
    """Smaller by half the sum of the steps on every side."""
    for step in steps:
        levels = levels[step:] + levels[:-step]
        levels = levels[:, step:] + levels[:, :-step]
    levels *= 0.25 ** len(steps)
    return levels


def texture_of(grey: Image.Image, um_per_px: float) -> Texture:
    levels = np.asarray(shrink(grey, um_per_px / texture_scale(um_per_px)))
    rim = sum(COARSE_STEPS) // 2
    fine = _blurred(_DENSITY.take(np.pad(levels, rim + sum(FINE_STEPS) // 2, "edge")), FINE_STEPS)
    band = fine[rim:-rim, rim:-rim] - _blurred(fine, COARSE_STEPS)
    return np.asarray(np.rint(band, out=band).clip(-128, 127, out=band), np.int8)


def agreeing_blocks(new: Texture, old: Texture, move: Move) -> int:
    """How many blocks bear out that `new` lies on `old` by this move; 0 if it does not."""
    rows, columns = move.shared(new.shape, old.shape)
    a = new[rows, columns][EDGE_PX:-EDGE_PX, EDGE_PX:-EDGE_PX].astype(np.float32)
    if min(a.shape) < MIN_STRIP_PX:
        return 0
    b = _seen_from(old, move, complex(columns.start + EDGE_PX, rows.start + EDGE_PX), a.shape)
    if np.vdot(a, b) <= MIN_CORRELATION * np.linalg.norm(a) * np.linalg.norm(b):
        return 0
    aa, bb, ab = (_block_means(product) for product in (a * a, b * b, a * b))
    textured = np.maximum(aa, bb) > TEXTURED_RMS**2
    agreeing = int((textured & (ab > MIN_BLOCK_CORRELATION * np.sqrt(aa * bb))).sum())
    return agreeing if agreeing >= MIN_AGREEING_SHARE * textured.sum() else 0


def _seen_from(old: Texture, move: Move, corner: complex, shape: tuple[int, ...]) -> np.ndarray:
    """What `old` shows of the new frame's rectangle of this `corner` and `shape`."""
    # Pillow measures from the corner of a pixel, and a move from its middle.
    turn, start = move.turn, move.turn * (corner - 0.5 - 0.5j) + move.shift + 0.5 + 0.5j
    affine = (turn.real, -turn.imag, start.real, turn.imag, turn.real, start.imag)
    picture = Image.fromarray(old.astype(np.float32))
    return np.asarray(picture.transform((shape[1], shape[0]), Image.Transform.AFFINE, affine))


def _block_means(values: np.ndarray) -> np.ndarray:
    """In a strip thinner than a block, the blocks are longer, so as to hold as many pixels."""
    length = BLOCK_PX**2 // min(BLOCK_PX, *values.shape)
    grid = (max(1, values.shape[1] // length), max(1, values.shape[0] // length))
    return np.asarray(Image.fromarray(values).resize(grid, Image.Resampling.BOX))
