"""Following the stage from one live frame to the next, by a pattern that outlasts blur."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge.imaging.pixels import Plane
from edge.imaging.registration.coarse import every_shift
from edge.imaging.registration.texture import peak_of

UM_PER_PX, MAX_SIDE_PX = 2.0, 128
# The pattern lies between these blurs, in its own pixels.
FINE_PX, BROAD_PX = 0.9, 4.0
# In optical density. A view with fewer pixels as deep is bare glass, where nothing shows a move.
MIN_DEPTH, MIN_DEEP_PX = 0.015, 8
# Two frames must share so much of their width and height, and of their pattern's energy.
MIN_SHARED, MIN_ENERGY_SHARE = 0.45, 0.1
MIN_CORRELATION = 0.65
# Of two shifts that fit about as well, the one nearer to the last is taken. One frame's width
# from it costs so much correlation.
SURPRISE = 0.3
# A slow stage is compared with one frame until it has moved so far, or small errors would add up.
RENEW_PX = 5
# Dust on the camera is what stays while the slide moves. Each move teaches so much of it.
# Passing cells leave a trace in that, which is under the second figure and is no speck.
DUST_STEP, MIN_SPECK = 0.0015, 0.025
_SPECK_REACH = np.ones((2 * int(1.5 * BROAD_PX) + 1,) * 2, np.uint8)


@dataclass(frozen=True)
class Step:
    """The view has `moved` since the last frame, as x + iy in µm. None if that cannot be told."""

    moved: complex | None
    bare: bool = False


def _pattern(grey: Plane, um_per_px: float) -> tuple[np.ndarray, complex]:
    """And the µm of each of its pixels, across and down."""
    factor = min(1.0, um_per_px / UM_PER_PX, MAX_SIDE_PX / max(grey.shape))
    height, width = (max(2, round(side * factor)) for side in grey.shape)
    small = cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA)
    density = -np.log(small.astype(np.float32) + 16)
    # Carried on past its edges, the lamp's shading leaves no rim, which would seem to stand still.
    rim = min(round(2 * BROAD_PX), height - 1, width - 1)
    density = np.pad(density, rim, "reflect", reflect_type="odd")
    fine, broad = (cv2.GaussianBlur(density, (0, 0), px) for px in (FINE_PX, BROAD_PX))
    return (fine - broad)[rim:-rim, rim:-rim], um_per_px * complex(
        grey.shape[1] / width, grey.shape[0] / height
    )


class Tracker:
    def __init__(self) -> None:
        self._reference: np.ndarray | None = None
        self._dust: np.ndarray | None = None
        # In the pattern's pixels: the last frame's place on the reference, and its own step.
        self._at = self._step = 0j

    def forget(self) -> None:
        """The next frame does not follow the last."""
        self._reference = None

    def follow(self, grey: Plane, um_per_px: float) -> Step:
        pattern, scale = _pattern(grey, um_per_px)
        if self._dust is None or self._dust.shape != pattern.shape:
            self._reference, self._dust = None, np.zeros_like(pattern)
        specks = cv2.dilate((self._dust > MIN_SPECK).view(np.uint8), _SPECK_REACH)
        dust = self._dust * specks
        slide = pattern - dust
        if np.count_nonzero(np.minimum(slide, pattern) > MIN_DEPTH) < MIN_DEEP_PX:
            self.forget()
            return Step(None, bare=True)
        at = None if self._reference is None else self._place(self._reference - dust, slide)
        if at is None:
            self._reference, self._at, self._step = pattern, 0j, 0j
            return Step(None)
        self._at, self._step = at, at - self._at
        if abs(at) > RENEW_PX:
            self._reference, self._at = pattern, 0j
            self._dust += (pattern - self._dust).clip(-DUST_STEP, DUST_STEP)
        return Step(complex(self._step.real * scale.real, self._step.imag * scale.imag))

    def _place(self, reference: np.ndarray, frame: np.ndarray) -> complex | None:
        shifts, expected = every_shift(reference, frame, MIN_SHARED), self._at + self._step
        surprise = np.hypot(shifts.across - expected.real, shifts.down[:, None] - expected.imag)
        whole = min(np.vdot(reference, reference), np.vdot(frame, frame))
        likely = (shifts.correlation >= MIN_CORRELATION) & (
            shifts.energy > MIN_ENERGY_SHARE * whole
        )
        if not likely.any():
            return None
        merit = np.where(likely, shifts.correlation - SURPRISE * surprise / frame.shape[1], -1)
        return peak_of(shifts.correlation, merit) + complex(shifts.across[0], shifts.down[0])
