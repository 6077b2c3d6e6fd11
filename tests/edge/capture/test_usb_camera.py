"""What only a USB camera has to do."""

from dataclasses import replace

import numpy as np
import pytest

from edge.base.errors import CameraError
from edge.capture.source import opened
from edge.capture.usb_camera import UsbCamera, best_mode
from edge.capture.v4l2 import Mode, usb_devices
from edge.imaging.brightness import glass_in
from edge.imaging.calibration import WHITE, FlatField, calibrate
from tests.support.uvc_stand_in import AUTO_EXPOSURE, BRIGHTNESS, EXPOSURE, TEMPERATURE, Webcam

SIZE = WIDTH, HEIGHT = (128, 96)
GLASS = (np.linspace(200, 240, WIDTH)[:, None] * np.ones((HEIGHT, 1, 3))).astype(np.uint8)


@pytest.fixture
def webcam(usb):
    webcam = usb.plug(Webcam(lambda: webcam.view, SIZE))
    webcam.view = GLASS
    return webcam


def camera_for(exposure=None, **options):
    device = usb_devices()[0]
    return UsbCamera(exposure, device.key, device.name, **options)


def test_it_is_found_again_after_a_replug_and_locked_as_before(usb, webcam):
    with opened(camera := camera_for()):
        before = glass_in(camera.grab().pixels)
        usb.unplug(webcam)
        with pytest.raises(CameraError, match="stopped answering"):
            camera.grab()
        # It has the same chip, and takes the place in the list.
        laptops = usb.plug(Webcam(None, SIZE, built_in=True))
        with pytest.raises(CameraError, match="not plugged in"):
            camera.open()
        usb.plug(webcam)
        camera.open()
        assert glass_in(camera.grab().pixels) == pytest.approx(before, abs=1)
    assert (laptops.frames, webcam.user) == (0, None)


def test_of_two_that_cannot_be_told_apart_neither_is_used(usb, webcam):
    usb.plug(Webcam(None, SIZE))
    with pytest.raises(CameraError, match="Two cameras are called"):
        camera_for().open()


def test_one_that_hangs_is_given_up_and_one_in_use_is_not_taken(webcam):
    with opened(first := camera_for()):
        with pytest.raises(CameraError, match="any other program"), opened(camera_for()):
            pass
        assert first.model().tuning == "MJPG 128×96"
        assert first.grab()
    with opened(camera := camera_for(first.exposure, timeout_s=0.5)):
        webcam.answers.clear()
        with pytest.raises(CameraError, match="stopped answering"):
            camera.grab()
    webcam.answers.set()


@pytest.mark.parametrize("format", ["MJPG", "YUYV"])
def test_a_frame_that_is_cut_short_is_passed_over(webcam, format):
    webcam.modes = {format: webcam.modes["MJPG"]}
    with opened(camera_for()) as camera:
        whole, webcam.cut_short = camera.grab().pixels, 30
        assert np.array_equal(camera.grab().pixels, whole)
        assert webcam.cut_short == 0


def test_what_another_program_has_set_is_undone(webcam):
    webcam.values[BRIGHTNESS] = 40
    with opened(camera_for()):
        assert webcam.values[BRIGHTNESS] == 0


def test_a_lock_that_does_not_read_back_is_refused(webcam):
    with opened(camera_for()) as first:
        webcam.ranges[EXPOSURE] = (100, 5000, 1, 157)
    with pytest.raises(CameraError, match="does not keep"), opened(camera_for(first.exposure)):
        pass


@pytest.mark.parametrize("fault", ["deaf", AUTO_EXPOSURE, TEMPERATURE])
def test_with_no_lock_each_frames_own_glass_is_brought_to_white(webcam, fault):
    webcam.deaf = fault == "deaf"
    webcam.ranges.pop(fault, None)
    with opened(camera_for()) as camera:
        calibration = calibrate("40x", [camera.grab().pixels], 0.25, exposure=camera.exposure)
        # Cells cover all but the dimmest edge of the field.
        webcam.view = np.hstack([GLASS[:, :32], GLASS[:, 32:] * (0.9, 0.75, 0.8)]).astype("u1")
        raw = camera.grab().pixels

    def off_white(calibration):
        return abs(FlatField(calibration).correct(raw)[:, 4:24].mean(axis=(0, 1)) - WHITE).max()

    assert off_white(calibration) < 4 < 10 < off_white(replace(calibration, exposure=None))
    assert not FlatField(calibration).too_bright(raw)


def test_one_with_no_usable_format_is_refused_without_being_started(webcam):
    webcam.modes = {"H264": webcam.modes["MJPG"]}
    with pytest.raises(CameraError, match="neither MJPEG nor YUYV"):
        camera_for().model()


@pytest.mark.parametrize(
    "modes",
    [
        ["MJPG 1920 1080 30", "MJPG 1920 1080 60", "MJPG 2592 1944 30", "YUYV 1920 1080 5"],
        ["MJPG 1920 1080 30", "MJPG 2048 1536 15", "YUYV 640 480 30"],
        ["YUYV 1280 960 7", "YUYV 640 480 30"],
        ["YUYV 1280 720 30", "MJPG 1280 720 30"],
        ["MJPG 2592 1944 15", "MJPG 3264 2448 15"],
    ],
)
def test_the_first_of_these_modes_is_the_best(modes):
    modes = [Mode(name, *map(int, numbers)) for name, *numbers in map(str.split, modes)]
    assert best_mode(modes[::-1]) == best_mode(modes) == modes[0]
