"""From raw pixels to a frame that is fit to screen. Scans, the library and `evaluate` share it."""

from edge.base.faults import FrameFault
from edge.imaging.calibration import FlatField
from edge.imaging.decoding import Pixels, require_colour
from edge.imaging.frame_checks import check_frame
from edge.imaging.views import Views


def checked_views(
    source: str, raw: Pixels, um_per_px: float, flat_field: FlatField | None = None
) -> Views | FrameFault:
    """Raises ImageError for a grey smear, or one of another size than was calibrated."""
    if flat_field and flat_field.too_bright(raw):
        return FrameFault.TOO_BRIGHT
    views = Views(flat_field.correct(raw) if flat_field else raw, um_per_px)
    if fault := check_frame(views):
        return fault
    require_colour(raw[::2, ::2], source)
    return views
