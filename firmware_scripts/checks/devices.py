"""Pseudo-terminals in place of a rig's devices, and using them: devices.py stand-in|use."""

import os
import shutil
import signal
import sys
from pathlib import Path

# With the groups that Debian's udev gives them.
PORTS, CAMERA = ("/dev/ttyACM0", "/dev/ttyUSB0", "/dev/serial0"), "/dev/video0"
GROUPS = dict.fromkeys(PORTS, "dialout") | {CAMERA: "video"}


def stand_in() -> None:
    for name, group in GROUPS.items():
        terminal = Path(os.ttyname(os.openpty()[1]))
        shutil.chown(terminal, "root", group)
        terminal.chmod(0o660)
        Path(name).symlink_to(terminal)
    signal.pause()


def use() -> None:
    import serial  # Only the release has it.

    for name in PORTS:
        with serial.Serial(name, 115200, exclusive=True) as port:
            port.write(b"\n")
    os.close(os.open(CAMERA, os.O_RDWR | os.O_NOCTTY))


if __name__ == "__main__":
    {"stand-in": stand_in, "use": use}[sys.argv[1]]()
