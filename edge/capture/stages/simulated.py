"""A stage with a real one's flaws: backlash, missed steps, a jam and a cable that comes out."""

import threading
import time
from dataclasses import astuple

import numpy as np

from edge.base.errors import OutOfReachError, StageError, StageStoppedError
from edge.base.i18n import _
from edge.capture.stages.stage import Limits, Position

# A move is made in pieces, between which it can be stopped.
PIECE_S = 0.01


class SimulatedStage:
    """`position` is what its steps count, and `true_position` where the slide is.

    Of its moves across, `missed_share` lose up to `missed_um` of their length. While `jammed` its
    motors turn and the slide stays. Without a `speed_um_s` a move takes no time.
    """

    def __init__(
        self,
        limits: Limits,
        backlash_um: tuple[float, float, float] = (0, 0, 0),
        missed_share: float = 0.0,
        missed_um: float = 0.0,
        speed_um_s: float | None = None,
        seed: int = 0,
    ) -> None:
        self.limits = limits
        self.jammed, self.plugged_in = False, True
        self._play = np.array(backlash_um) / 2
        self._missed_share, self._missed_um, self._speed = missed_share, missed_um, speed_um_s
        self._rng = np.random.default_rng(seed)
        self._counted, self._screw, self._slide = np.zeros(3), np.zeros(3), np.zeros(3)
        self._is_open, self._stopped = False, threading.Event()

    @property
    def position(self) -> Position:
        return Position(*self._counted.tolist())

    @property
    def true_position(self) -> Position:
        return Position(*self._slide.tolist())

    @property
    def is_open(self) -> bool:
        return self._is_open

    def open(self) -> None:
        self._is_open = True
        self._stopped.clear()
        self._check()

    def move_to(self, position: Position) -> None:
        self._check()
        if not self.limits.allow(position):
            raise OutOfReachError(_("That is past the stage's limits, so it has not moved."))
        way = np.subtract(astuple(position), self._counted)
        made, length = way.copy(), float(np.linalg.norm(way[:2]))
        if length and self._rng.random() < self._missed_share:
            made[:2] *= 1 - min(1.0, self._rng.uniform(0, self._missed_um) / length)
        pieces = int(np.linalg.norm(way) / self._speed / PIECE_S) + 1 if self._speed else 1
        for _turn in range(pieces):
            if self._speed:
                time.sleep(PIECE_S)
            self._check()
            self._counted += way / pieces
            if not self.jammed:
                self._screw += made / pieces
                self._slide = self._slide.clip(self._screw - self._play, self._screw + self._play)
        self._counted = np.array(astuple(position), float)

    def set_middle(self) -> None:
        self._counted = np.zeros(3)

    def stop(self) -> None:
        self._stopped.set()

    def close(self) -> None:
        self._is_open = False

    def _check(self) -> None:
        if not (self.plugged_in and self._is_open):
            self._is_open = False
            raise StageError(_("The simulated stage is not answering: plug it in."))
        if self._stopped.is_set():
            raise StageStoppedError(_("The stage was stopped."))
