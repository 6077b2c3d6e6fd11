"""A live scan: watch the source, and screen each new, sharp field at which the stage rests."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

from edge.base.errors import CameraError, ImageError
from edge.base.records import Frame, Origin, Slide, Status
from edge.capture.source import FrameSource, Shot, UnreadableShotError
from edge.imaging.decoding import Pixels
from edge.imaging.field_pictures import FieldPicture
from edge.scanning import advice
from edge.scanning.scan import Scan
from edge.scanning.viewfinder import Glance, Viewfinder
from edge.scanning.workup import Inspection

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
    last_frame: Frame | None = None
    last_picture: FieldPicture | None = None


def _guidance(scan: Scan) -> str:
    if scan.tally.mostly_obscured:
        return advice.MOSTLY_OBSCURED
    return advice.SWEEP_ON if scan.slide.adequate else advice.TOO_FEW_CELLS


class Sweep:
    """`run` belongs to the thread that opened the store. All else may be used from any thread."""

    def __init__(
        self, scan: Scan, source: FrameSource, reopening_wait_s: float = REOPENING_WAIT_S
    ) -> None:
        self._scan, self._source, self._reopening_wait_s = scan, source, reopening_wait_s
        self._viewfinder = Viewfinder(scan.setup.um_per_px)
        self._view = SweepView(scan.slide, scan.tally.fields, _guidance(scan))
        self._showing = threading.Lock()
        self._ended, self._finishing = threading.Event(), False
        self._failures = 0
        self._objection: str | None = None
        self._recorded: set[str | None] = set()
        self._waiting: deque[tuple[str, Inspection]] = deque()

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
        """Sweep an open source. `on_frame` gets each frame once it is durable."""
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
        shot = self._source.grab()
        if shot is None:
            raise EOFError
        self._failures = 0
        return shot

    def _step(self) -> Frame | None:
        if self._waiting:
            return self._store(*self._waiting.popleft())
        # Only a camera can be watched without using up its fields.
        if self._view.paused and self._source.origin is not Origin.CAMERA:
            self._ended.wait(PAUSED_WAIT_S)
            return None
        if self._source.origin is Origin.FILES:
            return self._next_file()
        shot = self._grab()
        glance = self._look(shot)
        if self._view.paused or not glance.at_rest:
            self._show(advice=advice.MOVING)
            return None
        if glance.fresh:
            self._viewfinder.mark_dealt_with()
            self._recorded.clear()
        elif self._objection in (None, "already-seen"):
            self._show(advice=self._objection or advice.CAPTURED)
            return None
        # Looked at again while the stage rests, since a little more light or focus may cure it.
        inspection = self._scan.inspect(shot.source, shot.pixels)
        self._objection = self._scan.objection_to(inspection)
        self._show(advice=self._objection or advice.SCREENING)
        if self._objection in self._recorded:
            return None
        self._recorded.add(self._objection)
        return self._store(shot.source, inspection)

    def _store(self, source: str, inspection: Inspection) -> Frame:
        with self._camera_watched():
            return self._scan.store(f"{source} {self._scan.frame_count + 1}", inspection)

    def _next_file(self) -> Frame | None:
        """Each file is a field that someone chose, so none is waited on or passed over."""
        try:
            shot = self._grab()
        except UnreadableShotError as error:
            return self._scan.add_unreadable(error.source, str(error))
        try:
            return self._scan.add(shot.source, shot.pixels)
        except ImageError as error:
            return self._scan.add_unreadable(shot.source, str(error))

    def _look(self, shot: Shot) -> Glance:
        glance = self._viewfinder.look(shot.pixels)
        self._show(preview=glance.preview, focus=glance.focus, in_focus=glance.in_focus)
        return glance

    def _capture_ahead(self) -> None:
        """Keep a new field that passes the checks. Any other is left for `_step` to advise on."""
        shot = self._grab()
        glance = self._look(shot)
        if not glance.fresh:
            return
        self._show(advice=advice.MOVING)
        may_capture = not (self._view.paused or self._ended.is_set())
        if may_capture and glance.at_rest and len(self._waiting) < MAX_WAITING:
            inspection = self._scan.inspect(shot.source, shot.pixels)
            if inspection.workup:
                self._viewfinder.mark_dealt_with()
                self._objection, self._recorded = None, {None}
                self._waiting.append((shot.source, inspection))
                self._show(advice=advice.SCREENING)

    @contextmanager
    def _camera_watched(self) -> Iterator[None]:
        """While one field is screened, the technician finds, focuses and captures the next."""
        if self._source.origin is not Origin.CAMERA:
            yield  # The simulated hand waits for each frame to be taken.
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
            self._source.close()
            if self._ended.wait(self._reopening_wait_s if self._failures else 0):
                return
            self._failures += 1
            with suppress(CameraError):
                self._source.open()
                return
        raise CameraError(
            "The camera has stopped answering: switch the Pi off, reseat the ribbon cable, and"
            f" resume slide {self._view.slide.slide}, whose fields are all kept."
        )

    def _show_progress(self, frame: Frame) -> None:
        scan = self._scan
        self._show(slide=scan.slide, fields=scan.tally.fields, guidance=_guidance(scan))
        # "Move on" is never said of a field that the hand has reached meanwhile.
        if not self._waiting and self._view.advice != advice.MOVING:
            self._show(advice=frame.reason or advice.CAPTURED)
        if frame.status is Status.SCREENED:
            self._show(last_frame=frame, last_picture=scan.last_picture)

    def _show(self, **changes: Any) -> None:
        with self._showing:
            self._view = replace(self._view, **changes)
