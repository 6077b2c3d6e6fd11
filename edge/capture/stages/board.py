"""What a driver does: it makes one straight leg, in steps. It knows of no limits and no middle."""

import re
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import astuple

import numpy as np
from numpy.typing import NDArray

from edge.base.errors import StageError
from edge.base.i18n import _
from edge.capture.stages.line import Check, CountLostError, Line, SilenceError
from edge.capture.stages.settings import StageSettings

# Shape (3,): x, y and z.
Steps = NDArray[np.int64]
PerAxis = NDArray[np.float64]

# Slow enough for small motors on a microscope's knobs. A firmware's own lower limit prevails.
SPEED_UM_S = (2_000.0, 2_000.0, 200.0)
# How long Stop may take where a move cannot be aborted.
SHORT_LEG_S = 0.2
# An Arduino that restarts as its port opens hears nothing for up to two seconds.
GREETINGS = 3


class NotThatKindError(StageError):
    """Nothing on the port answered as this kind of board does, at this baud rate."""


class Board(ABC):
    """Making one greets it and learns its facts, and moves nothing.

    `count` may be `blur_steps` out. A leg must be of `least_steps` on some axis, and last no longer
    than `leg_s`. `advice` is about a setting of the firmware that had better be changed.
    """

    BAUDS: tuple[int, ...] = (115_200,)
    # What it says when it starts.
    BANNER: str

    firmware: str
    um_per_step: PerAxis
    steps_per_s: PerAxis
    ramp_s = 0.0
    blur_steps: Steps = np.zeros(3, np.int64)
    least_steps = 1
    leg_s: float | None = None
    advice: str | None = None

    def __init__(self, line: Line, settings: StageSettings, check: Check) -> None:
        self._line, self._settings = line, settings
        self._connect(check)
        line.notice = self._notice

    @abstractmethod
    def _connect(self, check: Check) -> None: ...

    @abstractmethod
    def count(self) -> Steps: ...

    @abstractmethod
    def go(self, start: Steps, end: Steps, check: Check) -> None:
        """Returns at rest. If it or `check` raises, the motors may still be turning."""

    @abstractmethod
    def abort(self) -> None:
        """Tells it to stop, and waits for nothing."""

    @abstractmethod
    def settle(self) -> None:
        """After `abort`, waits until it is at rest."""

    def leave(self) -> None:  # noqa: B027
        """Undoes what should not outlast the connection."""

    def seconds(self, way: Steps) -> float:
        """At full speed all the way."""
        return float((abs(way) / self.steps_per_s).max())

    def _allowed_s(self, way: Steps) -> float:
        return 2 * (self.seconds(way) + self.ramp_s)

    def _notice(self, text: str) -> None:
        if re.search(self.BANNER, text):
            raise CountLostError(_("The stage's board has restarted: check its power supply."))

    def _greet(self, greetings: list[str], answer: str, check: Check) -> re.Match[str]:
        """Each in turn, until one is answered. After a banner, the last may have been missed."""
        for greeting in greetings:
            self._line.send(greeting)
            with suppress(SilenceError):
                for text in self._line.lines(check=check):
                    if found := re.search(answer, text):
                        return found
                    if re.search(self.BANNER, text):
                        self._line.send(greetings[0])
        message = _(
            "No %(kind)s board answers at %(port)s: check the kind, the port and the power."
        )
        raise NotThatKindError(
            message % {"kind": self._settings.kind.label, "port": self._settings.port}
        )


class GcodeBoard(Board):
    """Its millimetres are the firmware's, which need not be true ones."""

    def _learn(self, steps_per_mm: PerAxis, top_mm_s: PerAxis, mm_s2: PerAxis) -> None:
        if not (np.concatenate([steps_per_mm, top_mm_s, mm_s2]) > 0).all():
            raise StageError(
                _("The board does not give each axis its steps, speed and acceleration: set them.")
            )
        given = self._settings.um_per_step
        self._steps_per_mm = steps_per_mm
        self.um_per_step = np.array(astuple(given), float) if given else 1000 / steps_per_mm
        self.steps_per_s = np.minimum(SPEED_UM_S / self.um_per_step, top_mm_s * steps_per_mm)
        self.ramp_s = float((self.steps_per_s / steps_per_mm / mm_s2).max())

    def _words(self, to: Steps, way: Steps) -> str:
        """Three decimals would be coarser than a focus step. GRBL reads eight digits."""
        x, y, z = to / self._steps_per_mm
        mm_per_min = 60 * np.linalg.norm(way / self._steps_per_mm) / self.seconds(way)
        return f"X{x:.5f} Y{y:.5f} Z{z:.5f} F{mm_per_min:.2f}"
