"""A live scan. One thread captures, by hand or by motor, and another screens what was captured."""

import threading
import weakref
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext
from dataclasses import replace
from functools import partial

from edge.base.names import barcode_key
from edge.base.records import Frame, Slide
from edge.capture.setup import Setup
from edge.capture.source import Camera
from edge.capture.stages.stage import Stage
from edge.imaging.pixels import Pixels
from edge.rules.corrections import Change
from edge.scanning import advice
from edge.scanning.backlog import Backlog
from edge.scanning.live.capturing import Capturing
from edge.scanning.live.controls import Controls, Hold, SweepView
from edge.scanning.live.feed import REOPENING_WAIT_S, Feed
from edge.scanning.live.hand import PAUSED_WAIT_S, HandSweep
from edge.scanning.live.live_map import LiveMap
from edge.scanning.motor.motor_scan import MotorScan
from edge.scanning.scan import Scan
from edge.screening.screener import Screener

# A sweep that is stopped still screens so many fields. Any more stay waiting on disk.
SCREENED_AFTER_STOP = 3
# A motorised stage does these to find out which slide it has.
_IDENTIFYING = (advice.MEASURING_STAGE, advice.RECOGNISING)


def same_barcode(one: str, other: str) -> bool:
    return barcode_key(one.strip()) == barcode_key(other.strip())


def _guidance(scan: Scan) -> str:
    if scan.progress.tally.mostly_obscured:
        return advice.MOSTLY_OBSCURED
    return advice.SWEEP_ON if scan.slide.adequate else advice.TOO_FEW_CELLS


class Sweep:
    """`run` belongs to the thread that entered the scan. All else may be used from any thread.

    Slides can be swapped whenever a scan stands still, so one that is `resumed` or has frames
    begins with `Hold.UNIDENTIFIED`. Given an open `stage`, it scans the slide by itself.
    """

    def __init__(
        self,
        scan: Scan,
        camera: Camera,
        screener: Screener,
        reopening_wait_s: float = REOPENING_WAIT_S,
        resumed: bool = False,
        stage: Stage | None = None,
    ) -> None:
        self._scan, self._screener, self._stage = scan, screener, stage
        self._backlog = backlog = Backlog(scan)
        scan.queue.end_slide(False)
        hold = Hold.UNIDENTIFIED if resumed or scan.progress.frames or backlog else None
        hold = Hold.OTHER_SLIDE if scan.progress.history.needs_own_barcode else hold
        view = SweepView(scan.slide, 0, "", hold=hold, motorised=stage is not None)
        self._controls = controls = Controls(view)
        self._feed = Feed(camera, controls, reopening_wait_s)
        live_map = LiveMap(scan.store.folder, scan.setup.um_per_px, scan.progress)
        # Weakly, or this sweep's maps and frames would stay in memory until a collection.
        queued = partial(Sweep._queued, weakref.proxy(self))
        capturing = Capturing(scan.preparer, live_map, backlog, screener.crop_um / 2, queued)
        self._capturing, self._hand = capturing, HandSweep(capturing, controls)
        self._motor = (
            MotorScan(stage, self._feed, scan, backlog, capturing, controls) if stage else None
        )
        self._show_progress()
        self._on_frame: Callable[[Frame], None] | None = None
        self._finishing, self._stopping = False, False
        self._captured = threading.Event()

    @property
    def setup(self) -> Setup:
        return self._scan.setup

    @property
    def view(self) -> SweepView:
        view = self._controls.view
        if self._captured.is_set() and view.waiting:
            return replace(view, advice=advice.CATCHING_UP, urgent=False, hold=None)
        is_identifying = view.hold is Hold.UNIDENTIFIED and view.advice in _IDENTIFYING
        if view.hold and view.advice != advice.CAMERA_LOST and not is_identifying:
            return replace(view, advice=view.hold.value, urgent=False)
        return view

    def map_picture(self, width: int, height: int, whole: bool = False) -> Pixels:
        """What has been covered and missed around the view, or on the `whole` slide."""
        return self._capturing.picture.drawn(width, height, whole)

    def pause(self) -> None:
        """The live view goes on, and nothing is captured. A motorised stage stops at once."""
        self._controls.change_hold((None, Hold.UNIDENTIFIED), Hold.PAUSED)
        self._halt()

    def resume(self) -> None:
        """Go on once the slide is identified."""
        self._controls.change_hold((Hold.PAUSED,), Hold.UNIDENTIFIED)

    def identify(self, barcode: str) -> bool:
        """With the barcode of the slide on the stage. Its own goes on, and any other pauses.

        A barcode alone never restarts motors that were stopped, since a hand may be at the slide.
        """
        view = self._controls.view
        if same := same_barcode(barcode, view.slide.barcode):
            is_stopped = self._stage and view.hold in (Hold.PAUSED, Hold.OTHER_SLIDE)
            self._controls.show(hold=Hold.PAUSED if is_stopped else None, other_barcode=None)
        else:
            self._controls.show(hold=Hold.OTHER_SLIDE, other_barcode=barcode.strip())
            self._halt()
        # On record, so that neither putting it aside nor a restart lets its fields vouch for it.
        if same == (view.hold is Hold.OTHER_SLIDE):
            self._scan.record(Change.OWN_BARCODE if same else Change.OTHER_BARCODE)
        return same

    def finish(self) -> None:
        """Capture no more. The slide is finished once all that was captured is screened."""
        self._finishing = True
        self._end()

    def stop(self) -> None:
        """End the sweep soon, and leave the slide to be resumed. Captured fields stay on disk."""
        self._stopping = True
        self._end()

    def run(
        self, on_frame: Callable[[Frame], None] | None = None, finish_at_end: bool = True
    ) -> Slide:
        """Sweep an open camera. `on_frame` gets each frame once it is durable."""
        self._on_frame = on_frame
        with closing(self._capturing.map), closing(self._backlog):
            try:
                self._capturing.map_the_backlog(self._backlog.frames(), self._controls.ended.is_set)
                if self._feed.camera.free_running:
                    self._run_side_by_side(finish_at_end)
                else:
                    self._queued()
                    self._capture(finish_at_end)
            finally:
                self._captured.set()
            self._screen_the_rest()
        self._show_progress()
        return self._scan.slide

    def _run_side_by_side(self, finish_at_end: bool) -> None:
        backlog = self._backlog
        with ThreadPoolExecutor(1, "camera") as camera_thread:
            capturing = camera_thread.submit(self._capture, finish_at_end)
            try:
                while not (capturing.done() or self._stopping):
                    with backlog.changed:
                        backlog.changed.wait_for(lambda: backlog, PAUSED_WAIT_S)
                    if backlog:
                        self._screen_next()
            except BaseException:
                self._end()
                raise
        if capturing.exception():
            self._stopping = True
            self._screen_the_rest()
        capturing.result()

    def _capture(self, finish_at_end: bool) -> None:
        free_running = self._feed.camera.free_running
        with (
            self._scan.store.connected(),
            self._capturing.in_background() if free_running else nullcontext(),
        ):
            if self._motor:
                if self._motor.run():
                    self._finishing = True
            else:
                self._sweep_by_hand(finish_at_end)
        self._scan.queue.end_slide(self._finishing)
        self._captured.set()

    def _sweep_by_hand(self, finish_at_end: bool) -> None:
        while not self._controls.ended.is_set():
            try:
                self._hand.step(self._feed)
            except EOFError:
                self._hand.end_run()
                if finish_at_end:
                    self.finish()
                else:
                    self._controls.advise(advice.SOURCE_ENDED)
                    self._controls.ended.wait(PAUSED_WAIT_S)
        self._hand.end_run()

    def _queued(self) -> None:
        """A scene that waits for the camera is screened as it goes, in the one thread."""
        self._controls.show(waiting=len(self._backlog))
        while self._backlog and not (self._feed.camera.free_running or self._stopping):
            self._screen_next()

    def _screen_the_rest(self) -> None:
        left = SCREENED_AFTER_STOP
        while self._backlog and left:
            self._screen_next()
            left -= self._stopping
        self._note_smear()
        self._scan.queue.end_slide(self._finishing)
        self._backlog.finish_if_asked()

    def _screen_next(self) -> None:
        self._note_smear()
        frame = self._backlog.screen_next(self._screener)
        self._show_progress()
        self._hand.note_screened(frame, is_latest=not self._backlog)
        if self._on_frame:
            self._on_frame(frame)

    def _note_smear(self) -> None:
        if self._motor and self._motor.has_surveyed:
            self._scan.note_smear(self._motor.smear_mm2)

    def _show_progress(self) -> None:
        scan, waiting = self._scan, len(self._backlog)
        guidance = advice.MOTOR_GUIDANCE if self._stage else _guidance(scan)
        if self._motor and self._motor.goes_out_of_reach:
            guidance = advice.OUT_OF_REACH
        fields = scan.progress.tally.fields
        self._controls.show(slide=scan.slide, fields=fields, guidance=guidance, waiting=waiting)

    def _end(self) -> None:
        self._controls.ended.set()
        self._halt()

    def _halt(self) -> None:
        if self._stage and not self._captured.is_set():
            self._stage.stop()
