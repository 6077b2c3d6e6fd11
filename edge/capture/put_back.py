"""A simulated slide that is put back on the stage: shifted, askew, and perhaps end for end."""

import cmath
import math
from collections.abc import Iterator

import cv2
import numpy as np

from edge.capture.motions import Mounting, SmearHeight
from edge.capture.simulator import FRAME_SIZE, Glass, Pose, SimulatedRig, demo_slide
from edge.capture.stages.simulated import SimulatedStage
from edge.imaging.registration.layout import corners
from edge.imaging.registration.move import Move
from edge.imaging.synthetic import UM_PER_PX

GLASS = (247, 247, 247)
# The simulator shows nothing left of or above its origin, so a slide is put well clear of that.
CLEAR_PX = 20_000 * (1 + 1j)
# How the practice slide lies, and how far the practice hand moves it in a frame.
PRACTICE_SHIFT_UM, PRACTICE_DEGREES, HAND_STRIDE_UM = -120 + 30j, 1.5, 12.0


class PutBack:
    """A slide that is turned about a pixel, its `middle`, which then lies at `CLEAR_PX`.

    `move` takes its own pixels to where they now are. Another objective gives it a `zoom`.
    """

    def __init__(self, slide: Glass, middle: complex, degrees: float, zoom: float = 1.0) -> None:
        turn = cmath.rect(zoom, math.radians(degrees))
        self._slide, self.move = slide, Move(CLEAR_PX - turn * middle, turn)

    def __getitem__(self, rows_and_columns: tuple[slice, slice]) -> np.ndarray:
        rows, columns = rows_and_columns
        size = columns.stop - columns.start, rows.stop - rows.start
        onto = Move(complex(columns.start, rows.start)).then(self.move.back())
        outline = np.array(corners(onto, complex(*size), inset=-2))
        (left, right), (top, bottom) = (
            (max(0, int(axis.min())), max(0, int(axis.max())))
            for axis in (outline.real, outline.imag)
        )
        if not (part := self._slide[top:bottom, left:right]).size:
            return np.full((*size[::-1], 3), GLASS, np.uint8)
        turn, start = onto.turn, onto.shift - complex(left, top)
        affine = np.array([[turn.real, -turn.imag, start.real], [turn.imag, turn.real, start.imag]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(np.ascontiguousarray(part), affine, size, None, flags, 0, GLASS)


class PracticeSlide:
    """The practice rig's, which both its stage and a simulated hand move. Any thread may use it."""

    def __init__(self, barcode: str, seed: int, stage: SimulatedStage) -> None:
        self.barcode, self._seed = barcode, seed
        self.turned = self.swapped = False
        self._start = (CLEAR_PX - complex(*FRAME_SIZE) / 2) * UM_PER_PX + PRACTICE_SHIFT_UM
        in_focus = SmearHeight(uneven_um=0, height_um=stage.true_position.z)
        self._mounting, self._aim = Mounting(stage, self._start, in_focus), self._start
        self._camera: SimulatedRig | None = None

    def camera(self, frame_interval_s: float) -> SimulatedRig:
        self._camera = SimulatedRig(
            self._glass(), UM_PER_PX, self._poses(), frame_interval_s=frame_interval_s
        )
        return self._camera

    def push(self, by_um: complex) -> None:
        """The hand moves the view so far, steadily."""
        self._aim = self._mounting.middle + by_um

    def put_on(self, turned: bool, swapped: bool) -> None:
        """Take it off, and put it back: perhaps `turned` end for end, or `swapped` for another."""
        self.turned, self.swapped = turned, swapped
        self._mounting.middle = self._aim = self._start
        if self._camera:
            self._camera.swap_slide(self._glass())

    def _glass(self) -> PutBack:
        smear, _by_hand = demo_slide(self._seed + self.swapped)
        middle = complex(*smear.shape[1::-1]) / 2
        return PutBack(smear, middle, PRACTICE_DEGREES + 180 * self.turned)

    def _poses(self) -> Iterator[Pose]:
        for pose in self._mounting.poses(UM_PER_PX):
            yield pose
            way = self._aim - self._mounting.middle
            self._mounting.middle += way * HAND_STRIDE_UM / max(abs(way), HAND_STRIDE_UM)
