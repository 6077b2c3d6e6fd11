"""The camera on its motorised stage: a picture of any place, at any height or in focus."""

from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from edge.base.errors import CameraError, StageStoppedError
from edge.base.faults import FrameFault
from edge.base.i18n import _
from edge.capture.setup import Setup
from edge.capture.source import Shot
from edge.imaging.frame_checks import is_blank, sharpness
from edge.imaging.pixels import Pixels, Plane
from edge.imaging.registration.texture import texture_scale
from edge.imaging.scaling import reduced
from edge.imaging.views import WORKING_UM_PER_PX, Views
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
# The focus is found again for a field with under this share of the usual sharpness. Each field has
# this weight in the usual.
SOFT_SHARE, USUAL_WEIGHT = 0.88, 0.1
# The edge of a cell can seem blurred in perfect focus. A field with no nucleus is bare if it has no
# more stain than a cell, or than a speck where no focus was found. Its rim is another field's.
STAINED, MAX_SHRED_UM2, MAX_SPECK_UM2, RIM_UM = 0.88, 2500, 100, 18.0
_NOTHING_TO_FOCUS = (FrameFault.BLANK, FrameFault.DARK, FrameFault.TOO_BRIGHT)


class FrameMaker(Protocol):
    """What makes a frame of a camera's pixels, as a scan's `Preparer` does."""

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


def _is_bare(views: Views, max_stained_um2: float) -> bool:
    """Blur and haze hide nuclei too, but leave their stain."""
    scale = texture_scale(views.um_per_px)
    inside = (slice(rim := round(RIM_UM / scale), -rim),) * 2
    grey = cv2.resize(views.grey, views.texture.shape[::-1], interpolation=cv2.INTER_AREA)[inside]
    stained_um2 = np.count_nonzero(grey < STAINED * np.quantile(grey, 0.9)) * scale**2
    return bool(is_blank(views.texture[inside]) and stained_um2 < max_stained_um2)


class Optics:
    """Each of its methods raises StageStoppedError once the scan is paused or ended."""

    def __init__(
        self, carriage: Carriage, feed: Feed, scan: FrameMaker, controls: Controls
    ) -> None:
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
            raise StageStoppedError(_("The scan was stopped."))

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
        frame, is_known = self.frame(at, z), self.surface.is_known(at)
        is_sharp = self._sharpness(frame) > SOFT_SHARE * self._usual_sharpness
        if frame.fault in _NOTHING_TO_FOCUS or (is_sharp and is_known and not refocus):
            return Sight(frame, False)
        found = self.focus(at, z)
        frame = self.frame(at, z if found is None else found)
        if found is not None and self._sharpness(frame):
            self.surface.note_error(abs(found - z) / self._fine_um)
            self.surface.add(at, found)
        if frame.views is None or frame.fault is not FrameFault.BLURRED:
            return Sight(frame, False)
        return Sight(
            frame, _is_bare(frame.views, MAX_SHRED_UM2 if found is not None else MAX_SPECK_UM2)
        )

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
            raise CameraError(_("The camera gives no picture: check its cable.")) from None
        return shot
