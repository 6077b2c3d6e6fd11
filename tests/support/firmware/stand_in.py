"""A motor board on a pseudo-terminal: its cable, its motors and its faults, without a protocol."""

import os
import select
import termios
import threading
import time
import tty
from contextlib import suppress

import numpy as np

from edge.capture.stages.stage import Position

TICK_S = 0.001
NOISE = b"\xfe\x00\x91~#\xc3\r\n\xff\x80"


class StandIn:
    """`port` keeps its name when the cable is put back. `true_position` is where the slide is.

    A move takes `pace` times as long as it would. While `jammed` the motors turn and the slide
    stays. `spoil_in` and `spoil_out` are a pair of texts: the first is once turned into the second.
    """

    um_per_step = (1.0, 1.0, 1.0)
    boot_s = 0.02

    def __init__(self, port, pace=0.0, backlash_um=(0, 0, 0)):
        self.port, self.pace = str(port), pace
        self.silent = self.noisy = self.jammed = False
        self.spoil_in = self.spoil_out = self._midway = self._move = self._master = None
        self.heard, self.restarts, self.moves = [], 0, 0
        self.count, self.farthest_um = np.zeros(3, int), np.zeros(3)
        self._screw, self._slide = np.zeros(3), np.zeros(3)
        self._play, self._lock = np.array(backlash_um) / 2, threading.RLock()
        self._ended, self._boots_at, self._typed = False, None, ""
        self.power_on()
        self.plug_in()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    @property
    def true_position(self):
        with self._lock:
            return Position(*self._slide.tolist())

    @property
    def moving(self):
        return self._move is not None

    def midway(self, action, then_s=0.0):
        """Do that when the next move is half made. The rest of it takes at least `then_s`."""
        self._midway = action, then_s

    def plug_in(self):
        with self._lock:
            self._master, slave = os.openpty()
            tty.setraw(slave)
            modes = termios.tcgetattr(slave)
            modes[2] |= termios.HUPCL
            termios.tcsetattr(slave, termios.TCSANOW, modes)
            os.set_blocking(self._master, False)
            os.symlink(os.ttyname(slave), self.port)
            os.close(slave)
            self._dtr = False

    def unplug(self, powered=False):
        """A board with a supply of its own finishes its move."""
        with self._lock:
            os.unlink(self.port)
            os.close(self._master)
            self._master = None
            if not powered:
                self.restart()

    def restart(self):
        with self._lock:
            self._move, self._typed, self._boots_at = None, "", time.monotonic() + self.boot_s
            self.restarts += 1
            self.power_on()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._ended = True
        self._thread.join()
        if self._master is not None:
            self.unplug()

    # What each firmware fills in.
    def power_on(self):
        self.count = np.zeros(3, int)

    def banner(self): ...

    def obey(self, line): ...

    def work(self):
        """Called over and over."""

    def receive(self, char):
        if char != "\n":
            self._typed += char
        else:
            line, self._typed = self._typed, ""
            self.heard.append(line)
            self.obey(line)

    def say(self, *lines):
        for line in lines:
            if self.spoil_out and self.spoil_out[0] in line:
                line, self.spoil_out = line.replace(*self.spoil_out, 1), None
            if self._master is not None and not self.silent:
                with suppress(OSError):
                    os.write(self._master, NOISE * self.noisy + f"{line}\r\n".encode())

    def start_move(self, end, seconds):
        self.moves += 1
        self._move = self.count.copy(), np.array(end), time.monotonic(), seconds * self.pace

    def halt(self):
        self._move = None

    def _turn_motors(self):
        if not self._move:
            return
        start, end, began, seconds = self._move
        share = min(1.0, (time.monotonic() - began) / seconds) if seconds else 1.0
        midway = self._midway if share >= 0.5 else None
        count = start + np.rint((end - start) * (0.5 if midway else share)).astype(int)
        if not self.jammed:
            self._screw += (count - self.count) * self.um_per_step
            self._slide = self._slide.clip(self._screw - self._play, self._screw + self._play)
            self.farthest_um = np.maximum(self.farthest_um, abs(self._slide))
        self.count = count
        if midway:
            self._midway = None
            self._move = count, end, time.monotonic(), max(seconds / 2, midway[1])
            midway[0]()
        elif share == 1:
            self._move = None

    def _listen(self):
        """Whether a program has the port open. Opening it raises DTR, which restarts an Arduino."""
        try:
            came = os.read(self._master, 4096).decode("latin-1")
        except BlockingIOError:
            came = ""
        except OSError:
            self._dtr &= not termios.tcgetattr(self._master)[2] & termios.HUPCL
            return False
        if not self._dtr:
            self._dtr = True
            self.restart()
        if self.spoil_in and self.spoil_in[0] in came:
            came, self.spoil_in = came.replace(*self.spoil_in, 1), None
        if self._boots_at is None:
            for char in came:
                self.receive(char)
        return True

    def _run(self):
        while not self._ended:
            with self._lock:
                in_use = self._master is not None and self._listen()
                if in_use and self._boots_at and time.monotonic() > self._boots_at:
                    self._boots_at = None
                    self.banner()
                self._turn_motors()
                if self._boots_at is None:
                    self.work()
                waits_on = [self._master] if in_use and self._master is not None else []
                hurried = self._move or self._boots_at or not waits_on
            with suppress(OSError):
                select.select(waits_on, [], [], TICK_S if hurried else 10 * TICK_S)
