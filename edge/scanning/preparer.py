"""A scan's first step: from raw pixels to a frame that is corrected, reduced and checked."""

import hashlib
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from edge.base.faults import FrameFault
from edge.base.memory import give_back_after
from edge.base.names import storable
from edge.capture.files import FileReader
from edge.capture.setup import Setup
from edge.capture.source import SourceField
from edge.imaging.calibration import Calibration, FlatField, check_phone_size
from edge.imaging.field_pictures import THRIFTY_ABOVE_MB_PER_MM2
from edge.imaging.pixels import Pixels, require_pixels
from edge.imaging.registration.footprint import FrameLandmarks
from edge.imaging.registration.positions import Tracked
from edge.imaging.skew import UPRIGHT, Skew
from edge.imaging.views import Views
from edge.scanning.recalibration import Recalibration
from edge.scanning.steps import PreparedFrame
from edge.screening.preparing import checked_frame


def pixel_digest(pixels: Pixels, tracked: Tracked | None = None) -> bytes:
    """A tile's place counts too: the same pixels in two places of a file are two fields."""
    digest = hashlib.sha256(np.ascontiguousarray(pixels).data)
    if tracked and tracked.exact:
        digest.update(f"{tracked.x_um:.0f},{tracked.y_um:.0f}".encode())
    return digest.digest()


def unreadable(source: str, why: str) -> PreparedFrame:
    """Its slide stays incomplete until a frame of that source has been read."""
    return PreparedFrame(storable(source), None, FrameFault.UNREADABLE, storable(why))


def ready(
    source: str,
    digest: bytes,
    fault: FrameFault | None,
    views: Views | None,
    tracked: Tracked | None = None,
) -> PreparedFrame:
    """A frame that has been corrected and checked. Bare glass keeps no picture."""
    if fault or views is None:
        material = None if fault is FrameFault.BLANK else views
        return PreparedFrame(source, digest, fault, views=material, tracked=tracked)
    give_back_after(views.width * views.height)
    landmarks = FrameLandmarks(views.texture, masked=views.lit_part is not None)
    return PreparedFrame(source, digest, views=views, landmarks=landmarks, tracked=tracked)


class Preparer:
    """For any thread. A `later` calibration takes the place of the setup's.

    No work is spent on a frame whose digest `is_screened`. Frames that are `parts` of one file are
    held to less: see `checked_frame`.
    """

    def __init__(
        self,
        setup: Setup,
        later: Calibration | None = None,
        is_screened: Callable[[bytes], bool] = lambda _: False,
        parts: bool = False,
    ) -> None:
        self.setup, self._is_screened, self._parts = setup, is_screened, parts
        first = setup.calibration
        self._phone = first if first and first.is_phone else None
        self._flat_field = FlatField(first) if first and not self._phone else None
        self._recalibration = Recalibration(first, later) if first and later else None
        if self._recalibration:
            self._flat_field = self._recalibration.flat_field

    def at_slide_scale(self, raw: Pixels) -> Pixels:
        if self._phone:
            check_phone_size(self._phone, raw)
        return self._recalibration.at_slide_scale(raw) if self._recalibration else raw

    def prepare(self, source: str, raw: Pixels, skew: Skew = UPRIGHT) -> PreparedFrame:
        """Raises ImageError for a grey smear, or one of another size than was calibrated."""
        return self._prepared(source, raw, pixel_digest(raw), skew, self._parts)

    def prepare_field(self, field: SourceField) -> PreparedFrame:
        # A frame that is corrected is not what its file holds.
        most = 0 if self._flat_field else THRIFTY_ABOVE_MB_PER_MM2 * self.setup.um_per_px**2
        give_back_after(round(field.megapixels * 1e6))
        read = field.read
        given, jpeg = read.with_jpeg(most) if isinstance(read, FileReader) else (read(), None)
        raw, tracked = require_pixels(given), field.tracked
        digest = pixel_digest(raw, tracked)
        prepared = self._prepared(field.name, raw, digest, UPRIGHT, tracked is not None)
        if prepared.views and prepared.views.pixels is given:
            prepared = replace(prepared, jpeg=jpeg)
        return replace(prepared, position_um=field.position_um, tracked=tracked, core=field.core)

    def _prepared(
        self, source: str, raw: Pixels, digest: bytes, skew: Skew, is_part: bool
    ) -> PreparedFrame:
        source = storable(source)
        if self._is_screened(digest):
            return PreparedFrame(source, digest, FrameFault.ALREADY_SEEN)
        raw, um_per_px = self.at_slide_scale(raw), self.setup.um_per_px
        give_back_after(raw.size // 3)
        checked = checked_frame(source, raw, um_per_px, self._flat_field, skew, is_part)
        return ready(source, digest, checked.fault, checked.views)
