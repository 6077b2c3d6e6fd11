import gc
import weakref
from dataclasses import replace
from itertools import chain

import cv2
import numpy as np
import pytest

from edge import Station
from edge.base.faults import FrameFault
from edge.capture.motions import never_stopping
from edge.capture.simulator import Fault, Pose, by_hand, raster
from edge.imaging.synthetic import UM_PER_PX, draw_smear
from edge.scanning import advice
from edge.scanning.live import map_picture
from edge.scanning.live.viewfinder import Viewfinder
from edge.screening.screener import Screener
from tests.support.bench import SIZE, Bench

# Three rows over a smear of 450 × 300 µm.
ROWS = [-20 - 10j, 320 - 10j, 320 + 90j, -20 + 90j, -20 + 190j, 320 + 190j]


@pytest.fixture(scope="module")
def smear():
    return draw_smear(1800, 1200, seed=3, abnormal_share=0.3).pixels


def moving(way=ROWS, speed=600, **more):
    return never_stopping(way, speed, UM_PER_PX, **more)


@pytest.fixture
def sweep(data_folder, smear):
    """Returns the slide and its frames. `said` has the advice after each pose."""

    def sweep(poses, barcode="S1", **options):
        def watched():
            for pose in poses:
                yield pose
                sweep.said.append(sweep.running.view.advice)

        frames, sweep.said, rig.poses = [], [], watched
        with sweep.station.scanning.sweep(barcode, **options) as sweep.running:
            sweep.running.identify(barcode)
            return sweep.running.run(frames.append, finish_at_end=True), frames

    sweep.rig = rig = Bench(smear)
    with Station(data_folder, rig=rig) as sweep.station:
        yield sweep


def test_a_hand_that_never_stops_finds_what_a_still_scan_does(sweep):
    still, _ = sweep(by_hand(raster(4, 3, SIZE, overlap=0.25), 3, 0), "still")
    slide, frames = sweep(moving())
    assert all(sweep.rig.pose_of(frame).speed for frame in frames[1:])
    assert sweep.rig.covered(frames).mean() > 0.97
    assert slide.cell_count == pytest.approx(still.cell_count, rel=0.1)
    assert slide.flagged_count == pytest.approx(still.flagged_count, rel=0.15)
    assert (slide.complete, slide.gaps) == (True, {})
    assert len(frames) <= 20
    assert advice.SLOW_DOWN not in sweep.said


def test_cells_lie_on_the_map_where_they_are_on_the_glass(sweep):
    _, frames = sweep(moving())
    drawn = np.array([complex(c.x, c.y) for c in draw_smear(1800, 1200, 3, 0.3).cells]) * UM_PER_PX
    start = sweep.rig.corner_of(frames[0])
    placed = [complex(c.slide_x_um, c.slide_y_um) for f in frames[1:] for c in f.cells]
    assert {cell.slide_x_um for cell in frames[0].cells} == {None}
    assert np.quantile(abs(start + np.array(placed)[:, None] - drawn).min(axis=1), 0.8) < 6
    assert frames == list(sweep.station.review.frames("S1"))


def test_going_over_the_same_ground_again_keeps_next_to_nothing(sweep):
    once, first = sweep(moving(), "once")
    jump = [Pose(0, 0, Fault.NO_SLIDE)] * 2
    again, frames = sweep(chain(moving(), jump, moving([200 + 140j, 20 + 40j, 280 + 30j], seed=1)))
    assert len(frames) <= len(first) + 1
    assert again.cell_count == pytest.approx(once.cell_count, abs=2)
    assert {place.part for place in sweep.station.review.field_places("S1").values()} == {0}


def test_the_sharpest_frame_of_a_stretch_is_the_one_kept(sweep):
    poses = moving(ROWS[:2], 300)
    _, frames = sweep(replace(p, blur_um=0.6 * (n % 3 > 0)) for n, p in enumerate(poses))
    assert len(frames) >= 3
    assert {sweep.rig.pose_of(frame).blur_um for frame in frames[1:-1]} == {0}


def test_slow_down_is_said_at_a_speed_that_still_loses_nothing(sweep):
    _, frames = sweep(moving([-700 + 90j, 700 + 90j], 1150))
    assert advice.SLOW_DOWN in sweep.said
    assert sweep.rig.covered(frames)[450:750, 100:1700].all()


def test_ground_that_passes_blurred_is_shown_as_missed_and_taken_on_the_way_back(sweep):
    def defocus_um(at):
        return 12 * (60 < at.real < 260)

    def hand():
        yield from moving(ROWS[:2], 400, defocus_um=defocus_um)
        pictures.append(sweep.running.map_picture(200, 120, whole=True))
        yield from moving(ROWS[1::-1], 400)
        pictures.append(sweep.running.map_picture(200, 120))

    pictures = []
    slide, frames = sweep(hand())
    missed = [(picture == map_picture.MISSED).all(axis=2).sum() for picture in pictures]
    assert advice.REFOCUS in sweep.said
    assert missed[0] > 200 > missed[1]
    assert sweep.rig.covered(frames)[40:380, 40:1700].all()
    assert ({sweep.rig.pose_of(frame).blur_um for frame in frames}, slide.gaps) == ({0}, {})


def test_a_row_begun_from_dusty_bare_glass_is_not_taken_for_the_last(sweep):
    """There the dust is all that there is to follow, and the stage seems to stand still."""
    dust = np.ones(SIZE[::-1], np.float32)
    for x, y in np.random.default_rng(0).integers(40, 440, (5, 2)).tolist():
        cv2.circle(dust, (x, y), 9, 0.8, -1)
    sweep.rig.dust = cv2.GaussianBlur(dust, (0, 0), 3)
    _, frames = sweep(moving([0, 520, 520 + 170j, 170j], 500))
    assert sweep.rig.covered(frames)[720:1100, 100:1600].mean() > 0.95


def test_the_wrong_objective_is_named_while_the_stage_moves(sweep, monkeypatch):
    locate, fault = Screener.locate, FrameFault.WRONG_SCALE
    monkeypatch.setattr(Screener, "locate", lambda *given: replace(locate(*given), fault=fault))
    sweep(moving(ROWS[:2]))
    assert fault.advice in sweep.said


@pytest.mark.parametrize(("barcode", "more"), [("S1", 1), ("S2", 0)])
def test_what_is_held_at_the_end_is_kept_unless_it_may_be_another_slides(sweep, barcode, more):
    def hand():
        yield from (Pose(x, 0) for x in range(0, 300, 20))
        before.append(sweep.running.view.fields)
        sweep.running.identify(barcode)
        sweep.running.finish()
        yield Pose(300, 0)

    before = []
    assert len(sweep(hand())[1]) == before[0] + more


def test_a_stage_too_fast_to_follow_is_told_so_throughout(sweep):
    sweep(Pose(x, y) for y in (0, 600) for x in range(0, 1300, 400))
    assert set(sweep.said[1:]) == {advice.SLOW_DOWN}


def test_a_lone_cell_in_a_wide_view_is_seen_to_move():
    glass = np.full((1520, 2400, 3), 240, np.uint8)
    cv2.circle(glass, (1200, 700), 10, (90, 70, 130), -1)
    viewfinder = Viewfinder(0.5)
    seen = [viewfinder.look(glass[:, x : x + 2028]) for x in (0, 40, 80, 120, 120, 120)]
    assert [each.at_rest for each in seen] == [False] * 5 + [True]


def test_a_finished_sweep_is_freed_without_a_collection(sweep):
    gc.disable()
    try:
        sweep(moving(ROWS[:2]))
        held = weakref.ref(sweep.running._capturing.map), weakref.ref(sweep.running._scan)
        del sweep.running
        assert [each() for each in held] == [None, None]
    finally:
        gc.enable()
