"""Leading a hand to a cell, one live frame at a time."""

import time

from edge.capture.source import Shot
from edge.imaging.calibration import Calibration, FlatField
from edge.imaging.registration.tracking import Tracker
from edge.imaging.skew import UPRIGHT, Skew
from edge.scanning.finding.guidance import Guidance, Step
from edge.scanning.finding.locating import Locator, is_within
from edge.scanning.finding.matching import Textures
from edge.scanning.finding.stored_map import Target
from edge.scanning.live.hand import CHECK_EVERY
from edge.scanning.live.viewfinder import LiveView, Viewfinder

# The place is given up once so many sharp views at rest have not shown what should be there, or
# once the view has gone so far with nothing to check it by: tracking is then off by 100 µm.
MAX_REFUTATIONS, MAX_UNCHECKED_UM = 3, 10_000.0


class Following:
    def __init__(self, locator: Locator, calibration: Calibration) -> None:
        self._locator, self._flat_field = locator, FlatField(calibration)
        self._viewfinder, self._tracker = Viewfinder(calibration.um_per_px), Tracker()
        self._last_s, self._untried_um, self._refutations = 0.0, 0.0, 0
        self._handed_over = False

    def take_over(self) -> None:
        """From the motors. The place that they left holds only if the next frame bears it out."""
        self._tracker.forget()
        self._handed_over = True

    def look(self, shot: Shot, target: Target) -> Guidance:
        """Raises ImageError for a frame of another size than was calibrated."""
        seen = self._viewfinder.look(self._flat_field.correct(shot.pixels))
        step, at = self._follow(shot, seen, target)
        size = seen.views.size_um
        away = None if at is None else at - size / 2
        return Guidance(step, seen.preview, size, away, self._locator.degrees(target))

    def _follow(self, shot: Shot, seen: LiveView, target: Target) -> tuple[Step, complex | None]:
        locator, view = self._locator, Textures.of(seen.views)
        handed_over, self._handed_over = self._handed_over, False
        if seen.lamp_off:
            self._tracker.forget()
            locator.lose()
            return Step.DARK, None
        tracked = self._tracker.follow(view.grey, view.um_per_px)
        if tracked.bare or (tracked.moved is None and not handed_over):
            locator.lose()
        if tracked.bare:
            return Step.BARE, None
        locator.shift(moved := tracked.moved or 0j)
        self._untried_um += abs(moved)
        skew, is_seen = self._skew(shot, seen, moved), False
        if self._is_due(seen, target) or handed_over:
            self._untried_um = 0.0
            is_seen, cell = self._check(view, skew, target)
            is_refuted = (
                not is_seen and seen.at_rest and seen.in_focus and locator.should_know(view)
            )
            self._refutations = 0 if is_seen else self._refutations + is_refuted
            if cell is not None:
                return Step.HERE, cell
        is_doubted = self._refutations >= MAX_REFUTATIONS or (handed_over and not is_seen)
        if is_doubted or locator.unchecked_um > MAX_UNCHECKED_UM:
            locator.lose()
        if not (is_seen or seen.in_focus) and (seen.at_rest or not locator.place):
            return (Step.BLURRED if seen.at_rest else self._unknown()), None
        if (at := locator.in_view(target)) is None:
            return (Step.APART if locator.place else self._unknown()), None
        is_there = is_within(at, view.size_um) and seen.at_rest
        return (Step.UNCONFIRMED if is_there else Step.LEADING), at

    def _is_due(self, seen: LiveView, target: Target) -> bool:
        """Checking every frame of a moving stage would leave a Pi too few to track it by."""
        size, at = seen.views.size_um, self._locator.in_view(target)
        if seen.at_rest or not self._locator.place or (at is not None and is_within(at, size)):
            return True
        return self._untried_um > CHECK_EVERY * min(size.real, size.imag)

    def _check(self, view: Textures, skew: Skew, target: Target) -> tuple[bool, complex | None]:
        """Whether the pixels bear a place out, and where they show the cell."""
        locator, corner = self._locator, skew.corner(view.size_um.imag)
        if skew.per_row:
            view = Textures(skew.undone(view.grey), view.um_per_px, view.lit_part)
        unchecked_um = locator.unchecked_um
        locator.shift(corner)
        is_seen = locator.locate(view, target)
        cell = locator.confirm(view, target)
        locator.shift(-corner)
        is_seen |= cell is not None
        locator.unchecked_um = 0.0 if is_seen else unchecked_um
        return is_seen, None if cell is None else cell + corner

    def _skew(self, shot: Shot, seen: LiveView, moved: complex) -> Skew:
        before_s, self._last_s = self._last_s, time.monotonic() if shot.at_s is None else shot.at_s
        if seen.at_rest or self._last_s <= before_s:
            return UPRIGHT
        return Skew.of(moved / (self._last_s - before_s), shot.readout_s, seen.views.size_um.imag)

    def _unknown(self) -> Step:
        if self._locator.map.read_share < 1:
            return Step.READING
        return Step.LOST if self._locator.was_recognised else Step.UNRECOGNISED
