"""From raw pixels to a frame that is fit to screen. Scans, the library and `evaluate` share it."""

from dataclasses import dataclass

from edge.base.faults import FrameFault
from edge.imaging.calibration import FlatField
from edge.imaging.decoding import Pixels, require_colour
from edge.imaging.frame_checks import check_frame
from edge.imaging.views import Views


@dataclass(frozen=True, eq=False)
class CheckedFrame:
    """With a `fault` it is not to be screened, and its `views` serve only to keep its picture."""

    views: Views
    fault: FrameFault | None


def checked_frame(
    source: str, raw: Pixels, um_per_px: float, flat_field: FlatField | None = None
) -> CheckedFrame:
    """Raises ImageError for a grey smear, or one of another size than was calibrated."""
    views = Views(flat_field.correct(raw) if flat_field else raw, um_per_px)
    if flat_field and flat_field.too_bright(raw):
        return CheckedFrame(views, FrameFault.TOO_BRIGHT)
    if fault := check_frame(views):
        return CheckedFrame(views, fault)
    require_colour(raw[::2, ::2], source)
    return CheckedFrame(views, None)
