"""Where the view is on a stored slide's map, and whether the chosen cell is truly in it."""

import cmath
import math

from edge.imaging.registration.layout import Place
from edge.imaging.registration.move import MAX_TURN_DEGREES, Move
from edge.imaging.registration.positions import STEPS_ERROR
from edge.scanning.field_map import FAR_UM, MIN_BLOCKS, REACH_UM
from edge.scanning.finding.matching import Match, Textures, agrees_at, match
from edge.scanning.finding.stored_map import StoredMap, Target

# The fields that should lie under the view are searched no farther than this from there, and only
# so many of them. Past that, landmarks are quicker.
MAX_REACH_UM, FIELDS_TRIED = 40.0, 2
# A field that should fill this share of the view, and is not seen in it, tells against the place.
TELLING_SHARE = 0.5
# A cell is in view once its nucleus is wholly within the picture.
RIM_UM = 10.0


def is_within(at: complex, size: complex) -> bool:
    return RIM_UM <= at.real <= size.real - RIM_UM and RIM_UM <= at.imag <= size.imag - RIM_UM


class Locator:
    """`place` is the view's, or None. Only evidence that tells this slide from any other gives it
    one. From then on, and until it is lost, less will do for a field near to where it is expected.

    It has gone `unchecked_um` since the pixels last bore it out.
    """

    def __init__(self, stored: StoredMap) -> None:
        self.map = stored
        self.place: Place | None = None
        self.unchecked_um, self.was_recognised = 0.0, False

    def lose(self) -> None:
        if place := self.place:  # It is most likely to be found again near here.
            self.map.favour(place.part, place.move.shift)
        self.place = None

    def shift(self, moved: complex) -> None:
        """The view has moved so far, in its own µm."""
        if place := self.place:
            self.place = Place(place.part, Move(moved).then(place.move))
            self.unchecked_um += abs(moved)

    def in_view(self, target: Target) -> complex | None:
        """Where the map puts it, in µm from the view's corner. None if it is not joined to that."""
        if self.place is None or self.place.part != target.part:
            return None
        return self.place.move.back().apply(target.on_map)

    def degrees(self, target: Target) -> float:
        """How far clockwise its stored picture is to be turned, to lie as it does in the view."""
        if self.in_view(target) is None:
            return 0.0
        return -math.degrees(cmath.phase(self._onto(target.field).turn))

    def locate(self, view: Textures, target: Target) -> bool:
        """Whether the view is seen to lie on a field. No other part of the map takes the place of
        the target's, from which alone there is an arrow."""
        seen = any(self._is_on(view, field) for field, _ in self._under(view))
        if (is_joined := self.in_view(target) is not None) and seen:
            return True
        for field, about in self.map.candidates(view):
            is_wanted, is_placed = self.map.places[field].part == target.part, seen or is_joined
            found = self._match(view, field, about) if is_wanted or not is_placed else None
            if found and (found.identifies or self._is_expected(field, found)):
                self._settle(field, found)
                if is_wanted:
                    return True
                seen = True
        return seen

    def should_know(self, view: Textures) -> bool:
        """Whether a sound picture should lie under much of the view."""
        under = self._under(view)
        return any(share >= TELLING_SHARE and n not in self.map.damaged for n, share in under)

    def confirm(self, view: Textures, target: Target) -> complex | None:
        """Where the cell is in the view, if its own field's pixels show it there."""
        expected = self.in_view(target)
        if expected is None or not is_within(expected, view.size_um):
            return None
        if not (self._is_on(view, target.field) and (own := self.map.textures(target.field))):
            return None
        move = self._onto(target.field)
        at = move.back().apply(target.at)
        return at if is_within(at, view.size_um) and agrees_at(view, own, move, at) else None

    def _under(self, view: Textures) -> list[tuple[int, float]]:
        return self.map.under(self.place, view.size_um)[:FIELDS_TRIED] if self.place else []

    def _onto(self, field: int) -> Move:
        assert self.place is not None
        return self.place.move.then(self.map.places[field].move.back())

    def _is_on(self, view: Textures, field: int) -> bool:
        reach_um = min(MAX_REACH_UM, REACH_UM + STEPS_ERROR * self.unchecked_um)
        if found := self._match(view, field, self._onto(field), reach_um):
            self._settle(field, found)
        return found is not None

    def _match(self, view: Textures, field: int, about: Move, reach_um: float = 0) -> Match | None:
        textures = self.map.textures(field)
        found = match(view, textures, about, reach_um) if textures else None
        return found if found and found.blocks >= MIN_BLOCKS else None

    def _is_expected(self, field: int, found: Match) -> bool:
        if self.place is None or self.place.part != self.map.places[field].part:
            return False
        expected = self._onto(field)
        degrees = math.degrees(cmath.phase(found.move.turn / expected.turn))
        return abs(found.move.shift - expected.shift) < FAR_UM and abs(degrees) < MAX_TURN_DEGREES

    def _settle(self, field: int, found: Match) -> None:
        on = self.map.places[field]
        self.place = Place(on.part, found.move.then(on.move))
        self.unchecked_um, self.was_recognised = 0.0, True
