"""A stage at rest: its field is captured once, and looked at again until any fault is cured."""

from dataclasses import replace

from edge.base.faults import FrameFault
from edge.base.records import Frame
from edge.scanning import advice
from edge.scanning.live.capturing import Capturing, TrackedShot
from edge.scanning.live.controls import Controls
from edge.scanning.live.viewfinder import LiveView, Viewfinder
from edge.scanning.steps import PreparedFrame


class Resting:
    def __init__(self, viewfinder: Viewfinder, capturing: Capturing, controls: Controls) -> None:
        self._viewfinder, self._capturing, self._controls = viewfinder, capturing, controls
        # Of the field in view: its latest fault, and those stored for it already.
        self._fault: FrameFault | None = None
        self._recorded: set[FrameFault | None] = set()
        self._once_captured = advice.CAPTURED

    def look(self, taken: TrackedShot, seen: LiveView) -> bool:
        """Returns whether a sound field has been captured of this view."""
        capturing = self._capturing
        if not seen.fresh and self._fault in (None, FrameFault.ALREADY_SEEN):
            self._controls.advise(self._fault.advice if self._fault else self._once_captured)
            return False
        if capturing.backlog.is_full:
            self._controls.advise(advice.DISK_BEHIND, urgent=True)
            return False
        if seen.fresh:
            self._viewfinder.mark_dealt_with()
            self._recorded = set()
        prepared = capturing.prepare(taken)
        # With the lamp off nothing was seen, so there is nothing to keep as a gap.
        prepared = replace(prepared, views=None) if seen.lamp_off and prepared.fault else prepared
        self._fault = fault = prepared.fault
        if is_new := self._is_to_be_stored(prepared):
            self._once_captured = advice.SCREENING
            capturing.wait()
            capturing.keep(prepared)
        self._controls.advise(fault.advice if fault else self._once_captured)
        return is_new and not fault

    def note_screened(self, frame: Frame) -> None:
        """The frame that was last captured. Any thread may tell it."""
        self._once_captured = frame.reason or advice.CAPTURED
        self._controls.advise(self._once_captured, instead_of=advice.SCREENING)

    def _is_to_be_stored(self, prepared: PreparedFrame) -> bool:
        if (fault := prepared.fault) in self._recorded:
            return False
        if fault and prepared.views:
            if not self._viewfinder.take_gap(fault):
                return False
        else:
            self._viewfinder.forget_gaps()
        self._recorded.add(fault)
        return True
