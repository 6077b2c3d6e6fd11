"""Driving a motorised stage to a cell: by its steps, as put right by the pictures."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, product

import numpy as np

from edge.base.errors import OutOfReachError, StageError
from edge.base.i18n import _
from edge.capture.stages.stage import Stage
from edge.imaging.calibration import Calibration
from edge.scanning.finding.frames import CalibratedFrames
from edge.scanning.finding.guidance import Step
from edge.scanning.finding.locating import Locator, is_within
from edge.scanning.finding.matching import Textures
from edge.scanning.finding.stored_map import Target
from edge.scanning.live.controls import Controls
from edge.scanning.live.feed import Feed
from edge.scanning.motor.bearings import SEARCH_STRIDE
from edge.scanning.motor.carriage import Carriage, Z
from edge.scanning.motor.covering import WAIT_S, survey_places
from edge.scanning.motor.measuring import Axes, does_not_move, measure
from edge.scanning.motor.motor_scan import MAX_PLACES_TRIED
from edge.scanning.motor.optics import Optics

# A slide is given up as unknown after so many views with cells, or so many places in all.
MAX_VIEWS, MAX_PLACES = 25, 150
# It stops to focus and look after so far, in which a tilted slide leaves the focus by a few µm.
LEG_UM = 1500.0
# The cell is brought so near to the middle, in no more than so many tries.
CENTRED_UM, MAX_CORRECTIONS = 10.0, 4
# A stage has stalled if the pictures show under half of a way of this length, twice running.
MIN_TELLING_WAY_UM, MAX_STALLS = 100.0, 2


def _around(optics: Optics, middle: complex) -> Iterator[complex]:
    """The eight views around one, whichever way the camera is turned on the stage."""
    stride = SEARCH_STRIDE * min(optics.size_um.real, optics.size_um.imag)
    places = (middle + stride * complex(*way) for way in product((0, -1, 1), repeat=2) if any(way))
    return filter(optics.carriage.reaches, places)


def _places(optics: Optics, start: complex) -> Iterator[complex]:
    """The nearest first. The view's size is known once the first has been looked at."""
    yield start
    yield from _around(optics, start)
    yield from sorted({*survey_places(optics.carriage)} - {start}, key=lambda at: abs(at - start))


@dataclass(frozen=True)
class _Measured:
    axes: Axes
    backlash_um: tuple[float | None, ...]


class Driving:
    """`step` says what it is doing. The stage is measured once, for all the cells that follow."""

    def __init__(
        self, locator: Locator, calibration: Calibration, feed: Feed, controls: Controls
    ) -> None:
        self._locator, self._preparer = locator, CalibratedFrames(calibration)
        self._feed, self._controls = feed, controls
        self._measured: _Measured | None = None
        self.step = Step.MEASURING

    def drive(self, stage: Stage, target: Target) -> None:
        """Raises StageError unless it ends with the cell confirmed in view."""
        optics = Optics(Carriage(stage), self._feed, self._preparer, self._controls)
        try:
            if self._measured:
                optics.carriage.backlash_um = list(self._measured.backlash_um)
            else:
                self._measure(optics)
            assert self._measured is not None
            self.step = Step.RECOGNISING
            self._recognise(optics, self._measured.axes, target)
            self.step = Step.DRIVING
            self._approach(optics, self._measured.axes, target)
        except BaseException:
            self._locator.lose()
            raise
        finally:
            self.step = Step.RECOGNISING if self._measured else Step.MEASURING

    def _sights(self, optics: Optics, start: complex) -> Iterator[tuple[Textures, bool]]:
        """Of the places with something to see, the nearest first, and whether each is sound."""
        for at in islice(_places(optics, start), MAX_PLACES):
            if (sight := optics.sight(at)).frame.views and not sight.bare:
                yield Textures.of(sight.frame.views), not sight.fault

    def _measure(self, optics: Optics) -> None:
        carriage, tried = optics.carriage, 0
        start, z = carriage.at, carriage.z
        for _view, is_sound in self._sights(optics, start):
            if is_sound and (axes := measure(optics, carriage.at, carriage.z)):
                self._measured = _Measured(axes, tuple(carriage.backlash_um))
                carriage.go(start, optics.surface.height(start, z))
                self._locator.lose()  # Steps may have been missed on the way.
                return
            if (tried := tried + is_sound) == MAX_PLACES_TRIED:
                break
        carriage.go(start, z)
        raise StageError(
            _(
                "The stage found no smear that it could focus on: check the slide and the lamp,"
                " bring some cells into focus, and try again."
            )
        )

    def _recognise(self, optics: Optics, axes: Axes, target: Target) -> None:
        """Until the view has a place in the cell's part of the map."""
        locator, carriage = self._locator, optics.carriage
        start, z, views, is_known = carriage.at, carriage.z, [], False

        def leads_there(at: complex, view: Textures) -> bool:
            nonlocal is_known
            is_seen = locator.locate(view, target)
            is_known |= is_seen
            if is_seen and locator.in_view(target) is not None:
                locator.shift(axes.to_view(carriage.at - at))
                return True
            locator.lose()
            return False

        is_read = locator.map.read_share == 1
        for view, _is_sound in self._sights(optics, start):
            if leads_there(carriage.at, view):
                return
            views.append((carriage.at, view))
            if len(views) == MAX_VIEWS:
                break
        carriage.go(start, optics.surface.height(start, z))
        while views and not is_read:  # The same views are tried again, as more of the map is read.
            is_read = locator.map.read_share == 1
            for at, view in views:
                optics.check()
                if leads_there(at, view):
                    return
                self._controls.ended.wait(0 if is_read else WAIT_S)
        if is_known:
            raise StageError(
                _(
                    "This is the slide, but the stage found no part of it that the map joins to the"
                    " cell. Move to another part, and try again."
                )
            )
        raise StageError(
            _(
                "The stage did not recognise this slide: check its label and the objective, or move"
                " to a part that was scanned, and try again."
            )
        )

    def _approach(self, optics: Optics, axes: Axes, target: Target) -> None:
        locator, carriage, middle = self._locator, optics.carriage, optics.size_um / 2
        corrections = stalls = 0
        while corrections <= MAX_CORRECTIONS and (cell := locator.in_view(target)) is not None:
            way = self._goal(optics, axes, cell) - carriage.at
            is_last = abs(way) <= LEG_UM
            corrections += is_last
            way *= 1 if is_last else LEG_UM / abs(way)
            is_seen, here = self._look(optics, axes, carriage.at + way, target, is_last)
            if here is not None:
                left = self._goal(optics, axes, here) - carriage.at
                if abs(left) < CENTRED_UM or corrections > MAX_CORRECTIONS:
                    return
            if is_seen and (now := locator.in_view(target)) is not None:
                is_short = abs(now - middle) > abs(cell - middle) - abs(axes.to_view(way)) / 2
                stalls = stalls + 1 if is_short and abs(way) > MIN_TELLING_WAY_UM else 0
                if stalls == MAX_STALLS:
                    raise does_not_move()
            elif is_last and not self._look_around(optics, axes, target):
                break
        raise StageError(
            _(
                "The stage went to where the map puts the cell, but could not confirm it: the view"
                " does not match the cell's own picture."
            )
        )

    def _goal(self, optics: Optics, axes: Axes, cell: complex) -> complex:
        """The place on the stage that has the cell nearest to the middle of the view."""
        carriage, size = optics.carriage, optics.size_um
        wanted, reach = carriage.at + axes.to_stage(cell - size / 2), carriage.reach[:Z]
        goal = complex(*np.clip([wanted.real, wanted.imag], -reach, reach).tolist())
        if not is_within(size / 2 + axes.to_view(wanted - goal), size):
            raise OutOfReachError(
                _(
                    "The cell lies past the stage's limits: set the stage's middle nearer to it, or"
                    " move the slide."
                )
            )
        return goal

    def _look(
        self, optics: Optics, axes: Axes, at: complex, target: Target, refocus: bool = False
    ) -> tuple[bool, complex | None]:
        """Whether the view there is recognised, and where its pixels show the cell."""
        locator, before = self._locator, optics.carriage.at
        views = optics.sight(at, refocus).frame.views
        locator.shift(axes.to_view(optics.carriage.at - before))
        if views is None:
            return False, None
        is_seen = locator.locate(view := Textures.of(views), target)
        cell = locator.confirm(view, target)
        return is_seen or cell is not None, cell

    def _look_around(self, optics: Optics, axes: Axes, target: Target) -> bool:
        middle = optics.carriage.at
        if any(self._look(optics, axes, at, target)[0] for at in _around(optics, middle)):
            return True
        optics.sight(middle)
        return False
