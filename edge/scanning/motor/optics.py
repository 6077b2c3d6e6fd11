"""The camera on its motorised stage: a picture of any place, at any height or in focus."""

from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from edge.base.errors import CameraError, StageStoppedError
from edge.base.faults import FrameFault
from edge.capture.setup import Setup
from edge.capture.source import Shot
from edge.imaging.decoding import Pixels, Plane
from edge.imaging.frame_checks import is_blank, sharpness
from edge.imaging.scaling import reduced
from edge.imaging.views import WORKING_UM_PER_PX
from edge.scanning.live.controls import Controls, Hold
from edge.scanning.live.feed import Feed
from edge.scanning.live.viewfinder import focus_meter
from edge.scanning.motor.carriage import Carriage, Z
from edge.scanning.motor.focusing import FocalSurface, best_focus, detail
from edge.scanning.steps import PreparedFrame

# For a stage to stop shaking.
SETTLING_S = 0.1
# About the depth of focus at 40×, and for a weaker objective, in its pixels.
FINE_STEP_UM, FINE_STEP_PX = 2.0, 6
WIDE_STRIDES = 6
# The focus is found again so far from where it last was, or for a field with under this share of
# the usual sharpness. Each field has this weight in the usual.
REFOCUS_UM, SOFT_SHARE, USUAL_WEIGHT = 380.0, 0.88, 0.1
_NOTHING_TO_FOCUS = (FrameFault.BLANK, FrameFault.DARK, FrameFault.TOO_BRIGHT)


class Preparer(Protocol):
    """As much of a `Scan` as makes a frame of a camera's pixels."""

    @property
    def setup(self) -> Setup: ...

    def at_slide_scale(self, raw: Pixels) -> Pixels: ...

    def prepare(self, source: str, raw: Pixels) -> PreparedFrame: ...


@dataclass(frozen=True, eq=False)
class Sight:
    """A place is `bare` if it shows no nucleus in focus, though it may have a shred of stain."""

    frame: PreparedFrame
    bare: bool

    @property
    def fault(self) -> FrameFault | None:
        return FrameFault.BLANK if self.bare else self.frame.fault


class Optics:
    """Each of its methods raises StageStoppedError once the scan is paused or ended."""

    def __init__(self, carriage: Carriage, feed: Feed, scan: Preparer, controls: Controls) -> None:
        self.carriage, self.surface = carriage, FocalSurface()
        self._feed, self._scan, self._controls = feed, scan, controls
        self._by = max(1, int(WORKING_UM_PER_PX / scan.setup.um_per_px))
        self.grey_um_per_px = self._by * scan.setup.um_per_px
        self._fine_um = max(FINE_STEP_UM, FINE_STEP_PX * scan.setup.um_per_px)
        self._usual_sharpness = 0.0
        self.size_um = 0j

    def check(self) -> None:
        view = self._controls.view
        if self._controls.ended.is_set() or view.hold in (Hold.PAUSED, Hold.OTHER_SLIDE):
            raise StageStoppedError("The scan was stopped.")

    def grey(self, at: complex, z: float, way: int = 1) -> Plane:
        small = reduced(self._scan.at_slide_scale(self._shot(at, z, way).pixels), self._by)
        self._controls.show(preview=small)
        return np.asarray(cv2.cvtColor(small, cv2.COLOR_RGB2GRAY), np.uint8)

    def frame(self, at: complex, z: float) -> PreparedFrame:
        shot = self._shot(at, z, 1)
        raw = self._scan.at_slide_scale(shot.pixels)
        self.size_um = complex(*raw.shape[1::-1]) * self._scan.setup.um_per_px
        frame = self._scan.prepare(shot.source, shot.pixels)
        self._controls.show(preview=frame.views.picture if frame.views else reduced(raw, self._by))
        return frame

    def focus(self, at: complex, start: float, way: int = 1) -> float | None:
        def detail_at(z: float) -> float:
            return detail(self.grey(at, z, way))

        for stride in (self._fine_um, WIDE_STRIDES * self._fine_um):
            reach = float(self.carriage.reach[Z])
            if (z := best_focus(detail_at, start, stride, self._fine_um, reach)) is not None:
                return z
        return None

    def sight(self, at: complex, refocus: bool = False) -> Sight:
        """In focus if it can be: where that is foreseen, or else where it is found."""
        z = self.surface.height(at, self.carriage.z)
        frame, is_known = self.frame(at, z), self.surface.distance_um(at) < REFOCUS_UM
        is_sharp = self._sharpness(frame) > SOFT_SHARE * self._usual_sharpness
        if frame.fault in _NOTHING_TO_FOCUS or (is_sharp and is_known and not refocus):
            return Sight(frame, False)
        found = self.focus(at, z)
        frame = self.frame(at, z if found is None else found)
        if found is not None and self._sharpness(frame):
            self.surface.add(at, found)
        has_no_nuclei = frame.views is not None and is_blank(frame.views.texture)
        at_focus = found is not None or is_known
        return Sight(frame, frame.fault is FrameFault.BLURRED and has_no_nuclei and at_focus)

    def _sharpness(self, frame: PreparedFrame) -> float:
        sharp = sharpness(frame.views.grey) if frame.views and not frame.fault else 0.0
        self._controls.show(focus=focus_meter(sharp), in_focus=bool(sharp))
        if sharp:
            usual = self._usual_sharpness or sharp
            self._usual_sharpness = usual + USUAL_WEIGHT * (sharp - usual)
        return sharp

    def _shot(self, at: complex, z: float, way: int) -> Shot:
        self.check()
        self.carriage.go(at, z, way)
        camera, words = self._feed.camera, self._controls.view.advice
        if camera.free_running:
            self._controls.ended.wait(SETTLING_S)
        try:
            while (shot := self._feed.take(camera.grab)) is None:
                self.check()
                self._controls.advise(words)
        except EOFError:
            raise CameraError("The camera gives no picture: check its cable.") from None
        return shot
