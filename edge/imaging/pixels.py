"""Pictures in memory, and what one must be to be screened as a frame."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge.base.errors import CallError, ImageError

Pixels = NDArray[np.uint8]
"""RGB, of shape (height, width, 3), or with a leading axis for a batch."""
Plane = NDArray[np.uint8]
"""One colour, or grey, of shape (height, width)."""

# The largest camera sold for the Raspberry Pi gives 9,248 × 6,944 pixels, which is 64 megapixels.
MAX_MEGAPIXELS, MAX_SIDE_PX = 80, 20_000
# Of slide in one frame. Memory grows with it, since a frame's cells are stored together. The whole
# view through a 10× objective's eyepiece is 3 mm², in a photo of up to 11 mm².
MAX_AREA_MM2 = 12
# Lossy WebP parts the channels of a grey pixel by up to 2 levels. An edge is a step of over 8.
_GREY_SPREAD, _EDGE_STEP = 2, 8
# Of all pixels, the edges that make a picture more than empty glass; of those, the grey ones that
# make it greyscale, which leaves room for a coloured scale bar.
_MIN_EDGE_SHARE, _GREY_EDGE_SHARE = 0.005, 0.9

GREYSCALE = "is greyscale, and the models need colour: capture it in colour."


@dataclass(frozen=True)
class Region:
    """Part of a picture, in pixels."""

    left: int
    top: int
    width: int
    height: int

    @property
    def rows_and_columns(self) -> tuple[slice, slice]:
        return slice(self.top, self.top + self.height), slice(self.left, self.left + self.width)


def too_large_for_a_frame(width: int, height: int, um_per_px: float | None = None) -> str | None:
    """The rest of a sentence that says why, if it is."""
    if width * height > MAX_MEGAPIXELS * 1e6 or max(width, height) > MAX_SIDE_PX:
        return (
            f"has more than {MAX_MEGAPIXELS} megapixels, or {MAX_SIDE_PX:,} pixels a side, which"
            " is too large for one field."
        )
    if um_per_px and (area_mm2 := width * height * (um_per_px / 1000) ** 2) > MAX_AREA_MM2:
        return (
            f"shows {area_mm2:.1f} mm² of slide at {um_per_px:g} µm per pixel, and one frame may"
            f" show {MAX_AREA_MM2}: check the scale, or use a stronger objective."
        )
    return None


def require_pixels(array: np.ndarray) -> Pixels:
    """A caller's own array, held to what `read_image` gives."""
    if not (array.dtype == np.uint8 and array.ndim == 3 and array.shape[2] == 3 and array.size):
        raise CallError(
            "A picture is a uint8 array of shape (height, width, 3), in RGB order, not"
            f" {array.dtype} of shape {array.shape}."
        )
    if why := too_large_for_a_frame(array.shape[1], array.shape[0]):
        raise ImageError(f"The array {why}")
    return np.ascontiguousarray(array)


def require_area_within_limit(pixels: Pixels, um_per_px: float, name: str) -> None:
    if why := too_large_for_a_frame(pixels.shape[1], pixels.shape[0], um_per_px):
        raise ImageError(f"{name} {why}")


def is_greyscale(pixels: Pixels, exactly: bool = False) -> bool:
    """Empty glass is not. Black ink on it is, though not `exactly`."""
    step = max(4, max(pixels.shape) // 500)
    red, green, blue = pixels[::step, ::step].transpose(2, 0, 1).astype(np.int16)
    spread = np.maximum(abs(red - green), abs(blue - green))
    # Judged where there is something to see, since the glass between cells is grey in any picture.
    at_edges = spread[:, 1:][abs(np.diff(green)) > _EDGE_STEP]
    nearly_grey = (
        at_edges.size > _MIN_EDGE_SHARE * spread.size
        and np.mean(at_edges <= _GREY_SPREAD) > _GREY_EDGE_SHARE
    )
    return bool((nearly_grey and not exactly) or (not spread.any() and green.min() != green.max()))


def require_colour(pixels: Pixels, name: object) -> Pixels:
    """Refuse greyscale, on which the models' answers would be wrong."""
    if is_greyscale(pixels):
        raise ImageError(f"{name} {GREYSCALE}")
    return pixels
