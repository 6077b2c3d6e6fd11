"""From samples of any depth to eight bits."""

import numpy as np

from edge.imaging.pixels import Pixels

# Cameras give so many bits, whatever size of number a file keeps them in.
CAMERA_BITS = (8, 10, 11, 12, 13, 14, 16)
# Nearly every field shows glass or pale cytoplasm. What is brighter than this share may be a stamp.
BRIGHT_SHARE = 0.99
# Dividing by an empty field leaves glass near 1, and on either side of it.
MAX_UNIT_WHITE = 2.0
_ROWS_AT_ONCE = 64


def white_of(samples: np.ndarray, bits: int) -> float:
    """The value of full brightness. `bits` counts only if it is fewer than the samples can hold."""
    if samples.dtype == bool:
        return 1
    bright = float(np.quantile(np.nan_to_num(samples).max(axis=2), BRIGHT_SHARE))
    if samples.dtype.kind == "f" and bright <= MAX_UNIT_WHITE:
        return max(1.0, bright)
    stated = [bits] if bits < 8 * samples.itemsize else []
    # A file may say 12 bits and keep them at the top of 16.
    return next((2**n - 1 for n in (*stated, *CAMERA_BITS) if bright < 2**n), bright)


def eight_bits(samples: np.ndarray, white: float) -> Pixels:
    pixels = np.empty(samples.shape, np.uint8)
    for top in range(0, len(samples), _ROWS_AT_ONCE):
        rows = np.nan_to_num(samples[top : top + _ROWS_AT_ONCE].astype(np.float32))
        if samples.dtype.kind == "f" or white < 255:
            rows = np.rint(rows * (255 / white))
        else:  # Their upper eight bits.
            rows *= 256 / (white + 1)
        pixels[top : top + _ROWS_AT_ONCE] = rows.clip(0, 255)
    return pixels
