"""GRBL 1.1, as its source behaves. It starts with an offset and modes that would mislead."""

import re

import numpy as np

from tests.support.firmware.stand_in import StandIn

SETTINGS = {
    1: 255, 10: 1, 13: 0, 20: 0, 22: 0, 100: 400.0, 101: 320.0, 102: 6400.0,
    110: 500.0, 111: 500.0, 112: 100.0, 120: 100.0, 121: 100.0, 122: 20.0,
}  # fmt: skip
WORK_OFFSET_MM = np.array([3.2104, -1.0507, 0.4003])


class Grbl(StandIn):
    kind, pins = "grbl", ""

    def __init__(self, port, settings=None, **more):
        self.settings = SETTINGS | (settings or {})
        self._per_mm = np.array([self.settings[number] for number in (100, 101, 102)])
        self.um_per_step = tuple(1000 / self._per_mm)
        super().__init__(port, **more)

    def power_on(self):
        super().power_on()
        self.state, self._critical, self._reports = "Alarm" if self.settings[22] else "Idle", 0, 0

    def banner(self):
        self.say("", "Grbl 1.1h ['$' for help]")
        self.say("[MSG:'$H'|'$X' to unlock]" if self.state == "Alarm" else ">G20G91:ok")

    def alarm(self):
        """A limit switch trips."""
        self.halt()
        self.state, self._critical = "Alarm", True
        self.say("ALARM:1", "[MSG:Reset to continue]")

    def receive(self, char):
        if char == "\x18":
            self.state = "Alarm" if self.moving or self.state == "Alarm" else "Idle"
            self._critical, self._typed, self._reports = False, "", 0
            self.halt()
            self.banner()
        elif self._critical:
            pass
        elif char == "?":
            self._report()
        elif char == "\x85":
            self.halt()
        elif char < "\x80":
            super().receive(char)

    def obey(self, line):
        line = line.replace(" ", "").upper()
        if line.startswith("$J="):
            return self.say(self._jog(line[3:]))
        if line == "$$":
            for number, value in self.settings.items():
                self.say(f"${number}={value:.3f}" if number >= 100 else f"${number}={value}")
        elif line == "$I":
            self.say("[VER:1.1h.20190825:]", "[OPT:V,15,128]")
        elif line == "$G":
            self.say("[GC:G0 G54 G17 G20 G91 G94 M5 M9 T0 F0 S0]")
        elif line == "$X":
            if self.state == "Alarm":
                self.state = "Idle"
                self.say("[MSG:Caution: Unlocked]")
        elif line:
            return self.say("error:9" if self.moving or self.state == "Alarm" else "error:20")
        return self.say("ok")

    def _jog(self, text):
        if self.state != "Idle":
            return "error:8"
        if not re.fullmatch(r"(G(2[01]|9[01]|53)|[XYZF]-?[\d.]+)+", text):
            return "error:16"
        modes = re.findall(r"G(\d+)", text)
        words = {letter: float(value) for letter, value in re.findall(r"([XYZF])(-?[\d.]+)", text)}
        if not words.get("F"):
            return "error:22"
        unit, now = 1 if "21" in modes else 25.4, self.count / self._per_mm
        base = np.zeros(3) if "53" in modes else WORK_OFFSET_MM if "90" in modes else now
        to = np.array(
            [base[n] + words[a] * unit if a in words else now[n] for n, a in enumerate("XYZ")]
        )
        if self.settings[20] and (to > 0).any():
            return "error:15"
        seconds = 60 * np.linalg.norm(to - now) / (words["F"] * unit)
        self.start_move(np.rint(to * self._per_mm).astype(int), seconds)
        return "ok"

    def _report(self):
        def shown(mm):
            return ",".join(f"{v / 25.4:.4f}" if self.settings[13] else f"{v:.3f}" for v in mm)

        mm = self.count / self._per_mm
        place = (
            f"MPos:{shown(mm)}" if self.settings[10] & 1 else f"WPos:{shown(mm - WORK_OFFSET_MM)}"
        )
        pins = f"|Pn:{self.pins}" if self.pins else ""
        offset = "" if self._reports % 10 else f"|WCO:{shown(WORK_OFFSET_MM)}"
        self._reports += 1
        self.say(f"<{'Jog' if self.moving else self.state}|{place}|FS:0,0{pins}{offset}>")
