"""A stand-in for picamera2, written from its source (0.3.38), with the traps of the real one.

Formats are named by bits, previews default to four channels, a capture without `flush` gives a
frame from before the call, and a camera whose cable has moved never answers. The tuning is read
once, by whatever lists the cameras first. Controls come late and rounded, and are lost if set
before the start, as in 0.3.26. USB cameras are listed too.
"""

import os
import threading
from collections import deque
from concurrent.futures import Future
from contextlib import contextmanager
from enum import Enum
from types import SimpleNamespace

import numpy as np

from tests.support import libcamera_stand_in as libcamera
from tests.support.lamp import Lamp

CHANNELS = {"BGR888": [0, 1, 2], "RGB888": [2, 1, 0], "XBGR8888": [0, 1, 2, 0]}
CONTROLS = {
    **dict.fromkeys(("AeEnable", "AwbEnable", "ColourGains", "ExposureValue")),
    **dict.fromkeys(("NoiseReductionMode", "Sharpness")),
    "ExposureTime": (60, 674_181_621, 20_000),
    "AnalogueGain": (1.0, 22.26, 1.0),
    "FrameDurationLimits": (24_994, 674_193_371, 33_333),
}
ROW_US, GAIN_STEP, DELAY_FRAMES = 15.2, 1 / 16, 6
Platform = Enum("Platform", "VC4 PISP")


class Hardware:
    """`scene()` gives what is under the `lamp` now, or None if the cable moves at this frame.

    `board` is 4 or 5. Controls that are named in `dropped` are lost in silence.
    """

    def __init__(self, scene, size, board=5, sensor="imx477"):
        self.scene, self.size, self.sensor = scene, size, sensor
        self.platform = Platform.PISP if board == 5 else Platform.VC4
        self.lamp, self.attached, self.webcam = Lamp(), True, False
        self.stop_hangs, self.dropped = None, set()
        self.cameras, self.clock_s = [], 100.0
        self.manager_started, self.tuning = False, None

    def module(self):
        libcamera.install()
        bound = type("Picamera2", (Picamera2,), {"hardware": self, "platform": self.platform})
        return SimpleNamespace(Picamera2=bound, __name__="picamera2")


class Picamera2:
    hardware: Hardware

    @classmethod
    def global_camera_info(cls):
        hardware = cls.hardware
        if not hardware.manager_started:
            hardware.manager_started = True
            hardware.tuning = libcamera.read_tuning(cls.platform.name.lower(), hardware.sensor)
        ribbon = {"Model": hardware.sensor, "Id": f"/base/soc/i2c0mux/i2c@1/{hardware.sensor}@1a"}
        webcam = {"Model": "USB Camera", "Id": "/base/scb/pcie@7d500000/usb@0,0-1.3:1.0-0c45:6366"}
        return [ribbon] * bool(hardware.attached and hardware.tuning) + [webcam] * hardware.webcam

    def __init__(self, camera_num=0):
        os.environ.pop("LIBCAMERA_RPI_TUNING_FILE", None)
        if camera_num >= len(self.global_camera_info()):
            raise RuntimeError(f"No camera number {camera_num} found")
        if any(camera.is_open for camera in self.hardware.cameras):
            raise RuntimeError("Camera __init__ sequence did not complete.")
        self.hardware.cameras.append(self)
        self.sensor_resolution, self.camera_controls = self.hardware.size, dict(CONTROLS)
        self.processor = libcamera.Processor(self.platform.name.lower(), self.hardware.tuning)
        self.is_open, self.started, self.hung = True, False, False
        self.configurations, self.controls, self.jobs = [], {}, []
        self.held_requests, self._coming = 0, deque()
        self._seen = self._queued = self._automatic = None

    def create_preview_configuration(self, main=None, lores=None, buffer_count=4, controls=None):
        main = {"format": "XBGR8888", "size": (640, 480)} | (main or {})
        return {"main": main, "lores": lores, "buffer_count": buffer_count}

    def configure(self, camera_config):
        if self.started:
            raise RuntimeError("Camera must be stopped before configuring")
        size = camera_config["main"]["size"]
        if type(size) is not tuple or size[0] % 2 or size[1] % 2:
            raise RuntimeError("width and height should be even")
        self.configurations.append(camera_config)

    def set_controls(self, controls):
        if unknown := set(controls) - set(self.camera_controls):
            raise RuntimeError(f"Control {unknown.pop()} is not advertised by libcamera")
        needs = {"ExposureTime": "rpi.agc", "AnalogueGain": "rpi.agc", "ColourGains": "rpi.awb"}
        lost = {name for name in needs if needs[name] not in self.hardware.tuning}
        taken = set(controls) - lost - self.hardware.dropped
        if self.started:
            self._coming[-1] = self._coming[-1] | {name: controls[name] for name in taken}
        elif "ExposureValue" in taken:
            self.controls["ExposureValue"] = controls["ExposureValue"]

    def start(self):
        if not self.configurations:
            raise RuntimeError("Camera has not been configured")
        self.started = True
        self.controls |= {"NoiseReductionMode": 3, "FrameDurationLimits": (100, 83_333)}
        self._coming.extend({} for _ in range(DELAY_FRAMES))

    def capture_metadata(self, wait=None):
        if self.hung or not self.started:
            assert wait not in (None, True), "this capture would wait for ever"
            self.jobs.append(Future())
            self.jobs[-1].result(timeout=0)
        self._coming.append({})
        self.controls |= self._coming.popleft()
        given = self.controls
        if not {"ExposureTime", "ColourGains"} <= given.keys():
            given = self._settled() | given
        time_us = int(given["ExposureTime"] // ROW_US * ROW_US)
        shortest_us = max(given["FrameDurationLimits"][0], CONTROLS["FrameDurationLimits"][0])
        self.hardware.clock_s += max(shortest_us, time_us) / 1e6
        gain = given["AnalogueGain"] // GAIN_STEP * GAIN_STEP
        return {
            "ExposureTime": time_us,
            "AnalogueGain": gain,
            "DigitalGain": given["ExposureTime"] * given["AnalogueGain"] / max(time_us * gain, 1),
            "ColourGains": given["ColourGains"],
            "SensorTimestamp": round(self.hardware.clock_s * 1e9),
            **({"Lux": 400.0} if "rpi.lux" in self.hardware.tuning else {}),
        }

    def _settled(self):
        """Metering takes one look, which is the scene of the next picture too."""
        if self._automatic is None:
            self._seen = self._seen or [self.hardware.scene()]
            scene = np.zeros((8, 8, 3), np.uint8) if self._seen[0] is None else self._seen[0]
            light = self.hardware.lamp.gathered(scene, 1000, 1)
            time_us, gains = self.processor.automatic(light, self.controls.get("ExposureValue", 0))
            self._automatic = {"ExposureTime": time_us, "AnalogueGain": 1.0, "ColourGains": gains}
        return self._automatic

    @contextmanager
    def captured_request(self, wait=None, flush=None):
        scene = None if self.hung else (self._seen or [self.hardware.scene()])[0]
        self.hung, self._seen = scene is None, None
        metadata = self.capture_metadata(wait)
        queued, self._queued = self._queued, scene
        scene = scene if flush or queued is None else queued
        gain = metadata["AnalogueGain"] * metadata["DigitalGain"]
        lamp, clock_s = self.hardware.lamp, self.hardware.clock_s
        light = lamp.gathered(scene, metadata["ExposureTime"], gain, clock_s)
        pixels = self.processor.render(light, metadata["ColourGains"], self.controls)
        order = CHANNELS[self.configurations[-1]["main"]["format"]]
        self.held_requests += 1
        try:
            yield SimpleNamespace(
                make_array=lambda name: pixels if order == [0, 1, 2] else pixels[..., order],
                get_metadata=lambda: metadata,
            )
        finally:
            self.held_requests -= 1

    def cancel_all_and_flush(self):
        self.jobs = []

    def stop(self):
        assert not self.jobs, "stop() would wait for ever behind the capture that timed out"
        if isinstance(self.hardware.stop_hangs, threading.Event):
            self.hardware.stop_hangs.wait()
        self.started = False

    def close(self):
        self.stop()
        self.is_open = False
