"""What defocus and motion do to a picture, for the simulator."""

import cv2
import numpy as np

# A wider blur is made on a reduced picture, which looks the same and is far quicker.
MAX_DIRECT_PX = 3.0
SAMPLES_PER_PX = 8


def defocused(pixels: np.ndarray, sigma_px: float) -> np.ndarray:
    if sigma_px <= MAX_DIRECT_PX:
        return cv2.GaussianBlur(pixels, (0, 0), sigma_px) if sigma_px > 0.1 else pixels
    factor = MAX_DIRECT_PX / sigma_px
    small = cv2.resize(pixels, None, None, factor, factor, cv2.INTER_AREA)
    return cv2.resize(cv2.GaussianBlur(small, (0, 0), MAX_DIRECT_PX), pixels.shape[1::-1])


def smeared(pixels: np.ndarray, way_px: complex) -> np.ndarray:
    """By a move of x + iy during the exposure."""
    count, reach = int(abs(way_px) * SAMPLES_PER_PX) + 1, int(abs(way_px) / 2) + 1
    at = ((np.arange(count) + 0.5) / count - 0.5) * way_px + reach * (1 + 1j)
    kernel = np.zeros((2 * reach + 1,) * 2, np.float32)
    np.add.at(kernel, (np.rint(at.imag).astype(int), np.rint(at.real).astype(int)), 1 / count)
    return cv2.filter2D(pixels, -1, kernel)
