"""Running the finder's network, which takes one size of tile, over a frame of any size."""

import math
from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from edge.imaging.crops import window
from edge.imaging.pixels import Pixels
from edge.imaging.registration.texture import Texture
from edge.imaging.rescaled import Rescaled
from edge.screening.finder import CELL_PX, NOTHING_HERE

Network = Callable[[Pixels], Mapping[str, np.ndarray]]

# The network's coarsest stride. Tiles start on multiples of it, so they agree where they meet.
TILE_GRID_PX = 16
TILE_OVERLAP_PX = 64
# Of 11,000 nuclei that it found in four laboratories' fields, the palest had a texture of 5.
BARE_DEPTH = 3


def _tile_spans(length: int, tile: int) -> list[tuple[int, int, int]]:
    """Each tile's start, and the stretch from and to which its answer is used."""
    last = max(0, math.ceil((length - tile) / TILE_GRID_PX))
    count = 1 + math.ceil(last / ((tile - TILE_OVERLAP_PX) // TILE_GRID_PX))
    starts = [round(step) * TILE_GRID_PX for step in np.linspace(0, last, count).tolist()]
    seams = [(before + tile + after) // 2 for before, after in pairwise(starts)]
    return list(zip(starts, [0, *seams], [*seams, length], strict=True))


def bands_of(
    network: Network,
    tile_shape: tuple[int, ...],
    scaled: Pixels | Rescaled,
    texture: Texture | None = None,
) -> Iterator[NDArray[np.float32]]:
    """The maps (rows, columns, maps) of a frame at the finder's scale, a row of tiles at a time.

    Given the frame's `texture`, the network is spared the tiles that are bare glass.
    """
    rows, columns = (math.ceil(side / CELL_PX) for side in scaled.shape[:2])
    height, width = tile_shape[:2]
    down, across = _tile_spans(rows * CELL_PX, height), _tile_spans(columns * CELL_PX, width)
    for top, first, last in down:
        band = np.tile(NOTHING_HERE, ((last - first) // CELL_PX, columns, 1))
        for left, start, end in across:
            if texture is None or not _is_bare(texture, scaled.shape, top, left, tile_shape):
                tile = network(window(scaled, left, top, width, height))["logits"]
                part = tile[_cells(first - top, last - top), _cells(start - left, end - left)]
                band[:, _cells(start, end), : tile.shape[2]] = part
        yield band


def maps_of(network: Network, tile_shape: tuple[int, ...], scaled: Pixels) -> NDArray[np.float32]:
    return np.concatenate([*bands_of(network, tile_shape, scaled)])


def _is_bare(
    texture: Texture, frame: tuple[int, ...], top: int, left: int, tile: tuple[int, ...]
) -> bool:
    by = len(texture) / frame[0]
    rows, columns = (
        slice(int(start * by), math.ceil((start + side) * by))
        for start, side in ((top, tile[0]), (left, tile[1]))
    )
    part = texture[rows, columns]
    return bool(part.min(initial=0) >= -BARE_DEPTH and part.max(initial=0) <= BARE_DEPTH)


def _cells(start: int, end: int) -> slice:
    return slice(start // CELL_PX, end // CELL_PX)
