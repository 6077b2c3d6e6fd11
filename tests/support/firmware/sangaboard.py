"""The Sangaboard's two firmwares, as their sources behave."""

from collections import deque

import numpy as np

from tests.support.firmware.stand_in import StandIn


class Sangaboard05(StandIn):
    """It reads nothing while it moves, and saves its count after each move."""

    kind, version, um_per_step = "sangaboard", "v0.5.1", (0.07, 0.07, 0.05)
    step_delay_us, saved = 1000, (1234, -56, 789)

    def power_on(self):
        self.count, self._waiting, self._owes_done = np.array(self.saved), deque(), False

    def banner(self):
        self.say(f"Sangaboard Firmware {self.version}")

    def obey(self, line):
        self._waiting.append(line)

    def work(self):
        while not self.moving and (self._owes_done or self._waiting):
            if self._owes_done:
                self.saved, self._owes_done = tuple(self.count), False
                self.say("done.")
            else:
                self.run(self._waiting.popleft())

    def run(self, line):
        if line.startswith("mr "):
            way = np.array(line.split()[1:], int)
            self.start_move(self.count + way, abs(way).max() * self.step_delay_us / 1e6)
            self._owes_done = True
        elif line.startswith("p?"):
            self.say(" ".join(map(str, self.count)))
        elif line.startswith("version"):
            self.banner()
        elif line.startswith("dt?"):
            self.say(f"minimum step delay {self.step_delay_us}")
        elif line.startswith("ramp_time?"):
            self.say("ramp time 0")
        else:
            self.say("Type 'help' for a list of commands.")


class Sangaboard1(Sangaboard05):
    """It listens while it moves, and starts from the count that was last zeroed."""

    version, blocking = "v1.0.4", True

    def obey(self, line):
        if line.startswith("blocking_moves "):
            self.blocking = line.split()[1].startswith("t")
            self.say("done.")
        elif line.startswith("moving"):
            self.say("true" if self.moving else "false")
        elif line.startswith("stop"):
            self.halt()
            self.say("Move aborted")
        elif line.startswith("ramp_time?"):
            self.say("ramp_time 0")
        else:
            self.run(line)

    def work(self):
        if self._owes_done and not (self.blocking and self.moving):
            self._owes_done = False
            self.say("stopped" if self.blocking else "done.")
