"""Drawing overlapping pictures as one.

Each pixel comes from one picture, since a blend would show a cell twice wherever two are a little
off. It is the one whose edge is farthest away, except that the seams go around the cells.
"""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from PIL import Image

from edge.imaging.mosaic import Piece
from edge.imaging.pixels import Pixels
from edge.imaging.registration.move import Move

# What was never photographed is dark, so that nobody takes it for empty glass.
NOT_SCANNED = (16, 24, 30)
_STRIPES = np.array([(120, 120, 120), (205, 210, 214)], np.uint8)
# A seam keeps so far from a cell's middle if it can, and at least out of the largest nucleus.
CELL_RADIUS_UM, NUCLEUS_RADIUS_UM = 28.0, 10.0
# Coarser than this a cell is a few pixels, and a seam through it cannot be seen.
SEAMS_SEEN_UM_PER_PX = 2.0
_GRID = 48
# The dark around an eyepiece's round view is under this share of the picture's brightest.
SURROUND_SHARE = 0.4
# A picture's claim on a pixel is its depth in µm, and so much for each rank.
_RANK, _SURROUND, _NO_CLAIM = 1e4, -1e7, -np.inf


@dataclass(frozen=True, eq=False)
class Layer:
    """A picture. If it has a dark surround, `lit` is a coarse grid that is 0 there."""

    pixels: Pixels
    lit: np.ndarray | None = None


def layer_of(jpeg: bytes, size: tuple[int, int]) -> Layer:
    """No larger than `size`, and decoded no finer than that needs. Raises OSError for a bad one."""
    with Image.open(io.BytesIO(jpeg), formats=["JPEG"]) as picture:
        size = min(size[0], picture.width), min(size[1], picture.height)
        _mode, box = picture.draft("RGB", size) or (None, None)
        pixels = np.asarray(picture.convert("RGB").resize(size, Image.Resampling.BOX, box))
    return Layer(pixels, _lit_part(pixels))


def damaged_layer() -> Layer:
    """Stripes, which give way to any sound picture of the same place."""
    steps = np.arange(_GRID)
    return Layer(_STRIPES[(steps[:, None] + steps) // 4 % 2], np.zeros((_GRID, _GRID), np.uint8))


def _lit_part(pixels: Pixels) -> np.ndarray | None:
    corners = [0, 0, -1, -1], [0, -1, 0, -1]
    line = SURROUND_SHARE * float(pixels[::4, ::4].max())
    if (pixels[corners].max(axis=1) < line).sum() < 2:  # One may be a dark clump.
        return None
    small = cv2.resize(pixels, (_GRID, _GRID), interpolation=cv2.INTER_AREA)
    areas = np.asarray(cv2.connectedComponents((small.max(axis=2) < line).view(np.uint8))[1])
    lit = np.asarray((areas == 0) | ~np.isin(areas, areas[corners]), np.uint8)
    return np.asarray(cv2.erode(lit, np.ones((3, 3), np.uint8)))


def _depths(lit: np.ndarray, size: complex) -> np.ndarray:
    """For each square of the grid, how far within the lit part it lies, in µm."""
    steps = cv2.distanceTransform(np.pad(lit, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
    return np.where(lit, steps * min(size.real, size.imag) / _GRID, _SURROUND).astype(np.float32)


@lru_cache(64)
def _plain_depths(size: complex) -> np.ndarray:
    share = 0.5 - abs((np.arange(_GRID) + 0.5) / _GRID - 0.5)
    across, down = share * size.real, share[:, None] * size.imag
    # The sum settles ties along an edge that two pictures share.
    return np.asarray(np.minimum(across, down) + (across + down) / 100, np.float32)


class _Placed:
    """A layer as it falls on the drawing, within the `window` of it that it may cover."""

    def __init__(self, piece: Piece, layer: Layer, to_drawing: Move, side: int) -> None:
        self.piece, self._move = piece, piece.move.then(to_drawing)
        lit = layer.lit
        self._depths = _plain_depths(piece.size) if lit is None else _depths(lit, piece.size)
        corners = [to_drawing.apply(corner) for corner in piece.corners]
        xs, ys = [z.real for z in corners], [z.imag for z in corners]
        left, right, top, bottom = (
            min(max(int(edge), 0), side) for edge in (min(xs), max(xs) + 1, min(ys), max(ys) + 1)
        )
        self.window = slice(top, bottom), slice(left, right)
        self._corner, self._size = complex(left, top), (right - left, bottom - top)
        self.seen = min(self._size) > 0
        if self.seen:
            self.pixels = self._warped(layer.pixels, cv2.INTER_LINEAR, cv2.BORDER_REPLICATE)
            depths = self._warped(self._depths, cv2.INTER_NEAREST, cv2.BORDER_CONSTANT)
            self.claims = depths + np.float32(_RANK * piece.rank)

    def _warped(self, values: np.ndarray, interpolation: int, border: int) -> np.ndarray:
        turn, size = self._move.turn, self.piece.size
        across, down = turn * size.real / values.shape[1], turn * 1j * size.imag / values.shape[0]
        # OpenCV measures from the middles of the first pixels.
        shift = self._move.shift - self._corner + (across + down) / 2 - (0.5 + 0.5j)
        terms = np.array([across, down, shift])
        matrix = np.array([terms.real, terms.imag])
        return cv2.warpAffine(values, matrix, self._size, None, interpolation, border, (_NO_CLAIM,))

    def depths_at(self, places: np.ndarray) -> np.ndarray:
        """For places of the plane, even outside the drawing."""
        own = (places - self.piece.move.shift) / self.piece.move.turn
        grid = np.floor(
            [own.imag / self.piece.size.imag * _GRID, own.real / self.piece.size.real * _GRID]
        )
        rows, columns = grid.clip(0, _GRID - 1).astype(int)
        inside = ((grid >= 0) & (grid < _GRID)).all(axis=0)
        return np.where(inside, self._depths[rows, columns], _NO_CLAIM)


def stitched(
    layers: Sequence[tuple[Piece, Layer]], corner: complex, um_per_px: float, side: int
) -> Pixels:
    """A square of the plane. Give it the pieces within `CELL_RADIUS_UM` of that too."""
    to_drawing = Move(-corner / um_per_px, 1 / um_per_px)
    placed = [_Placed(piece, layer, to_drawing, side) for piece, layer in layers]
    seen = {number: each for number, each in enumerate(placed) if each.seen}
    best, owners = np.full((side, side), _NO_CLAIM, np.float32), np.full((side, side), -1, np.int32)
    for number, each in seen.items():
        np.copyto(owners[each.window], number, where=each.claims > best[each.window])
        np.maximum(best[each.window], each.claims, out=best[each.window])
    if len(seen) > 1 and um_per_px <= SEAMS_SEEN_UM_PER_PX:
        _keep_cells_whole(placed, owners, to_drawing)
    drawing = np.full((side, side, 3), NOT_SCANNED, np.uint8)
    for number, each in seen.items():
        np.copyto(
            drawing[each.window], each.pixels, where=(owners[each.window] == number)[..., None]
        )
    return drawing


def _keep_cells_whole(placed: Sequence[_Placed], owners: np.ndarray, to_drawing: Move) -> None:
    """Give each cell to one picture: that in which it was judged, if that has all of it."""
    found = [(n, p.piece.move.apply(z)) for n, p in enumerate(placed) for z in p.piece.nuclei]
    if not found:
        return
    judged, nuclei = map(np.array, zip(*found, strict=True))
    depths = np.array([each.depths_at(nuclei) for each in placed])
    claims = depths + _RANK * np.array([each.piece.rank for each in placed])[:, None]
    whole = depths[judged, np.arange(len(nuclei))] >= CELL_RADIUS_UM
    chosen, px_per_um = np.where(whole, judged, claims.argmax(axis=0)), abs(to_drawing.turn)
    middles, side = to_drawing.turn * nuclei + to_drawing.shift, len(owners)
    off = middles - complex(side, side) / 2
    near = np.maximum(abs(off.real), abs(off.imag)) < side / 2 + CELL_RADIUS_UM * px_per_um
    cells = [*zip(chosen[near].tolist(), middles[near].tolist(), strict=True)]
    for radius_um in (CELL_RADIUS_UM, NUCLEUS_RADIUS_UM):
        wanted = np.full_like(owners, -1)
        for number, at in cells:
            middle = int(at.real // 1), int(at.imag // 1)
            cv2.circle(wanted, middle, round(radius_um * px_per_um), (number,), cv2.FILLED)
        for number, each in enumerate(placed):
            if each.seen:
                lit = each.claims > _SURROUND / 2
                np.copyto(owners[each.window], number, where=lit & (wanted[each.window] == number))
