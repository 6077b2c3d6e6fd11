"""A stand-in for USB cameras under Linux's uvcvideo: sysfs, the ioctls, and OpenCV's V4L2 capture.

Frames wait in four buffers and grow stale there. Controls come late, are refused while their
automatic twin is on, and are forgotten at a replug, which also changes the device's number.
"""

import ctypes
import errno
import io
import os
import shutil
import threading
import time
from collections import deque

import cv2
import numpy as np
import pytest
from PIL import Image

from edge.capture import v4l2
from tests.support.lamp import Lamp

AUTO_EXPOSURE, EXPOSURE, GAIN = 0x9A0901, 0x9A0902, 0x980913
AUTO_WHITE, TEMPERATURE, BRIGHTNESS = 0x98090C, 0x98091A, 0x980900
# Least, most, step and default.
RANGES = {
    AUTO_EXPOSURE: (0, 3, 1, 3),
    EXPOSURE: (1, 5000, 1, 157),
    GAIN: (0, 100, 1, 0),
    AUTO_WHITE: (0, 1, 1, 1),
    TEMPERATURE: (2800, 6500, 10, 4600),
    BRIGHTNESS: (-64, 64, 1, 0),
}
# Time runs faster than the camera says, to keep the tests short.
FRAME_S, DELAY_FRAMES, BUFFERS = 0.0002, 3, 4


def _request(number, size):
    return 3 << 30 | size << 16 | ord("V") << 8 | number


class Webcam:
    """`scene()` gives what is under the `lamp` now.

    It `lacks` some controls, and with `deaf` it takes them all and stays automatic.
    """

    def __init__(self, scene, size, name="Eyepiece", format="MJPG", built_in=False, lacks=()):
        self.scene, self.name, self.built_in = scene, name, built_in
        self.modes = {format: {size: (30, 15), (32, 24): (30,)}}
        self.ranges = {control: RANGES[control] for control in RANGES if control not in lacks}
        self.lamp, self.deaf, self.cut_short = Lamp(), False, 0
        self.lamp.colour = (0.9, 1.0, 1.1)
        self.number, self.user, self.frames = None, None, 0
        self.answers = threading.Event()
        self.power_on()

    def power_on(self):
        self.values = {control: RANGES[control][3] for control in RANGES}
        self._coming = deque([dict(self.values)] * DELAY_FRAMES)
        self.answers.set()

    def ioctl(self, request, buffer):
        words = (ctypes.c_int32 * (len(buffer) // 4)).from_buffer(buffer)
        assert len(buffer) == request >> 16 & 0x3FFF
        try:
            if request == _request(36, 68):
                words[10:14] = self.ranges[words[0]]
            elif request == _request(27, 8):
                words[1] = self.ranges[words[0]] and self.values[words[0]]
            elif request == _request(28, 8):
                self._set(*words)
            elif request == _request(74, 44):
                words[2:5] = 1, *list(self.modes[buffer[4:8].decode()])[words[0]]
            elif request == _request(75, 52):
                words[4:7] = 1, 1, self.modes[buffer[4:8].decode()][words[2], words[3]][words[0]]
            else:
                raise OSError(errno.ENOTTY, "Inappropriate ioctl for device")
        except LookupError:
            raise OSError(errno.EINVAL, "Invalid argument") from None

    def _set(self, control, value):
        least, most, _, _ = self.ranges[control]
        automatic = {
            EXPOSURE: self.values[AUTO_EXPOSURE] != 1,
            TEMPERATURE: self.values[AUTO_WHITE],
        }
        if automatic.get(control):
            raise OSError(errno.EACCES, "Permission denied")
        self.values[control] = min(max(value, least), most)

    def frame(self, format, size):
        self._coming.append(dict(self.values))
        values, self.frames = self._coming.popleft(), self.frames + 1
        gain, scene = 1 + values[GAIN] / 20, cv2.resize(self.scene(), size)
        light = self.lamp.gathered(scene, values[EXPOSURE] * 100, gain, self.frames / 30)
        if values[AUTO_WHITE] or self.deaf:
            light *= light.mean() / (light.mean(axis=(0, 1)) + 1e-9)
        else:
            light *= np.float32([values[TEMPERATURE] / 4600, 1, 4600 / values[TEMPERATURE]])
        if values[AUTO_EXPOSURE] != 1 or self.deaf:
            light *= 0.25 / (light.mean() + 1e-9)
        pixels = (255 * light.clip(0, 1) ** 0.55 + values[BRIGHTNESS]).clip(0, 255).astype("u1")
        sent = _yuyv(pixels) if format == "YUYV" else _jpeg(pixels)
        if self.cut_short:
            sent, self.cut_short = sent[: len(sent) * 9 // 10], self.cut_short - 1
        return sent.reshape(1, -1)


def _jpeg(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=92)
    return np.frombuffer(file.getvalue(), np.uint8)


def _yuyv(pixels):
    full = cv2.cvtColor(pixels, cv2.COLOR_RGB2YCrCb).astype(float)
    packed = np.empty((*pixels.shape[:2], 2))
    packed[..., 0] = 16 + full[..., 0] * 219 / 255
    for at, chroma in enumerate((2, 1)):
        packed[:, at::2, 1] = 128 + (full[:, ::2, chroma] - 128) * 224 / 255
    return np.rint(packed).astype(np.uint8).ravel()


class Bus:
    def __init__(self, root):
        self.root, self.cameras, self._next_number = root, {}, 0

    def plug(self, camera):
        camera.number, self._next_number = self._next_number, self._next_number + 2
        camera.power_on()
        usb = self.root / f"sys/devices/usb1/1-{camera.number}"
        (interface := usb / "1.0").mkdir(parents=True)
        (interface / "driver").symlink_to(self.root / "sys/bus/usb/drivers/uvcvideo")
        removable = "fixed" if camera.built_in else "unknown"
        facts = {"idVendor": "0c45", "idProduct": "6366", "product": camera.name}
        for name, text in (facts | {"removable": removable}).items():
            (usb / name).write_text(f"{text}\n")
        (self.root / "dev").mkdir(exist_ok=True)
        for index in (0, 1):  # The second carries metadata.
            (node := self._node(camera.number + index)).mkdir(parents=True)
            (node / "device").symlink_to(interface)
            (node / "index").write_text(f"{index}\n")
            (self.root / "dev" / node.name).touch()
        self.cameras[str(self.root / f"dev/video{camera.number}")] = camera
        return camera

    def unplug(self, camera):
        for index in (0, 1):
            shutil.rmtree(self._node(camera.number + index))
        del self.cameras[str(self.root / f"dev/video{camera.number}")]
        camera.number = camera.user = None

    def ioctl(self, descriptor, request, buffer):
        if not (camera := self.cameras.get(os.readlink(f"/proc/self/fd/{descriptor}"))):
            raise OSError(errno.ENODEV, "No such device")
        camera.ioctl(request, buffer)

    def _node(self, number):
        return self.root / f"sys/class/video4linux/video{number}"


class VideoCapture:
    def __init__(self, bus):
        self._bus, self._camera, self._set, self._buffers = bus, None, {}, deque()

    def open(self, path, backend):
        if (camera := self._bus.cameras.get(path)) and not camera.user and backend == cv2.CAP_V4L2:
            self._camera, camera.user = camera, self

    def set(self, name, value):
        self._set[name] = value

    def get(self, name):
        return {cv2.CAP_PROP_POS_MSEC: self._stamp_s * 1000}[name]

    def read(self):
        if not (camera := self._camera) or not camera.answers.wait(10) or camera.user is not self:
            return False, None
        format = self._set[cv2.CAP_PROP_FOURCC].to_bytes(4, "little").decode()
        size = self._set[cv2.CAP_PROP_FRAME_WIDTH], self._set[cv2.CAP_PROP_FRAME_HEIGHT]
        assert size in camera.modes[format]
        assert self._set[cv2.CAP_PROP_CONVERT_RGB] == 0
        while len(self._buffers) < BUFFERS:
            time.sleep(FRAME_S)
            self._buffers.append((time.monotonic(), camera.frame(format, size)))
        self._stamp_s, sent = self._buffers.popleft()
        return True, sent

    def release(self):
        if self._camera and self._camera.user is self:
            self._camera.user = None


@pytest.fixture(autouse=True)
def no_real_usb_camera(tmp_path, monkeypatch):
    """The developer's own webcam is nothing to do with any test."""
    monkeypatch.setattr(v4l2, "SYSTEM", tmp_path.resolve() / "usb-system")


@pytest.fixture
def usb(no_real_usb_camera, monkeypatch):
    if not os.path.isdir("/proc/self/fd"):
        pytest.skip("USB cameras need Linux")
    bus = Bus(v4l2.SYSTEM)
    monkeypatch.setattr("fcntl.ioctl", bus.ioctl)
    monkeypatch.setattr(cv2, "VideoCapture", lambda: VideoCapture(bus))
    return bus
