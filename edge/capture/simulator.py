"""A simulated rig: a hand moves a large picture under a camera with a real one's flaws."""

import threading
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import chain, repeat
from typing import Protocol

import cv2
import numpy as np

from edge.base.errors import CameraError
from edge.base.i18n import _
from edge.base.records import Origin
from edge.capture.source import Shot
from edge.imaging.blurring import defocused, smeared
from edge.imaging.calibration import Calibration, calibrate
from edge.imaging.pixels import Pixels
from edge.imaging.synthetic import UM_PER_PX, draw_micrometer, draw_smear

FRAME_SIZE = (960, 720)
# The share of the light that reaches a corner, the lamp's colour, and the noise in levels.
CORNER_LIGHT = 0.7
LAMP = (0.88, 0.84, 0.74)
NOISE = 2.0
# All of the light, as it is held.
FULL = 65535
MOTION_BLUR_UM = 12.0
DEFOCUS_UM = 2.5
# A Raspberry Pi's camera under a bright lamp.
FRAME_S, EXPOSURE_S, READOUT_S = 1 / 30, 0.001, 0.02


class Glass(Protocol):
    """A slide's RGB pixels: an array, or something that makes each part as it is asked for."""

    def __getitem__(self, rows_and_columns: tuple[slice, slice], /) -> np.ndarray: ...


class Fault(Enum):
    DEFOCUS = auto()
    SHAKE = auto()
    LAMP_OFF = auto()
    NO_SLIDE = auto()
    INK = auto()
    LABEL = auto()
    HANG = auto()


@dataclass(frozen=True)
class Pose:
    """One frame's worth of the rig: the field's top left corner, in pixels of the slide.

    It moves at `speed`, as x + iy in pixels a second, and is out of focus by a blur of `blur_um`.
    """

    x: float
    y: float
    fault: Fault | None = None
    speed: complex = 0
    blur_um: float = 0.0


def raster(
    columns: int, rows: int, size: tuple[int, int] = FRAME_SIZE, overlap: float = 0.3
) -> list[Pose]:
    """The stops of a sweep that turns round at the end of each row."""
    across, down = (round(side * (1 - overlap)) for side in size)
    return [
        Pose(column * across, row * down)
        for row in range(rows)
        for column in range(columns)[:: -1 if row % 2 else 1]
    ]


def by_hand(stops: Iterable[Pose], resting: int = 4, moving: int = 2) -> Iterator[Pose]:
    """So many frames at each stop, and so many shaken ones on the way to it."""
    last: Pose | None = None
    for stop in stops:
        if last and (last.x, last.y) != (stop.x, stop.y):
            for x, y in np.linspace((last.x, last.y), (stop.x, stop.y), moving + 2)[1:-1]:
                yield Pose(x, y, Fault.SHAKE)
        yield from [stop] * (1 if stop.fault is Fault.HANG else resting)
        last = stop


class SimulatedRig:
    """Each `grab` shows the next pose. After `Fault.HANG` it fails until it is opened again."""

    origin = Origin.SIMULATOR
    exposure = None
    free_running = False
    exposure_s, readout_s = EXPOSURE_S, READOUT_S

    def __init__(
        self,
        slide: Glass,
        um_per_px: float,
        poses: Iterable[Pose],
        size: tuple[int, int] = FRAME_SIZE,
        seed: int = 0,
        frame_interval_s: float = 0.0,
    ) -> None:
        self.um_per_px, self._size = um_per_px, size
        self._slide, self._poses = slide, iter(poses)
        self._rng, self._frame_interval_s = np.random.default_rng(seed), frame_interval_s
        self._answers, self._frames = False, 0
        self._pose: Pose | None = None
        self._stage = threading.RLock()
        across, down = (np.linspace(-1, 1, side) ** 2 / 2 for side in size)
        vignette = 1 - (1 - CORNER_LIGHT) * (across + down[:, None])
        self._light = np.dstack([(vignette * share * FULL).astype(np.uint16) for share in LAMP])
        # Drawn once and read from a random start, which costs a tenth of drawing it each time.
        noise = self._rng.standard_normal(self._light.size * 5 // 4, np.float32)
        self._noise = np.rint(np.multiply(noise, NOISE, out=noise), out=noise).astype(np.int8)

    def open(self) -> None:
        self._answers = True

    def grab(self) -> Shot | None:
        if self._answers:
            time.sleep(self._frame_interval_s)
            with self._stage:
                if (pose := next(self._poses, None)) is None:
                    return None
                self._pose = pose
                if pose.fault is not Fault.HANG:
                    return self._shot(pose)
        self._answers = False
        raise CameraError(_("The simulated camera has stopped answering: open it again."))

    def follow(self) -> Shot | None:
        return self.grab()

    def peek(self) -> Shot | None:
        """The hand holds still, and in focus, where it is or is about to start."""
        if self.free_running or not self._answers:
            return self.grab()
        with self._stage:
            if self._pose is None and (first := next(self._poses, None)):
                self._pose, self._poses = first, chain([first], self._poses)
            if self._pose is None:
                return None
            return self._shot(Pose(self._pose.x, self._pose.y))

    def swap_slide(self, slide: Glass, poses: Iterable[Pose] | None = None) -> None:
        """From any thread. The hand goes on as it would have, unless it is given other `poses`."""
        with self._stage:
            self._slide = slide
            if poses is not None:
                self._pose, self._poses = None, iter(poses)

    def close(self) -> None:
        self._answers = False

    def calibration(self) -> Calibration:
        empty = [self.photograph(Pose(0, 0, Fault.NO_SLIDE)) for _ in range(2)]
        return calibrate("simulated", empty, self.um_per_px)

    def photograph(self, pose: Pose) -> Pixels:
        lamp = 0.04 if pose.fault is Fault.LAMP_OFF else 1
        levels = cv2.multiply(self._view(pose), self._light, scale=lamp / FULL, dtype=cv2.CV_8U)
        start = self._rng.integers(self._noise.size - levels.size)
        noise = self._noise[start : start + levels.size].reshape(levels.shape)
        return np.asarray(cv2.add(levels, noise, dtype=cv2.CV_8U))

    def _shot(self, pose: Pose) -> Shot:
        self._frames += 1
        times = self._frames * FRAME_S, self.exposure_s, self.readout_s
        return Shot("simulator", self.photograph(pose), *times)

    def _part(self, x: int, y: int, width: int, height: int) -> np.ndarray:
        part = np.full((height, width, 3), 247, np.uint8)
        seen = self._slide[max(0, y) : max(0, y + height), max(0, x) : max(0, x + width)]
        part[max(0, -y) :, max(0, -x) :][: seen.shape[0], : seen.shape[1]] = seen
        return part

    def _passing(self, pose: Pose) -> np.ndarray:
        """Smeared along its way, with each row seen a little later than the one above."""
        (width, height), x, y = self._size, round(pose.x), round(pose.y)
        if not pose.speed:
            return self._part(x, y, width, height)
        rim, per_row = (
            round(abs(pose.speed) * self.readout_s / 2) + 2,
            pose.speed * self.readout_s / height,
        )
        part = self._part(x - rim, y - rim, width + 2 * rim, height + 2 * rim)
        corner = rim * (1 + 1j) - per_row * height / 2
        onto = np.array([[1, per_row.real, corner.real], [0, 1 + per_row.imag, corner.imag]])
        view = cv2.warpAffine(part, onto, self._size, flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP)
        return smeared(view, pose.speed * self.exposure_s)

    def _view(self, pose: Pose) -> np.ndarray:
        width, height = size = self._size
        if pose.fault is Fault.NO_SLIDE:
            return np.full((height, width, 3), 247, np.uint8)
        view = defocused(self._passing(pose), pose.blur_um / self.um_per_px)
        if pose.fault is Fault.LABEL:
            barcode = np.where(np.random.default_rng(0).random((12, 16, 1)) < 0.4, 30, 240)
            squares = barcode.astype(np.uint8).repeat(3, axis=2)
            return cv2.resize(squares, size, interpolation=cv2.INTER_NEAREST)
        if pose.fault is Fault.INK:
            blot = (0.375 * width, 0.45 * height), (1.35 * width, 1.5 * height), 0
            return cv2.ellipse(view, blot, (16, 18, 40), cv2.FILLED)
        if pose.fault is Fault.DEFOCUS:
            return cv2.GaussianBlur(view, (0, 0), DEFOCUS_UM / self.um_per_px)
        if pose.fault is Fault.SHAKE:
            return cv2.blur(view, (round(MOTION_BLUR_UM / self.um_per_px), 1))
        return view


def demo_slide(seed: int = 0, columns: int = 3, rows: int = 2) -> tuple[Pixels, Iterator[Pose]]:
    """A synthetic smear, swept with one stop that needs focusing and a return to the start."""
    stops = raster(columns, rows)
    width = FRAME_SIZE[0] + max(stop.x for stop in stops)
    height = FRAME_SIZE[1] + max(stop.y for stop in stops)
    smear = draw_smear(round(width), round(height), seed)
    stops.insert(len(stops) // 2, replace(stops[len(stops) // 2], fault=Fault.DEFOCUS))
    return smear.pixels, by_hand([*stops, stops[0]])


def empty_field_rig() -> SimulatedRig:
    return SimulatedRig(
        np.zeros((1, 1, 3), np.uint8), UM_PER_PX, repeat(Pose(0, 0, Fault.NO_SLIDE))
    )


def micrometer_rig() -> SimulatedRig:
    return SimulatedRig(draw_micrometer(*FRAME_SIZE, UM_PER_PX), UM_PER_PX, repeat(Pose(0, 0)))
