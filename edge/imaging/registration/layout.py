"""The map of a scan as it grows: roughly where each field lies, and which lie near a place.

It is right between neighbours, and drifts over a distance. `lay_out` makes the exact one.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from edge.imaging.registration.move import Move
from edge.imaging.registration.positions import FieldPosition, Tracked

# Fields are filed by squares of this side, which is about that of a field.
SQUARE_UM = 400.0
# The part of the fields whose source says where they lie.
STATED = -1


@dataclass(frozen=True, slots=True)
class Place:
    """`move` is in µm, from a frame's corner to the map. A part is named for its first field."""

    part: int
    move: Move


@dataclass(frozen=True, slots=True)
class Anchor:
    """When its run was at `tracked`, the view lay by this `move` on that `field`."""

    tracked: Tracked
    field: int
    move: Move


def corners(move: Move, size: complex, inset: float = 0.0) -> list[complex]:
    """Of a frame whose width and height are `size`, clockwise."""
    low, high = complex(inset, inset), size - complex(inset, inset)
    own = low, complex(high.real, low.imag), high, complex(low.real, high.imag)
    return [move.apply(corner) for corner in own]


def _bounds(move: Move, size: complex) -> tuple[float, float, float, float]:
    places = corners(move, size)
    xs, ys = [at.real for at in places], [at.imag for at in places]
    return min(xs), min(ys), max(xs), max(ys)


def _squares(place: Place, size: complex) -> Iterator[tuple[int, int, int]]:
    left, top, right, bottom = (int(um // SQUARE_UM) for um in _bounds(place.move, size))
    for row in range(top, bottom + 1):
        yield from ((place.part, column, row) for column in range(left, right + 1))


class Layout:
    """Fields are counted from 0. A size is a width and a height in µm, as one complex number."""

    def __init__(self) -> None:
        self.places: list[Place] = []
        self.sizes: list[complex] = []
        self.anchors: dict[int, Anchor] = {}
        self.parts: dict[int, list[int]] = defaultdict(list)
        self._filed: dict[tuple[int, int, int], list[int]] = defaultdict(list)

    def on(self, field: int, move: Move) -> Place:
        """The place of a frame that lies by this move on that field."""
        place = self.places[field]
        return Place(place.part, move.then(place.move))

    def expected(self, tracked: Tracked | None) -> Place | None:
        """Where its run says that a frame lies, if that run is on the map."""
        if tracked is None or (anchor := self.anchors.get(tracked.run)) is None:
            return None
        return self.on(anchor.field, Move(tracked.at - anchor.tracked.at).then(anchor.move))

    def place_of(self, position: FieldPosition) -> Place | None:
        """In the oldest part that it is joined to, if any."""
        return min(self._places_by_part(position), key=lambda place: place.part, default=None)

    def near(self, place: Place, size: complex) -> list[int]:
        """The fields that a frame of this place and size may overlap."""
        left, top, right, bottom = _bounds(place.move, size)
        filed = {field for square in _squares(place, size) for field in self._filed.get(square, ())}
        bounds = ((n, _bounds(self.places[n].move, self.sizes[n])) for n in sorted(filed))
        return [
            n for n, b in bounds if b[0] < right and left < b[2] and b[1] < bottom and top < b[3]
        ]

    def add(self, position: FieldPosition, size: complex) -> None:
        field = len(self.places)
        joined = sorted(self._places_by_part(position), key=lambda place: place.part)
        place, *others = joined or [Place(field, Move(0))]
        self.places.append(place)
        self.sizes.append(size)
        self._file(field)
        for other in others:
            self._join(other, place)
        if position.tracked:
            self.anchors[position.tracked.run] = Anchor(position.tracked, field, Move(0))

    def _places_by_part(self, position: FieldPosition) -> list[Place]:
        found: dict[int, list[Move]] = defaultdict(list)
        for overlap in position.overlaps:
            place = self.on(overlap.field, overlap.move)
            found[place.part].append(place.move)
        places = {part: _mean(moves) for part, moves in found.items()}
        if expected := self.expected(position.tracked):
            # A stage only slides.
            shift = places.get(expected.part, expected.move).shift
            places[expected.part] = Move(shift, expected.move.turn)
        if position.stated:
            places[STATED] = position.stated
        return [Place(part, move) for part, move in places.items()]

    def _file(self, field: int) -> None:
        self.parts[self.places[field].part].append(field)
        for square in _squares(self.places[field], self.sizes[field]):
            self._filed[square].append(field)

    def _join(self, was: Place, now: Place) -> None:
        """Move a whole part, so that what lay at `was` lies at `now`."""
        across = was.move.back().then(now.move)
        for field in self.parts.pop(was.part):
            for square in _squares(self.places[field], self.sizes[field]):
                self._filed.pop(square, None)
            self.places[field] = Place(now.part, self.places[field].move.then(across))
            self._file(field)


def _mean(moves: Sequence[Move]) -> Move:
    turn = sum(move.turn for move in moves) or 1
    return Move(sum(move.shift for move in moves) / len(moves), turn / abs(turn))
