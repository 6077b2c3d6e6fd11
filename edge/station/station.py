"""One camera and one set of models, shared by every browser. It does one job at a time."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edge.base.errors import CallError
from edge.base.i18n import _
from edge.base.locks import camera_lock
from edge.base.records import Frame, Origin
from edge.bundle.files import load_bundle
from edge.capture.setup import Setup
from edge.capture.source import FrameSource, grab_frames, opened
from edge.imaging.calibration import Calibration, calibrate
from edge.imaging.decoding import Pixels
from edge.imaging.micrometer import measure_scale
from edge.scanning.scan import Scan, checked_slide_id
from edge.screening.screener import Screener
from edge.station.live_scan import LiveScan
from edge.station.rigs import Rig
from edge.station.viewfinder import Viewfinder
from edge.store import results

# Longer than a Pi should need for one field. A request that has waited so long gives way.
TURN_WAIT_S = 60


class Station:
    def __init__(self, data_folder: Path, rig: Rig, bundle_path: Path, threads: int = 1) -> None:
        self.rig = rig
        self._folder, self._bundle_path, self._threads = data_folder, bundle_path, threads
        self._turn = threading.Lock()
        self._screener: Screener | None = None
        self._scan: LiveScan | None = None
        self._viewfinder: Viewfinder | None = None

    @property
    def live(self) -> LiveScan | None:
        scan = self._scan
        return scan if scan and scan.running else None

    def failure_of(self, slide: str) -> str | None:
        scan = self._scan
        return scan.failure if scan and scan.slide == slide else None

    def begin(self, db: sqlite3.Connection, slide: str, setup: Setup) -> str:
        """Begin a sweep, or for files a slide to which they can be added. Returns its ID."""
        slide = checked_slide_id(slide)
        with self._alone():
            if results.is_stored(db, slide):
                message = _("Slide %(slide)s is already stored, and two slides are never mixed.")
                raise CallError(message % {"slide": slide})
            if setup.origin is Origin.FILES:
                Scan(db, self._models(), slide, setup).close()
            else:
                self._sweep(slide, setup, resume=False)
        return slide

    def pause(self, slide: str) -> None:
        if (scan := self.live) and scan.slide == slide:
            scan.sweep.pause()

    def resume(self, db: sqlite3.Connection, slide: str) -> None:
        """After a pause, or after the scan was put aside, failed or lost power."""
        if (scan := self.live) and scan.slide == slide:
            scan.sweep.resume()
            return
        with self._alone():
            setup = results.setup_of(db, slide)
            if setup.origin is not self.rig.origin:
                raise CallError(_("This slide was begun on another kind of rig than this one."))
            self._sweep(slide, setup, resume=True)

    def put_aside(self, slide: str) -> None:
        """Free the camera, and leave the slide to be resumed."""
        if (scan := self.live) and scan.slide == slide:
            scan.end(finish=False)

    def finish(self, db: sqlite3.Connection, slide: str) -> None:
        if (scan := self.live) and scan.slide == slide:
            scan.end(finish=True)
            if scan.failure:
                raise CallError(scan.failure)
        elif not results.find_slide(db, slide).complete:
            with self._alone(), self._reopened(db, slide) as reopened:
                reopened.finish()

    def add_image(self, db: sqlite3.Connection, slide: str, path: Path, source: str) -> Frame:
        with self._alone(), self._reopened(db, slide) as scan:
            if scan.setup.origin is not Origin.FILES:
                raise CallError(_("Images cannot be added to a slide that a camera scanned."))
            return scan.add_file(path, source)

    def look(self, at_micrometer: bool) -> Pixels | None:
        """What the camera sees now, outside a scan."""
        subject = "micrometer" if at_micrometer else "glass"
        with self._my_turn():
            finder = self._viewfinder
            if not (finder and finder.running and finder.subject == subject):
                self._clear_the_camera()
                source = self.rig.on_micrometer() if at_micrometer else self.rig.on_empty_glass()
                finder = self._viewfinder = Viewfinder(self._folder, source, subject)
        return finder.look()

    def measure_scale(self, division_um: float) -> float:
        return measure_scale(self._capture(self.rig.on_micrometer())[-1], division_um)

    def calibrate(
        self, db: sqlite3.Connection, objective: str, um_per_px: float, scale_from: str
    ) -> Calibration:
        source = self.rig.on_empty_glass()
        frames = self._capture(source)
        calibration = calibrate(objective, frames, um_per_px, scale_from, source.exposure)
        self.rig.keep(db, calibration)
        return calibration

    def close(self) -> None:
        if scan := self.live:
            scan.end(finish=False)
        if self._viewfinder:
            self._viewfinder.close()

    def _capture(self, source: FrameSource) -> list[Pixels]:
        """From a camera opened afresh, so that its exposure settles on what is under it now."""
        with self._alone(), camera_lock(self._folder), opened(source):
            return grab_frames(source)

    def _sweep(self, slide: str, setup: Setup, resume: bool) -> None:
        source = self.rig.on_smear(slide, setup.calibration)
        self._scan = LiveScan(self._folder, self._models(), source, slide, setup, resume)

    def _reopened(self, db: sqlite3.Connection, slide: str) -> Scan:
        return Scan(db, self._models(), slide, results.setup_of(db, slide), resume=True)

    def _models(self) -> Screener:
        """Loaded at the first scan, so that results can be read and signed with a bad bundle."""
        if self._screener is None:
            self._screener = Screener(load_bundle(self._bundle_path), self._threads)
        return self._screener

    def _clear_the_camera(self) -> None:
        if scan := self.live:
            message = _("Slide %(slide)s is being scanned: finish it or put it aside first.")
            raise CallError(message % {"slide": scan.slide})
        if self._viewfinder:
            self._viewfinder.close()

    @contextmanager
    def _my_turn(self) -> Iterator[None]:
        if not self._turn.acquire(timeout=TURN_WAIT_S):
            raise CallError(_("The rig is busy: try again in a moment."))
        try:
            yield
        finally:
            self._turn.release()

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """With the camera free and nobody else at the models, which take one caller at a time."""
        with self._my_turn():
            self._clear_the_camera()
            yield
