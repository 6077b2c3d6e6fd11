"""Noticing the zeros that a failed copy leaves in a file with no compression."""

from edge.imaging.formats.picture import UnfitError
from edge.imaging.pixels import Pixels

ZEROED = "has rows of pure black, as a copy that failed does: copy it again."
# Fewer are a border line.
MIN_ROWS_SHARE = 0.01


def require_no_zeroed_rows(pixels: Pixels) -> Pixels:
    """An eyepiece's surround is black at top and bottom alike, and ends in a curve."""
    lit = (pixels[:, :: max(1, pixels.shape[1] // 64)] > 0).mean(axis=1).min(axis=1)
    zero = lit == 0
    if zero.mean() < MIN_ROWS_SHARE or (zero[0] and zero[-1]):
        return pixels
    # The row in which the zeros begin is partly whole, so the next one tells.
    if (lit[:-2][zero[2:]] > 0.9).any() or (lit[2:][zero[:-2]] > 0.9).any():
        raise UnfitError(ZEROED)
    return pixels
