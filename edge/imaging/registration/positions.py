"""Where a slide's fields lie. Distances are in µm, with x to the right and y down.

What is stored is how each field lies on its neighbours. That never changes, whereas its place on
the whole map does, whenever a later field joins two parts of it.
"""

import cmath
import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

from edge.imaging.registration.move import Move
from edge.imaging.registration.texture import texture_scale

# A `Move` measures from the middle of a texture's first pixel, and a position from its corner.
_MIDDLE = 0.5 + 0.5j


@dataclass(frozen=True)
class Overlap:
    """A field's top left corner and clockwise turn, as seen from an earlier `field`.

    A slide's fields are counted from 0 in the order screened, which is the same in every store.
    """

    field: int
    x_um: float
    y_um: float
    degrees: float


@dataclass(frozen=True)
class Tracked:
    """Where a frame's top left corner was, by the live picture or by a motorised stage's steps.

    A `run` lasts for as long as the stage was followed, and only places in one can be compared.
    """

    run: int
    x_um: float
    y_um: float
    by_steps: bool = False


@dataclass(frozen=True)
class FieldPosition:
    """`x_um` and `y_um` are of its top left corner, where the source knows that."""

    overlaps: tuple[Overlap, ...] = ()
    x_um: float | None = None
    y_um: float | None = None
    tracked: Tracked | None = None


@dataclass(frozen=True)
class MapPlace:
    """A field's top left corner and clockwise turn. Only places in one `part` can be compared."""

    part: int
    x_um: float
    y_um: float
    degrees: float


def _degrees(move: Move) -> float:
    return round(math.degrees(cmath.phase(move.turn)), 4)


def _in_um(overlap: Overlap) -> Move:
    return Move(complex(overlap.x_um, overlap.y_um), cmath.rect(1, math.radians(overlap.degrees)))


def overlap_of(field: int, move: Move, um_per_px: float) -> Overlap:
    """From a move between the textures of two frames at `um_per_px`."""
    corner = (move.shift + _MIDDLE * (1 - move.turn)) * texture_scale(um_per_px)
    return Overlap(field, round(corner.real, 3), round(corner.imag, 3), _degrees(move))


def move_of(overlap: Overlap, um_per_px: float) -> Move:
    """The inverse of `overlap_of`."""
    move = _in_um(overlap)
    return Move(move.shift / texture_scale(um_per_px) - _MIDDLE * (1 - move.turn), move.turn)


def lay_out(positions: Sequence[FieldPosition]) -> list[MapPlace]:
    """Each field's place, by the fewest overlaps from a field whose place is known.

    Those that the source placed are part 0. Any other part has its first field at the origin.
    """
    neighbours: list[dict[int, Move]] = [{} for _ in positions]
    for field, position in enumerate(positions):
        for overlap in position.overlaps:
            neighbours[overlap.field][field] = _in_um(overlap)
            neighbours[field][overlap.field] = _in_um(overlap).back()
    placed: dict[int, tuple[int, Move]] = {}

    def spread(part: int, seeds: dict[int, Move]) -> None:
        placed.update({field: (part, move) for field, move in seeds.items()})
        waiting = deque(seeds)
        while waiting:
            field = waiting.popleft()
            for other, move in neighbours[field].items():
                if other not in placed:
                    placed[other] = part, move.then(placed[field][1])
                    waiting.append(other)

    stated = {
        field: Move(complex(position.x_um, position.y_um))
        for field, position in enumerate(positions)
        if position.x_um is not None and position.y_um is not None
    }
    spread(0, stated)
    parts = int(bool(stated))
    for field in range(len(positions)):
        if field not in placed:
            spread(parts, {field: Move(0)})
            parts += 1
    return [
        MapPlace(part, round(move.shift.real, 2), round(move.shift.imag, 2), _degrees(move))
        for _, (part, move) in sorted(placed.items())
    ]
