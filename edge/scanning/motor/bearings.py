"""Where a motorised stage is on the slide's map: by its steps, as put right by the pictures."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from edge.base.errors import StageError
from edge.base.i18n import _
from edge.imaging.registration.positions import Tracked
from edge.scanning.live.capturing import Capturing
from edge.scanning.motor.measuring import Axes
from edge.scanning.motor.optics import Optics, Sight

# Known ground is looked for in so many rings of views, each this share of a view from the last.
SEARCH_RINGS, SEARCH_STRIDE = 2, 0.8
# A stage that has lost more than this on one way has stalled, and its limits no longer hold.
MAX_SLIP_UM = 1000.0


def lost_its_place() -> StageError:
    return StageError(
        _(
            "The stage cannot find a field again: it has stalled, the lamp is off, or the slide"
            " was moved. Put that right, check the stage's middle, and resume."
        )
    )


class Bearings:
    """A corner is where the view's is on the map, as this run reckons places."""

    def __init__(self, optics: Optics, axes: Axes, capturing: Capturing) -> None:
        self.optics, self._axes, self._capturing = optics, axes, capturing
        self._run = Tracked(capturing.map.new_run(), 0, 0, by_steps=True)

    @property
    def slip(self) -> complex:
        """By how much the pictures have put the steps right."""
        return self._capturing.map.corrected(self._run).at

    @property
    def is_turned(self) -> bool:
        """Whether the slide has been found lying another way round than when the run began."""
        return self._capturing.map.corrected(self._run).run != self._run.run

    def corner_of(self, at: complex) -> complex:
        return self._axes.to_view(at) + self.slip

    def on_stage(self, corner: complex) -> complex:
        return self._axes.to_stage(corner - self.slip)

    def tracked(self, corner: complex) -> Tracked:
        return self._run.moved_to(corner - self.slip)

    def reaches(self, corner: complex) -> bool:
        return self.optics.carriage.reaches(self.on_stage(corner))

    def sight(self, corner: complex, refocus: bool = False) -> Sight:
        sight = self.optics.sight(self.on_stage(corner), refocus)
        tracked = self.tracked(self.corner_of(self.optics.carriage.at))
        return replace(sight, frame=replace(sight.frame, tracked=tracked))

    def is_covered(self, corner: complex, size: complex) -> bool:
        return self._capturing.map.covers(self.tracked(corner), size)

    def recognise(self, corners: Sequence[complex], rings: int) -> bool:
        """Go to these in turn, and then around them, until one of the slide's fields is in view."""
        for corner in self._around(corners, rings):
            frame = self.sight(corner).frame
            if frame.landmarks and frame.tracked and self._capturing.map.holds(frame.landmarks):
                self._capturing.map.locate(frame.landmarks, frame.tracked)
                return True
        return False

    def confirm(self, corners: Sequence[complex]) -> None:
        """Bare glass shows no stall, dead lamp or other slide. Going back to a field does.

        A stage that has slipped gets there at the second try, and a jammed one does not.
        """
        start, size = self.slip, self.optics.size_um
        for _try in range(2):
            before = self.slip
            if not any(map(self._finds_a_field, self._around(corners, SEARCH_RINGS))):
                break
            if self.is_turned or abs(self.slip - start) > MAX_SLIP_UM:
                break
            if abs(self.slip - before) < size.imag / 2:
                return
        raise lost_its_place()

    def _finds_a_field(self, corner: complex) -> bool:
        frame = self.sight(corner).frame
        if frame.landmarks is None or frame.tracked is None:
            return False
        return bool(self._capturing.map.locate(frame.landmarks, frame.tracked).overlaps_found)

    def _around(self, corners: Sequence[complex], rings: int) -> Iterator[complex]:
        size, span = self.optics.size_um * SEARCH_STRIDE, range(-rings, rings + 1)
        steps = sorted(product(span, span), key=lambda step: abs(complex(*step)))
        for (across, down), corner in product(steps, corners):
            if self.reaches(place := corner + complex(across * size.real, down * size.imag)):
                yield place
