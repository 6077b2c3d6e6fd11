import json
import os
import signal
import sys
import threading
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, repeat

import cv2
import pytest

from edge.base.errors import CallError, CameraError
from edge.base.faults import FrameFault
from edge.base.locks import camera_lock
from edge.base.records import Specimen
from edge.capture.setup import Setup
from edge.capture.simulator import Fault, Pose, SimulatedRig, by_hand, raster
from edge.capture.source import opened
from edge.cli.main import main
from edge.imaging.synthetic import UM_PER_PX, draw_smear
from edge.rules import outcome
from edge.scanning import advice
from edge.scanning.slide_map import SlideMap
from edge.scanning.sweep import Sweep
from tests.support.picamera2_stand_in import Hardware
from tests.support.stores import open_store, scan_of

SIZE = (600, 480)
START, NEXT = Pose(0, 0), Pose(600, 0)


@pytest.fixture(scope="module")
def smear():
    return draw_smear(1800, 960, seed=5).pixels


@pytest.fixture
def sweeping(data_folder, screener, smear):
    @contextmanager
    def sweeping(poses, slide="S1", resume=False, free_running=False):
        rig = SimulatedRig(smear, UM_PER_PX, poses, SIZE)
        rig.free_running = free_running
        with open_store(data_folder) as db, opened(rig):
            fresh = Setup.calibrated(rig.calibration(), origin=rig.origin)
            setup = db.slides.setup(db.slides.id_of(slide)) if resume else fresh
            with scan_of(db, screener, slide, setup, resume) as scan:
                yield Sweep(scan, rig, screener, reopening_wait_s=0)

    return sweeping


@pytest.fixture
def sweep(sweeping):
    def sweep(poses, **settings):
        frames = []
        with sweeping(poses, **settings) as running:
            return running.run(frames.append), frames

    return sweep


def test_overlap_and_revisits_add_neither_cells_nor_area(sweep):
    once, _ = sweep(by_hand(raster(3, 2, SIZE, overlap=0), 3, 0), slide="once")
    stops = [Pose(x, y) for y in (0, 336, 480) for x in (0, 420, 840, 1200)]
    again, frames = sweep(by_hand([*stops, Pose(213, 97), START], 3, 0))
    assert [frame.status for frame in frames] == ["screened"] * 12 + ["duplicate"] * 2
    assert again.cell_count == pytest.approx(once.cell_count, rel=0.1)
    assert again.area_mm2 == pytest.approx(once.area_mm2, rel=0.02)
    assert once.cell_count > 20


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (Fault.DEFOCUS, FrameFault.BLURRED),
        (Fault.SHAKE, FrameFault.BLURRED),
        (Fault.LAMP_OFF, FrameFault.DARK),
        (Fault.NO_SLIDE, FrameFault.BLANK),
        (Fault.INK, FrameFault.OBSCURED),
        (Fault.LABEL, FrameFault.NOT_A_SMEAR),
    ],
)
def test_a_bad_field_is_rejected_once_and_screened_when_put_right(sweep, fault, reason):
    slide, (bad, good) = sweep([*[Pose(0, 0, fault)] * 6, *[START] * 6])
    assert (bad.status, bad.fault, bad.cells) == ("rejected", reason, ())
    assert slide.cell_count == len(good.cells) > 0


def test_a_blurred_stage_that_creeps_leaves_a_gap_only_where_it_stops(sweep):
    creep = [Pose(x, 0, Fault.DEFOCUS) for x in range(0, 240, 5)]
    slide, frames = sweep([*creep, *[creep[-1]] * 8, *by_hand([Pose(1200, 0)])])
    assert [frame.gap for frame in frames] == [True, False]
    assert slide.gaps == {FrameFault.BLURRED: 1}


def test_slow_focusing_stores_few_frames_and_leaves_no_gap_open(sweeping, smear):
    def hand():
        for sigma in range(24, 3, -1):
            running._feed.camera.swap_slide(cv2.GaussianBlur(smear[:480, :600], (0, 0), sigma))
            yield from [START] * 3
        running._feed.camera.swap_slide(smear)
        yield from [START] * 4

    frames = []
    with sweeping(hand()) as running:
        slide = running.run(frames.append)
    assert 1 <= sum(frame.gap for frame in frames) <= 2
    assert (frames[-1].status, slide.gaps, slide.complete) == ("screened", {}, True)


def test_a_blurred_stop_while_another_field_is_screened_is_a_gap(sweeping, screener, monkeypatch):
    passed, locate = threading.Event(), screener.locate

    def hand():
        yield from by_hand([START, Pose(600, 0, Fault.DEFOCUS)], 9, 0)
        running.finish()
        passed.set()
        yield from repeat(START)

    monkeypatch.setattr(screener, "locate", lambda *given: passed.wait(60) and locate(*given))
    frames = []
    with sweeping(hand(), free_running=True) as running:
        slide = running.run(frames.append)
    assert (len(frames), slide.gaps) == (2, {FrameFault.BLURRED: 1})


def test_the_advice_for_a_field_at_another_scale_stays_while_the_stage_rests(
    sweeping, screener, monkeypatch
):
    locate, fault = screener.locate, FrameFault.WRONG_SCALE
    monkeypatch.setattr(screener, "locate", lambda views: replace(locate(views), fault=fault))
    with sweeping([START] * 8) as running:
        running.run()
    assert running.view.advice == fault.advice


def test_the_scan_goes_on_after_the_camera_hangs(sweep):
    slide, frames = sweep(by_hand([START, Pose(0, 0, Fault.HANG), NEXT]))
    assert ([frame.status for frame in frames], slide.complete) == (["screened"] * 2, True)


def test_a_camera_lost_for_good_leaves_a_slide_that_resumes_without_recounting(sweep, edge_screen):
    with pytest.raises(CameraError, match="resume slide S1"):
        sweep(chain([START] * 3, repeat(Pose(0, 0, Fault.HANG))))
    first, halted = edge_screen("show", "S1", "--json").lines
    slide, (revisit, new) = sweep(by_hand([Pose(2, 1), NEXT]), resume=True)
    assert (halted["complete"], slide.complete) == (False, True)
    assert (revisit.status, new.source) == ("duplicate", "simulator 3")
    assert slide.cell_count == len(first["cells"]) + len(new.cells)


def test_a_paused_camera_shows_the_view_and_captures_nothing(sweeping):
    def hand():
        yield from [START] * 5
        running.stop()
        yield START

    with sweeping(hand(), free_running=True) as running:
        running.pause()
        slide = running.run()
    view = running.view
    assert (view.advice, view.fields, view.in_focus) == (advice.PAUSED, 0, True)
    assert (view.preview.shape, slide.complete) == ((240, 300, 3), False)


def test_a_pause_skips_none_of_the_simulated_fields(sweeping):
    frames = []
    with sweeping(by_hand([START, NEXT])) as running:
        running.pause()
        threading.Timer(0.3, running.identify, ["S1"]).start()
        slide = running.run(frames.append)
    view = running.view
    assert (view.fields, len(frames), view.slide) == (2, 2, slide)
    assert view.advice == advice.CAPTURED


def test_a_live_frame_is_placed_once(sweep, monkeypatch):
    placed, place = [], SlideMap.place
    monkeypatch.setattr(SlideMap, "place", lambda *given: placed.append(1) or place(*given))
    assert len(sweep(by_hand([START, NEXT]))[1]) == len(placed) == 2


def test_adequacy_does_not_end_a_sweep(sweeping, monkeypatch):
    monkeypatch.setitem(outcome.ADEQUATE_CELLS, Specimen.CONVENTIONAL, 1)
    guidance = []
    with sweeping(by_hand([START, NEXT])) as running:
        assert running.view.guidance == advice.TOO_FEW_CELLS
        running.run(lambda _: guidance.append(running.view.guidance))
    assert guidance == [advice.SWEEP_ON] * 2


def test_the_camera_serves_one_scan_at_a_time(data_folder):
    with (
        camera_lock(data_folder),
        pytest.raises(CallError, match="in use"),
        camera_lock(data_folder),
    ):
        pass
    with camera_lock(data_folder):
        pass


@pytest.fixture
def run_camera(monkeypatch, capsys, smear, data_folder):
    """`edge-screen run camera`, with a technician who acts on what has been printed so far."""
    rig = SimulatedRig(smear, UM_PER_PX, [], SIZE)
    with open_store(data_folder) as db:
        db.calibrations.save(rig.calibration())

    def run_camera(stops, last_act, *arguments, typed=b""):
        printed, keyboard = [], os.pipe()
        os.write(keyboard[1], typed)

        def scenes():
            for count, stop in enumerate(stops, 1):
                while len(printed) < count:
                    yield rig.photograph(stop)
                    printed.extend(capsys.readouterr().out.splitlines())
                yield None
            last_act(keyboard[1])
            yield from repeat(rig.photograph(stops[-1] if stops else NEXT))

        monkeypatch.setitem(sys.modules, "picamera2", Hardware(scenes().__next__, SIZE).module())
        with open(keyboard[0]) as stdin, open(keyboard[1], "w"):
            monkeypatch.setattr(sys, "stdin", stdin)
            with pytest.raises(SystemExit) as end:
                main(["run", "camera", "--slide", "S1", "--json", *arguments])
        printed.extend(capsys.readouterr().out.splitlines())
        return end.value.code, [json.loads(line) for line in printed]

    return run_camera


def test_a_camera_scan_is_left_by_ctrl_c_resumed_and_finished_by_enter(run_camera, edge_screen):
    def interrupt(_):
        signal.raise_signal(signal.SIGINT)

    status, (first, left) = run_camera([START], interrupt, "--specimen", "liquid-based")
    assert (status, first["status"], left["complete"]) == (1, "screened", False)
    status, (again, new, done) = run_camera([START, NEXT], lambda k: os.write(k, b"\n"), "--resume")
    assert (status, again["status"], done["complete"]) == (0, "duplicate", True)
    assert (done["origin"], done["specimen"]) == ("camera", "liquid-based")
    assert edge_screen("show", "S1", "--json").lines == [first, again, new, done]


def test_a_resumed_camera_scan_takes_its_barcode_from_standard_input(run_camera):
    def interrupt(_):
        signal.raise_signal(signal.SIGINT)

    def finish_later(keyboard):
        threading.Timer(1, os.write, [keyboard, b"\n"]).start()

    run_camera([START], interrupt)
    # A reader's second Enter, which must not finish the slide.
    status, (new, left) = run_camera([NEXT], interrupt, "--resume", typed=b"s1\r\n\n")
    assert (status, new["status"], left["complete"]) == (1, "screened", False)
    status, (done,) = run_camera([], finish_later, "--resume", typed=b"S2\n")
    assert (status, done["cell_count"]) == (0, left["cell_count"])
