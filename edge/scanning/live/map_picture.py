"""The live map as the technician sees it, turned as the camera shows the slide."""

from collections.abc import Iterable

import cv2
import numpy as np

from edge.imaging.pixels import Pixels
from edge.imaging.registration.layout import Place, corners
from edge.imaging.registration.move import Move
from edge.imaging.registration.positions import Tracked
from edge.scanning.live.live_map import LiveMap, Patch

# They differ in lightness as well as in hue. The page's key shows the same.
UNSEEN, COVERED, MISSED, GAP = (24, 30, 38), (64, 150, 140), (250, 200, 90), (240, 110, 60)
VIEW, LOST_VIEW = (255, 255, 255), (150, 155, 165)
# The map around the view is so many fields wide: enough to keep a row in line with the last.
NEARBY_FIELDS = 7
MARGIN_SHARE = 0.05
# OpenCV draws to a sixteenth of a pixel.
_BITS = 4


class MapPicture:
    """The scan tells it where the view is, and any thread may draw it."""

    def __init__(self, live_map: LiveMap) -> None:
        self._map = live_map
        self._view: tuple[Tracked, complex] | None = None
        self._lost = True

    def look_from(self, tracked: Tracked | None, size: complex) -> None:
        """While the place is not known, the last one that was stays on the map."""
        self._lost = tracked is None or self._map.expected(tracked) is None
        if tracked and not self._lost:
            self._view = tracked, size

    def drawn(self, width: int, height: int, whole: bool) -> Pixels:
        picture = np.full((height, width, 3), UNSEEN, np.uint8)
        with self._map.lock:
            if (view := self._place()) is None:
                return picture
            place, size = view
            reach = NEARBY_FIELDS * size.real * complex(1, height / width)
            layers = self._layers(place, None if whole else (Move((size - reach) / 2), reach))
        own, middle, scale = np.array(corners(Move(0), size)), size / 2, width / reach.real
        if whole:
            at = np.concatenate([own, *(outlines.ravel() for _, outlines in layers)])
            low, high = complex(at.real.min(), at.imag.min()), complex(at.real.max(), at.imag.max())
            fitting = min(width / (high - low).real, height / (high - low).imag)
            middle, scale = (low + high) / 2, min(scale, fitting * (1 - 2 * MARGIN_SHARE))

        def in_pixels(places: np.ndarray) -> np.ndarray:
            at = ((places - middle) * scale + complex(width, height) / 2) * (1 << _BITS)
            return np.stack([at.real, at.imag], axis=-1).clip(-1e6, 1e6).astype(np.int32)

        for colour, outlines in layers:
            for outline in in_pixels(outlines):
                cv2.fillConvexPoly(picture, outline, colour, shift=_BITS)
        colour = LOST_VIEW if self._lost else VIEW
        cv2.polylines(picture, [in_pixels(own)], True, colour, 2, cv2.LINE_AA, _BITS)
        if whole:
            at_view = in_pixels(np.array(size / 2)) >> _BITS
            cv2.circle(picture, at_view.tolist(), max(8, round(abs(size) * scale)), colour, 1)
        return picture

    def _place(self) -> tuple[Place, complex] | None:
        layout = self._map.layout
        if self._view and (place := self._map.expected(self._view[0])):
            return place, self._view[1]
        return (layout.places[-1], layout.sizes[-1]) if layout.places else None

    def _layers(
        self, view: Place, window: tuple[Move, complex] | None
    ) -> list[tuple[tuple[int, int, int], np.ndarray]]:
        """From the lowest up, each with the corners of its rectangles as seen from the view."""
        layout, onto_view = self._map.layout, view.move.back()
        fields = layout.parts[view.part]
        if window:
            fields = layout.near(Place(view.part, window[0].then(view.move)), window[1])

        def outlines(patches: Iterable[Patch]) -> np.ndarray:
            rows = [
                (patch.move.shift, patch.move.turn, place.move.shift, place.move.turn, patch.size)
                for patch in patches
                if (place := layout.places[patch.field]).part == view.part
            ]
            shift, turn, corner, twist, size = np.array(rows, complex).reshape(-1, 5).T[..., None]
            own = size.real * np.array([0, 1, 1, 0]) + 1j * size.imag * np.array([0, 0, 1, 1])
            on_map = (own * turn + shift) * twist + corner
            return np.asarray(on_map * onto_view.turn + onto_view.shift)

        unmoved, left_out = Move(0), self._map.withdrawn
        covered = (Patch(n, unmoved, layout.sizes[n]) for n in fields if n not in left_out)
        return [
            (MISSED, outlines(self._map.missed)),
            (GAP, outlines(self._map.gaps)),
            (COVERED, outlines(covered)),
        ]
