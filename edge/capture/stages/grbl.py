"""GRBL 1.1. Every move is a jog: that can be cancelled, and heeds no mode or offset left over."""

import re
import time

import numpy as np

from edge.base.errors import StageError
from edge.base.i18n import _
from edge.capture.stages import line
from edge.capture.stages.board import GREETINGS, GcodeBoard, PerAxis, Steps
from edge.capture.stages.line import Check, CountLostError, carry_on

# These act as they arrive, wherever they fall in a line.
STATUS, JOG_CANCEL, RESET = "?", "\x85", "\x18"
_AXES = r"(-?\d+\.\d+),(-?\d+\.\d+),(-?\d+\.\d+)"
_REPORT = rf"<(?P<state>[A-Za-z]+)[:\d]*\|(?P<frame>[MW])Pos:{_AXES}.*>"
_DONE = r"ok$|error:(\d+)"
# The numbers of its settings. Those of x are followed by y's and z's.
IDLE_DELAY, IN_INCHES, STEPS_PER_MM, TOP_MM_PER_MIN, ACCELERATION = 1, 13, 100, 110, 120
ALWAYS_HOLD, PAST_SOFT_LIMITS = 255, "15"
# The work offset comes with one report in 30 at the least.
REPORTS_PER_OFFSET = 31


class Grbl(GcodeBoard):
    """Nothing is written to its settings."""

    BANNER = r"Grbl\w* \d+\.\d+\w*"

    def _connect(self, check: Check) -> None:
        self._wake(check)
        self._line.send("\n$I\n")
        self.firmware = "GRBL " + self._line.until(r"\[VER:(\d+\.\d+\w?)")[1]
        self._line.until(_DONE)
        self._line.send("$$\n")
        told: dict[int, float] = {}
        for text in self._line.lines():
            if setting := re.search(r"\$(\d+)=(\d+\.?\d*)", text):
                told[int(setting[1])] = float(setting[2])
            elif re.search(_DONE, text):
                break
        steps_per_mm, top, acceleration = (
            np.array([told.get(first + axis, 0.0) for axis in range(3)])
            for first in (STEPS_PER_MM, TOP_MM_PER_MIN, ACCELERATION)
        )
        self._learn(steps_per_mm, top / 60, acceleration)
        # It reports millimetres to three decimals, or inches to four. An offset is rounded too.
        self._unit_mm, last_digit_mm = (25.4, 0.00254) if told.get(IN_INCHES) else (1.0, 0.001)
        self.blur_steps = np.rint(last_digit_mm * steps_per_mm).astype(np.int64)
        self._offset: PerAxis | None = None
        if told.get(IDLE_DELAY) != ALWAYS_HOLD:
            self.advice = _("Its motors let go between moves, so the focus may slip: set $1=255.")

    def _wake(self, check: Check) -> None:
        # After a limit switch has tripped, it answers nothing until it is reset.
        greetings = [JOG_CANCEL + STATUS] * (GREETINGS - 1) + [RESET]
        if self._greet(greetings, r"<[A-Za-z]+[:\d]*([|,]).*>", check)[1] == ",":
            raise StageError(_("This GRBL is too old: put version 1.1 on the board."))
        report = self._rest()
        if report["state"] not in ("Idle", "Alarm"):
            self._line.ask(RESET, self.BANNER)
            report = self._rest()
        if report["state"] == "Alarm":
            # With homing enabled it starts locked, and the middle takes the place of homing.
            if re.search(r"\|Pn:[A-W]*[XYZ]", report[0]):
                raise StageError(_("A limit switch is pressed: turn the stage off it by hand."))
            self._line.ask("\n$X\n", "Unlocked|error:13")
            report = self._rest()
        self._require_idle(report["state"])

    def count(self) -> Steps:
        return self._status()[1]

    def go(self, start: Steps, end: Steps, check: Check) -> None:
        state, at = self._status(check)
        self._require_idle(state)
        self._require_between(at, start, start)
        self._line.send(f"$J=G21 G90 G53 {self._words(end, end - start)}\n")
        if refusal := self._line.until(_DONE, check=check)[1]:
            if refusal == PAST_SOFT_LIMITS:
                raise StageError(_("GRBL's own soft limits forbid that move: set $20=0."))
            raise StageError(_("GRBL refused a move, with error %(code)s.") % {"code": refusal})
        deadline = time.monotonic() + line.ANSWER_S + self._allowed_s(end - start)
        while True:
            late = time.monotonic() > deadline
            state, at = self._status(check)
            # Its commands carry no checksum, so noise can turn a short move into a long one.
            self._require_between(at, start, end)
            if state != "Jog":
                return self._require_idle(state)
            if late:
                raise StageError(_("The stage's move did not end in time, so it was stopped."))
            check()
            time.sleep(line.POLL_S)

    def abort(self) -> None:
        self._line.send(JOG_CANCEL)

    def settle(self) -> None:
        # A cancel that overtakes its jog is ignored. This answer comes after the jog has begun.
        self._line.ask("$G\n", r"\[GC:")
        self._require_idle(self._rest()["state"])

    def _rest(self) -> re.Match[str]:
        deadline = time.monotonic() + line.ANSWER_S + self.ramp_s
        while (report := self._line.ask(STATUS, _REPORT))["state"] == "Jog":
            if time.monotonic() > deadline:
                break
            self.abort()
            time.sleep(line.POLL_S)
        return report

    def _status(self, check: Check = carry_on) -> tuple[str, Steps]:
        for _report in range(REPORTS_PER_OFFSET):
            report = self._line.ask(STATUS, _REPORT, check=check)
            if offset := re.search(rf"\|WCO:{_AXES}", report[0]):
                self._offset = np.array(offset.groups(), float)
            place = np.array(report.groups()[2:], float)
            if report["frame"] == "W":
                if self._offset is None:
                    continue
                place += self._offset
            steps = np.rint(place * self._unit_mm * self._steps_per_mm)
            return report["state"], steps.astype(np.int64)
        raise StageError(_("GRBL does not say where it is: set $10=1."))

    def _require_between(self, at: Steps, start: Steps, end: Steps) -> None:
        low, high = np.minimum(start, end), np.maximum(start, end)

        def strays(steps: Steps) -> bool:
            return bool((abs(steps - steps.clip(low, high)) > 2 * self.blur_steps).any())

        # Noise may as well have spoilt the report.
        if strays(at) and strays(self.count()):
            raise StageError(_("The stage is not where it was sent: check its cable for noise."))

    def _require_idle(self, state: str) -> None:
        if state != "Idle":
            message = _("GRBL is not ready (%(state)s): check its switches and its door.")
            raise StageError(message % {"state": state})

    def _notice(self, text: str) -> None:
        super()._notice(text)
        if alarm := re.search(r"ALARM:(\d+)", text):
            message = _("GRBL raised alarm %(code)s: see whether the stage has hit a limit switch.")
            raise CountLostError(message % {"code": alarm[1]})
