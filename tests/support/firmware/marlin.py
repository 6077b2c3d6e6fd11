"""Marlin 2, as its source behaves. It starts with modes that would mislead."""

import re
import time
from collections import deque

import numpy as np

from tests.support.firmware.stand_in import StandIn

STEPS_PER_MM = np.array([80.0, 157.4803, 1600.0])
HOME_MM = np.array([-13.0, -7.5, 0.0])
MIN_STEPS_PER_SEGMENT, BUSY_EVERY_S = 6, 0.02


class Marlin(StandIn):
    """One that `needs_homing` was built to ignore moves until it is homed."""

    kind, um_per_step = "marlin", tuple(1000 / STEPS_PER_MM)
    needs_homing = False

    def __init__(self, port, emergency_parser=True, **more):
        self._emergency_parser = emergency_parser
        super().__init__(port, **more)

    def power_on(self):
        self._native, self._shift = HOME_MM.copy(), np.zeros(3)
        self.count = np.rint(HOME_MM * STEPS_PER_MM).astype(int)
        self.soft_endstops, self.idle_timeout_s, self._unit, self._relative = True, 120, 25.4, True
        self._queue, self._last_number, self._killed = deque(), 0, False
        self._drops_moves_until = self._busy_at = 0.0

    def banner(self):
        self.say("start", "Marlin 2.1.2.1", "echo: Last Updated: 2023-07-19", "echo:SD init fail")

    def alarm(self):
        self.halt()
        self._queue.clear()
        self._killed = True
        self.say("Error:Printer halted. kill() called!")

    def obey(self, line):
        if self._killed or not line:
            return
        if line.startswith("M410") or (self._emergency_parser and "M410" in line):
            self.halt()
            self._native = self.count / STEPS_PER_MM
            self._drops_moves_until = time.monotonic() + max(0.05, self.pace)
        if line.startswith("N"):
            text, _, checksum = line.partition("*")
            number, _, line = text[1:].partition(" ")
            total = np.bitwise_xor.reduce(list(text.encode("latin-1")))
            in_turn = number == str(self._last_number + 1)
            if not (in_turn and checksum == str(total)):
                why = "checksum mismatch" if in_turn else "Line Number is not Last Line Number+1"
                last = self._last_number
                self.say(f"Error:{why}, Last Line: {last}", f"Resend: {last + 1}", "ok")
                return
            self._last_number += 1
        self._queue.append(line)

    def work(self):
        while self._queue:
            now = time.monotonic()
            if self._queue[0] == "M400" and (self.moving or now < self._drops_moves_until):
                if now > self._busy_at + BUSY_EVERY_S:
                    self._busy_at = now
                    self.say("echo:busy: processing", " T:21.09 /0.00 B:20.70 /0.00 @:0 B@:0")
                return
            self._run_command(self._queue.popleft())
            self.say("ok P15 B3" if self._emergency_parser else "ok")

    def _run_command(self, line):
        code, *rest = line.split()
        words = {word[0]: float(word[1:]) for word in rest if re.fullmatch(r"\w-?[\d.]+", word)}
        axes = np.array([words.get(axis, 0) for axis in "XYZ"]) * self._unit
        match code:
            case "G1":
                self._move_to(self._native + axes if self._relative else axes - self._shift, words)
            case "G20" | "G21":
                self._unit = 1 if code == "G21" else 25.4
            case "G90" | "G91":
                self._relative = code == "G91"
            case "G92":
                self._shift = axes - self._native
                self._report()
            case "M84":
                self.idle_timeout_s = words.get("S", self.idle_timeout_s)
            case "M110":
                self._last_number = int(words["N"])
            case "M114":
                self._report()
            case "M115":
                self.say("FIRMWARE_NAME:Marlin 2.1.2.1 (Jul 19 2023) PROTOCOL_VERSION:1.0")
                self.say("Cap:EEPROM:1", f"Cap:EMERGENCY_PARSER:{self._emergency_parser:d}")
            case "M211":
                self.soft_endstops = bool(words["S"])
            case "M503":
                x, y, z = STEPS_PER_MM * self._unit
                self.say("echo:; Steps per unit:", f"echo:  M92 X{x:.2f} Y{y:.2f} Z{z:.2f} E93.00")
                self.say("echo:  M203 X500.00 Y500.00 Z5.00 E25.00")
                self.say("echo:  M201 X500.00 Y500.00 Z100.00", "echo:  M204 P500 R500 T500.00")
            case "M220" | "M400" | "M410":
                pass
            case _:
                self.say(f'echo:Unknown command: "{line}"')

    def _move_to(self, to, words):
        if self.needs_homing:
            self.say("echo:Home XYZ first")
            return
        to = np.maximum(to, HOME_MM) if self.soft_endstops else to
        seconds = 60 * np.linalg.norm(to - self._native) / (words["F"] * self._unit)
        self._native, end = to, np.rint(to * STEPS_PER_MM).astype(int)
        dropped = abs(end - self.count).max() < MIN_STEPS_PER_SEGMENT
        if not dropped and time.monotonic() >= self._drops_moves_until:
            self.start_move(end, seconds)

    def _report(self):
        place = "X:{:.2f} Y:{:.2f} Z:{:.2f}".format(*(self._native + self._shift) / self._unit)
        self.say("{} E:0.00 Count X:{} Y:{} Z:{}".format(place, *self.count))
