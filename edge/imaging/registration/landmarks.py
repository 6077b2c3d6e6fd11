"""Landmarks: dark spots, each with a hash of its surroundings."""

from functools import cache
from itertools import product

import cv2
import numpy as np

from edge.imaging.matrices import product_of
from edge.imaging.registration.move import QUARTER_TURNS, as_places
from edge.imaging.registration.texture import Texture, row_bands

LANDMARK = np.dtype([("key", "<u4"), ("at", "<c8")])

# A landmark is the darkest point within this reach, and at least this dark.
REACH_PX = 4
MIN_DEPTH = 3
# The darkest are kept, at most one for so many pixels: some 250 for a camera's field.
PX_PER_LANDMARK = 300
# Its surroundings are sampled on a grid, which has to fit into an overlap. Near a frame's edges
# a narrow grid is used as well, for overlaps too thin for the square one.
STEP_PX = 3
SQUARE, UPRIGHT, FLAT = (6, 6), (12, 3), (3, 12)
RIM_PX = 22
KEY_BITS = 24
_SMOOTH = np.array([1, 2, 1]) / 4
# A lookup tries both values of the bits that noise most easily flips: fewer for each quarter
# turn, which is rare.
DOUBTFUL_BITS = (5, 3, 3, 3)
PROBE_TURNS = np.repeat(np.arange(len(QUARTER_TURNS)), np.left_shift(1, DOUBTFUL_BITS))


def _cosines(grid: tuple[int, int]) -> np.ndarray:
    """The lowest cosine patterns, less the symmetric ones, in which all dark spots look alike."""
    down, across = (np.cos(np.pi * np.outer(np.arange(n), np.arange(n) + 0.5) / n) for n in grid)
    pairs = [(u, v) for u, v in product(*map(range, grid)) if u % 2 or v % 2]
    lowest = sorted(pairs, key=lambda pair: np.hypot(*np.divide(pair, grid)))[:KEY_BITS]
    patterns = np.array([np.outer(down[u], across[v]).ravel() for u, v in lowest])
    return np.reshape(patterns.T / np.linalg.norm(patterns, axis=1), (*grid, KEY_BITS))


@cache
def _turned_cosines(grid: tuple[int, int]) -> np.ndarray:
    """Weights for a patch's samples, (samples, quarter turns × bits): turning these is cheaper."""
    turned = [
        np.rot90(_cosines(grid[::-1] if turns % 2 else grid), turns)
        for turns in range(len(QUARTER_TURNS))
    ]
    return np.stack(turned, axis=2).reshape(grid[0] * grid[1], -1).astype(np.float32)


def _dark_spots(depth: np.ndarray, top: int, bottom: int) -> np.ndarray:
    """The x, y of each in those rows, (n, 2), to a fraction of a pixel."""
    window = np.ones((2 * REACH_PX + 1,) * 2, np.uint8)
    is_spot = depth == np.maximum(cv2.dilate(depth, window), MIN_DEPTH)
    y, x = np.divmod(np.flatnonzero(is_spot), depth.shape[1])
    inside = (y >= max(top, REACH_PX)) & (y < min(bottom, len(depth) - REACH_PX))
    inside &= (x >= REACH_PX) & (x < depth.shape[1] - REACH_PX)
    y, x = y[inside], x[inside]
    darkest = np.argsort(-depth[y, x], kind="stable")[: depth[top:bottom].size // PX_PER_LANDMARK]
    y, x = y[darkest], x[darkest]

    def vertex(before: np.ndarray, after: np.ndarray) -> np.ndarray:
        return np.asarray(
            (after - before) / np.maximum(2 * (2 * depth[y, x] - before - after), 1e-6)
        )

    across, down = (
        vertex(depth[y, x - 1], depth[y, x + 1]),
        vertex(depth[y - 1, x], depth[y + 1, x]),
    )
    return np.column_stack([x + across, y + down])


def _surroundings(depth: np.ndarray, at: np.ndarray, grid: tuple[int, int]) -> np.ndarray:
    """Bilinear samples around each x, y: (n, rows × columns)."""
    size = [(count - 1) * STEP_PX + 1 for count in grid[::-1]]
    patches = [cv2.getRectSubPix(depth, size, xy)[::STEP_PX, ::STEP_PX] for xy in at.tolist()]
    return np.reshape(patches, (len(at), grid[0] * grid[1]))


def _keys(weights: np.ndarray, doubtful_bits: int) -> np.ndarray:
    """For each row of weights, its key and then those with doubtful bits flipped."""
    keys = ((weights > 0) @ (1 << np.arange(KEY_BITS)))[:, None]
    for bit in np.argsort(abs(weights), axis=1).T[:doubtful_bits]:
        keys = np.concatenate([keys, keys ^ (1 << bit)[:, None]], axis=1)
    return np.asarray(keys, np.uint32)


def find_landmarks(texture: Texture) -> tuple[np.ndarray, np.ndarray]:
    """Landmarks, (n,) of `LANDMARK`, and for each the keys with which to look it up.

    `PROBE_TURNS` gives the quarter turns that each column of those keys stands for.
    """
    found = [_in_band(texture, *band) for band in row_bands(texture.shape)]
    places, probes = map(np.concatenate, zip(*found, strict=True))
    landmarks = np.empty(len(probes), LANDMARK)
    landmarks["key"], landmarks["at"] = probes[:, 0], places
    return landmarks, probes


def _in_band(texture: Texture, top: int, bottom: int) -> tuple[np.ndarray, np.ndarray]:
    start = max(0, top - RIM_PX)
    levels = texture[start : bottom + RIM_PX].astype(np.int16)
    # Smoothed, because the whole numbers of a texture give a spot a flat top.
    depth = cv2.sepFilter2D(levels, cv2.CV_32F, _SMOOTH, _SMOOTH)
    spots = _dark_spots(depth, top - start, bottom - start)
    in_frame = np.add(spots, (0, start))
    to_edge = np.minimum(in_frame, np.subtract(texture.shape[::-1], 1) - in_frame)
    places, weights = [in_frame[:0]], [np.empty((0, len(QUARTER_TURNS) * KEY_BITS), np.float32)]
    for grid, wanted in (
        (SQUARE, True),
        (UPRIGHT, to_edge[:, 0] < RIM_PX),
        (FLAT, to_edge[:, 1] < RIM_PX),
    ):
        fits = (to_edge > np.subtract(grid[::-1], 1) * STEP_PX / 2).all(axis=1) & wanted
        if fits.any():
            places.append(in_frame[fits])
            samples = _surroundings(depth, spots[fits], grid)
            weights.append(product_of(samples, _turned_cosines(grid)))
    by_turn = np.hsplit(np.concatenate(weights), len(QUARTER_TURNS))
    return as_places(np.concatenate(places)), np.hstack([*map(_keys, by_turn, DOUBTFUL_BITS)])
