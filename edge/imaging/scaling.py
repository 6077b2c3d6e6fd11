"""Scales, and resizing pictures between them. Training and the rig share these functions."""

from collections.abc import Callable, Mapping

import numpy as np
from PIL import Image

from edge.base.errors import CallError
from edge.imaging.decoding import Pixels

# From a 100x objective on a dense sensor to the coarsest scale at which a nucleus of 8 µm still
# covers a few pixels. Anything outside is a slip, such as nanometres or pixels per µm.
MIN_UM_PER_PX = 0.02
MAX_UM_PER_PX = 2.0
# Reducing by a whole number may overshoot a scale by so much, to be made up by enlarging.
MAX_OVERSHOOT = 1.1
# Rows of a reduced picture made at a time, which spares a copy of the whole frame.
_BAND_ROWS = 128
_BAND_PX = 500_000


def known_scale(um_per_px: float | None) -> float:
    """The scale, if it is given and plausible. Nuclear size is the main sign of disease."""
    if um_per_px is None:
        raise CallError(
            "The scale is unknown and is never guessed: give the micrometres per pixel"
            " with --um-per-px."
        )
    if not MIN_UM_PER_PX <= um_per_px <= MAX_UM_PER_PX:
        raise CallError(
            f"--um-per-px must be between {MIN_UM_PER_PX:g} and {MAX_UM_PER_PX:g} micrometres"
            f" per pixel, not {um_per_px:g}."
        )
    return um_per_px


def resize(pixels: Pixels, width: int, height: int) -> Pixels:
    if pixels.shape[:2] == (height, width):
        return pixels
    return np.asarray(Image.fromarray(pixels).resize((width, height), Image.Resampling.BILINEAR))


def reduced(pixels: Pixels, by: int) -> Image.Image:
    """The mean of each square of `by` pixels a side, which costs a fraction of a resize."""
    if by == 1:
        return Image.fromarray(pixels)
    height, width = (-(-side // by) for side in pixels.shape[:2])
    picture = Image.new("RGB", (width, height), None)
    for top in range(0, height, _BAND_ROWS):
        band = pixels[top * by : (top + _BAND_ROWS) * by]
        halves = by == 2 and band.shape[0] % 2 == band.shape[1] % 2 == 0
        picture.paste(_halved(band) if halves else Image.fromarray(band).reduce(by), (0, top))
    return picture


def _halved(pixels: Pixels) -> Image.Image:
    """What Pillow's `reduce(2)` gives, in half the time, for the commonest case."""
    sums = np.add(pixels[::2], pixels[1::2], dtype=np.uint16).ravel()
    means = sums + 2
    means[:-3] += sums[3:]
    means >>= 2
    size = (pixels.shape[1] // 2, pixels.shape[0] // 2)
    # Each pixel was added to the next, and this raw mode passes over every second one. Pillow 9
    # has it only with an alpha channel, which means nothing here and which pasting ignores.
    return Image.frombytes("RGBA", size, means.astype(np.uint8).tobytes(), "raw", "RGBAXX")


def in_bands(width: int, height: int, draw: Callable[[int, int], Image.Image]) -> Pixels:
    """A picture of which `draw` gives the rows from one number to another.

    Going through Pillow whole, a large one would be held four times over.
    """
    rows = max(1, _BAND_PX // width)
    if rows >= height:
        return np.asarray(draw(0, height))
    pixels = np.empty((height, width, 3), np.uint8)
    for top in range(0, height, rows):
        pixels[top : top + rows] = np.asarray(draw(top, min(top + rows, height)))
    return pixels


def rescale(
    pixels: Pixels, factor: float, at_hand: Mapping[int, Image.Image] | None = None
) -> Pixels:
    """`at_hand` has what `reduced` has already made of these pixels, by the number given to it."""
    height, width = pixels.shape[:2]
    size = (max(1, round(width * factor)), max(1, round(height * factor)))
    if size == (width, height):
        return pixels
    by = max(1, int(MAX_OVERSHOOT / factor))
    picture = at_hand[by] if at_hand and by in at_hand else reduced(pixels, by)
    right, bottom = width / by, height / by
    if size == picture.size == (right, bottom):
        return np.asarray(picture)

    def draw(first: int, last: int) -> Image.Image:
        box = (0, bottom * first / size[1], right, min(bottom, bottom * last / size[1]))
        return picture.resize((size[0], last - first), Image.Resampling.BILINEAR, box)

    return in_bands(*size, draw)
