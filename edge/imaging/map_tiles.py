"""A mosaic in square tiles. At zoom z a pixel is 2⁻ᶻ µm, and tile 0, 0 starts at the origin."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from edge.base.recent import Recent
from edge.imaging.jpeg import jpeg_of, picture_in
from edge.imaging.mosaic import Box, Mosaic, Piece
from edge.imaging.pixels import Pixels
from edge.imaging.stitching import (
    CELL_RADIUS_UM,
    NOT_SCANNED,
    Layer,
    damaged_layer,
    layer_of,
    stitched,
)

TILE_PX = 256
# No field is kept finer than 0.25 µm a pixel. At the coarsest, one tile spans a metre.
FINEST_ZOOM, COARSEST_ZOOM = 2, -12
# A tile at this zoom takes about a hundred fields. Coarser ones are made from finer tiles.
THUMBNAIL_ZOOM = -3
# The thumbnails of an 800 mm² smear whose fields overlap by a third fit, as do its coarse tiles.
THUMBNAILS_MB, PICTURES_MB, COARSE_TILES_MB, FINE_TILES_MB = 56, 24, 12, 12
# What Python takes to keep a value, beside its pixels.
_ENTRY_BYTES = 500
JPEG_QUALITY = 88
NOT_DRAWN_YET = (110, 122, 132)

Read = Callable[[int], bytes | None]
"""A piece's JPEG by its key, or None if that is damaged. A key's picture never changes."""


@dataclass(frozen=True)
class TileKey:
    zoom: int
    column: int
    row: int

    @property
    def um_per_px(self) -> float:
        return 2.0**-self.zoom

    @property
    def box(self) -> Box:
        side = TILE_PX * self.um_per_px
        return Box(*(side * n for n in (self.column, self.row, self.column + 1, self.row + 1)))


@dataclass(frozen=True)
class MapTile:
    """In a `draft`, some pieces are only grey shapes. Asking again draws more of them."""

    jpeg: bytes
    draft: bool = False


class _Patience:
    """It lasts for one tile of thumbnails at least, so that every request gets somewhere."""

    def __init__(self, seconds: float) -> None:
        self._until, self.used = time.monotonic() + seconds, False

    def __bool__(self) -> bool:
        return not self.used or time.monotonic() < self._until


def _tiles(most_mb: float) -> Recent[MapTile]:
    return Recent(most_mb * 1e6, lambda tile: len(tile.jpeg) + _ENTRY_BYTES)


def _layers(most_mb: float) -> Recent[Layer]:
    return Recent(most_mb * 1e6, lambda layer: layer.pixels.nbytes + _ENTRY_BYTES)


class Tiler:
    """For all the mosaics of one store, which share its memory. It draws for one thread at a time.

    Tiles are kept under a mosaic's `version`, and pictures apart from any. So a slide that has been
    corrected or scanned further gets new tiles, without its pictures being decoded again.
    """

    def __init__(self, read: Read) -> None:
        self._read, self._drawing = read, threading.Lock()
        self._thumbnails, self._pictures = _layers(THUMBNAILS_MB), _layers(PICTURES_MB)
        self._coarse, self._fine = _tiles(COARSE_TILES_MB), _tiles(FINE_TILES_MB)
        self.damaged: frozenset[int] = frozenset()

    def tile(self, mosaic: Mosaic, version: str, key: TileKey, patience_s: float) -> MapTile:
        if kept := self._tiles_at(key).get((version, key)):
            return kept
        with self._drawing:
            return self._tile(mosaic, version, key, _Patience(patience_s))

    def try_damaged_again(self) -> None:
        """A backup may have mended them since."""
        with self._drawing:
            if any(self._read(key) for key in self.damaged):
                self.damaged = frozenset()
                self._coarse, self._fine = _tiles(COARSE_TILES_MB), _tiles(FINE_TILES_MB)

    def _tiles_at(self, key: TileKey) -> Recent[MapTile]:
        return self._coarse if key.zoom <= THUMBNAIL_ZOOM else self._fine

    def _tile(self, mosaic: Mosaic, version: str, key: TileKey, patience: _Patience) -> MapTile:
        if kept := self._tiles_at(key).get((version, key)):
            return kept
        near, draft = mosaic.within(key.box.grown(CELL_RADIUS_UM)), False
        if not (len(near) and patience):
            pixels, draft = _shapes(mosaic.corners[near], key), bool(len(near))
        elif key.zoom >= THUMBNAIL_ZOOM:
            pieces = (mosaic.pieces[number] for number in near)
            layers = [(piece, self._layer(piece, key)) for piece in pieces]
            pixels, patience.used = stitched(layers, key.box.corner, key.um_per_px, TILE_PX), True
        else:
            pixels, half = np.empty((TILE_PX, TILE_PX, 3), np.uint8), TILE_PX // 2
            for down, across in product((0, 1), repeat=2):
                finer = TileKey(key.zoom + 1, 2 * key.column + across, 2 * key.row + down)
                quarter = self._tile(mosaic, version, finer, patience)
                halved = np.asarray(picture_in(quarter.jpeg).reduce(2))
                pixels[down * half :, across * half :][:half, :half] = halved
                draft |= quarter.draft
        tile = MapTile(jpeg_of(pixels, JPEG_QUALITY), draft)
        return tile if draft else self._tiles_at(key).put((version, key), tile)

    def _layer(self, piece: Piece, key: TileKey) -> Layer:
        kept = self._thumbnails if key.zoom == THUMBNAIL_ZOOM else self._pictures
        if layer := kept.get((piece.key, key.zoom)):
            return layer
        size = piece.size / key.um_per_px
        try:
            if jpeg := self._read(piece.key):
                layer = layer_of(jpeg, (math.ceil(size.real), math.ceil(size.imag)))
                return kept.put((piece.key, key.zoom), layer)
        except OSError:  # A parcel's picture is checked only as far as its heading.
            pass
        self.damaged |= {piece.key}
        return damaged_layer()


def _shapes(corners: np.ndarray, key: TileKey) -> Pixels:
    pixels = np.full((TILE_PX, TILE_PX, 3), NOT_SCANNED, np.uint8)
    at = (corners - key.box.corner) / key.um_per_px
    for shape in np.stack([at.real, at.imag], axis=2).clip(-1e6, 1e6).astype(np.int32):
        cv2.fillConvexPoly(pixels, shape, NOT_DRAWN_YET)
    return pixels
