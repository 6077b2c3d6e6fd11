"""A frame reduced to its nucleus-sized detail, and the test of whether two such frames agree."""

import math
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.imaging.pixels import Plane
from edge.imaging.registration.move import Move
from edge.imaging.scaling import shrink

Texture = NDArray[np.int8]
"""Band-passed optical density, (rows, columns): positive in nuclei, and blind to the lamp."""

TEXTURE_UM_PER_PX = 1.0
# The band lies between blurs of 1.2 and 4 pixels: finer detail changes with focus and noise, and
# coarser with shading. Stored footprints and the frame checks' thresholds hold for exactly these.
FINE_KERNEL = np.array([1, 6, 15, 20, 15, 6, 1]) / 64
COARSE_KERNEL = np.convolve(FINE_KERNEL, [1, 0, 2, 1, 2, 3, 2, 4, 2, 4, 2, 3, 2, 1, 2, 0, 1]) / 32
_DENSITY = (90 * np.log(271 / (np.arange(256) + 16))).astype(np.float32)
# To spare memory.
PIXELS_AT_ONCE = 500_000

BLOCK_PX = 12
MIN_STRIP_PX = 5
# The filter sees past a frame's edge, so that two frames differ there.
EDGE_PX = 2
JPEG_RINGING_PX = 4
# Sensor noise and rounding leave empty glass under this root mean square.
TEXTURED_RMS = 1.5
# Simulated revisits correlate above 0.9, and unrelated real fields near 0. Block by block too,
# because dust on the sensor makes the whole of two sparse fields correlate.
MIN_CORRELATION = 0.75
MIN_BLOCK_CORRELATION = 0.5
MIN_AGREEING_SHARE = 0.85
# An overlap says where it lies if it has about a nucleus in it, or a cell's edge.
TELLING_DEPTH, TELLING_PX = 4, 20


def texture_scale(um_per_px: float) -> float:
    """Micrometres per pixel of the texture of a frame at `um_per_px`."""
    return max(um_per_px, TEXTURE_UM_PER_PX)


def _blurred(values: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    return cv2.sepFilter2D(values, -1, kernel, kernel, borderType=cv2.BORDER_REPLICATE)


def row_bands(shape: tuple[int, ...]) -> list[tuple[int, int]]:
    """The top and bottom of each part of a picture that is worked on at once."""
    count = min(shape[0], math.ceil(shape[0] * shape[1] / PIXELS_AT_ONCE))
    return list(pairwise(shape[0] * n // count for n in range(count + 1)))


def texture_of(grey: Plane, um_per_px: float) -> Texture:
    levels, reach = shrink(grey, um_per_px / texture_scale(um_per_px)), len(COARSE_KERNEL) // 2
    texture = np.empty(levels.shape, np.int8)
    for top, bottom in row_bands(levels.shape):
        above = min(top, reach)
        density = cv2.LUT(levels[top - above : bottom + reach], _DENSITY)
        band = _blurred(density, FINE_KERNEL)
        band -= _blurred(density, COARSE_KERNEL)
        np.rint(band, out=band).clip(-128, 127, out=band)
        texture[top:bottom] = band[above : above + bottom - top]
    return texture


def shown_part(texture: np.ndarray) -> np.ndarray:
    """False where it was masked, and on glass that is as flat. It may have been through JPEG."""
    flat = (texture == 0).view(np.uint8)
    wide = cv2.morphologyEx(flat, cv2.MORPH_OPEN, np.ones((BLOCK_PX // 2 + 1,) * 2, np.uint8))
    return np.asarray(cv2.dilate(wide, np.ones((2 * JPEG_RINGING_PX + 1,) * 2, np.uint8)) == 0)


def shown_by(old: Texture, move: Move, shape: tuple[int, ...]) -> np.ndarray:
    """Which pixels of a new texture of this shape lie on the `shown_part` of `old`."""
    return _seen_from(shown_part(old).view(np.int8), move, 0, shape) > 0


def agreeing_blocks(new: Texture, old: Texture, move: Move, masked: bool = False) -> int:
    """How many blocks bear out that `new` lies on `old` by this move; 0 if it does not.

    If they are `masked`, what only one of them shows is no evidence either way.
    """
    rows, columns = move.shared(new.shape, old.shape)
    a = new[rows, columns][EDGE_PX:-EDGE_PX, EDGE_PX:-EDGE_PX]
    if min(a.shape) < MIN_STRIP_PX:
        return 0
    b = _seen_from(old, move, complex(columns.start + EDGE_PX, rows.start + EDGE_PX), a.shape)
    bands = (slice(*band) for band in row_bands(a.shape))
    aa, bb, ab = np.hstack([_block_products(a[band], b[band], masked) for band in bands])
    if ab.sum() <= MIN_CORRELATION * np.sqrt(aa.sum() * bb.sum()):
        return 0
    textured = np.maximum(aa, bb) > TEXTURED_RMS**2
    agreeing = int((textured & (ab > MIN_BLOCK_CORRELATION * np.sqrt(aa * bb))).sum())
    return agreeing if agreeing >= MIN_AGREEING_SHARE * textured.sum() else 0


def _block_products(a: Texture, b: Texture, masked: bool) -> np.ndarray:
    """The means of a², b² and ab, (3, blocks)."""
    both = shown_part(a) & shown_part(b) if masked else 1
    x, y = (np.multiply(each, both, dtype=np.float32) for each in (a, b))
    return np.array([_block_means(one * other).ravel() for one, other in ((x, x), (y, y), (x, y))])


def best_nearby(new: Texture, old: Texture, move: Move, reach_px: int) -> tuple[Move, float] | None:
    """The move within reach of this one that fits best, and its correlation.

    None if their overlap shows too little to tell.
    """
    rows, columns = move.shared(new.shape, old.shape)
    a = new[rows, columns][EDGE_PX:-EDGE_PX, EDGE_PX:-EDGE_PX].astype(np.float32)
    if min(a.shape) < MIN_STRIP_PX:
        return None
    corner = complex(columns.start + EDGE_PX - reach_px, rows.start + EDGE_PX - reach_px)
    move = Move(complex(round(move.shift.real), round(move.shift.imag)), move.turn)
    b = _seen_from(old, move, corner, tuple(side + 2 * reach_px for side in a.shape)).astype(
        np.float32
    )
    under = b[reach_px:-reach_px, reach_px:-reach_px]
    if np.count_nonzero(np.maximum(a, under) >= TELLING_DEPTH) < TELLING_PX:
        return None
    fits = cv2.matchTemplate(b, a, cv2.TM_CCORR_NORMED)
    off = peak_of(fits) - complex(reach_px, reach_px)
    return Move(move.shift + move.turn * off, move.turn), float(fits.max())


def peak_of(values: np.ndarray, among: np.ndarray | None = None) -> complex:
    """Its x and y, to a fraction of a pixel, near the greatest of those that it is `among`."""
    y, x = np.unravel_index((values if among is None else among).argmax(), values.shape)

    def vertex(line: np.ndarray, at: int) -> float:
        if not 0 < at < len(line) - 1:
            return at
        before, top, after = line[at - 1 : at + 2].tolist()
        return float(
            at + np.clip((after - before) / max(4 * top - 2 * (before + after), 1e-9), -1, 1)
        )

    return complex(vertex(values[y], int(x)), vertex(values[:, x], int(y)))


def _seen_from(old: Texture, move: Move, corner: complex, shape: tuple[int, ...]) -> np.ndarray:
    """What `old` shows of the new frame's rectangle of this `corner` and `shape`."""
    turn, start = move.turn, move.turn * corner + move.shift
    affine = np.array([[turn.real, -turn.imag, start.real], [turn.imag, turn.real, start.imag]])
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(old.view(np.uint8), affine, shape[::-1], flags=flags).view(np.int8)


def _block_means(values: np.ndarray) -> np.ndarray:
    """In a strip thinner than a block, the blocks are longer, so as to hold as many pixels."""
    length = BLOCK_PX**2 // min(BLOCK_PX, *values.shape)
    grid = (max(1, values.shape[1] // length), max(1, values.shape[0] // length))
    return cv2.resize(values, grid, interpolation=cv2.INTER_AREA)
