"""From a camera that is plugged in to a scan, with the doctor's word on it at each step."""

import json
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from edge import CallError, Station
from edge.base.errors import CameraError
from edge.base.locks import camera_lock
from edge.base.records import Origin
from edge.capture.rigs import CameraRig
from edge.cli.main import main
from edge.imaging.calibration import CameraModel, Exposure, calibrate
from edge.imaging.synthetic import UM_PER_PX, draw_smear
from edge.scanning.recalibration import can_follow
from edge.station.calibrating import EmptyField, Scale
from edge.station.scan_requests import ScanRequest, plan_scan
from edge.store.calibrations import calibration_values
from edge.upkeep.doctor.microscope import check_calibration, check_camera
from tests.support.picamera2_stand_in import Hardware
from tests.support.stores import open_store
from tests.support.uvc_stand_in import TEMPERATURE, Webcam

SIZE = (128, 96)
GLASS = np.full((96, 128, 3), 240, np.uint8)
RELEASED = calibrate("40x", [GLASS], UM_PER_PX, exposure=Exposure(9000, 1.0, 2.0, 1.5))


@pytest.fixture
def laptop(usb):
    """Its own webcam, and then the microscope's camera."""
    return usb.plug(Webcam(None, SIZE, "Lid", built_in=True)), usb.plug(Webcam(lambda: GLASS, SIZE))


@pytest.fixture
def pi(monkeypatch):
    hardware = Hardware(lambda: GLASS, SIZE)
    monkeypatch.setitem(sys.modules, "picamera2", hardware.module())
    return hardware


def calibrate_by_command(typed="\n"):
    return CliRunner().invoke(
        main, ["calibrate", "--um-per-px", "0.25"], typed, catch_exceptions=False
    )


def findings(data_folder):
    with open_store(data_folder) as db:
        return check_camera(Station().microscope.rig, data_folder), check_calibration(db)


def test_no_usb_camera_is_started_until_it_is_chosen(laptop, usb, edge_screen, data_folder):
    lid, eyepiece = laptop
    assert "never used unasked" in findings(data_folder)[0].remedy
    assert "--list-cameras" in calibrate_by_command().stderr
    assert edge_screen("run", "camera", "--slide", "S1", "--um-per-px", 0.25).status == 1
    with pytest.raises(CameraError, match="never used unasked"):
        Station().microscope.look(at_micrometer=False)
    listed = edge_screen("calibrate", "--list-cameras").out.splitlines()
    assert ("Eyepiece" in listed[1], "may face people" in listed[2]) == (True, True)
    assert [edge_screen("calibrate", "--camera", n).status for n in (3, "x", 1)] == [2, 2, 0]
    assert (lid.frames, eyepiece.frames) == (0, 0)

    assert calibrate_by_command().exit_code == 0
    assert [finding.level for finding in findings(data_folder)] == ["ok", "ok"]
    usb.unplug(eyepiece)
    assert findings(data_folder)[0].remedy in calibrate_by_command().stderr
    usb.plug(eyepiece)
    edge_screen("calibrate", "--camera", 0)
    assert (findings(data_folder)[0].level, lid.frames) == ("warning", 0)


def test_a_terminal_is_asked_which_and_told_what_the_camera_lacks(laptop, monkeypatch):
    monkeypatch.setattr("edge.cli.commands.calibrate._someone_is_there", lambda: True)
    laptop[1].lamp.brightness = 0.02
    del laptop[1].ranges[TEMPERATURE]
    result = calibrate_by_command("1\n\n")
    assert (result.exit_code, laptop[0].frames) == (0, 0)
    assert "A brighter lamp allows a faster sweep" in result.stderr
    assert "cannot lock" in result.stderr


def test_a_camera_is_chosen_on_the_page_and_not_during_a_scan(laptop, visit, data_folder):
    visitor = visit(rig=CameraRig())
    assert "Which camera is on the microscope?" in visitor.get("/calibrate").text
    eyepiece = Station().calibrating.cameras.attached()[0]
    assert "not attached" in visitor.post("/calibrate/camera", camera="gone").text
    with camera_lock(data_folder):
        assert "in use" in visitor.post("/calibrate/camera", camera=eyepiece.key).text
    visitor.post("/calibrate/camera", camera=eyepiece.key)
    assert "Stop using" in visitor.get("/calibrate").text
    assert Station().microscope.rig.probe() == (eyepiece.name,)


def test_a_ribbon_camera_needs_no_choosing_and_a_usb_one_can_take_its_place(
    pi, laptop, edge_screen, data_folder
):
    assert calibrate_by_command().exit_code == 0
    edge_screen("calibrate", "--camera", 2)
    refused = edge_screen("run", "camera", "--slide", "S1")
    assert "calibrated with imx477 on a Pi 5, and the camera is now Eyepiece" in refused.err
    assert findings(data_folder)[1].remedy in refused.err
    assert edge_screen("list", "--json").lines == []
    (data_folder / "camera.json").write_text("{")
    assert [finding.level for finding in findings(data_folder)] == ["ok", "ok"]


def test_bands_that_stand_still_are_not_taken_for_shading(laptop):
    cameras = (station := Station()).calibrating.cameras
    cameras.choose(cameras.attached()[0].key)
    laptop[1].scene, laptop[1].modes = lambda: GLASS, {"MJPG": {(64, 720): (30,)}}
    laptop[1].lamp.flicker_hz, laptop[1].lamp.flicker_depth = 120, 0.2
    with pytest.raises(CallError, match="The light flickers"):
        station.calibrating.take_empty_field()


def test_the_live_picture_follows_a_lamp_that_is_switched_on(pi):
    pi.lamp.brightness = 0
    with Station() as station:
        assert station.microscope.look(at_micrometer=False).max() == 0
        pi.lamp.brightness = 1
        for _ in range(500):
            if 200 < station.microscope.look(at_micrometer=False).mean() < 230:
                return
            time.sleep(0.02)
    pytest.fail("It stayed dark or clipped.")


def test_a_released_calibration_is_stored_as_it_was():
    settings = json.loads(calibration_values(RELEASED)["settings"])["exposure"]
    assert settings == {"time_us": 9000, "analogue_gain": 1.0, "red_gain": 2.0, "blue_gain": 1.5}


def test_a_slide_begun_with_a_released_calibration_goes_on_after_a_new_one(
    pi, data_folder, tmp_path
):
    smear = draw_smear(480, 400, seed=5).pixels
    pi.scene, pi.size = lambda: np.full_like(smear, 247), (480, 400)
    old = replace(calibrate("40x", [smear * 0 + 215], UM_PER_PX), made_at="2026-01-01T00:00:00Z")
    old = replace(old, exposure=RELEASED.exposure)
    calibrating = (station := Station()).calibrating
    calibrating.save("40x", EmptyField(old), Scale(UM_PER_PX))
    plan = plan_scan(station._store, calibrating, ScanRequest("A"), Origin.CAMERA, with_camera=True)
    with plan.open(station.models.bundle, 1):
        pass
    with pytest.raises(CameraError, match=r"before an update.*calibrate it again"):
        station.scanning.resume("A")
    assert "40x" in findings(data_folder)[1].detail

    new = calibrating.save("40x", calibrating.take_empty_field(), Scale(UM_PER_PX), again=True)
    pi.scene, frames = lambda: smear, []
    with station.scanning.sweep("A", resume=True) as sweep:
        sweep.identify("A")
        sweep.run(lambda frame: (frames.append(frame), sweep.stop()))
    assert (frames[0].status, bool(frames[0].cells)) == ("screened", True)
    new_card = Station(tmp_path / "new")
    new_card.safekeeping.restore(station.safekeeping.back_up(tmp_path).folder, same_rig=True)
    for each in (station, new_card):
        assert each.scanning.setup(each.review.stored("A").id).calibration == old
        assert each.calibrating.find("40x") == new


def test_another_sensor_with_the_same_frame_size_may_have_another_scale():
    def made_with(sensor, um_per_px):
        exposure = replace(RELEASED.exposure, camera=CameraModel("USB", sensor, "MJPG"))
        return replace(RELEASED, exposure=exposure, um_per_px=um_per_px)

    assert can_follow(made_with("one", 0.25), made_with("other", 0.3))
    assert not can_follow(made_with("one", 0.25), made_with("one", 0.3))
    assert not can_follow(RELEASED, made_with("one", 0.3))
