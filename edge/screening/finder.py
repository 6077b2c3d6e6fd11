"""Finding nuclei in the finder's maps of a frame."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.imaging.registration.move import as_places
from edge.rules.fusion import sigmoid

# The network's maps: a nucleus is here; an abnormal one is; any nucleus here is abnormal; how much
# too large things look, in `ZOOM_UNIT`s a doubling; and how well that can be told here.
NUCLEUS, ABNORMAL, TRIAGE, ZOOM, ZOOM_WEIGHT = range(5)
ZOOM_UNIT = 3.0
# Where the network was not run, and in the maps that an older finder lacks.
NOTHING_HERE = np.array([-30, -30, 0, 0, -30], np.float32)
# The output's stride.
CELL_PX = 4
# Touching nuclei melt into one bump, which an unsharp mask of this strength parts. On validation
# fields it finds two points more of the abnormal nuclei, for half a point of F1.
SHARPENING = 4.0
# In cells. A peak nearer than this to the frame's edge is a sliver of a nucleus, and mirrored
# into a whole one it would mislead the members.
EDGE_MARGIN = 0.75
# In cells. A nucleus's place depends on the maps no farther off.
REACH = 5
# In cells. Two peaks this near are one small nucleus with a dimple.
ONE_PEAK_WITHIN = 1.25


@dataclass(frozen=True, eq=False)
class Spots:
    """`nuclei` as `nuclei_in` gives them, each with its heat and the logit that it is abnormal.

    `zooms` are the two maps of the zoom, at every second row and column.
    """

    nuclei: np.ndarray
    certainties: np.ndarray
    suspicions: np.ndarray
    zooms: np.ndarray


def spots_in(
    bands: Iterable[np.ndarray],
    abnormal_weight: float,
    threshold: float,
    factor: float,
    shape: tuple[int, ...],
) -> Spots:
    """From the maps in `bands` of an even height, since a large frame's would not fit at once."""
    rows = math.ceil(max(1, round(shape[0] * factor)) / CELL_PX)
    held, top, done, found = list[np.ndarray](), 0, 0, []
    for band in bands:
        maps = np.concatenate([*held, band]) if held else band
        end = top + len(maps)
        until = end if end >= rows else end - REACH
        points = np.add(_points(heat_of(maps), abnormal_weight, threshold), (0, top))
        nuclei = _in_frame(points[(points[:, 1] >= done) & (points[:, 1] < until)], factor, shape)
        values = values_at(maps, nuclei, factor, top)
        zooms = band[::2, ::2, ZOOM:].copy()
        found.append((nuclei, sigmoid(values[:, NUCLEUS]), values[:, TRIAGE], zooms))
        held, top, done = [maps[-2 * REACH :]], end - 2 * REACH, until
    return Spots(*map(np.concatenate, zip(*found, strict=True)))


def heat_of(maps: np.ndarray) -> np.ndarray:
    """Nucleus heat and abnormal heat from 0 to 1, (rows, columns, 2)."""
    return sigmoid(maps[..., [NUCLEUS, ABNORMAL]])


def zoom_of(zooms: np.ndarray) -> tuple[float, float]:
    """By how many doublings things look too large, and the evidence: 0 if a finder cannot tell."""
    weights = sigmoid(zooms[..., 1])
    zoom = (weights * zooms[..., 0]).sum() / (weights.sum() + 1e-3) / ZOOM_UNIT
    # Four of these samples fall on each of the network's own.
    return float(zoom), float(weights.sum() / 4)


def values_at(maps: np.ndarray, nuclei: np.ndarray, factor: float, top: int = 0) -> np.ndarray:
    """A row of the maps, which begin at row `top`, for each x, y of the source image."""
    cells = (nuclei * factor / CELL_PX).astype(int) - (0, top)
    x, y = cells.clip(0, np.subtract(maps.shape[1::-1], 1)).T
    return np.asarray(maps[y, x])


def peaks(score: np.ndarray, threshold: float) -> NDArray[np.float64]:
    """The x, y of each local maximum, (n, 2) in cells, refined to its neighbourhood's centroid."""
    rows, columns = np.nonzero(score >= threshold)
    down, across = np.mgrid[-1:2, -1:2].reshape(2, 9)
    around = np.pad(score, 1)[rows[:, None] + down + 1, columns[:, None] + across + 1]
    # argmax takes the first of equals, so the plateaus of a quantized output give one peak each.
    is_peak = around.argmax(axis=1) == 4
    weights = around[is_peak] ** 2
    offsets = weights @ np.column_stack([across, down]) / weights.sum(axis=1, keepdims=True)
    points = np.column_stack([columns, rows])[is_peak] + offsets + 0.5
    places = as_places(points).astype(np.complex64)
    is_repeat = np.triu(abs(places[:, None] - places) < ONE_PEAK_WITHIN, 1).any(axis=0)
    return np.asarray(points[~is_repeat])


def nuclei_in(
    heat: np.ndarray,
    abnormal_weight: float,
    threshold: float,
    factor: float,
    shape: tuple[int, ...],
) -> NDArray[np.intp]:
    """The x, y of each nucleus, (n, 2), in pixels of the source image of the given `shape`."""
    return _in_frame(_points(heat, abnormal_weight, threshold), factor, shape)


def _points(heat: np.ndarray, abnormal_weight: float, threshold: float) -> NDArray[np.float64]:
    score = heat[..., 0] + abnormal_weight * heat[..., 1]
    return peaks(np.where(score >= threshold, _sharpened(score), 0), threshold)


def _in_frame(points: np.ndarray, factor: float, shape: tuple[int, ...]) -> NDArray[np.intp]:
    size = np.array([shape[1], shape[0]]) * factor / CELL_PX
    inside = ((points >= EDGE_MARGIN) & (points <= size - EDGE_MARGIN)).all(axis=1)
    return np.asarray(points[inside] * CELL_PX / factor, np.intp)


def _sharpened(score: np.ndarray) -> np.ndarray:
    blurred = cv2.GaussianBlur(score, (3, 3), 0, borderType=cv2.BORDER_REPLICATE)
    return np.asarray(np.maximum(score + SHARPENING * (score - blurred), 0))
