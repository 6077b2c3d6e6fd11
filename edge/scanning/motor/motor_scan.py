"""One slide from start to end: measure the stage, be sure of the slide, cover it, take planes."""

from contextlib import suppress
from itertools import product

from edge.base.errors import StageError, StageStoppedError
from edge.base.i18n import _
from edge.capture.stages.stage import Stage
from edge.imaging.views import Views
from edge.scanning import advice
from edge.scanning.backlog import Backlog
from edge.scanning.live.capturing import Capturing
from edge.scanning.live.controls import Controls, Hold
from edge.scanning.live.feed import Feed
from edge.scanning.live.viewfinder import preview_of
from edge.scanning.motor.bearings import Bearings
from edge.scanning.motor.carriage import Carriage
from edge.scanning.motor.covering import WAIT_S, Covering
from edge.scanning.motor.focal_planes import take_focal_planes
from edge.scanning.motor.measuring import measure
from edge.scanning.motor.optics import Optics
from edge.scanning.scan import Scan

# Until the stage is measured its limits may not hold, so it stays within 0.5 mm of its middle. It
# is measured at the first place that has enough cells, of so many that have any.
FIRST_PLACES = sorted((complex(*at) for at in product(range(-500, 501, 125), repeat=2)), key=abs)
MAX_PLACES_TRIED = 12
# After a pause, a slide that is found within so far of where it was has not been touched.
UNTOUCHED_UM = 60.0


class MotorScan:
    def __init__(
        self,
        stage: Stage,
        feed: Feed,
        scan: Scan,
        backlog: Backlog,
        capturing: Capturing,
        controls: Controls,
    ) -> None:
        self._slide_scan, self._backlog = scan, backlog
        self._stage, self._feed = stage, feed
        self._capturing, self._controls = capturing, controls
        self._covering: Covering | None = None

    @property
    def has_surveyed(self) -> bool:
        return self._covering is not None and self._covering.has_surveyed

    @property
    def smear_mm2(self) -> float | None:
        return self._covering.smear_mm2 if self._covering else None

    @property
    def goes_out_of_reach(self) -> bool:
        return self._covering is not None and self._covering.goes_out_of_reach

    def run(self) -> bool:
        """Returns whether the slide is done. Raises StageError or CameraError for a fault."""
        controls = self._controls
        while self._stand_by(Hold.PAUSED, Hold.OTHER_SLIDE):
            try:
                self._stage.open()
                self._scan()
            except StageStoppedError:
                if not controls.ended.is_set():
                    controls.change_hold((None,), Hold.PAUSED)
            else:
                return True
        return False

    def _stand_by(self, *holds: Hold) -> bool:
        """Show the live view for as long as there is such a hold. False once it has ended."""
        controls, scan = self._controls, self._slide_scan
        while controls.view.hold in holds and not controls.ended.wait(WAIT_S):
            controls.advise(advice.STARTING)
            with suppress(EOFError):
                if shot := self._feed.take(self._feed.camera.peek):
                    controls.show(preview=preview_of(Views(shot.pixels, scan.setup.um_per_px)))
        return not controls.ended.is_set()

    def _scan(self) -> None:
        if not (self._covering and self._is_untouched(self._covering)):
            self._covering = None
            self._covering = self._begin()
        covering, backlog = self._covering, self._backlog
        optics = covering.bearings.optics
        covering.go_on()
        self._controls.advise(advice.AWAITING_RANKS)
        while backlog:
            optics.check()
            self._controls.ended.wait(WAIT_S)
        self._controls.advise(advice.FOCAL_PLANES)
        take_focal_planes(self._slide_scan, covering.bearings, self._capturing)
        optics.carriage.go(0, optics.surface.height(0, 0.0))

    def _is_untouched(self, covering: Covering) -> bool:
        bearings, before = covering.bearings, covering.bearings.slip
        self._controls.advise(advice.RECOGNISING)
        if not bearings.recognise([covering.last_sound], rings=0):
            return False
        self._controls.change_hold((Hold.UNIDENTIFIED,), None)
        return not bearings.is_turned and abs(bearings.slip - before) < UNTOUCHED_UM

    def _begin(self) -> Covering:
        capturing, controls = self._capturing, self._controls
        optics = Optics(Carriage(self._stage), self._feed, capturing.preparer, controls)
        bearings, at = self._measured(optics)
        if known := capturing.map.known_corners():
            controls.advise(advice.RECOGNISING)
            # A slide that is put back end for end has them on the other side of the middle.
            mirrored = (-corner for corner in known)
            if bearings.recognise([bearings.corner_of(at), *known, *mirrored], rings=1):
                controls.change_hold((Hold.UNIDENTIFIED,), None)
        if controls.view.hold is Hold.UNIDENTIFIED:
            self._stand_by(Hold.UNIDENTIFIED)
            optics.check()
            return self._begin()  # The slide may have been changed meanwhile.
        home = bearings.sight(bearings.corner_of(at)).frame
        if home.fault or home.tracked is None:
            raise self._no_smear()
        optics.check()
        assert home.landmarks is not None
        if not (placement := capturing.map.locate(home.landmarks, home.tracked)).is_duplicate:
            capturing.keep(home, placement)
        return Covering(bearings, bearings.corner_of(at), capturing, controls)

    def _measured(self, optics: Optics) -> tuple[Bearings, complex]:
        """And the place on the stage where that was done."""
        self._controls.advise(advice.MEASURING_STAGE)
        tried, start = 0, optics.carriage.z
        for at in filter(optics.carriage.reaches, FIRST_PLACES):
            if optics.sight(at).fault:
                continue
            if axes := measure(optics, at, optics.carriage.z):
                return Bearings(optics, axes, self._capturing), at
            if (tried := tried + 1) == MAX_PLACES_TRIED:
                break
        optics.carriage.go(0, start)
        raise self._no_smear()

    def _no_smear(self) -> StageError:
        return StageError(
            _(
                "The stage found no smear near its middle. Check the slide, the lamp and the"
                " motors, bring some cells into focus, set the stage's middle there, and try again."
            )
        )
