"""What only the Raspberry Pi's camera has to do."""

import json
import shutil
import sys
import threading

import numpy as np
import pytest

from edge import CallError, Station
from edge.base.errors import CameraError
from edge.capture import pi_tuning
from edge.capture.picamera import PiCamera, ribbon_cameras
from edge.capture.source import opened
from edge.imaging.calibration import WHITE, FlatField
from tests.support import libcamera_stand_in as libcamera
from tests.support.picamera2_stand_in import Hardware, Picamera2

SIZE = WIDTH, HEIGHT = (160, 120)
GLASS = np.full((HEIGHT, WIDTH, 3), 240, np.uint8)


@pytest.fixture
def attach(monkeypatch):
    def attach(board=5, sensor="imx477"):
        hardware = Hardware(lambda: hardware.view, SIZE, board, sensor)
        hardware.view = GLASS
        monkeypatch.setitem(sys.modules, "picamera2", hardware.module())
        return hardware

    return attach


@pytest.fixture
def hardware(attach):
    return attach()


@pytest.mark.parametrize("board", [4, 5])
@pytest.mark.parametrize("sensor", ["imx477", "imx219"])
def test_a_calibrated_frame_is_the_scene_whatever_else_is_or_was_in_view(attach, board, sensor):
    hardware, station = attach(board, sensor), Station()
    calibration = station.calibrating.take_empty_field().draft
    smear = GLASS.copy()
    smear[10:50, 10:60], smear[70:110, 90:150] = (200, 212, 220), (90, 80, 120)
    with opened(station.microscope.rig.on_smear("S1", calibration.exposure)) as camera:
        camera.grab()
        hardware.view = smear
        corrected = FlatField(calibration).correct(camera.grab().pixels).astype(float)
    matrix = np.reshape(libcamera.MATRIX, (3, 3))
    truth = WHITE * ((smear / 240) ** 2.2 @ matrix.T).clip(0) ** (1 / 2.2)
    assert abs(corrected - truth).max() < 4


@pytest.mark.parametrize("board", [4, 5])
def test_a_brighter_lamp_is_noticed_before_it_washes_cytoplasm_out(attach, board):
    hardware, station = attach(board), Station()
    calibration = station.calibrating.take_empty_field().draft
    hardware.lamp.brightness = 1.45
    with opened(station.microscope.rig.on_smear("S1", calibration.exposure)) as camera:
        assert FlatField(calibration).too_bright(camera.grab().pixels)
        hardware.lamp.brightness, hardware.lamp.colour = 1, (0.75, 1.0, 0.45)
        assert FlatField(calibration).too_bright(camera.grab().pixels)


@pytest.mark.parametrize(
    ("lamp", "words"),
    [
        ({"brightness": 100}, "overexposed: turn the lamp down"),
        ({"brightness": 0}, "too dark"),
        ({"flicker_hz": 120}, "The light flickers"),
    ],
)
def test_a_lamp_that_no_exposure_suits_is_refused(hardware, lamp, words):
    vars(hardware.lamp).update(lamp)
    with pytest.raises(CallError, match=words):
        Station().calibrating.take_empty_field()


def test_the_camera_is_configured_once_and_gives_31_frames_a_second(hardware):
    with opened(PiCamera()) as camera:
        first, second = camera.follow(), camera.follow()
    (device,) = hardware.cameras
    assert (second.at_s - first.at_s, first.readout_s) == pytest.approx((1 / 31, 0.025), rel=0.01)
    assert (len(device.configurations), device.held_requests, device.is_open) == (1, 0, False)


def test_a_global_shutter_has_no_skew(attach):
    attach(sensor="imx296")
    with opened(PiCamera()) as camera:
        assert camera.follow().readout_s == 0


@pytest.mark.parametrize("control", ["ExposureTime", "ColourGains"])
def test_a_control_that_is_dropped_in_silence_is_noticed(hardware, control):
    hardware.dropped = {control}
    with pytest.raises(CameraError, match="does not keep"), opened(PiCamera()):
        pass


def test_a_frame_is_refused_once_the_lock_has_slipped(hardware):
    with opened(PiCamera()) as camera:
        hardware.cameras[0].controls["AnalogueGain"] = 8.0
        with pytest.raises(CameraError, match="does not keep"):
            camera.follow()


def test_the_stock_tuning_is_noticed_if_something_listed_the_cameras_first(hardware):
    sys.modules["picamera2"].Picamera2.global_camera_info()
    with pytest.raises(CameraError, match="stock tuning"), opened(PiCamera()):
        pass


def test_a_tuning_is_named_for_what_changes_the_picture(attach, tmp_path, monkeypatch):
    def name_after_update(**changes):
        attach()
        tuning = libcamera.stock_tuning("pisp", "imx477")
        tuning["algorithms"].append({f"rpi.{name}": value for name, value in changes.items()})
        (folder := tmp_path / "rpi/pisp").mkdir(parents=True, exist_ok=True)
        (folder / "imx477.json").write_text(json.dumps(tuning))
        (folder / "broken.json").write_text("{")
        monkeypatch.setenv(libcamera.SEARCH_PATH, str(tmp_path))
        shutil.rmtree(pi_tuning._own_folder().name, ignore_errors=True)
        return PiCamera().model().tuning

    darker = name_after_update(black_level={"black_level": 4200})
    assert darker != name_after_update(agc={"speed": 0.1}) == name_after_update()


@pytest.mark.parametrize(
    ("sensor", "size"),
    [((4056, 3040), (2028, 1520)), ((1456, 1088), (1456, 1088)), ((9248, 6944), (2312, 1736))],
)
def test_a_large_sensor_is_binned_and_keeps_its_field_of_view(hardware, sensor, size):
    hardware.size = sensor
    with opened(PiCamera()):
        assert hardware.cameras[0].configurations[0]["main"]["size"] == size


def test_a_hung_camera_times_out_and_reopens_with_the_same_exposure(hardware):
    with opened(PiCamera()) as camera:
        before, hardware.view = camera.grab(), None
        with pytest.raises(CameraError, match="stopped answering"):
            camera.grab()
        hardware.view = GLASS // 2
        camera.open()
        assert camera.grab().pixels.mean() == pytest.approx(before.pixels.mean() / 2, abs=1)


def test_a_camera_that_will_not_stop_is_left_behind(hardware):
    hardware.stop_hangs = threading.Event()
    camera = PiCamera(timeout_s=0.01)
    camera.open()
    with pytest.raises(CameraError, match="cannot be started"):
        camera.open()
    hardware.stop_hangs.set()


def test_listing_leaves_usb_cameras_out_and_does_not_disturb_one_in_use(hardware):
    hardware.webcam = True
    with opened(PiCamera()):
        assert ribbon_cameras() == {"imx477": 0}
    assert len(hardware.cameras) == 1


@pytest.mark.parametrize("missing", ["ribbon cable", "python3-picamera2"])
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
