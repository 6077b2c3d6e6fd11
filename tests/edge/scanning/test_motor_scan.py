import threading
from dataclasses import replace

import numpy as np
import pytest

from edge import Station
from edge.base.errors import StageError
from edge.capture.motions import BLUR_PER_UM, Mounting, SmearHeight
from edge.capture.simulator import Fault
from edge.capture.stages.simulated import SimulatedStage
from edge.capture.stages.stage import Limits
from edge.imaging.jpeg import picture_in
from edge.imaging.synthetic import UM_PER_PX, draw_smear
from edge.rules.outcome import outline_percent
from edge.scanning import advice
from edge.scanning.live.controls import Hold
from edge.scanning.motor import covering, focal_planes, rows
from edge.scanning.motor.focusing import detail
from edge.store.store import Store
from tests.support.bench import VIEW_UM, Bench
from tests.support.firmware.boards import BOARDS, set_up

LIMITS, BACKLASH_UM = Limits(750, 600, 100), (35, 20, 5)
STEEP = SmearHeight(tilt=8 + 5j, uneven_um=1, wave_um=900, height_um=14)


@pytest.fixture(scope="module")
def slides():
    return [draw_smear(1500, 1100, seed, abnormal_share=0.2).pixels for seed in (3, 4)]


@pytest.fixture(autouse=True)
def small_slide(monkeypatch):
    monkeypatch.setattr(rows, "MARGIN_UM", 80)
    monkeypatch.setattr(covering, "SURVEY_UM", 250)
    monkeypatch.setattr(focal_planes, "CELLS", 2)


class Motorised:
    """`mishaps` says what happens once so many frames have been stored."""

    def __init__(self, folder, slide, limits=LIMITS, stage=None):
        self.stage = stage or SimulatedStage(limits, BACKLASH_UM, 0.05, 40)
        middle = (complex(*slide.shape[1::-1]) * UM_PER_PX - VIEW_UM) / 2
        self.mounting, self.fault = Mounting(self.stage, middle, STEEP), None
        self.attended = False
        self.rig = Bench(slide, self._poses, self.stage)
        self.station, self.frames, self.mishaps = Station(folder, rig=self.rig), [], {}

    def _poses(self):
        return (replace(pose, fault=self.fault) for pose in self.mounting.poses(UM_PER_PX))

    def _stored(self, frame):
        self.frames.append(frame)
        self.mishaps.pop(len(self.frames), lambda: None)()

    def _stand_by(self):
        """Nobody is there to give a barcode."""
        if self.sweep.view.hold is Hold.UNIDENTIFIED and not self.attended:
            self.sweep.stop()
        return self.rig.camera.grab()

    def scan(self, **options):
        with self.station.scanning.sweep("S1", motorised=True, **options) as self.sweep:
            self.rig.camera.peek = self._stand_by
            return self.sweep.run(self._stored)

    def stored(self):
        return self.station.review.slide("S1")


@pytest.fixture
def motor(data_folder, slides):
    return Motorised(data_folder, slides[0])


@pytest.fixture(scope="module")
def counts():
    return {}


@pytest.fixture
def undisturbed(counts, slides, tmp_path):
    if not counts:
        counts["motor"] = motor = Motorised(tmp_path / "undisturbed", slides[0])
        motor.scan()
    return counts["motor"]


def assert_whole(slide, undisturbed):
    assert (slide.complete, slide.gaps) == (True, {})
    # Of some 27 picks, a few are leukocytes that are taken in one view and not in another.
    assert slide.cell_count == pytest.approx(undisturbed.stored().cell_count, abs=3)
    assert outline_percent(slide) >= 90


def test_one_button_covers_the_smear_in_focus_and_skips_bare_glass(undisturbed):
    rig, frames, slide = undisturbed.rig, undisturbed.frames, undisturbed.stored()
    off_um = np.array([rig.pose_of(frame).blur_um for frame in frames]) / BLUR_PER_UM
    stained = rig.slide.min(axis=2) < 200
    assert rig.covered(frames)[stained].mean() > 0.99
    assert ({frame.status for frame in frames}, off_um.max() < 1.5) == ({"screened"}, True)
    assert (slide.complete, outline_percent(slide) >= 97) == (True, True)
    assert max(abs(rig.corner_of(frame) - 110 - 80j) for frame in frames) < 400
    assert abs(complex(undisturbed.stage.position.x, undisturbed.stage.position.y)) < 50


def test_its_fields_lie_on_the_map_as_they_do_on_the_glass(undisturbed):
    places = undisturbed.station.review.field_places("S1").values()
    true = np.array([undisturbed.rig.corner_of(frame) for frame in undisturbed.frames])
    found = np.array([complex(place.x_um, place.y_um) for place in places])
    assert abs(found - (true - true[0])).max() < 3


def test_its_most_suspicious_cells_are_taken_at_several_depths(undisturbed):
    store = Store(undisturbed.station.data_folder)
    cells = store.focal_planes.cells(1)
    assert store.frames.ranking(1)[0] in cells
    for cell in cells:
        greys = [np.asarray(picture_in(p.jpeg))[..., 1] for p in store.focal_planes.of_cell(cell)]
        middle = len(greys[2]) // 2
        assert (len(greys), np.argmax([detail(grey) for grey in greys])) == (5, 2)
        assert greys[2][middle - 4 : middle + 4, middle - 4 : middle + 4].mean() < 110


def test_a_patch_that_lies_apart_is_found(data_folder, slides):
    slide = np.full((1100, 4200, 3), 247, np.uint8)
    slide[:, 1500:2700], slide[:, :700] = slides[0][:, :1200], slides[1][:, :700]
    motor = Motorised(data_folder, slide, Limits(1100, 500, 100))
    motor.scan()
    assert motor.rig.covered(motor.frames)[slide.min(axis=2) < 200].mean() > 0.99


def test_a_smear_past_the_limits_is_not_followed_and_has_no_outline(data_folder, slides):
    motor = Motorised(data_folder, slides[0], Limits(200, 600, 100))
    slide = motor.scan()  # The stage refuses any move past its limits.
    assert (slide.finished, slide.smear_mm2) == (True, None)
    assert motor.sweep.view.guidance == advice.OUT_OF_REACH


def jam(motor, on):
    motor.stage.jammed = on


def unplug(motor, on):
    motor.stage.plugged_in = not on


def lamp(motor, on):
    motor.fault = Fault.LAMP_OFF if on else None


@pytest.mark.parametrize("fault", [jam, unplug, lamp])
def test_a_fault_leaves_an_incomplete_slide_that_is_resumed(motor, undisturbed, fault):
    motor.mishaps[6] = lambda: fault(motor, True)
    with pytest.raises(StageError):
        motor.scan()
    assert (motor.stored().finished, motor.stored().gaps, len(motor.frames)) == (False, {}, 6)
    fault(motor, False)
    assert_whole(motor.scan(resume=True), undisturbed)
    assert motor.rig.covered(motor.frames)[motor.rig.slide.min(axis=2) < 200].mean() > 0.99


def test_after_a_power_cut_it_goes_on_with_the_slide_put_back_end_for_end(
    motor, undisturbed, data_folder, slides
):
    def cut():
        raise KeyboardInterrupt

    motor.mishaps[9] = cut
    with pytest.raises(KeyboardInterrupt):
        motor.scan()
    again = Motorised(data_folder, np.ascontiguousarray(slides[0][::-1, ::-1]))
    again.mounting.middle += 60 - 40j
    assert_whole(again.scan(resume=True), undisturbed)
    assert {place.part for place in again.station.review.field_places("S1").values()} == {0}
    assert Store(data_folder).focal_planes.cells(1)


def test_a_stall_over_bare_glass_does_not_pass_for_the_end_of_the_smear(motor):
    def poses():
        for pose in motor.mounting.poses(UM_PER_PX):
            motor.stage.jammed |= bool(motor.frames) and pose.y < -600
            yield pose

    motor.rig.poses = poses
    with pytest.raises(StageError, match="stalled"):
        motor.scan()
    assert not motor.stored().finished


def test_another_slide_is_never_added_whether_swapped_in_or_resumed_on(motor, slides):
    def swap():
        motor.rig.slide = slides[1]
        motor.rig.camera.swap_slide(slides[1])

    motor.mishaps[8] = swap
    with pytest.raises(StageError, match="slide was moved"):
        motor.scan()
    motor.scan(resume=True)
    assert (motor.sweep.view.hold, len(motor.frames)) == (Hold.UNIDENTIFIED, 8)


def test_stop_holds_the_stage_still_and_resume_goes_on_where_it_was(motor, undisturbed):
    def stop():
        def resume():
            motor.sweep.identify("S1")
            still.append(motor.stage.position == at and motor.sweep.view.hold is Hold.PAUSED)
            motor.sweep.resume()

        motor.station.stage.stop()
        at = motor.stage.position
        threading.Timer(0.5, resume).start()

    still, motor.mishaps[7], motor.attended = [], stop, True
    assert_whole(motor.scan(), undisturbed)
    assert still == [True]
    assert len(motor.rig.shown) < len(undisturbed.rig.shown) + 40


def test_a_field_that_will_not_focus_is_tried_again_and_is_then_a_gap(motor):
    def poses():
        for pose in motor.mounting.poses(UM_PER_PX):
            is_there = abs(complex(pose.x, pose.y) * UM_PER_PX - where) < 45
            yield replace(pose, fault=Fault.SHAKE) if is_there and motor.frames else pose

    where, motor.rig.poses = motor.mounting.middle - 112, poses
    slide = motor.scan()
    assert (slide.gap_count, slide.complete, motor.frames[-1].gap) == (1, False, True)
    assert outline_percent(slide) < 100


def test_with_no_smear_it_says_so_and_keeps_no_slide(data_folder):
    motor = Motorised(data_folder, np.full((900, 900, 3), 247, np.uint8))
    with pytest.raises(StageError, match="no smear"):
        motor.scan()
    assert not motor.station.review.has("S1")


def test_a_real_driver_scans_through_a_pulled_cable(data_folder, slides, tmp_path, undisturbed):
    with BOARDS["grbl"](tmp_path / "port", backlash_um=BACKLASH_UM) as board:
        motor = Motorised(data_folder, slides[0], stage=board)
        motor.rig.own_stage = None
        set_up(motor.station, board, Limits(1000, 900, 100))
        motor.mishaps[5] = board.unplug
        with pytest.raises(StageError):
            motor.scan()
        board.plug_in()
        assert_whole(motor.scan(resume=True), undisturbed)


def test_smear_that_is_blurred_past_showing_nuclei_is_not_taken_for_glass(motor):
    def poses():
        for pose in motor.mounting.poses(UM_PER_PX):
            yield replace(pose, blur_um=pose.blur_um + 6 * (pose.x > 900 and bool(motor.frames)))

    motor.rig.poses = poses
    slide = motor.scan()
    assert (slide.gap_count >= 2, slide.complete, outline_percent(slide) < 95) == (
        True,
        False,
        True,
    )


@pytest.mark.parametrize("scale", [0.3, 4, 16])
def test_a_stage_with_the_wrong_step_is_refused_before_it_goes_far(data_folder, slides, scale):
    motor = Motorised(data_folder, slides[0], stage=SimulatedStage(LIMITS))
    motor.mounting.scale = scale
    with pytest.raises(StageError, match="times as far"):
        motor.scan()
    assert (
        max(abs(complex(p.x, p.y) * UM_PER_PX - motor.mounting.middle) for p in motor.rig.shown)
        < 300
    )


def test_finish_ends_a_motorised_scan_and_says_how_little_was_seen(motor):
    motor.mishaps[4] = lambda: motor.sweep.finish()
    slide = motor.scan()
    assert (slide.finished, len(motor.frames), outline_percent(slide) < 50) == (True, 4, True)


def test_a_slide_swapped_in_at_the_end_gives_no_focal_planes(motor, slides, monkeypatch):
    def swapped(*given):
        motor.rig.camera.swap_slide(slides[1])
        focal_planes.take_focal_planes(*given)

    monkeypatch.setattr(focal_planes, "MIN_CORRELATION", 0)
    monkeypatch.setattr(focal_planes, "MAX_OFF_UM", 1000)
    monkeypatch.setattr("edge.scanning.motor.motor_scan.take_focal_planes", swapped)
    motor.scan()
    assert Store(motor.station.data_folder).focal_planes.cells(1) == []
