"""A stand-in for picamera2, written from its source (0.3.38), with the traps of the real one.

Formats are named by bits, previews default to four channels, a capture without `flush` gives a
frame from before the call, and a camera whose cable has moved never answers.
"""

import threading
from concurrent.futures import Future
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np

CHANNELS = {"BGR888": [0, 1, 2], "RGB888": [2, 1, 0], "XBGR8888": [0, 1, 2, 0]}
CONTROLS = ("AeEnable", "AwbEnable", "ExposureTime", "AnalogueGain", "ColourGains", "ExposureValue")


class Hardware:
    """`scene()` gives what the sensor sees now, or None if the cable moves at this frame."""

    def __init__(self, scene, size):
        self.scene, self.size = scene, size
        self.attached = True
        self.stop_hangs = None
        self.auto_exposure_us = 9000
        self.cameras = []

    def module(self):
        bound = type("Picamera2", (Picamera2,), {"hardware": self})
        return SimpleNamespace(Picamera2=bound, __name__="picamera2")


class Picamera2:
    hardware: Hardware

    @classmethod
    def global_camera_info(cls):
        return [{"Model": "imx477", "Num": 0}] * cls.hardware.attached

    def __init__(self, camera_num=0):
        if camera_num >= len(self.global_camera_info()):
            raise RuntimeError(f"No camera number {camera_num} found")
        if any(camera.is_open for camera in self.hardware.cameras):
            raise RuntimeError("Camera __init__ sequence did not complete.")
        self.hardware.cameras.append(self)
        self.sensor_resolution = self.hardware.size
        self.camera_controls = dict.fromkeys(CONTROLS)
        self.is_open, self.started, self.hung = True, False, False
        self.configurations, self.controls, self.jobs = [], {}, []
        self.frames, self.held_requests, self.queued = 0, 0, None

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
        self.controls = {}

    def set_controls(self, controls):
        if unknown := set(controls) - set(self.camera_controls):
            raise RuntimeError(f"Control {unknown.pop()} is not advertised by libcamera")
        self.controls |= controls

    def start(self):
        if not self.configurations:
            raise RuntimeError("Camera has not been configured")
        self.started = True
        width, height = self.configurations[-1]["main"]["size"]
        self.queued = np.zeros((height, width, 3), np.uint8)

    def _await_frame(self, wait):
        if self.hung or not self.started:
            assert wait not in (None, True), "this capture would wait for ever"
            self.jobs.append(Future())
            self.jobs[-1].result(timeout=0)
        self.frames += 1

    def capture_metadata(self, wait=None):
        self._await_frame(wait)
        settled = min(1, self.frames / 10)
        automatic = {
            "ExposureTime": round(self.hardware.auto_exposure_us * settled),
            "AnalogueGain": 1.0,
            "ColourGains": (1 + settled, 1 + settled / 2),
        }
        return {name: self.controls.get(name, value) for name, value in automatic.items()}

    @contextmanager
    def captured_request(self, wait=None, flush=None):
        if not self.hung:
            stale, self.queued = self.queued, self.hardware.scene()
            self.hung = self.queued is None
        self._await_frame(wait)
        pixels = self.queued if flush else stale
        order = CHANNELS[self.configurations[-1]["main"]["format"]]
        self.held_requests += 1
        try:
            yield SimpleNamespace(make_array=lambda name: pixels.take(order, axis=2))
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
