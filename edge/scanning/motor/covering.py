"""Covering a smear: a coarse survey to find it, and then its rows, with gaps taken again."""

from collections.abc import Iterator

import numpy as np

from edge.base.faults import FrameFault
from edge.scanning import advice
from edge.scanning.live.capturing import Capturing
from edge.scanning.live.controls import Controls
from edge.scanning.motor.bearings import Bearings, lost_its_place
from edge.scanning.motor.carriage import Carriage, X, Y
from edge.scanning.motor.measuring import does_not_move
from edge.scanning.motor.rows import Rows, Tile

# The survey looks at one field in each square of this side. A patch of smear that is narrower, and
# lies apart from the rest, can be missed.
SURVEY_UM = 1000.0
# A field may land so far from where it was meant to, and still leave every cell whole in one.
# Up to twice as far, it still overlaps its neighbours, and past that it is taken again.
SLACK_UM, MAX_OFF_UM = 8.0, 16.0
# A field that is still elsewhere after so many tries means a stall.
TRIES = 5
# The smear's area is worked out again after so many fields.
OUTLINE_EVERY = 100
WAIT_S = 0.1
_SMEAR = (None, FrameFault.BLURRED)
_LIGHT = (FrameFault.DARK, FrameFault.TOO_BRIGHT)


def survey_places(carriage: Carriage) -> list[complex]:
    """In rows that turn round, on the stage."""
    xs, ys = (
        SURVEY_UM * np.arange(-(count := int(carriage.reach[axis] // SURVEY_UM)), count + 1)
        for axis in (X, Y)
    )
    return [complex(x, y) for row, y in enumerate(ys) for x in xs[:: -1 if row % 2 else 1]]


class Covering:
    """It can be stopped anywhere, and `go_on` from there. `home` is the corner of a sound field."""

    def __init__(
        self, bearings: Bearings, home: complex, capturing: Capturing, controls: Controls
    ) -> None:
        self.bearings, self._capturing, self._controls = bearings, capturing, controls
        self._home = self.last_sound = home
        self._size = size = bearings.optics.size_um
        overlap = min(2 * (capturing.edge_um + SLACK_UM), size.real / 2, size.imag / 2)
        self._rows = Rows(size, size - overlap * (1 + 1j), bearings.reaches)
        self._rows.want(home, SURVEY_UM / 2)
        self._to_survey = [(at, True) for at in survey_places(bearings.optics.carriage)[::-1]]
        self._retaken: set[Tile] = set()
        self.has_surveyed = False
        self.smear_mm2: float | None = None

    @property
    def goes_out_of_reach(self) -> bool:
        return self._rows.goes_out_of_reach

    def go_on(self) -> None:
        rows = self._rows
        if not self.has_surveyed:
            self._controls.advise(advice.SURVEYING)
            self._survey()
            self.bearings.confirm([self._home])
            self.smear_mm2, self.has_surveyed = rows.smear_mm2(), True
        while True:
            self._controls.advise(advice.IN_ROWS)
            while tile := rows.next():
                rows.note(tile, None if self._is_done(tile) else self._take(tile))
                self._controls.show(done=rows.done_share)
                if len(rows.seen) % OUTLINE_EVERY == 0:
                    self.smear_mm2 = rows.smear_mm2()
            self.bearings.confirm([self._home])
            if not (faulty := list(self._faulty())):
                break
            self._controls.advise(advice.RETAKING)
            for tile in faulty:
                rows.note(tile, self._take(tile, again=True))
                self._retaken.add(tile)
        self.smear_mm2 = rows.smear_mm2(rows.may_be_smear)

    def _survey(self) -> None:
        bearings = self.bearings
        while self._to_survey:
            at, is_first_try = self._to_survey[-1]
            corner, fault = bearings.corner_of(at), None
            if not bearings.is_covered(corner, self._size):
                fault = (sight := bearings.sight(corner)).fault
                if sight.frame.landmarks and sight.frame.tracked:
                    self._capturing.map.locate(sight.frame.landmarks, sight.frame.tracked)
            if fault in _SMEAR:
                self._rows.want(corner, SURVEY_UM / 2)
            elif fault in _LIGHT and is_first_try:
                self._to_survey.insert(0, (at, False))
            self._to_survey.pop()

    def _faulty(self) -> Iterator[Tile]:
        for tile, fault in self._rows.seen.items():
            if fault not in (None, FrameFault.BLANK) and tile not in self._retaken:
                yield tile

    def _is_done(self, tile: Tile) -> bool:
        """By an earlier scan, with a field to spare each way, since its map is not exact here."""
        pitch = self._rows.pitch
        return self.bearings.is_covered(self._rows.corner(tile) - pitch, self._size + 2 * pitch)

    def _take(self, tile: Tile, again: bool = False) -> FrameFault | None:
        bearings, capturing, corner = self.bearings, self._capturing, self._rows.corner(tile)
        carriage = bearings.optics.carriage
        is_confirmed, slip, came_from = False, bearings.slip, carriage.at
        for tries_before in range(TRIES):
            self._wait_for_room()
            sight = bearings.sight(corner, refocus=again)
            frame, tracked = sight.frame, sight.frame.tracked
            assert tracked is not None
            if frame.landmarks is None:
                capturing.picture.look_from(tracked, self._size)
                if again and frame.views and not sight.bare and self._rows.is_gap(tile):
                    capturing.keep(frame)
                return sight.fault
            placement = capturing.map.locate(frame.landmarks, tracked)
            capturing.picture.look_from(tracked, self._size)
            if placement.strayed and not is_confirmed:  # It may be another slide's.
                bearings.confirm([self.last_sound, self._home])
                is_confirmed = True
                continue
            if bearings.is_turned:
                raise lost_its_place()
            bearings.optics.check()
            if not (placement.overlaps_found or tries_before) and self._bridge_to(corner):
                continue
            if not placement.is_duplicate:
                capturing.keep(frame, placement)
            self.last_sound = landed = capturing.map.corrected(tracked).at
            off = landed - corner
            if max(abs(off.real), abs(off.imag)) <= MAX_OFF_UM:
                return None
            # Steps that were missed unseen leave its neighbours at odds, and no place suits all.
            slack = MAX_OFF_UM * (1 + 1j)
            if tries_before and bearings.is_covered(corner + slack, self._size - 2 * slack):
                return None
            # A stalled stage also seems to reach its limit, but only by slipping all the way.
            if not bearings.reaches(corner) and abs(bearings.slip - slip) < self._size.imag / 3:
                self._rows.goes_out_of_reach = True
                return None
            carriage.run_up_next()
        # If it is jammed, this takes back the steps that were counted and never made.
        carriage.go(came_from, carriage.z)
        raise does_not_move()

    def _bridge_to(self, corner: complex) -> bool:
        """Take a field halfway from the last. Where two share only bare glass, steps that were
        missed between them would go unseen."""
        if abs(corner - self.last_sound) > self._size.real:
            return False
        frame, capturing = (
            self.bearings.sight((corner + self.last_sound) / 2).frame,
            self._capturing,
        )
        if frame.landmarks and frame.tracked:
            placement = capturing.map.locate(frame.landmarks, frame.tracked)
            self.bearings.optics.check()
            if placement.overlaps_found and not placement.is_duplicate:
                capturing.keep(frame, placement)
        return True

    def _wait_for_room(self) -> None:
        while self._capturing.backlog.is_full:
            self.bearings.optics.check()
            self._controls.ended.wait(WAIT_S)
