import sys

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageFilter

from edge.base.errors import CallError
from edge.base.faults import FrameFault
from edge.capture.simulator import Fault, Pose, SimulatedRig
from edge.cli.main import main
from edge.imaging.calibration import WHITE, FlatField, calibrate
from edge.imaging.micrometer import measure_scale
from edge.imaging.synthetic import UM_PER_PX, draw_micrometer
from edge.station.station import Station
from tests.support.picamera2_stand_in import Hardware
from tests.support.stores import open_store

SIZE = (800, 640)


def photograph(slide, fault=None):
    return SimulatedRig(slide, UM_PER_PX, [], SIZE).photograph(Pose(0, 0, fault))


@pytest.fixture(scope="module")
def shots(smears):
    return {
        "empty": photograph(smears[0].pixels, Fault.NO_SLIDE),
        "smear": photograph(smears[0].pixels),
        "ruling": photograph(draw_micrometer(*SIZE, UM_PER_PX)),
    }


@pytest.fixture
def files(tmp_path, monkeypatch, shots):
    monkeypatch.chdir(tmp_path)
    for name, pixels in shots.items():
        Image.fromarray(pixels).save(f"{name}.bmp")


def test_the_empty_field_takes_out_shading_and_colour(shots, smears):
    corrected = FlatField(calibrate("40x", [shots["empty"]], UM_PER_PX)).correct(shots["smear"])
    truth = smears[0].pixels * (WHITE / 247)
    assert abs(corrected - truth).mean() < 3 < 30 < abs(shots["smear"] - truth).mean()


@given(st.integers(1, 70), st.integers(1, 70))
def test_an_empty_field_of_any_size_is_corrected_to_white(width, height):
    empty = np.full((height, width, 3), (200, 180, 150), np.uint8)
    corrected = FlatField(calibrate("40x", [empty], UM_PER_PX)).correct(empty)
    assert np.array_equal(corrected, np.full_like(empty, WHITE))


@pytest.mark.parametrize(
    ("shot", "gain", "words"),
    [("smear", 1, "not empty"), ("empty", 0.2, "too dark"), ("empty", 1.5, "overexposed")],
)
def test_a_poor_empty_field_is_refused(shots, shot, gain, words):
    with pytest.raises(CallError, match=words):
        calibrate("40x", [(shots[shot] * float(gain)).clip(0, 255).astype(np.uint8)], UM_PER_PX)


@pytest.mark.parametrize(
    ("um_per_px", "degrees", "blur_px"),
    [(0.12, 0, 0), (0.228, 3, 3), (0.25, 90, 0), (0.4, 37, 1), (0.9, -12, 0)],
)
def test_a_micrometer_gives_the_scale_at_any_angle(um_per_px, degrees, blur_px):
    ruling = Image.fromarray(draw_micrometer(*SIZE, um_per_px, degrees))
    blurred = np.asarray(ruling.filter(ImageFilter.GaussianBlur(blur_px)))
    assert measure_scale(photograph(blurred)) == pytest.approx(um_per_px, rel=0.005)


@pytest.mark.parametrize("shot", ["empty", "smear"])
def test_no_scale_is_read_from_what_is_no_micrometer(shots, shot):
    with pytest.raises(CallError, match="No evenly spaced"):
        measure_scale(shots[shot])


def test_a_slide_keeps_the_calibration_that_it_was_scanned_with(edge_screen, files, data_folder):
    assert (
        edge_screen("calibrate", "--empty", "empty.bmp", "--micrometer", "ruling.bmp").status == 0
    )
    assert edge_screen("run", "smear.bmp", "--slide", "S0").status == 2
    frame, _ = edge_screen(
        "run", "smear.bmp", "--slide", "S1", "--objective", "40x", "--json"
    ).lines
    edge_screen("calibrate", "--empty", "empty.bmp", "--um-per-px", 0.3)
    edge_screen("calibrate", "--empty", "empty.bmp", "--um-per-px", 0.6, "--objective", "20x")
    assert frame["cells"]
    assert len(edge_screen("calibrate", "--list").out.splitlines()) == 3
    with open_store(data_folder) as db:
        assert db.slides.setup(db.slides.id_of("S1")).calibration.um_per_px == pytest.approx(
            UM_PER_PX, rel=0.005
        )
        assert Station(db.folder).calibrating.find("40x").um_per_px == 0.3
        with pytest.raises(CallError, match="20x, 40x"):
            Station(db.folder).calibrating.find(None)


def test_frames_that_the_calibration_does_not_fit_add_no_cells(edge_screen, files, shots):
    edge_screen("calibrate", "--empty", "empty.bmp", "--um-per-px", UM_PER_PX)
    Image.fromarray(shots["smear"][::2, ::2]).save("half.bmp")
    Image.fromarray(shots["smear"]).point(lambda level: min(255, level * 1.4)).save("glare.bmp")
    result = edge_screen("run", "half.bmp", "glare.bmp", "--slide=S", "--objective=40x", "--json")
    half, glare, slide = result.lines
    assert (half["status"], glare["reason"]) == ("unreadable", FrameFault.TOO_BRIGHT.advice)
    assert (result.status, slide["cell_count"], slide["outcome"]) == (1, 0, "incomplete")


def test_the_camera_is_calibrated_in_two_steps(monkeypatch, shots, data_folder):
    hardware = Hardware(lambda: shots["empty" if len(hardware.cameras) < 2 else "ruling"], SIZE)
    monkeypatch.setitem(sys.modules, "picamera2", hardware.module())
    result = CliRunner().invoke(main, ["calibrate"], input="\n\n", catch_exceptions=False)
    assert "200 × 160 µm" in result.stdout
    with open_store(data_folder) as db:
        made = Station(db.folder).calibrating.find(None)
    camera = made.exposure.camera
    assert (made.scale_from, camera.board, camera.sensor) == ("micrometer", "a Pi 5", "imx477")
    assert "lamp allows" not in result.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["--um-per-px", "250"],
        ["--micrometer", "smear.bmp"],
        ["--micrometer", "ruling.bmp", "--division-um", "1000"],
        ["--micrometer", "ruling.bmp", "--um-per-px", "0.25"],
    ],
)
def test_a_bad_calibration_gets_one_sentence_and_stores_nothing(edge_screen, files, arguments):
    result = edge_screen("calibrate", "--empty", "empty.bmp", *arguments)
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert "No objective" in edge_screen("calibrate", "--list").out
