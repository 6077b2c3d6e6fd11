"""Finding nuclei: heat maps from a fixed-size network, tiled over a frame, then their peaks."""

import math
from collections.abc import Callable, Mapping
from itertools import pairwise, product

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.imaging.crops import window
from edge.imaging.enlarged import Enlarged
from edge.imaging.pixels import Pixels
from edge.imaging.registration.texture import ROWS_AT_ONCE, Texture
from edge.rules.fusion import sigmoid

Network = Callable[[Pixels], Mapping[str, np.ndarray]]

# The network's maps: a nucleus is here; an abnormal one is; any nucleus here is abnormal; how much
# too large things look, in `ZOOM_UNIT`s a doubling; and how well that can be told here.
NUCLEUS, ABNORMAL, TRIAGE, ZOOM, ZOOM_WEIGHT = range(5)
ZOOM_UNIT = 3.0
# The network's coarsest stride. Tiles start on multiples of it, so they agree where they meet.
TILE_GRID_PX = 16
TILE_OVERLAP_PX = 64
# The output's stride.
CELL_PX = 4
# Touching nuclei melt into one bump, which an unsharp mask of this strength parts. On validation
# fields it finds two points more of the abnormal nuclei, for half a point of F1.
SHARPENING = 4.0
# In cells. A peak nearer than this to the frame's edge is a sliver of a nucleus, and mirrored
# into a whole one it would mislead the members.
EDGE_MARGIN = 0.75
# Of 11,000 nuclei that it found in four laboratories' fields, the palest had a texture of 5.
BARE_DEPTH = 3
NOTHING_HERE = -30.0


def _tile_spans(length: int, tile: int) -> list[tuple[int, int, int]]:
    """Each tile's start, and the stretch from and to which its answer is used."""
    last = max(0, math.ceil((length - tile) / TILE_GRID_PX))
    count = 1 + math.ceil(last / ((tile - TILE_OVERLAP_PX) // TILE_GRID_PX))
    starts = [round(step) * TILE_GRID_PX for step in np.linspace(0, last, count).tolist()]
    seams = [(before + tile + after) // 2 for before, after in pairwise(starts)]
    return list(zip(starts, [0, *seams], [*seams, length], strict=True))


def maps_of(
    network: Network,
    tile_shape: tuple[int, ...],
    scaled: Pixels | Enlarged,
    texture: Texture | None = None,
) -> NDArray[np.float32]:
    """The network's maps, (rows, columns, maps), of a frame at the finder's scale.

    Given the frame's `texture`, the network is spared the tiles that are bare glass.
    """
    rows, columns = (math.ceil(side / CELL_PX) for side in scaled.shape[:2])
    height, width = tile_shape[:2]
    tiles = list(
        product(_tile_spans(rows * CELL_PX, height), _tile_spans(columns * CELL_PX, width))
    )
    if texture is not None and len(tiles) > 1:
        by = len(texture) / scaled.shape[0]
        stained = [(y, x) for y, x in tiles if not _is_bare(texture, by, y[0], x[0], tile_shape)]
        tiles = stained or tiles[:1]
    maps = np.empty(0, np.float32)
    for (top, *used_rows), (left, *used) in tiles:
        tile = network(window(scaled, left, top, width, height))["logits"]
        if not maps.size:
            maps = np.full((rows, columns, tile.shape[2]), NOTHING_HERE, np.float32)
        part = tile[_cells(used_rows, top), _cells(used, left)]
        maps[_cells(used_rows, 0), _cells(used, 0)] = part
    return maps


def _is_bare(texture: Texture, by: float, top: int, left: int, shape: tuple[int, ...]) -> bool:
    rows, columns = (
        slice(int(start * by), math.ceil((start + side) * by))
        for start, side in ((top, shape[0]), (left, shape[1]))
    )
    return bool(abs(texture[rows, columns].astype(np.int16)).max(initial=0) <= BARE_DEPTH)


def heat_of(maps: np.ndarray) -> np.ndarray:
    """Nucleus heat and abnormal heat from 0 to 1, (rows, columns, 2)."""
    heat = np.empty((*maps.shape[:2], 2), maps.dtype)
    for top in range(0, len(maps), ROWS_AT_ONCE):
        rows = slice(top, top + ROWS_AT_ONCE)
        heat[rows] = sigmoid(maps[rows, :, [NUCLEUS, ABNORMAL]])
    return heat


def zoom_of(maps: np.ndarray) -> tuple[float, float]:
    """By how many doublings things look too large, and the evidence: 0 if a finder cannot tell.

    `maps` has every second row and column.
    """
    if maps.shape[2] <= ZOOM_WEIGHT:
        return 0.0, 0.0
    weights = sigmoid(maps[..., ZOOM_WEIGHT])
    zoom = (weights * maps[..., ZOOM]).sum() / (weights.sum() + 1e-3) / ZOOM_UNIT
    # Four of these samples fall on each of the network's own.
    return float(zoom), float(weights.sum() / 4)


def values_at(maps: np.ndarray, nuclei: np.ndarray, factor: float) -> np.ndarray:
    """A row of the maps for each x, y of the source image."""
    cells = (nuclei * factor / CELL_PX).astype(int)
    x, y = np.minimum(cells, np.subtract(maps.shape[1::-1], 1)).T
    return np.asarray(maps[y, x])


def suspicions_at(maps: np.ndarray, nuclei: np.ndarray, factor: float) -> np.ndarray:
    """The logit that each nucleus is abnormal; 0 from a finder that cannot tell."""
    values = values_at(maps, nuclei, factor)
    return values[:, TRIAGE] if maps.shape[2] > TRIAGE else np.zeros(len(nuclei))


def _cells(stretch: list[int], origin: int) -> slice:
    return slice((stretch[0] - origin) // CELL_PX, (stretch[1] - origin) // CELL_PX)


def peaks(score: np.ndarray, threshold: float) -> NDArray[np.float64]:
    """The x, y of each local maximum, (n, 2) in cells, refined to its neighbourhood's centroid."""
    rows, columns = np.nonzero(score >= threshold)
    down, across = np.mgrid[-1:2, -1:2].reshape(2, 9)
    around = np.pad(score, 1)[rows[:, None] + down + 1, columns[:, None] + across + 1]
    # argmax takes the first of equals, so the plateaus of a quantized output give one peak each.
    is_peak = around.argmax(axis=1) == 4
    weights = around[is_peak] ** 2
    offsets = weights @ np.column_stack([across, down]) / weights.sum(axis=1, keepdims=True)
    return np.asarray(np.column_stack([columns, rows])[is_peak] + offsets + 0.5)


def nuclei_in(
    heat: np.ndarray,
    abnormal_weight: float,
    threshold: float,
    factor: float,
    shape: tuple[int, ...],
) -> NDArray[np.intp]:
    """The x, y of each nucleus, (n, 2), in pixels of the source image of the given `shape`."""
    score = heat[..., 0] + abnormal_weight * heat[..., 1]
    points = peaks(np.where(score >= threshold, _sharpened(score), 0), threshold)
    size = np.array([shape[1], shape[0]]) * factor / CELL_PX
    inside = ((points >= EDGE_MARGIN) & (points <= size - EDGE_MARGIN)).all(axis=1)
    return np.asarray(points[inside] * CELL_PX / factor, np.intp)


def _sharpened(score: np.ndarray) -> np.ndarray:
    blurred = cv2.GaussianBlur(score, (3, 3), 0, borderType=cv2.BORDER_REPLICATE)
    return np.asarray(np.maximum(score + SHARPENING * (score - blurred), 0))
