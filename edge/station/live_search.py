"""Looking for a cell on the glass, in threads of its own that outlive the page that began it."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from edge.base.errors import CameraError, EdgeError, StageStoppedError
from edge.base.i18n import N_, _
from edge.base.locks import camera_lock
from edge.base.records import Slide
from edge.capture.source import Camera, opened
from edge.imaging.calibration import Calibration
from edge.scanning import advice
from edge.scanning.finding.driving import Driving
from edge.scanning.finding.following import Following
from edge.scanning.finding.guidance import Guidance, Step
from edge.scanning.finding.locating import Locator
from edge.scanning.finding.stored_map import StoredMap, Target
from edge.scanning.live.controls import Controls, Hold, SweepView
from edge.scanning.live.feed import REOPENING_WAIT_S, Feed
from edge.station.preview import UNWATCHED_FOR_S
from edge.station.stage import MotorisedStage
from edge.store.store import Store

# With no page there is no Stop button, so the motors do not wait as long as the camera does.
UNWATCHED_DRIVE_S = 3.0
WATCH_EVERY_S = 0.2
GAVE_WAY = N_("The microscope has been taken for something else.")
UNWATCHED = N_("The camera was switched off, since nobody was watching.")
CAMERA_LOST = N_(
    "The camera has stopped answering: plug a USB one in again, or switch the Pi off and reseat its"
    " ribbon cable."
)


class LiveSearch:
    """It runs until it is closed, fails, or nobody has looked for a while, and then says why it
    has `ended`. A drive that did not arrive leaves a `notice`.
    """

    def __init__(
        self,
        store: Store,
        slide: Slide,
        stored: StoredMap,
        target: Target,
        camera: Camera,
        calibration: Calibration,
        stage: MotorisedStage,
        on_end: Callable[[], None],
    ) -> None:
        self.map, self.calibration = stored, calibration
        self._store, self._stage, self._on_end = store, stage, on_end
        self._controls = Controls(SweepView(slide, 0, ""))
        self._feed, locator = Feed(camera, self._controls, REOPENING_WAIT_S), Locator(stored)
        self._following = Following(locator, calibration)
        self._driving = Driving(locator, calibration, self._feed, self._controls)
        self._lock, self.target = threading.Lock(), target
        self._latest: tuple[Target, Guidance] = target, Guidance(Step.STARTING)
        self._drive_to: Target | None = None
        self._has_stage, self._watched_at = False, time.monotonic()
        self.ended: str | None = None
        self.notice: str | None = None
        self._threads = [
            threading.Thread(target=job, name="finding", daemon=True)
            for job in (self._watch, self._read_map)
        ]
        for thread in self._threads:
            thread.start()

    @property
    def is_driving(self) -> bool:
        return self._drive_to is not None

    def look(self) -> Guidance:
        """Never what was worked out for an earlier target."""
        self._watched_at, view = time.monotonic(), self._controls.view
        target, guidance = self._latest
        if view.advice == advice.CAMERA_LOST:
            return Guidance(Step.NO_CAMERA)
        if self.is_driving:
            picture = guidance.picture if view.preview is None else view.preview
            return Guidance(self._driving.step, picture, guidance.size_um)
        return guidance if target == self.target else Guidance(Step.STARTING)

    def aim(self, target: Target) -> None:
        """At another cell of the slide. The stage does not set off for it unasked."""
        self.stop()
        self.target, self.notice, self._watched_at = target, None, time.monotonic()

    def drive(self) -> None:
        with self._lock:
            if not (self.is_driving or self.ended):
                self._controls.show(hold=None, preview=None)
                self._drive_to, self.notice, self._watched_at = self.target, None, time.monotonic()

    def stop(self) -> None:
        """The motors, if it is this that moves them."""
        with self._lock:
            if self.is_driving:
                self._controls.show(hold=Hold.PAUSED)
            if self._has_stage:
                self._stage.stop()

    def close(self, why: str = GAVE_WAY) -> None:
        self._end(_(why))
        for thread in self._threads:
            thread.join()

    def _end(self, why: str) -> None:
        self.ended = self.ended or why
        self._controls.ended.set()
        self.stop()

    @contextmanager
    def _ending_on_failure(self) -> Iterator[None]:
        try:
            with self._store.connected():
                yield
        except EdgeError as error:
            self._end(str(error))
        except Exception:
            logging.getLogger(__name__).exception("Finding a cell stopped.")
            self._end(_("The search stopped on a fault in the program."))

    def _read_map(self) -> None:
        """It also keeps the time, since the other thread may be waiting for a motor."""
        with self._ending_on_failure():
            while not self._controls.ended.wait(0 if self.map.read_next() else WATCH_EVERY_S):
                unwatched_s = time.monotonic() - self._watched_at
                if unwatched_s > UNWATCHED_FOR_S:
                    self._end(_(UNWATCHED))
                elif unwatched_s > UNWATCHED_DRIVE_S:
                    self.stop()
        self._on_end()

    def _watch(self) -> None:
        camera = self._feed.camera
        with self._ending_on_failure(), camera_lock(self._store.folder), opened(camera):
            try:
                while not self._controls.ended.is_set():
                    if target := self._drive_to:
                        self._drive(target)
                    elif shot := self._feed.take(camera.follow):
                        guidance = self._following.look(shot, target := self.target)
                        self._latest = target, guidance
                        self.notice = None if guidance.step is Step.HERE else self.notice
                        self._controls.advise(advice.STARTING)
            except (CameraError, EOFError) as error:  # The feed's own words are about a scan.
                raise CameraError(_(CAMERA_LOST)) from error

    def _drive(self, target: Target) -> None:
        try:
            with self._stage.opened() as stage, self._stoppable():
                self._driving.drive(stage, target)
        except StageStoppedError:
            self.notice = _("The stage was stopped.")
        except CameraError:
            raise
        except EdgeError as error:
            self.notice = str(error)
        finally:
            self._following.take_over()
            last, size_um = self._controls.view.preview, self._latest[1].size_um
            self._latest = target, Guidance(Step.STARTING, last, size_um)
            self._drive_to = None

    @contextmanager
    def _stoppable(self) -> Iterator[None]:
        self._has_stage = True
        try:
            yield
        finally:
            with self._lock:
                self._has_stage = False
