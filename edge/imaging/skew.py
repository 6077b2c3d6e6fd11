"""Undoing a rolling shutter: its rows are exposed in turn, so that a moving slide leans."""

from dataclasses import dataclass

import cv2
import numpy as np

# Under this across a whole frame, neighbours still match, and resampling would only soften it.
MIN_SKEW_UM = 1.0
# Past this the frame is smeared beyond use, or the speed was mistaken.
MAX_SKEW = 0.3


@dataclass(frozen=True)
class Skew:
    """How far the view moved, as x + iy in pixels, from each row's exposure to the next's."""

    per_row: complex = 0

    @classmethod
    def of(cls, velocity_um_s: complex, readout_s: float, height_um: float) -> "Skew":
        moved = velocity_um_s * readout_s
        return cls(moved / height_um if MIN_SKEW_UM <= abs(moved) <= MAX_SKEW * height_um else 0)

    def corner(self, height: float) -> complex:
        """Of an `undone` frame, from where the view's was when the middle row was exposed."""
        return complex(abs(self.per_row.real), -self.per_row.imag) * height / 2

    def size(self, size: complex) -> complex:
        """The width and height of an `undone` frame."""
        return size + complex(-abs(self.per_row.real), self.per_row.imag) * size.imag

    def undone(self, pixels: np.ndarray) -> np.ndarray:
        """The upright rectangle that all its rows show."""
        if not self.per_row:
            return pixels
        (height, width), lean, stretch = pixels.shape[:2], self.per_row.real, self.per_row.imag
        size = self.size(complex(width, height))
        onto = np.array([[1, lean, -max(lean, 0) * height], [0, 1 + stretch, 0]])
        return cv2.warpAffine(
            pixels,
            onto,
            (max(1, int(size.real)), max(1, int(size.imag))),
            flags=cv2.INTER_CUBIC,
            borderMode=cv2.BORDER_REPLICATE,
        )


UPRIGHT = Skew()
