"""A live scan: watch the camera, and screen each new, sharp field at which the stage rests."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any

from edge.base.errors import CameraError, ImageError
from edge.base.faults import FrameFault
from edge.base.names import barcode_key
from edge.base.records import Frame, Slide
from edge.capture.setup import Setup
from edge.capture.source import Camera, Shot
from edge.imaging.decoding import Pixels
from edge.rules.corrections import Change
from edge.scanning import advice
from edge.scanning.scan import Scan
from edge.scanning.steps import PlacedFrame, PreparedFrame
from edge.scanning.viewfinder import LiveView, Viewfinder
from edge.screening.screener import Screener

# A lost camera is opened again so many times, so far apart: time to reseat a cable.
MAX_REOPENINGS = 20
REOPENING_WAIT_S = 3.0
# While a field is screened the live view slows to this, to leave the cores to the models.
PREVIEW_INTERVAL_S = 0.1
PAUSED_WAIT_S = 0.1
# Fields that may be captured while an earlier one is screened. A power cut would lose them.
MAX_WAITING = 2


class Hold(Enum):
    """Why nothing is captured. Each value is the advice for it."""

    PAUSED = advice.PAUSED
    UNIDENTIFIED = advice.WHICH_SLIDE
    """Until the slide's barcode is given, or one of its fields is in view."""
    OTHER_SLIDE = advice.OTHER_SLIDE
    """Until the slide's barcode is given. Its latest fields may be the other slide's."""


@dataclass(frozen=True, eq=False)
class SweepView:
    """All that a screen shows of a sweep. `focus` runs from 0 to 1."""

    slide: Slide
    fields: int
    guidance: str
    advice: str = advice.STARTING
    hold: Hold | None = None
    other_barcode: str | None = None
    preview: Pixels | None = None
    focus: float = 0.0
    in_focus: bool = False

    @property
    def paused(self) -> bool:
        return self.hold is not None


def same_barcode(one: str, other: str) -> bool:
    return barcode_key(one.strip()) == barcode_key(other.strip())


def _guidance(scan: Scan) -> str:
    if scan.progress.tally.mostly_obscured:
        return advice.MOSTLY_OBSCURED
    return advice.SWEEP_ON if scan.slide.adequate else advice.TOO_FEW_CELLS


class Sweep:
    """`run` belongs to the thread that entered the scan. All else may be used from any thread.

    Slides can be swapped whenever a scan stands still, so one that is `resumed` or has frames
    begins with `Hold.UNIDENTIFIED`.
    """

    def __init__(
        self,
        scan: Scan,
        camera: Camera,
        screener: Screener,
        reopening_wait_s: float = REOPENING_WAIT_S,
        resumed: bool = False,
    ) -> None:
        self._scan, self._camera, self._screener = scan, camera, screener
        self._reopening_wait_s = reopening_wait_s
        self._viewfinder = Viewfinder(scan.setup.um_per_px)
        hold = Hold.UNIDENTIFIED if resumed or scan.progress.frames else None
        hold = Hold.OTHER_SLIDE if scan.progress.history.needs_own_barcode else hold
        self._view = SweepView(scan.slide, scan.progress.tally.fields, _guidance(scan), hold=hold)
        self._showing = threading.Lock()
        self._ended, self._finishing = threading.Event(), False
        self._failures = 0
        # Of the field at which the stage rests: its latest fault, and those stored for it already.
        self._fault: FrameFault | None = None
        self._recorded: set[FrameFault | None] = set()
        self._once_screened = advice.CAPTURED
        self._waiting: deque[PreparedFrame] = deque()

    @property
    def setup(self) -> Setup:
        return self._scan.setup

    @property
    def view(self) -> SweepView:
        view = self._view
        if view.hold and view.advice != advice.CAMERA_LOST:
            return replace(view, advice=view.hold.value)
        return view

    def pause(self) -> None:
        """The live view goes on, and nothing is captured."""
        self._change_hold((None, Hold.UNIDENTIFIED), Hold.PAUSED)

    def resume(self) -> None:
        """Go on once the slide is identified."""
        self._change_hold((Hold.PAUSED,), Hold.UNIDENTIFIED)

    def identify(self, barcode: str) -> bool:
        """With the barcode of the slide on the stage. Its own goes on, and any other pauses."""
        doubted = self._view.hold is Hold.OTHER_SLIDE
        if same := same_barcode(barcode, self._view.slide.barcode):
            self._show(hold=None, other_barcode=None)
        else:
            self._show(hold=Hold.OTHER_SLIDE, other_barcode=barcode.strip())
        # On record, so that neither putting it aside nor a restart lets its fields vouch for it.
        if same == doubted:
            self._scan.record(Change.OWN_BARCODE if same else Change.OTHER_BARCODE)
        return same

    def finish(self) -> None:
        self._finishing = True
        self._ended.set()

    def stop(self) -> None:
        """End the sweep and leave the slide unfinished, to be resumed."""
        self._ended.set()

    def run(
        self, on_frame: Callable[[Frame], None] | None = None, finish_at_end: bool = True
    ) -> Slide:
        """Sweep an open camera. `on_frame` gets each frame once it is durable."""
        while self._waiting or not self._ended.is_set():
            try:
                frame = self._step()
            except CameraError:
                self._reopen()
                continue
            except EOFError:
                if finish_at_end:
                    self.finish()
                    break
                self._show(advice=advice.SOURCE_ENDED)
                self._ended.wait(PAUSED_WAIT_S)
                continue
            if frame:
                self._show_progress(frame)
                if on_frame:
                    on_frame(frame)
        if self._finishing:
            self._show(slide=self._scan.finish())
        return self._scan.slide

    def _grab(self) -> Shot:
        shot = self._camera.peek() if self._view.paused else self._camera.grab()
        if shot is None:
            raise EOFError
        self._failures = 0
        return shot

    def _step(self) -> Frame | None:
        if self._waiting:
            with self._camera_watched():
                return self._judge_and_commit(self._scan.place(self._waiting.popleft()))
        was_paused, shot = self._view.paused, self._grab()
        seen = self._look(shot)
        if was_paused or self._view.paused:
            self._stand_by(shot, seen)
            return None
        if not seen.at_rest:
            self._show(advice=advice.MOVING)
            return None
        if seen.fresh:
            self._arrive()
        elif self._fault in (None, FrameFault.ALREADY_SEEN):
            self._show(advice=self._fault.advice if self._fault else self._once_screened)
            return None
        # Looked at again while the stage rests, since a little more light or focus may cure it.
        placed = self._scan.place(self._prepare(shot, seen))
        if not self._take(placed.prepared):
            return None
        with self._camera_watched():
            return self._judge_and_commit(placed)

    def _stand_by(self, shot: Shot, seen: LiveView) -> None:
        self._show(advice=advice.MOVING)
        asking = self._view.hold is Hold.UNIDENTIFIED
        if asking and seen.at_rest and self._scan.recognises(shot.pixels):
            self._change_hold((Hold.UNIDENTIFIED,), None)
        elif not self._camera.free_running:
            self._ended.wait(PAUSED_WAIT_S)

    def _arrive(self) -> None:
        self._viewfinder.mark_dealt_with()
        self._recorded, self._once_screened = set(), advice.CAPTURED

    def _prepare(self, shot: Shot, seen: LiveView) -> PreparedFrame:
        prepared = self._scan.prepare(shot.source, shot.pixels)
        # With the lamp off nothing was seen, so there is nothing to keep as a gap.
        return replace(prepared, views=None) if seen.lamp_off and prepared.fault else prepared

    def _take(self, prepared: PreparedFrame) -> bool:
        """Advise on the view at which the stage rests. Returns whether it is to be stored."""
        fault = self._fault = prepared.fault
        self._show(advice=fault.advice if fault else advice.SCREENING)
        if fault in self._recorded:
            return False
        if fault and prepared.views:
            if not self._viewfinder.take_gap(fault):
                return False
        else:
            self._viewfinder.forget_gaps()
        self._recorded.add(fault)
        return True

    def _judge_and_commit(self, placed: PlacedFrame) -> Frame:
        scan, prepared = self._scan, placed.prepared
        numbered = replace(prepared, source=f"{prepared.source} {len(scan.progress.frames) + 1}")
        return scan.commit(scan.judge(replace(placed, prepared=numbered), self._screener))

    def _look(self, shot: Shot) -> LiveView:
        seen = self._viewfinder.look(shot.pixels)
        self._show(preview=seen.preview, focus=seen.focus, in_focus=seen.in_focus)
        return seen

    def _capture_ahead(self) -> None:
        """Keep a new field or gap. Any other view is left for `_step` to advise on."""
        was_paused, shot = self._view.paused, self._grab()
        seen = self._look(shot)
        if not seen.fresh and self._fault in self._recorded:
            return
        if seen.fresh:
            self._show(advice=advice.MOVING)
        may_capture = not (was_paused or self._view.paused or self._ended.is_set())
        if may_capture and seen.at_rest and len(self._waiting) < MAX_WAITING:
            prepared = self._prepare(shot, seen)
            if prepared.views:
                if seen.fresh:
                    self._arrive()
                if self._take(prepared):
                    self._waiting.append(prepared)

    @contextmanager
    def _camera_watched(self) -> Iterator[None]:
        """While one field is screened, the technician finds, focuses and captures the next."""
        if not self._camera.free_running:
            yield
            return
        screened = threading.Event()

        def watch() -> None:
            # A later step meets the same failure, and deals with it.
            with suppress(CameraError, EOFError, ImageError):
                while not screened.wait(PREVIEW_INTERVAL_S):
                    self._capture_ahead()

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            screened.set()
            watcher.join()

    def _reopen(self) -> None:
        self._show(advice=advice.CAMERA_LOST, preview=None, focus=0.0, in_focus=False)
        while self._failures < MAX_REOPENINGS:
            self._camera.close()
            if self._ended.wait(self._reopening_wait_s if self._failures else 0):
                return
            self._failures += 1
            with suppress(CameraError):
                self._camera.open()
                return
        barcode = self._view.slide.barcode
        then = f"resume slide {barcode}, whose fields are all kept"
        raise CameraError(
            "The camera has stopped answering: switch the Pi off, reseat the ribbon cable, and"
            f" {then if self._scan.progress.frames else f'scan slide {barcode} again'}."
        )

    def _show_progress(self, frame: Frame) -> None:
        scan = self._scan
        self._show(slide=scan.slide, fields=scan.progress.tally.fields, guidance=_guidance(scan))
        # "Move on" is never said of a field that the hand has reached meanwhile.
        if not self._waiting and self._view.advice != advice.MOVING:
            self._once_screened = frame.reason or advice.CAPTURED
            self._show(advice=self._once_screened)

    def _change_hold(self, old: tuple[Hold | None, ...], new: Hold | None) -> None:
        with self._showing:
            if self._view.hold in old:
                self._view = replace(self._view, hold=new)

    def _show(self, **changes: Any) -> None:
        with self._showing:
            self._view = replace(self._view, **changes)
