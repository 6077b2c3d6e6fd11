"""Where a slide's fields lie. Distances are in µm, with x to the right and y down.

What is stored is how each field lies on its neighbours. That never changes, whereas its place on
the whole map does, whenever a later field joins two parts of it.
"""

import cmath
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from edge.base.records import Cell
from edge.imaging.registration.fitting import Link, fitted
from edge.imaging.registration.move import Move
from edge.imaging.registration.texture import texture_scale

# A `Move` measures from the middle of a texture's first pixel, and a position from its corner.
_MIDDLE = 0.5 + 0.5j
# How far off an overlap is, and how far the live picture or a stage's steps are for each µm.
OVERLAP_ERROR_UM, TRACKING_ERROR, STEPS_ERROR = 0.5, 0.01, 0.03


@dataclass(frozen=True)
class Overlap:
    """A field's top left corner and clockwise turn, as seen from an earlier `field`.

    A slide's fields are counted from 0 in the order screened, which is the same in every store.
    """

    field: int
    x_um: float
    y_um: float
    degrees: float

    @property
    def move(self) -> Move:
        """In µm, from the field's corner to the earlier one's."""
        return _in_um(self)


@dataclass(frozen=True)
class Tracked:
    """Where a frame's top left corner was, by the live picture or by a motorised stage's steps.

    A `run` lasts for as long as the stage was followed, and only places in one can be compared.
    The tiles of one file are a run too, whose places are `exact`.
    """

    run: int
    x_um: float
    y_um: float
    by_steps: bool = False
    exact: bool = False

    @property
    def at(self) -> complex:
        return complex(self.x_um, self.y_um)

    def moved_to(self, at: complex) -> "Tracked":
        return replace(self, x_um=round(at.real, 2), y_um=round(at.imag, 2))

    def error_um(self, since: "Tracked") -> float:
        """The usual error in the way from one place of the run to this."""
        share = 0 if self.exact else STEPS_ERROR if self.by_steps else TRACKING_ERROR
        return OVERLAP_ERROR_UM + share * abs(self.at - since.at)


@dataclass(frozen=True)
class MapPlace:
    """A field's top left corner and clockwise turn. Only places in one `part` can be compared."""

    part: int
    x_um: float
    y_um: float
    degrees: float

    @classmethod
    def of(cls, part: int, move: Move) -> "MapPlace":
        return cls(part, round(move.shift.real, 2), round(move.shift.imag, 2), _degrees(move))

    @property
    def move(self) -> Move:
        """In µm, from the field's corner to the map."""
        return _in_um(self)


@dataclass(frozen=True)
class FieldPosition:
    """`x_um` and `y_um` are of its top left corner, where the source knows that.

    `place` is where it seemed to lie when it was stored, unless it was then joined to no other.
    """

    overlaps: tuple[Overlap, ...] = ()
    x_um: float | None = None
    y_um: float | None = None
    tracked: Tracked | None = None
    place: MapPlace | None = None

    @property
    def stated(self) -> Move | None:
        if self.x_um is None or self.y_um is None:
            return None
        return Move(complex(self.x_um, self.y_um))


def _degrees(move: Move) -> float:
    return round(math.degrees(cmath.phase(move.turn)), 4)


def _in_um(pose: Overlap | MapPlace) -> Move:
    return Move(complex(pose.x_um, pose.y_um), cmath.rect(1, math.radians(pose.degrees)))


def overlap_of(field: int, move: Move, um_per_px: float) -> Overlap:
    """From a move between the textures of two frames at `um_per_px`."""
    corner = (move.shift + _MIDDLE * (1 - move.turn)) * texture_scale(um_per_px)
    return Overlap(field, round(corner.real, 3), round(corner.imag, 3), _degrees(move))


def in_texture(move: Move, um_per_px: float) -> Move:
    """A move in µm between two frames' corners, as one between their textures."""
    return Move(move.shift / texture_scale(um_per_px) - _MIDDLE * (1 - move.turn), move.turn)


def move_of(overlap: Overlap, um_per_px: float) -> Move:
    """The inverse of `overlap_of`."""
    return in_texture(overlap.move, um_per_px)


def placed_cells(
    cells: Iterable[Cell], position: FieldPosition, um_per_px: float
) -> tuple[Cell, ...]:
    """A field's cells, with their places on the slide if it has one."""
    if position.place is None:
        return tuple(cells)
    move = position.place.move

    def placed(cell: Cell) -> Cell:
        at = move.apply(complex(cell.x, cell.y) * um_per_px)
        return replace(cell, slide_x_um=round(at.real, 1), slide_y_um=round(at.imag, 1))

    return tuple(map(placed, cells))


def lay_out(
    positions: Sequence[FieldPosition], gaps: Sequence[FieldPosition] = ()
) -> list[MapPlace]:
    """Each field's place and then each gap's, as best fits all that is known of them.

    Those that the source placed are part 0. Any other part has its first field at the origin.
    """
    frames = [*positions, *gaps]
    runs: dict[int, list[tuple[int, Tracked]]] = {}
    links = [
        Link(field, overlap.field, overlap.move, OVERLAP_ERROR_UM)
        for field, position in enumerate(positions)
        for overlap in position.overlaps
    ]
    for number, position in enumerate(frames):
        if here := position.tracked:
            if before := runs.setdefault(here.run, []):
                is_gap = number >= len(positions)
                other, there = _nearest(before, here) if is_gap else before[-1]
                links.append(Link(number, other, Move(here.at - there.at), here.error_um(there)))
            before.append((number, here))
    stated = {n: move for n, position in enumerate(frames) if (move := position.stated)}
    # A stage only slides, so all the frames of a run are turned alike.
    alike = [runs[p.tracked.run][0][0] if p.tracked else n for n, p in enumerate(frames)]
    return [MapPlace.of(part, move) for part, move in fitted(links, stated, alike)]


def _nearest(frames: list[tuple[int, Tracked]], to: Tracked) -> tuple[int, Tracked]:
    x, y = to.x_um, to.y_um
    return min(frames, key=lambda frame: abs(frame[1].x_um - x) + abs(frame[1].y_um - y))
