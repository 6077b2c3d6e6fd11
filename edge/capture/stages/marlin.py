"""Marlin 1.1 and 2. Commands are numbered and checksummed, so that noise cannot alter a move."""

import re
from functools import reduce
from operator import xor

import numpy as np

from edge.base.errors import StageError
from edge.base.i18n import _
from edge.capture.stages.board import GREETINGS, SHORT_LEG_S, GcodeBoard, PerAxis, Steps
from edge.capture.stages.line import Check, CountLostError, carry_on

_OK = r"ok( [NPB]\d+)*$"
# The millimetres before this have only two decimals.
_COUNT = r"Count X: ?(-?\d{1,10}) ?Y: ?(-?\d{1,10}) ?Z: ?(-?\d{1,10})"
# Millimetres; absolute; no soft endstops, which shorten a move in silence; no bed levelling;
# full speed; and motors that never let go. A build without one says "Unknown command".
MODES = ("G21", "G90", "M211 S0", "M420 S0", "M220 S100", "M84 S0")
SENDINGS = 3
# After M410 it takes no move for a second.
QUICK_STOP_S = 1.0
# Assumed of a build that does not report them. They are low, so that no move is given up on early.
TOP_MM_S, MM_S2 = 1.0, 10.0


class Marlin(GcodeBoard):
    """Nothing is saved to its settings."""

    BAUDS = (115_200, 250_000)
    BANNER = r"(^|[^ a-z_])start$"
    # It rounds the steps per millimetre that it reports.
    blur_steps = np.ones(3, np.int64)
    # It drops a move of fewer steps than MIN_STEPS_PER_SEGMENT, which is 6. One more is for blur.
    least_steps = 7

    def _connect(self, check: Check) -> None:
        name = self._greet(["\nM115\n"] * GREETINGS, r"FIRMWARE_NAME:(\S+( [\w.-]+)?)", check)
        self.firmware, self._number = name[1], 0
        # Whatever it still has to say of the greetings comes before this count.
        self._line.send("M110 N0\nM400\nM114\n")
        abilities = []
        for text in self._line.lines(QUICK_STOP_S, check):
            abilities.append(text)
            if "Count" in text:
                break
        self._line.until(_OK)
        if not any("EMERGENCY_PARSER:1" in text for text in abilities):
            self.leg_s = SHORT_LEG_S
        for mode in MODES:
            self._ask(mode)
        told = self._ask("M503")
        if not _axes(told, "M92", 0).all():
            told += self._ask("M92")
        mm_s2 = _axes(told, "M201", MM_S2)
        if travel := re.search(r"M204 .*T(\d+\.?\d*)", told):
            mm_s2 = np.minimum(mm_s2, float(travel[1]))
        self._learn(_axes(told, "M92", 0), _axes(told, "M203", TOP_MM_S), mm_s2)
        self._ask("G92 X0 Y0 Z0")
        self._zero = self.count()

    def count(self) -> Steps:
        for _asking in range(SENDINGS):
            if counts := re.findall(_COUNT, self._ask("M114", answer="Count")):
                return np.array(counts[-1], np.int64)
        raise StageError(_("This Marlin does not count X, Y and Z apart, so it cannot be used."))

    def go(self, start: Steps, end: Steps, check: Check) -> None:
        # Not to be interrupted: if M410 overtook it, Marlin would count a move that it had dropped.
        self._ask(f"G1 {self._words(end - self._zero, end - start)}")
        self._ask("M400", busy_s=self._allowed_s(end - start), check=check)

    def abort(self) -> None:
        # Without EMERGENCY_PARSER it jumps the queue only if it has no line number.
        self._line.send("M410\n")

    def settle(self) -> None:
        # An unknown number of oks is owed. They all come before this count.
        self._line.send(f"M400\nM110 N{self._number}\nM114\n")
        self._line.until("Count", QUICK_STOP_S + 2 * (SHORT_LEG_S + self.ramp_s))
        self._line.until(_OK)

    def leave(self) -> None:
        self._ask("M211 S1")

    def _ask(
        self, command: str, answer: str = "", busy_s: float = 0.0, check: Check = carry_on
    ) -> str:
        """All that it says, up to the first ok after `answer`."""
        self._number += 1
        numbered = f"N{self._number} {command}"
        for _sending in range(SENDINGS):
            self._line.catch_up()
            self._line.send(f"{numbered}*{reduce(xor, numbered.encode())}\n")
            said, wanted = "", None
            for text in self._line.lines(busy_s, check):
                said += f"{text}\n"
                if resend := re.search(r"Resend: ?(\d+)", text):
                    wanted = int(resend[1])
                elif re.search(_OK, text) and (wanted is not None or answer in said):
                    break
            if wanted is None:
                return said
            if wanted != self._number:
                break
        raise CountLostError(_("The stage's board has missed commands: check its cable and power."))

    def _notice(self, text: str) -> None:
        super()._notice(text)
        if re.search("Printer (halted|stopped)", text):
            raise CountLostError(_("Marlin has halted on a fault: switch the board off and on."))


def _axes(told: str, command: str, otherwise: float) -> PerAxis:
    found = re.search(rf"{command} X(\d+\.?\d*) Y(\d+\.?\d*) Z(\d+\.?\d*)", told)
    return np.array(found.groups(), float) if found else np.full(3, float(otherwise))
