"""Moving a stage to where it is wanted in spite of its backlash, and never past its limits."""

from dataclasses import astuple

import numpy as np

from edge.capture.stages.stage import Position, Stage

X, Y, Z = range(3)
# Until an axis's backlash is known, every move ends with a run of this length the same way. A
# stage with more backlash than this is refused.
RUN_UP_UM = (200.0, 200.0, 30.0)
# The run-up is kept clear of the limits, and takes no more than this share of the travel.
MAX_RUN_UP_SHARE = 0.3


class Carriage:
    """A place across the slide is x + iy, in the stage's own µm from its middle."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self.run_up_um = np.minimum(RUN_UP_UM, MAX_RUN_UP_SHARE * self._limits)
        self.backlash_um: list[float | None] = [None, None, None]
        # The way in which each axis last moved, or 0 if that is not known.
        self._way = np.zeros(3)
        self._at = np.array(astuple(stage.position)).clip(-self.reach, self.reach)

    @property
    def _limits(self) -> np.ndarray:
        """A stage that has been stopped is less sure of its place, and narrows them."""
        return np.array(astuple(self._stage.limits))

    @property
    def reach(self) -> np.ndarray:
        return np.asarray(np.maximum(self._limits - self.run_up_um, 0))

    @property
    def at(self) -> complex:
        return complex(*self._at[:Z].tolist())

    @property
    def z(self) -> float:
        return float(self._at[Z])

    def reaches(self, at: complex) -> bool:
        return bool((np.abs([at.real, at.imag]) <= self.reach[:Z]).all())

    def run_up_next(self) -> None:
        """The next move arrives as it would with no backlash, even if that was measured wrongly."""
        self._way = np.zeros(3)

    def go(self, at: complex, z: float, way: int = 1) -> None:
        """Or as near as it reaches. An axis of unknown backlash arrives moving that `way`."""
        target = np.clip([at.real, at.imag, z], -self.reach, self.reach)
        known = np.array([each is not None for each in self.backlash_um])
        heading = np.where(target == self._at, self._way, np.sign(target - self._at))
        needs_run_up = (self._way == 0) | (~known & (heading != way))
        heading = np.where(needs_run_up, np.where(known, 1, way), heading)
        counted = target - np.array([each or 0 for each in self.backlash_um]) * (heading < 0)
        self.run_up_next()  # In case the move is cut short.
        if needs_run_up.any():
            self._move(counted - needs_run_up * heading * self.run_up_um)
        self._move(counted)
        self._at, self._way = target, heading

    def _move(self, counted: np.ndarray) -> None:
        self._stage.move_to(Position(*counted.clip(-self._limits, self._limits).tolist()))
