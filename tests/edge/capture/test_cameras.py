"""One contract for every camera, then one for all those that have a lamp to find an exposure on."""

import sys
from dataclasses import replace
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.base.errors import CameraError
from edge.capture import exposing
from edge.capture.exposing import GLASS_LEVEL, Limits
from edge.capture.picamera import PiCamera
from edge.capture.simulator import Pose, SimulatedRig
from edge.capture.source import opened
from edge.capture.usb_camera import UsbCamera
from edge.capture.v4l2 import usb_devices
from edge.imaging.brightness import banding, glass_in
from edge.imaging.calibration import Exposure, ExposureAim
from tests.support.picamera2_stand_in import Hardware
from tests.support.uvc_stand_in import AUTO_EXPOSURE, EXPOSURE, Webcam

SIZE = WIDTH, HEIGHT = (128, 96)
GLASS = np.full((HEIGHT, WIDTH, 3), 240, np.uint8)
# Glass with a red, green, blue or red half: each tells its channel order and its place in turn.
SCENES = [GLASS.copy() for _ in range(4)]
for at, scene in enumerate(SCENES):
    scene[:, : WIDTH // 2] = 60 + 160 * np.eye(3)[at % 3]
LOCKING = ["pi 4", "pi 5", "usb MJPG", "usb YUYV"]


@pytest.fixture
def bench(request, monkeypatch):
    """`make(exposure)` gives a camera, which sees the `scene` under the `lamp`."""
    bench = SimpleNamespace(scene=GLASS)
    kind, _, variant = request.param.partition(" ")
    if kind == "simulator":
        poses = [Pose(at * WIDTH, 0) for at in range(len(SCENES))]
        bench.make = lambda: SimulatedRig(np.hstack(SCENES), 0.25, poses, SIZE)
        return bench
    if kind == "pi":
        hardware = Hardware(lambda: bench.scene, SIZE, int(variant))
        monkeypatch.setitem(sys.modules, "picamera2", hardware.module())
        bench.make = lambda exposure=None: PiCamera(exposure)
    else:
        lacks = () if variant else (AUTO_EXPOSURE, EXPOSURE)
        hardware = Webcam(lambda: bench.scene, SIZE, format=variant or "MJPG", lacks=lacks)
        request.getfixturevalue("usb").plug(hardware)
        (device,) = usb_devices()
        bench.make = lambda exposure=None: UsbCamera(exposure, device.key, device.name)
    bench.lamp = hardware.lamp
    return bench


every_camera = pytest.mark.parametrize("bench", ["simulator", *LOCKING, "usb"], indirect=True)
locking_cameras = pytest.mark.parametrize("bench", LOCKING, indirect=True)
one_of_each = pytest.mark.parametrize("bench", ["pi 5", "usb MJPG"], indirect=True)


def colour(shot):
    return shot.pixels[:, : WIDTH // 2].mean(axis=(0, 1)).argmax()


@every_camera
def test_frames_are_fresh_rgb_and_the_callers_to_keep(bench):
    with opened(bench.make()) as camera:
        shots = []
        for bench.scene in SCENES:
            shots.append(camera.grab())
    assert [colour(shot) for shot in shots] == [0, 1, 2, 0]
    assert {(s.pixels.shape, s.pixels.dtype.name) for s in shots} == {((HEIGHT, WIDTH, 3), "uint8")}
    assert all(shot.source and shot.pixels.flags.writeable for shot in shots)


@every_camera
def test_following_gives_no_frame_twice_and_says_when_each_was_exposed(bench):
    with opened(camera := bench.make()):
        shots = [camera.follow() for _ in SCENES]
    assert all(a.pixels is not b.pixels for a, b in pairwise(shots))
    if camera.free_running:
        assert all(a.at_s < b.at_s for a, b in pairwise(shots))
        assert shots[0].exposure_s == pytest.approx(camera.exposure.time_us / 1e6, abs=2e-5)


@every_camera
def test_a_camera_goes_on_after_being_reopened(bench):
    (camera := bench.make()).close()
    with opened(camera):
        bench.scene = SCENES[0]
        first, exposure = camera.grab(), camera.exposure
    camera.close()
    bench.scene = SCENES[1]
    with opened(camera):
        assert (colour(first), colour(camera.grab()), camera.exposure) == (0, 1, exposure)


@locking_cameras
@pytest.mark.parametrize("brightness", [0.02, 0.3, 4])
def test_glass_comes_out_white_and_unclipped_at_the_shortest_exposure(bench, brightness):
    bench.lamp.brightness = brightness
    with opened(bench.make()) as camera:
        glass = glass_in(camera.grab().pixels)
    # A USB camera's shortest exposures are few and far apart.
    assert GLASS_LEVEL - (60 if brightness == 4 else 8) < glass.min() < GLASS_LEVEL + 6
    assert np.ptp(glass) < 8
    assert (camera.exposure.time_us <= 1000, camera.exposure.locked) == (brightness > 0.1, True)


@locking_cameras
def test_a_lock_holds_whatever_comes_into_view_and_in_another_program(bench):
    with opened(bench.make()) as first:
        level = glass_in(first.grab().pixels)
    bench.scene = SCENES[0] // 2
    bench.scene[:, -16:] = GLASS[:, -16:]
    with opened(bench.make(first.exposure)) as second:
        assert glass_in(second.grab().pixels) == pytest.approx(level, abs=2)


@one_of_each
def test_a_camera_is_matched_to_an_empty_field_that_came_from_files(bench):
    with opened(bench.make(ExposureAim(0, 1, 1, 1, white=(205, 195, 186)))) as camera:
        assert glass_in(camera.grab().pixels) == pytest.approx((205, 195, 186), abs=6)


@one_of_each
@pytest.mark.parametrize(("hz", "time_us"), [(100, 10_000), (120, 8333), (500, 2000)])
def test_a_dim_lamp_that_flickers_gets_a_whole_flash_in_each_row(bench, hz, time_us):
    bench.lamp.brightness, bench.lamp.flicker_hz, bench.lamp.flicker_depth = 0.06, hz, 0.5
    bench.lamp.brightness *= 3 if hz == 500 else 1
    with opened(bench.make()) as camera:
        assert banding([camera.grab().pixels for _ in range(6)]) < 0.03
    assert camera.exposure.against_flicker
    assert camera.exposure.time_us == pytest.approx(time_us, abs=50)


@one_of_each
def test_an_exposure_is_refused_by_any_other_camera(bench):
    model = bench.make().model()
    for other, words in (
        (None, "before an update"),
        (replace(model, tuning="older"), "before an update"),
        (replace(model, sensor="imx219"), "calibrated with imx219 on"),
        (replace(model, board="a Pi 4 or older"), "on a Pi 4 or older, and the camera is now"),
    ):
        with pytest.raises(CameraError, match=f"{words}.*calibrate it again"):
            bench.make(Exposure(9000, 1.0, 2.0, 1.5, other)).open()


@given(st.floats(0.005, 10), st.floats(0.3, 1), st.sampled_from([1.0, 8.0]))
def test_the_level_is_found_under_any_lamp_and_tone_curve(brightness, power, most_gain):
    def level(setting):
        return min(255, 255 * (brightness * setting.light / 1000) ** power)

    def look(setting, count):
        return [np.full((8, 8, 3), round(level(setting)), np.uint8)]

    found = exposing.find_level(look, Limits(30, 10**6, 1.0, most_gain), np.full(3, 215.0), None)
    assert abs(level(found) - 215) < 8 or (found.time_us == 66_000 and level(found) < 215)
    assert found.time_us <= 1000 or found.gain >= min(4, most_gain)
