"""From raw pixels to a frame that is fit to screen. Scans, the library and `evaluate` share it."""

from dataclasses import dataclass

from edge.base.errors import ImageError
from edge.base.faults import FrameFault
from edge.imaging.calibration import FlatField
from edge.imaging.empty_glass import is_empty_glass
from edge.imaging.frame_checks import check_frame, is_print_or_noise
from edge.imaging.pixels import GREYSCALE, Pixels, is_greyscale, require_area_within_limit
from edge.imaging.skew import UPRIGHT, Skew
from edge.imaging.views import Views


@dataclass(frozen=True, eq=False)
class CheckedFrame:
    """With a `fault` it is not to be screened, and its `views` serve only to keep its picture."""

    views: Views
    fault: FrameFault | None


def checked_frame(
    source: str,
    raw: Pixels,
    um_per_px: float,
    flat_field: FlatField | None = None,
    skew: Skew = UPRIGHT,
    is_part: bool = False,
) -> CheckedFrame:
    """Raises ImageError for a grey smear, too large an area, or a size that is not calibrated.

    A `part` of a larger file may look grey for showing only ink, and is then no smear.
    """
    require_area_within_limit(raw, um_per_px, source)
    corrected = flat_field.correct(raw) if flat_field else raw
    if flat_field and flat_field.too_bright(raw):
        # Correcting it would print the empty field on what is clipped, and wash out the cytoplasm
        # by which its retake is matched.
        is_empty = is_empty_glass(views := Views(raw, um_per_px))
        return CheckedFrame(views, FrameFault.BLANK if is_empty else FrameFault.TOO_BRIGHT)
    views = Views(skew.undone(corrected), um_per_px)
    fault = check_frame(views)
    # A smear saved in grey is unlike any smear, and that is the cause to name.
    may_be_grey = fault is FrameFault.NOT_A_SMEAR and not (flat_field or is_print_or_noise(views))
    if (fault is None or may_be_grey) and is_greyscale(raw[::2, ::2]):
        if not is_part or is_greyscale(raw[::2, ::2], exactly=True):
            raise ImageError(f"{source} {GREYSCALE}")
        fault = FrameFault.NOT_A_SMEAR
    return CheckedFrame(views, fault)
