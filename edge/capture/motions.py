"""How the simulator's slide moves: under a hand that never stops, or on a motorised stage."""

import cmath
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from edge.capture.simulator import FRAME_S, Pose
from edge.capture.stages.simulated import SimulatedStage

# A hand's speed wavers by this share, about once a second, and it strays from its line by so many
# µm. It takes so long to turn a corner.
WAVER, WAVER_S, STRAY_UM, TURNING_S = 0.25, 1.1, 6.0, 0.12
# The blur of a 40× objective, as a Gaussian's µm, for each µm out of focus.
BLUR_PER_UM = 0.25


def never_stopping(
    way: Sequence[complex],
    um_per_s: float,
    um_per_px: float,
    defocus_um: Callable[[complex], float] = lambda _: 0.0,
    seed: int = 0,
) -> Iterator[Pose]:
    """Along a `way` of corners, as x + iy in µm, at about that speed."""
    phases = np.random.default_rng(seed).uniform(0, 2 * math.pi, 3)
    lengths = np.cumsum([0, *(abs(end - start) for start, end in pairwise(way))])
    at, speed, gone, time_s = way[0], 0j, 0.0, 0.0
    while gone < lengths[-1] + 3 * TURNING_S * um_per_s:
        time_s += FRAME_S
        waver, *stray = np.sin(2 * math.pi * time_s / WAVER_S / np.array([1, 1.7, 2.3]) + phases)
        gone += um_per_s * (1 + WAVER * waver) * FRAME_S
        aim = complex(np.interp(gone, lengths, np.array(way, complex))) + STRAY_UM * complex(*stray)
        before, speed = speed, (aim - at) / TURNING_S
        place, blur_um = at / um_per_px, BLUR_PER_UM * abs(defocus_um(at))
        yield Pose(place.real, place.imag, None, (before + speed) / 2 / um_per_px, blur_um)
        at += speed * FRAME_S


@dataclass(frozen=True)
class SmearHeight:
    """The height of a smear: tilted by so many µm a mm, and uneven in waves of `wave_um`."""

    tilt: complex = 1.5 + 0.8j
    uneven_um: float = 2.5
    wave_um: float = 4000.0
    height_um: float = 6.0

    def __call__(self, at: complex) -> float:
        turns = 2 * math.pi * at / self.wave_um
        waves = math.sin(turns.real + 1) * math.cos(0.8 * turns.imag)
        return self.height_um + (self.tilt.conjugate() * at).real / 1000 + self.uneven_um * waves


@dataclass
class Mounting:
    """A slide on a stage. At the stage's middle the view's corner is at `middle` of the slide, in
    µm. The stage's axes lie `degrees` askew of the camera's, and its µm are `scale` long."""

    stage: SimulatedStage
    middle: complex
    height: Callable[[complex], float] = SmearHeight()
    degrees: float = 2.0
    scale: float = 1.03

    @property
    def corner(self) -> complex:
        at = self.stage.true_position
        turn = cmath.rect(self.scale, math.radians(self.degrees))
        return self.middle + turn * complex(at.x, -at.y)

    @property
    def defocus_um(self) -> float:
        return self.stage.true_position.z - self.height(self.corner - self.middle)

    def poses(self, um_per_px: float) -> Iterator[Pose]:
        """Each is of the stage as it is when that is asked for."""
        while True:
            at = self.corner / um_per_px
            yield Pose(at.real, at.imag, blur_um=BLUR_PER_UM * abs(self.defocus_um))
