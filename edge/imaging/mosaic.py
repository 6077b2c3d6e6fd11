"""A slide's pictures on one plane. Places are x + iy in µm, with x to the right and y down."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from edge.imaging.registration.move import Move

# Parts that are not joined stand so far apart, as a share of the usual one's shorter side.
APART_SHARE = 0.3
LEAST_APART_UM = 60.0
# Of the screen that they are packed to fill.
SCREEN_SHAPE = 2.0


@dataclass(frozen=True, slots=True)
class Box:
    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def around(cls, places: np.ndarray) -> Self:
        x, y = places.real, places.imag
        return cls(float(x.min()), float(y.min()), float(x.max()), float(y.max()))

    @property
    def corner(self) -> complex:
        return complex(self.left, self.top)

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    def grown(self, by: float) -> "Box":
        return Box(self.left - by, self.top - by, self.right + by, self.bottom + by)

    def moved(self, by: complex) -> "Box":
        x, y = by.real, by.imag
        return Box(self.left + x, self.top + y, self.right + x, self.bottom + y)


@dataclass(frozen=True, slots=True, eq=False)
class Piece:
    """One picture, whose `size` and `nuclei` are from its own corner, and which `move` places.

    Where pieces overlap, one of a higher `rank` hides the others.
    """

    key: int
    size: complex
    move: Move
    rank: int = 0
    nuclei: tuple[complex, ...] = ()

    @property
    def corners(self) -> list[complex]:
        return [self.move.apply(z) for z in (0, self.size.real, self.size, 1j * self.size.imag)]

    def depth_at(self, place: complex) -> float:
        """How far within its edge a place of the plane lies. Below 0 if it is outside."""
        own = self.move.back().apply(place)
        return min(own.real, own.imag, (self.size - own).real, (self.size - own).imag)


class Mosaic:
    def __init__(self, pieces: Sequence[Piece]) -> None:
        self.pieces = pieces
        self.corners = np.array([piece.corners for piece in pieces], complex).reshape(-1, 4)
        x, y = self.corners.real, self.corners.imag
        self._edges = x.min(axis=1), y.min(axis=1), x.max(axis=1), y.max(axis=1)

    def within(self, box: Box) -> np.ndarray:
        """The numbers of the pieces that may reach into it."""
        left, top, right, bottom = self._edges
        across, down = (
            (left <= box.right) & (right >= box.left),
            (top <= box.bottom) & (bottom >= box.top),
        )
        return np.flatnonzero(across & down)

    def piece_at(self, place: complex) -> Piece | None:
        """The one that has the best view of it."""
        near = (self.pieces[n] for n in self.within(Box.around(np.array([place]))))
        over = (piece for piece in near if piece.depth_at(place) >= 0)
        return max(over, key=lambda piece: (piece.rank, piece.depth_at(place)), default=None)


def packed(parts: Mapping[int, Box]) -> dict[int, complex]:
    """How far to shift each part so that they stand in rows, in order, and well apart.

    The first stays where it is, so that a view of it holds while a scan adds more.
    """
    if not parts:
        return {}
    boxes = [*parts.values()]
    usual = float(np.median([min(box.width, box.height) for box in boxes]))
    apart = max(LEAST_APART_UM, APART_SHARE * usual)
    area = sum((box.width + apart) * (box.height + apart) for box in boxes)
    row_width = max(math.sqrt(SCREEN_SHAPE * area), *(box.width for box in boxes))
    shifts, x, y, row_height = {}, 0.0, 0.0, 0.0
    for part, box in parts.items():
        if x and x + box.width / 2 > row_width:
            x, y, row_height = 0.0, y + row_height + apart, 0.0
        shifts[part] = boxes[0].corner + complex(x, y) - box.corner
        x, row_height = x + box.width + apart, max(row_height, box.height)
    return shifts
