"""A simulated reviewer at a slide that was put back, who knows only what the page would show."""

import cmath
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from benchmarks.whole_smear.mosaic import SIZE
from benchmarks.whole_smear.motor import BACKLASH_UM, MISSED_SHARE, MISSED_UM, SPARE_UM
from edge.base.errors import StageError
from edge.base.records import Origin, Specimen
from edge.capture.motions import Mounting
from edge.capture.put_back import CLEAR_PX, PutBack
from edge.capture.simulator import FRAME_S, Pose, SimulatedRig
from edge.capture.source import Shot
from edge.capture.stages.simulated import SimulatedStage
from edge.capture.stages.stage import Limits
from edge.imaging.calibration import FlatField
from edge.imaging.registration.layout import Place
from edge.imaging.registration.move import Move
from edge.imaging.views import Views
from edge.rules.outcome import unscanned
from edge.scanning.finding.driving import Driving
from edge.scanning.finding.following import Following
from edge.scanning.finding.guidance import Guidance, Step
from edge.scanning.finding.locating import Locator
from edge.scanning.finding.matching import Textures
from edge.scanning.finding.stored_map import StoredMap, Target
from edge.scanning.live.controls import Controls, SweepView
from edge.scanning.live.feed import Feed

# The hand follows an arrow at this speed, up to so many radians off, and a little out of focus.
HAND_UM_S, MAX_ASTRAY, HAND_BLUR_UM = 800.0, 0.3, 0.25
# With no arrow it rests for the first so many frames of every so many, and otherwise wanders.
RESTING_FRAMES, WANDERING_FRAMES = 3, 10
# Ten seconds.
MAX_FRAMES = 300
# About the radius of a nucleus.
ON_THE_NUCLEUS_UM = 4.0


@dataclass(frozen=True)
class Arrival:
    off_middle_um: float


class Reviewer:
    """The smear lies within `radius_um` of the slide's middle. A cell's true place is given in the
    slide's own pixels, and `ring_errors_um` has the error of every ring that was ever shown."""

    def __init__(
        self,
        stored: StoredMap,
        glass: PutBack,
        um_per_px: float,
        radius_um: float,
        scale_error: float = 1.0,
        size: tuple[int, int] = SIZE,
        seed: int = 0,
    ) -> None:
        self._map, self._glass, self._um_per_px = stored, glass, um_per_px
        self._radius_um, self._rng = radius_um, np.random.default_rng(seed)
        self._size_um, self._scale_error = complex(*size) * um_per_px, scale_error
        limits = Limits(radius_um + SPARE_UM, radius_um + SPARE_UM, 200)
        self.stage = SimulatedStage(limits, BACKLASH_UM, MISSED_SHARE, MISSED_UM, seed=seed)
        self._mounting = Mounting(self.stage, self.anywhere(0.5))
        self._by_hand: Pose | None = None
        self._pose = Pose(0, 0)
        self.camera = SimulatedRig(glass, um_per_px, self._poses(), size, seed)
        self.camera.open()
        self.calibration = replace(self.camera.calibration(), um_per_px=um_per_px * scale_error)
        slide = unscanned("put back", "", Specimen.CONVENTIONAL, Origin.SIMULATOR, None)
        controls, self._locator = Controls(SweepView(slide, 0, "")), Locator(stored)
        feed = Feed(self.camera, controls, 0)
        self._driving = Driving(self._locator, self.calibration, feed, controls)
        self.ring_errors_um: list[float] = []

    def anywhere(self, share: float = 0.9) -> complex:
        """The corner of a view of the smear, in µm."""
        radius = share * self._radius_um * self._rng.random() ** 0.5
        middle = CLEAR_PX * self._um_per_px - self._size_um / 2
        return complex(middle + cmath.rect(radius, self._rng.uniform(0, 2 * cmath.pi)))

    def shot(self, corner: complex, velocity: complex = 0, blur_um: float = HAND_BLUR_UM) -> Shot:
        at = corner / self._um_per_px
        self._by_hand = Pose(at.real, at.imag, None, velocity / self._um_per_px, blur_um)
        shot = self.camera.grab()
        assert shot is not None
        return shot

    def by_hand(self, target: Target, truly: complex) -> Arrival | None:
        """From anywhere, with nothing known of where that is."""
        following = Following(Locator(self._map), self.calibration)
        corner, aim, velocity = self.anywhere(), self.anywhere(), 0j
        for frame in range(MAX_FRAMES):
            shown = following.look(self.shot(corner, velocity), target)
            if (arrival := self._arrival(shown, truly)) and not velocity:
                return arrival
            if shown.step is Step.HERE:
                way = 0j
            elif shown.away_um is not None:
                way = shown.away_um * cmath.rect(1, self._rng.uniform(-MAX_ASTRAY, MAX_ASTRAY))
                aim = corner + shown.away_um
            else:
                aim = self.anywhere() if abs(aim - corner) < 1 else aim
                way = 0j if frame % WANDERING_FRAMES < RESTING_FRAMES else aim - corner
            velocity = way * HAND_UM_S / max(abs(way), HAND_UM_S * FRAME_S)
            corner += velocity * FRAME_S
        return None

    def by_motor(self, target: Target, truly: complex) -> Arrival | None:
        """From wherever the stage was left."""
        self._by_hand = None
        self.stage.open()
        try:
            self._driving.drive(self.stage, target)
        except StageError:
            return None
        (following := Following(self._locator, self.calibration)).take_over()
        shot = self.camera.grab()
        assert shot is not None
        return self._arrival(following.look(shot, target), truly)

    def glance(self, target: Target, truly: complex | None = None) -> tuple[bool, bool]:
        """Whether one view from anywhere is taken for the slide, and whether it gets a wrong ring
        if it is believed to be centred on the cell. That is `truly` nowhere on another slide."""
        pixels = FlatField(self.calibration).correct(self.shot(self.anywhere()).pixels)
        view, misled = Textures.of(Views(pixels, self._um_per_px)), Locator(self._map)
        misled.place = Place(target.part, Move(target.on_map - self._size_um / 2))
        is_wrong = (ring := misled.confirm(view, target)) is not None
        if ring is not None and truly is not None:
            is_wrong = abs(ring - self._in_view(truly)) > ON_THE_NUCLEUS_UM
        return Locator(self._map).locate(view, target), is_wrong

    def _in_view(self, truly: complex) -> complex:
        corner = complex(self._pose.x, self._pose.y)
        return (self._glass.move.apply(truly) - corner) * self._um_per_px

    def _arrival(self, shown: Guidance, truly: complex) -> Arrival | None:
        if shown.step is not Step.HERE or shown.away_um is None:
            return None
        away_um = self._in_view(truly) - self._size_um / 2
        self.ring_errors_um.append(abs(shown.away_um / self._scale_error - away_um))
        return Arrival(abs(away_um))

    def _poses(self) -> Iterator[Pose]:
        for by_motor in self._mounting.poses(self._um_per_px):
            self._pose = self._by_hand or by_motor
            yield self._pose
