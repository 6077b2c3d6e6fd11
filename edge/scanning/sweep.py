"""A live scan: watch the camera, and screen each new, sharp field at which the stage rests."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

from edge.base.errors import CameraError, ImageError
from edge.base.faults import FrameFault
from edge.base.records import Frame, Slide
from edge.capture.setup import Setup
from edge.capture.source import Camera, Shot
from edge.imaging.decoding import Pixels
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


@dataclass(frozen=True, eq=False)
class SweepView:
    """All that a screen shows of a sweep. `focus` runs from 0 to 1."""

    slide: Slide
    fields: int
    guidance: str
    advice: str = advice.STARTING
    paused: bool = False
    preview: Pixels | None = None
    focus: float = 0.0
    in_focus: bool = False


def _guidance(scan: Scan) -> str:
    if scan.progress.tally.mostly_obscured:
        return advice.MOSTLY_OBSCURED
    return advice.SWEEP_ON if scan.slide.adequate else advice.TOO_FEW_CELLS


class Sweep:
    """`run` belongs to the thread that entered the scan. All else may be used from any thread."""

    def __init__(
        self,
        scan: Scan,
        camera: Camera,
        screener: Screener,
        reopening_wait_s: float = REOPENING_WAIT_S,
    ) -> None:
        self._scan, self._camera, self._screener = scan, camera, screener
        self._reopening_wait_s = reopening_wait_s
        self._viewfinder = Viewfinder(scan.setup.um_per_px)
        self._view = SweepView(scan.slide, scan.progress.tally.fields, _guidance(scan))
        self._showing = threading.Lock()
        self._ended, self._finishing = threading.Event(), False
        self._failures = 0
        # Of the field at which the stage rests: its latest fault, and those stored for it already.
        self._fault: FrameFault | None = None
        self._recorded: set[FrameFault | None] = set()
        self._waiting: deque[PreparedFrame] = deque()

    @property
    def setup(self) -> Setup:
        return self._scan.setup

    @property
    def view(self) -> SweepView:
        view = self._view
        held_up = view.paused and view.advice != advice.CAMERA_LOST
        return replace(view, advice=advice.PAUSED) if held_up else view

    def pause(self) -> None:
        """A camera's live view goes on, and nothing is captured."""
        self._show(paused=True)

    def resume(self) -> None:
        self._show(paused=False)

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
                else:
                    self._show(advice=advice.SOURCE_ENDED)
                    self._ended.wait()
                break
            if frame:
                self._show_progress(frame)
                if on_frame:
                    on_frame(frame)
        if self._finishing:
            self._show(slide=self._scan.finish())
        return self._scan.slide

    def _grab(self) -> Shot:
        shot = self._camera.grab()
        if shot is None:
            raise EOFError
        self._failures = 0
        return shot

    def _step(self) -> Frame | None:
        if self._waiting:
            with self._camera_watched():
                return self._judge_and_commit(self._scan.place(self._waiting.popleft()))
        if self._view.paused and not self._camera.free_running:
            self._ended.wait(PAUSED_WAIT_S)
            return None
        shot = self._grab()
        seen = self._look(shot)
        if self._view.paused or not seen.at_rest:
            self._show(advice=advice.MOVING)
            return None
        if seen.fresh:
            self._viewfinder.mark_dealt_with()
            self._recorded.clear()
        elif self._fault in (None, FrameFault.ALREADY_SEEN):
            self._show(advice=self._fault.advice if self._fault else advice.CAPTURED)
            return None
        # Looked at again while the stage rests, since a little more light or focus may cure it.
        prepared = self._scan.prepare(shot.source, shot.pixels)
        if seen.lamp_off:  # Nothing was seen, so there is nothing to keep as a gap.
            prepared = replace(prepared, views=None) if prepared.fault else prepared
        placed = self._scan.place(prepared)
        self._fault = placed.prepared.fault
        self._show(advice=self._fault.advice if self._fault else advice.SCREENING)
        if self._fault in self._recorded:
            return None
        self._recorded.add(self._fault)
        with self._camera_watched():
            return self._judge_and_commit(placed)

    def _judge_and_commit(self, placed: PlacedFrame) -> Frame:
        scan, prepared = self._scan, placed.prepared
        numbered = replace(prepared, source=f"{prepared.source} {len(scan.progress.frames) + 1}")
        return scan.commit(scan.judge(replace(placed, prepared=numbered), self._screener))

    def _look(self, shot: Shot) -> LiveView:
        seen = self._viewfinder.look(shot.pixels)
        self._show(preview=seen.preview, focus=seen.focus, in_focus=seen.in_focus)
        return seen

    def _capture_ahead(self) -> None:
        """Keep a new field that passes the checks. Any other is left for `_step` to advise on."""
        shot = self._grab()
        seen = self._look(shot)
        if not seen.fresh:
            return
        self._show(advice=advice.MOVING)
        may_capture = not (self._view.paused or self._ended.is_set())
        if may_capture and seen.at_rest and len(self._waiting) < MAX_WAITING:
            prepared = self._scan.prepare(shot.source, shot.pixels)
            if not prepared.fault:
                self._viewfinder.mark_dealt_with()
                self._fault, self._recorded = None, {None}
                self._waiting.append(prepared)
                self._show(advice=advice.SCREENING)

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
        raise CameraError(
            "The camera has stopped answering: switch the Pi off, reseat the ribbon cable, and"
            f" resume slide {self._view.slide.barcode}, whose fields are all kept."
        )

    def _show_progress(self, frame: Frame) -> None:
        scan = self._scan
        self._show(slide=scan.slide, fields=scan.progress.tally.fields, guidance=_guidance(scan))
        # "Move on" is never said of a field that the hand has reached meanwhile.
        if not self._waiting and self._view.advice != advice.MOVING:
            self._show(advice=frame.reason or advice.CAPTURED)

    def _show(self, **changes: Any) -> None:
        with self._showing:
            self._view = replace(self._view, **changes)
