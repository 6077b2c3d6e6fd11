"""One contract for every camera, then what only the Raspberry Pi's has to do."""

import sys
import threading

import numpy as np
import pytest

from edge.base.errors import CameraError
from edge.capture.picamera import PiCamera, probe_camera
from edge.capture.simulator import Pose, SimulatedRig
from edge.capture.source import opened
from edge.imaging.calibration import Exposure
from tests.support.picamera2_stand_in import Hardware, Picamera2

SIZE = WIDTH, HEIGHT = (64, 48)
# Red, green, blue, red: each frame tells both its channel order and its place in the sequence.
SCENES = [np.full((HEIGHT, WIDTH, 3), 220 * np.eye(3)[at % 3], np.uint8) for at in range(4)]


@pytest.fixture
def hardware(monkeypatch):
    hardware = Hardware(iter(SCENES).__next__, SIZE)
    monkeypatch.setitem(sys.modules, "picamera2", hardware.module())
    return hardware


@pytest.fixture(params=["simulator", "picamera2"])
def source(request, hardware):
    if request.param == "simulator":
        poses = [Pose(at * WIDTH, 0) for at in range(len(SCENES))]
        return SimulatedRig(np.hstack(SCENES), 0.25, poses, SIZE)
    return PiCamera()


def colour(shot):
    return shot.pixels.mean(axis=(0, 1)).argmax()


def test_frames_are_fresh_rgb_and_the_callers_to_keep(source):
    with opened(source):
        shots = [source.grab() for _ in SCENES]
    assert [colour(shot) for shot in shots] == [0, 1, 2, 0]
    assert {(s.pixels.shape, s.pixels.dtype.name) for s in shots} == {((HEIGHT, WIDTH, 3), "uint8")}
    assert all(shot.source for shot in shots)


def test_a_camera_goes_on_after_being_reopened(source):
    source.close()
    with opened(source):
        first, exposure = source.grab(), source.exposure
    source.close()
    with opened(source):
        assert (colour(first), colour(source.grab()), source.exposure) == (0, 1, exposure)


def test_the_camera_is_configured_once_and_locked_after_settling(hardware):
    with opened(PiCamera()) as camera:
        camera.grab(), camera.grab()
        (device,) = hardware.cameras
        hardware.auto_exposure_us = 30000
        assert camera.exposure == Exposure(9000, 1.0, 2.0, 1.5)
        assert device.capture_metadata(wait=1)["ExposureTime"] == 9000
    assert (device.controls["AeEnable"], device.controls["AwbEnable"]) == (False, False)
    assert device.controls["ColourGains"] == (2.0, 1.5)
    assert (len(device.configurations), device.held_requests, device.is_open) == (1, 0, False)


@pytest.mark.parametrize(
    ("sensor", "size"),
    [((4056, 3040), (2028, 1520)), ((1456, 1088), (1456, 1088)), ((9248, 6944), (2312, 1736))],
)
def test_a_large_sensor_is_binned_and_keeps_its_field_of_view(hardware, sensor, size):
    hardware.size = sensor
    with opened(PiCamera()):
        assert hardware.cameras[0].configurations[0]["main"]["size"] == size


def test_a_hung_camera_times_out_and_reopens_with_the_same_exposure(hardware):
    hardware.scene = iter([None, SCENES[1]]).__next__
    with opened(PiCamera()) as camera:
        with pytest.raises(CameraError, match="stopped answering"):
            camera.grab()
        hardware.auto_exposure_us = 30000
        camera.open()
        assert colour(camera.grab()) == 1
    assert [device.controls["ExposureTime"] for device in hardware.cameras] == [9000, 9000]


def test_a_camera_that_will_not_stop_is_left_behind(hardware):
    hardware.stop_hangs = threading.Event()
    camera = PiCamera(timeout_s=0.01)
    camera.open()
    with pytest.raises(CameraError, match="cannot be started"):
        camera.open()
    hardware.stop_hangs.set()


def test_probing_does_not_disturb_a_camera_in_use(hardware):
    with opened(PiCamera()):
        assert probe_camera() == ("imx477",)
    assert len(hardware.cameras) == 1


@pytest.mark.parametrize("missing", ["No camera was found", "python3-picamera2"])
def test_a_missing_camera_gets_one_sentence_and_stores_nothing(
    edge_screen, hardware, monkeypatch, missing
):
    hardware.attached = False
    if "picamera2" in missing:
        monkeypatch.setitem(sys.modules, "picamera2", None)
    result = edge_screen("run", "camera", "--slide", "S1", "--um-per-px", 0.25, "--json")
    assert (result.status, result.out, result.err.count("\n")) == (1, "", 1)
    assert missing in result.err
    assert edge_screen("list", "--json").lines == []


def test_a_picamera2_without_timeouts_is_refused(hardware, monkeypatch):
    monkeypatch.delattr(Picamera2, "cancel_all_and_flush")
    with pytest.raises(CameraError, match="too old"):
        PiCamera().open()
