"""Estimating the box around the whole cell that each nucleus lies in.

Rays go out from the nucleus. The outline is the smooth closed path across them that takes in most
of what looks like the cell's own cytoplasm, and that lies where the picture gets lighter. Folds
and overlaps cut that short, so there it also goes by the nucleus: a small one has a large cell.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.imaging.pixels import Pixels
from edge.imaging.scaling import rescale
from edge.imaging.stain import measure_stain

RAYS = 24
# Everything is worked out at 1 µm per pixel, so a step along a ray is a micrometre.
REACH_UM = 44
NUCLEUS_RADII_UM = slice(2, 8)
# Of the cytoplasm's density. What is clearer than this is not the cell.
GLASS_SHARE = 0.3
_ANGLES = np.arange(RAYS) * 2 * np.pi / RAYS
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_RADII = np.arange(REACH_UM)
# OpenCV remaps no more rows than 32,767 at once, and this bounds the memory too.
_AT_ONCE = 128


# For a micrometre of a ray: the reward for being inside, less for what is unlike the cytoplasm.
INSIDE, GLASS, DARKER, OTHER_COLOUR = 0.16, 0.4, 0.26, 0.2
# For a ray's end: the rewards for an edge, and the costs of a bend and of an unlikely radius.
LIGHTENING, ANY_EDGE, BEND, UNLIKELY = 1.6, 3.5, 0.032, 1.6
LEAST_DENSITY, USUAL_RADIUS_UM = 0.1, 8.5
# A mature cell has a small nucleus: from these widths of a nucleus to those of its cell.
NUCLEUS_TO_CELL_UM = (7, 11), (55, 20)
# That counts for nothing where so few rays end in other material, and fully where so many do.
HEMMED_IN = (0.05, 0.35)


def _along_rays(density: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """(nuclei, rays, radii, colours)."""
    places = centres[:, None, None] + _DIRECTIONS[:, None] * _RADII[:, None] - 0.5
    flat = places.reshape(-1, REACH_UM, 2).astype(np.float32)
    sampled = cv2.remap(density, flat[..., 0], flat[..., 1], cv2.INTER_LINEAR)
    return np.reshape(sampled, (*places.shape[:3], 3))


def _merits(rays: np.ndarray) -> np.ndarray:
    """Of each ray's ending at each radius, (nuclei, rays, radii)."""
    dark = rays.mean(axis=3)
    fall = -np.diff(np.median(dark, axis=1), axis=1)[:, NUCLEUS_RADII_UM]
    nucleus = fall.argmax(axis=1) + NUCLEUS_RADII_UM.start + 1
    ring = np.take_along_axis(rays, (nucleus[:, None] + [1, 2])[:, None, :, None], axis=2)
    cytoplasm = np.median(ring.reshape(len(rays), -1, 3), axis=1)[:, None, None]
    depth = np.maximum(cytoplasm.mean(axis=3), 0) + LEAST_DENSITY
    change = (dark - cytoplasm.mean(axis=3)) / depth
    tint = (rays - dark[..., None]) / (np.maximum(dark, 0)[..., None] + LEAST_DENSITY)
    own_tint = (cytoplasm - cytoplasm.mean(axis=3, keepdims=True)) / depth[..., None]
    fit = (
        INSIDE
        - GLASS * (dark < GLASS_SHARE * cytoplasm.mean(axis=3))
        - DARKER * np.clip(change, 0, 1)
        - OTHER_COLOUR * np.abs(tint - own_tint).mean(axis=3)
    )
    slope = np.gradient(rays, axis=2) / depth[..., None]
    edge = LIGHTENING * np.clip(-slope.mean(axis=3), 0, 0.5)
    edge += ANY_EDGE * np.minimum(np.abs(slope).mean(axis=3), 0.5)
    radius = nucleus[:, None, None]
    unlikely = UNLIKELY * np.log(np.maximum(_RADII, 1) / USUAL_RADIUS_UM) ** 2
    outside = radius < _RADII
    return np.where(outside, np.cumsum(fit * outside, axis=2) + edge - unlikely, -np.inf)


def _outlines(merits: np.ndarray) -> np.ndarray:
    """The best radius on each ray, (nuclei, rays). It goes round twice, so that the ends meet."""
    costs = BEND * np.abs(_RADII[:, None] - _RADII) ** 1.5
    total, came_from = np.zeros_like(merits[:, 0]), []
    for ray in range(2 * RAYS):
        options = total[:, None] - costs
        came_from.append(options.argmax(axis=2))
        total = options.max(axis=2) + merits[:, ray % RAYS]
    path = [total.argmax(axis=1)]
    for steps in came_from[:0:-1]:
        path.append(steps[np.arange(len(steps)), path[-1]])
    middle = np.array(path[::-1])[RAYS // 2 :][:RAYS]
    return np.roll(middle, RAYS // 2, axis=0).T


def _widened(sides: np.ndarray, rays: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Widths and heights (nuclei, 2), larger where the outline does not lie against glass."""
    dark = rays.mean(axis=3)
    profile = np.median(dark, axis=1)
    # The steepest steps count most, which places the nucleus's rim between two of them.
    fall = np.maximum(profile[:, :7] - profile[:, 1:8], 1e-3) ** 3
    nucleus_um = 2 * (fall @ (_RADII[:7] + 0.5)) / fall.sum(axis=1)
    ends = np.minimum(radii[..., None] + [-3, 4], REACH_UM - 1).clip(0)
    within, beyond = np.moveaxis(np.take_along_axis(dark, ends, axis=2), 2, 0)
    doubt = np.interp((beyond > 0.5 * within).mean(axis=1), HEMMED_IN, (0, 1))
    likely = np.interp(nucleus_um, *NUCLEUS_TO_CELL_UM)
    return np.asarray(sides + doubt[:, None] * np.maximum(likely[:, None] - sides, 0))


def cell_boxes(pixels: Pixels, nuclei: np.ndarray, um_per_px: float) -> NDArray[np.float64]:
    """Left, top, right and bottom, (n, 4), for each x, y. All are in the picture's own pixels."""
    small = rescale(pixels, um_per_px)
    density = np.log(np.array(measure_stain(small).white) / (small + 1.0)).astype(np.float32)
    boxes = [np.empty((0, 4))]
    for start in range(0, len(nuclei), _AT_ONCE):
        centres = nuclei[start : start + _AT_ONCE] * um_per_px
        rays = _along_rays(density, centres)
        radii = _outlines(_merits(rays))
        outlines = centres[:, None] + radii[..., None] * _DIRECTIONS
        low, high = outlines.min(axis=1), outlines.max(axis=1)
        sides = _widened(high - low, rays, radii)
        boxes.append(np.hstack([low + high - sides, low + high + sides]) / 2)
    return np.clip(np.vstack(boxes) / um_per_px, 0, pixels.shape[1::-1] * 2)
