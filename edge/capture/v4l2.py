"""USB (UVC) cameras as Linux presents them: which there are, their modes and their controls.

The requests and their layouts are those of linux/videodev2.h, and alike on 32 and 64 bits.
"""

import errno
import os
import struct
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

SYSTEM = Path("/")
QUERYCTRL, G_CTRL, S_CTRL = 0xC0445624, 0xC008561B, 0xC008561C
ENUM_FRAMESIZES, ENUM_FRAMEINTERVALS = 0xC02C564A, 0xC034564B
DISCRETE, DISABLED = 1, 1
CONTROLS = {
    "brightness": 0x980900,
    "contrast": 0x980901,
    "saturation": 0x980902,
    "hue": 0x980903,
    "auto_white": 0x98090C,
    "gamma": 0x980910,
    "gain": 0x980913,
    "temperature": 0x98091A,
    "sharpness": 0x98091B,
    "backlight": 0x98091C,
    "auto_exposure": 0x9A0901,
    "exposure": 0x9A0902,
    "auto_frame_rate": 0x9A0903,
    "focus": 0x9A090A,
    "auto_focus": 0x9A090C,
    "zoom": 0x9A090D,
}
# Values of "auto_exposure", and the unit of "exposure".
MANUAL, EXPOSURE_UNIT_US = 1, 100
FORMATS = ("MJPG", "YUYV")


@dataclass(frozen=True)
class UsbDevice:
    """`key` outlasts a replug, and `path` does not. The firmware may know that it is `built_in`."""

    key: str
    name: str
    built_in: bool
    path: Path


@dataclass(frozen=True)
class Mode:
    format: str
    width: int
    height: int
    fps: float


@dataclass(frozen=True)
class Range:
    least: int
    most: int
    step: int
    default: int

    def nearest(self, value: float) -> int:
        steps = min(max(round((value - self.least) / self.step), 0), self.steps)
        return self.least + steps * self.step

    @property
    def steps(self) -> int:
        return (self.most - self.least) // self.step


def _text(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""
    return "".join(filter(str.isprintable, text)).strip()


def usb_devices() -> list[UsbDevice]:
    """None is opened. A camera's later nodes carry metadata or infrared, and are left out."""
    found: dict[Path, UsbDevice] = {}
    nodes = (SYSTEM / "sys/class/video4linux").glob("video*")
    for node in sorted(nodes, key=lambda node: (len(node.name), node.name)):
        interface = (node / "device").resolve()
        if (interface / "driver").resolve().name != "uvcvideo" or _text(node / "index") != "0":
            continue
        usb = interface.parent
        ids = f"{_text(usb / 'idVendor')}:{_text(usb / 'idProduct')}"
        name = f"{_text(usb / 'product') or _text(node / 'name')} ({ids})"
        # A cheap eyepiece camera may share its chip, and so its name, with a laptop's webcam.
        built_in = _text(usb / "removable") == "fixed"
        key = f"{name} {_text(usb / 'serial')} {'built-in' if built_in else 'plugged-in'}"
        found.setdefault(usb, UsbDevice(key, name, built_in, SYSTEM / "dev" / node.name))
    return list(found.values())


class Node:
    """A camera's device file. Holding it open neither starts the camera nor disturbs its user.

    Its calls raise OSError, and the kernel gives up on a silent camera within 5 s.
    """

    def __init__(self, path: Path) -> None:
        if sys.platform != "linux":
            raise OSError(errno.ENOSYS, "USB cameras need Linux")
        self._file = os.open(path, os.O_RDWR | os.O_NONBLOCK)

    def close(self) -> None:
        os.close(self._file)

    def modes(self) -> list[Mode]:
        """Each size in each format that can be decoded, at each of its frame rates."""
        modes = []
        for name in FORMATS:
            code = int.from_bytes(name.encode(), "little")
            for _, _, kind, width, height in self._list(ENUM_FRAMESIZES, "5I24x", code):
                rates = self._list(ENUM_FRAMEINTERVALS, "7I24x", code, width, height)
                # Of a range of frame times, the shortest stands where a single one would.
                for *_, seconds, frames in rates if kind == DISCRETE else ():
                    modes.append(Mode(name, width, height, frames / max(seconds, 1)))
        return modes

    def range_of(self, name: str) -> Range | None:
        """None if the camera lacks the control."""
        try:
            *_, least, most, step, default, flags = self._ask(
                QUERYCTRL, "2I32x4iI8x", CONTROLS[name]
            )
        except OSError:
            return None
        usable = most > least and not flags & DISABLED
        return Range(least, most, max(step, 1), default) if usable else None

    def get(self, name: str) -> int:
        return self._ask(G_CTRL, "Ii", CONTROLS[name])[1]

    def set(self, name: str, value: int) -> int | None:
        """What the camera then says that it is, or None if it refuses."""
        try:
            self._ask(S_CTRL, "Ii", CONTROLS[name], value)
            return self.get(name)
        except OSError as error:
            if error.errno == errno.ENODEV:
                raise
            return None

    def _list(self, request: int, layout: str, *given: int) -> Iterator[tuple[int, ...]]:
        for index in count():
            try:
                yield self._ask(request, layout, index, *given)
            except OSError as error:
                if error.errno != errno.EINVAL:
                    raise
                return

    def _ask(self, request: int, layout: str, *given: int) -> tuple[int, ...]:
        import fcntl

        fields = struct.Struct(f"={layout}")
        blank = fields.unpack(bytes(fields.size))
        buffer = bytearray(fields.pack(*given, *blank[len(given) :]))
        fcntl.ioctl(self._file, request, buffer)
        return fields.unpack(buffer)
