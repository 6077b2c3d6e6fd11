"""How bright and how steady the clear glass in a frame is."""

from collections.abc import Sequence

import cv2
import numpy as np

from edge.imaging.pixels import Pixels
from edge.imaging.scaling import reduced

# Levels are means of squares with this side, in which noise and hot pixels are lost.
SQUARE_PX = 8
# Of a smear's squares, those between these quantiles of brightness are glass. A few above glint.
GLASS_QUANTILES = (0.95, 0.995)
# A row that is darker than this, as outside an eyepiece's circle, varies by noise alone.
MIN_ROW_LEVEL = 60
# A polynomial of this degree follows any vignetting, and not the three bands that mains draws.
SHADING_DEGREE = 4


def glass_colour(levels: np.ndarray) -> np.ndarray:
    """The red, green and blue of the brightest part of `levels`, which is (height, width, 3)."""
    squares = levels.reshape(-1, 3).astype(np.float32)
    brightness = squares.sum(axis=1)
    low, high = np.quantile(brightness, GLASS_QUANTILES, method="nearest")
    return np.asarray(squares[(brightness >= low) & (brightness <= high)].mean(axis=0))


def glass_in(frame: Pixels) -> np.ndarray:
    return glass_colour(reduced(frame, SQUARE_PX))


def flicker(frames: Sequence[Pixels]) -> float:
    """The share by which the glass in a row departs from its mean over the frames.

    Rows are exposed one after another, so a lamp that flickers draws bands that shift each frame.
    """
    rows = _glass_by_row(frames)
    return _departure(rows, rows.mean(axis=0))


def banding(frames: Sequence[Pixels]) -> float:
    """As `flicker`, but from smooth shading, so that it also sees bands that stand still.

    They do when the frames keep time with the mains. Rows with no glass in them look the same.
    """
    rows = _glass_by_row(frames)
    heights, usual = np.linspace(-1, 1, rows.shape[1]), rows.mean(axis=0)
    shading = np.polyfit(heights, usual, min(SHADING_DEGREE, len(usual) - 1))
    return _departure(rows, np.polyval(shading, heights))


def _glass_by_row(frames: Sequence[Pixels]) -> np.ndarray:
    """Rows are picked and not averaged, which would even out narrow bands."""
    greens = (cv2.blur(frame[::SQUARE_PX, :, 1], (SQUARE_PX, 1)) for frame in frames)
    return np.array([np.quantile(green[:, ::SQUARE_PX], 0.9, axis=1) for green in greens])


def _departure(rows: np.ndarray, usual: np.ndarray) -> float:
    return float(np.quantile(abs(rows - usual) / usual.clip(MIN_ROW_LEVEL), 0.95))
