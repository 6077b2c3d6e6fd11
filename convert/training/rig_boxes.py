"""Whole cells as the rig cuts them: under folds and neighbours, and in boxes that are too tight.

People pick clear, lone cells to label. Members that see only those flag any crowded normal one.
"""

import numpy as np
from numpy.random import Generator

from convert.data.dark_spot import dark_spot
from convert.training.augment import random_pose, warp
from edge.imaging.pixels import Pixels

TIGHTER_SHARE, OVERLAID_SHARE = 0.6, 0.5
# Of the box's side. A fold cuts a large normal cell short, and abnormal ones are mostly small.
LEAST_OF_NORMAL, LEAST_OF_ABNORMAL = 0.4, 0.7


def _density(pixels: Pixels) -> np.ndarray:
    density = -np.log((pixels + 1.0) / 256)
    return np.asarray(np.maximum(density - np.quantile(density[::4, ::4], 0.03, axis=(0, 1)), 0))


def as_the_rig_cuts(cell: Pixels, is_abnormal: bool, normal: Pixels, rng: Generator) -> Pixels:
    """Both are squares of one size. The `normal` cell may be laid over it."""
    side = len(cell)
    if rng.random() < TIGHTER_SHARE:
        share = rng.uniform(LEAST_OF_ABNORMAL if is_abnormal else LEAST_OF_NORMAL, 1)
        middle = np.clip(dark_spot(cell) + rng.normal(0, 0.05, 2), share / 2, 1 - share / 2)
        cell = warp(cell, middle[0] * side, middle[1] * side, np.eye(2) * share, side)
    if rng.random() < OVERLAID_SHARE:
        x, y = side * rng.uniform(0, 1, 2)
        over = _density(warp(normal, x, y, random_pose(rng, 0) * rng.uniform(0.5, 1.6), side))
        cell = np.asarray(cell * np.exp(-rng.uniform(0.3, 1) * over), np.uint8)
    return cell
