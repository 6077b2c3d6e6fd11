"""A slide goes on after its objective is calibrated again, removed or brought back."""

from dataclasses import replace
from itertools import count

import numpy as np
import pytest
from PIL import Image

from edge import CallError, ImageError, Station
from edge.base.faults import FrameFault
from edge.capture import simulator
from edge.capture.practice import PracticeRig
from edge.capture.rigs import CameraRig
from edge.capture.simulator import Fault, Pose, SimulatedRig, by_hand
from edge.imaging.scaling import rescale
from edge.imaging.synthetic import UM_PER_PX, draw_smear
from edge.rules.corrections import Change
from edge.station.calibrating import EmptyField, Scale

SMEAR = draw_smear(1200, 480, seed=5).pixels


class Bench(CameraRig):
    """`zoom` is how much finer its camera's pixels are than at first."""

    zoom, stops = 1.0, ()

    def probe(self):
        return ("simulator",)

    def on_smear(self, barcode=None, exposure=None):
        size, stops = (round(600 * self.zoom), round(480 * self.zoom)), self.stops
        poses = by_hand(Pose(x * self.zoom, 0) for x in stops)
        return SimulatedRig(rescale(SMEAR, self.zoom), UM_PER_PX / self.zoom, poses, size)


@pytest.fixture
def station(data_folder):
    return Station(data_folder, rig=Bench())


@pytest.fixture
def calibrate(station):
    days = count(10)

    def calibrate(um_per_px=None):
        made = station.microscope.rig.on_smear().calibration()
        empty = EmptyField(replace(made, made_at=f"2031-01-{next(days)}T00:00:00Z"))
        station.calibrating.save("40x", empty, Scale(um_per_px or made.um_per_px), again=True)

    return calibrate


def sweep(station, *stops, barcode="A", finish=False, **options):
    station.microscope.rig.stops, frames = stops, []

    def on_frame(frame):
        frames.append(frame)
        if len(frames) == len(stops) and not finish:
            running.stop()

    with station.scanning.sweep(barcode, **options) as running:
        running.identify(barcode)
        running.run(on_frame)
    return frames


def changes(station):
    history = station.review.stored("A").history
    return [(c.change, c.before[8:10], c.after[8:10]) for c in history.corrections]


def test_a_slide_goes_on_under_a_new_lamp_on_record(station, calibrate, monkeypatch, tmp_path):
    with monkeypatch.context() as old_lamp:
        old_lamp.setattr(simulator, "LAMP", (0.6, 0.58, 0.52))
        calibrate()
        sweep(station, 0)
    assert sweep(station, 600, resume=True)[0].fault is FrameFault.TOO_BRIGHT
    calibrate(UM_PER_PX * 1.02)
    assert sweep(station, 0, resume=True)[0].status == "duplicate"

    station.calibrating.remove("40x")
    new_card = Station(tmp_path / "new", rig=Bench())
    new_card.safekeeping.restore(station.safekeeping.back_up(tmp_path).folder, same_rig=True)
    with pytest.raises(CallError, match="needs objective 40x"):
        sweep(new_card, 600, resume=True)
    assert sweep(station, 600, resume=True, finish=True)[0].status == "screened"
    assert (station.review.slide("A").complete, station.review.slide("A").gaps) == (True, {})
    laptop = Station(tmp_path / "laptop")
    with station.transfer.export("slides", tmp_path).open("rb") as parcel:
        laptop.transfer.take_in(parcel)
    for each in (station, new_card, laptop):
        assert changes(each) == [(Change.RECALIBRATE, "10", "11")]


@pytest.mark.parametrize("zoom", [0.8, 1.5])
def test_a_slide_goes_on_with_another_camera_and_counts_no_cell_twice(station, calibrate, zoom):
    calibrate()
    sweep(station, 0, 300, barcode="unbroken", finish=True)
    sweep(station, 0)
    station.microscope.rig.zoom = zoom
    with pytest.raises(ImageError, match="calibrate again"):
        sweep(station, 300, resume=True)
    calibrate()
    sweep(station, 300, resume=True, finish=True)
    slide, unbroken = map(station.review.slide, ("A", "unbroken"))
    assert slide.area_mm2 == pytest.approx(unbroken.area_mm2, rel=0.02)
    assert slide.cell_count == pytest.approx(unbroken.cell_count, abs=1)


def test_another_scale_on_the_same_camera_is_refused_until_the_first_is_back(station, calibrate):
    calibrate()
    sweep(station, 0)
    calibrate(0.5)
    with pytest.raises(CallError, match=r"begun at 0\.25 .* now calibrated at 0\.5"):
        sweep(station, 600, resume=True)
    station.calibrating.bring_back("40x")
    assert sweep(station, 600, resume=True)[0].status == "screened"
    assert changes(station) == []


def test_a_slide_outlives_its_objective(station, calibrate):
    calibrate()
    sweep(station, 0)
    station.calibrating.remove("40x")
    assert sweep(station, 600, resume=True)[0].status == "screened"
    with pytest.raises(CallError, match="No objective is calibrated"):
        sweep(station, 0, barcode="B")


def test_a_file_that_did_not_fit_is_read_once_its_objective_is_calibrated_again(
    station, calibrate, tmp_path
):
    calibrate()
    rig, files = station.microscope.rig, [tmp_path / "a.png", tmp_path / "b.png"]
    for path, rig.zoom, x in zip(files, (1.0, 1.5), (0, 900), strict=True):
        Image.fromarray(rig.on_smear().photograph(Pose(x, 0))).save(path)
    assert station.scanning.scan("A", files, objective="40x").unread_count == 1
    calibrate()
    assert station.scanning.scan("A", files, objective="40x").complete


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"specimen": "liquid-based"}, "begun as conventional, not as liquid-based:"),
        ({"um_per_px": 0.25}, "begun with objective 40x, not with a typed scale:"),
        ({"um_per_px": 0.3}, "at 0.25 µm per pixel, not at 0.3 µm per pixel:"),
    ],
)
def test_a_refused_resume_names_what_differs(station, calibrate, options, said):
    calibrate()
    sweep(station, 0)
    with pytest.raises(CallError, match=said):
        sweep(station, 600, resume=True, **options)
    with pytest.raises(CallError, match="begun from the camera, not from the simulated rig:"):
        Station(station.data_folder, rig=PracticeRig(0)).scanning.resume("A")


def test_the_command_asks_a_person_before_replacing_and_can_undo(
    station, edge_screen, tmp_path, monkeypatch
):
    def calibrate(um_per_px, *options):
        return edge_screen("calibrate", "--empty", empty, "--um-per-px", um_per_px, *options).status

    def scales():
        return [each.um_per_px for each in station.calibrating.calibrations()]

    glass = Bench().on_smear().photograph(Pose(0, 0, Fault.NO_SLIDE))
    Image.fromarray(np.asarray(glass)).save(empty := tmp_path / "empty.png")
    assert (calibrate(0.25), calibrate(0.3), scales()) == (0, 0, [0.3])
    monkeypatch.setattr("edge.cli.commands.calibrate._someone_is_there", lambda: True)
    assert (calibrate(0.4) != 0, scales()) == (True, [0.3])
    assert (calibrate(0.4, "--replace"), scales()) == (0, [0.4])
    for option, left in (("--bring-back", [0.3]), ("--remove", []), ("--bring-back", [0.3])):
        assert (edge_screen("calibrate", option, "40x").status, scales()) == (0, left)
        assert edge_screen("calibrate", option, "10x").status == 2
    assert edge_screen("verify").status == 0
