"""OpenFlexure's Sangaboard. Firmware 0.5 is deaf while it moves, and 1.x can be stopped."""

import time
from dataclasses import astuple

import numpy as np

from edge.base.errors import StageError
from edge.base.i18n import _
from edge.capture.stages import line
from edge.capture.stages.board import GREETINGS, SHORT_LEG_S, Board, Steps
from edge.capture.stages.line import Check, carry_on
from edge.capture.stages.stage import Position

# The board does not know them. These are nominal, for the OpenFlexure Microscope's usual gears.
UM_PER_STEP = Position(0.07, 0.07, 0.05)
_COUNT = r"(-?\d{1,10}) (-?\d{1,10}) (-?\d{1,10})$"


class Sangaboard(Board):
    """Its count is never zeroed: the firmware takes the coils' phase from it."""

    BANNER = r"Sangaboard Firmware v(\d+)\.(\d+)\S*"

    def _connect(self, check: Check) -> None:
        version = self._greet(["version\n"] * GREETINGS, self.BANNER, check)
        self.firmware, self._can_abort = version[0], int(version[1]) == 1
        if not (self._can_abort or (version[1], version[2]) == ("0", "5")):
            message = _("%(firmware)s is not known here: put version 1 on the board.")
            raise StageError(message % {"firmware": self.firmware})
        if self._can_abort:
            self._line.send("stop\nblocking_moves false\n")
        else:
            self.leg_s = SHORT_LEG_S
            self.advice = _(
                "This firmware writes to its memory at every move, and scans will wear that out:"
                " put version 1 on the board."
            )
        delay_us = int(self._line.ask("dt?\n", r"minimum step delay (\d+)")[1])
        self.ramp_s = int(self._line.ask("ramp_time?\n", r"ramp.time (\d+)")[1]) / 1e6
        self.steps_per_s = np.full(3, 1e6 / max(delay_us, 1))
        self.um_per_step = np.array(astuple(self._settings.um_per_step or UM_PER_STEP), float)

    def count(self) -> Steps:
        busy_s = 0 if self._can_abort else 2 * (SHORT_LEG_S + self.ramp_s)
        return np.array(self._line.ask("p?\n", _COUNT, busy_s).groups(), np.int64)

    def go(self, start: Steps, end: Steps, check: Check) -> None:
        self._line.catch_up()
        self._line.send("mr {} {} {}\n".format(*(end - start)))
        if self._can_abort:
            self._wait(self._allowed_s(end - start), check)
        else:
            self._line.until("done", self._allowed_s(end - start), check)

    def abort(self) -> None:
        if self._can_abort:
            self._line.send("stop\n")

    def settle(self) -> None:
        """Firmware 0.5 gives its count only once it is at rest."""
        if self._can_abort:
            self._wait(self.ramp_s, carry_on)

    def _wait(self, busy_s: float, check: Check) -> None:
        deadline = time.monotonic() + line.ANSWER_S + busy_s
        while True:
            late = time.monotonic() > deadline
            if self._line.ask("moving?\n", "(true|false)$", check=check)[1] == "false":
                return
            if late:
                raise StageError(_("The stage's move did not end in time, so it was stopped."))
            check()
            time.sleep(line.POLL_S / 2)
