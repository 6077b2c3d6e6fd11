"""A scan that has stood still stores nothing until it knows which slide is on the stage."""

from itertools import repeat

import cv2
import numpy as np
import pytest

from edge import Station
from edge.capture.practice import PracticeRig
from edge.capture.simulator import Pose, SimulatedRig, by_hand
from edge.imaging.decoding import read_image
from edge.imaging.registration.footprint import SIGHTING, FrameLandmarks
from edge.imaging.registration.positions import FieldPosition
from edge.imaging.synthetic import UM_PER_PX, draw_smear
from edge.imaging.views import Views
from edge.scanning.live.controls import Hold
from edge.scanning.slide_map import SlideMap
from edge.station.correcting import Grounds

SIZE = (600, 480)
START, NEAR, FAR = Pose(0, 0), Pose(90, 0), Pose(600, 0)


@pytest.fixture(scope="module")
def slides():
    return {name: draw_smear(1200, 480, seed).pixels for seed, name in enumerate("AB", 5)}


@pytest.fixture
def station(data_folder):
    with Station(data_folder, rig=PracticeRig(0)) as station:
        yield station


@pytest.fixture
def scan_a(station, slides, monkeypatch):
    """`hand(sweep, stop)` yields poses. `stop("B", pose)` has slide B rest there."""

    def scan_a(hand, resume=True):
        def stop(name, pose):
            camera.swap_slide(slides[name])
            return by_hand([pose], 6)

        def poses():
            yield from hand(sweep, stop)
            sweep.stop()
            yield from repeat(FAR)

        camera, frames = SimulatedRig(slides["A"], UM_PER_PX, poses(), SIZE), []
        camera.free_running = True
        monkeypatch.setattr(station.microscope.rig, "on_smear", lambda *_: camera)
        with station.scanning.sweep("A", um_per_px=UM_PER_PX, resume=resume) as sweep:
            sweep.run(frames.append)
        return sweep.view, frames

    scan_a(lambda sweep, stop: stop("A", START), resume=False)
    return scan_a


def test_another_slide_is_shown_and_never_stored(scan_a):
    def hand(sweep, stop):
        for pose in (START, NEAR, FAR):
            yield from stop("B", pose)

    view, frames = scan_a(hand)
    assert (view.hold, view.preview is not None, frames) == (Hold.UNIDENTIFIED, True, [])


def test_a_new_part_of_the_slide_waits_for_a_known_field_or_the_barcode(scan_a):
    def by_field(sweep, stop):
        yield from stop("A", FAR)
        assert sweep.view.paused
        yield from stop("A", NEAR)

    def by_barcode(sweep, stop):
        assert sweep.identify(" \N{FULLWIDTH LATIN SMALL LETTER A}\r")
        yield from stop("A", FAR)

    for hand in (by_field, by_barcode):
        view, frames = scan_a(hand)
        assert (view.hold, [frame.status for frame in frames]) == (None, ["screened"])


def test_a_slide_swapped_during_a_pause_is_not_stored(scan_a):
    def hand(sweep, stop):
        sweep.identify("A")
        sweep.pause()
        yield from stop("A", NEAR)
        assert sweep.view.hold is Hold.PAUSED
        sweep.resume()
        yield from stop("B", FAR)

    view, frames = scan_a(hand)
    assert (view.hold, frames) == (Hold.UNIDENTIFIED, [])


def test_after_another_barcode_only_its_own_lets_a_scan_go_on(scan_a):
    def hand(sweep, stop):
        sweep.identify("A")
        yield from stop("B", START)
        assert not sweep.identify("B")
        sweep.pause()
        sweep.resume()
        yield from stop("B", NEAR)

    view, frames = scan_a(hand)
    assert (view.hold, view.other_barcode, len(frames)) == (Hold.OTHER_SLIDE, "B", 1)


def test_a_withdrawn_field_identifies_no_slide(scan_a, station):
    station.correcting.withdraw("A", [0], Grounds("Another slide's"))
    view, frames = scan_a(lambda sweep, stop: stop("A", NEAR))
    assert (view.hold, frames) == (Hold.UNIDENTIFIED, [])


def map_of(fields, um_per_px):
    footprints = []
    slide_map = SlideMap(um_per_px, footprints.__getitem__)
    for field in fields:
        footprints.append(landmarks(field, um_per_px).footprint(np.zeros(0, SIGHTING)))
        slide_map.add(footprints[-1], FieldPosition(()))
    return slide_map


def landmarks(pixels, um_per_px):
    return FrameLandmarks(Views(np.ascontiguousarray(pixels), um_per_px).texture)


def test_dust_on_the_camera_identifies_no_slide():
    glass = np.full((384, 512, 3), 240, np.uint8)
    for at in (np.random.default_rng(0).random((24, 2)) * (512, 384)).astype(int).tolist():
        cv2.circle(glass, at, 8, (90, 90, 90), cv2.FILLED)
    slide_map, view = map_of([glass], 0.5), landmarks(glass, 0.5)
    assert slide_map.place(view).is_duplicate
    assert not slide_map.holds(view)


def test_real_fields_identify_their_own_slide_and_no_other(real_data):
    own, *others = (
        [read_image(path) for path in sorted(slide.iterdir())[:10]]
        for slide in sorted(real_data.glob("lbc/NILM/*"))[:8]
    )
    slide_map = map_of([field[:460, :460] for field in own], 0.47)
    assert sum(slide_map.holds(landmarks(field[50:, 50:], 0.47)) for field in own) >= 0.9 * len(own)
    assert not any(slide_map.holds(landmarks(field, 0.47)) for each in others for field in each)


def test_another_slides_barcode_is_remembered_when_the_scan_is_taken_up_again(station, scan_a):
    def mixes_them(sweep, stop):
        yield from stop("A", START)
        yield from stop("B", START)
        sweep.identify("B")

    def stays_on_the_other(sweep, stop):
        yield from stop("B", START)
        yield from stop("B", FAR)
        assert sweep.view.hold is Hold.OTHER_SLIDE
        sweep.identify("A")

    scan_a(mixes_them)
    scan_a(stays_on_the_other)
    history = station.correcting.history("A")
    assert len(station.review.field_ids("A")) == 2
    assert (history.needs_own_barcode, history.may_be_mixed) == (False, True)
    station.correcting.withdraw("A", [2], Grounds("Of slide B"))
    assert not station.correcting.history("A").may_be_mixed


@pytest.mark.parametrize("frames", [7, 8, 9])
def test_a_pause_just_as_the_hand_stops_counts_nothing_twice(scan_a, frames):
    poses = list(by_hand([START, Pose(420, 0)], 6))

    def cut_short(sweep, stop):
        yield from stop("A", START)
        yield from poses[: frames + 2]
        sweep.pause()

    def again(sweep, stop):
        yield from stop("A", START)
        yield from poses

    scan_a(cut_short)
    view, _ = scan_a(again)
    assert view.slide.area_mm2 == pytest.approx(1020 * 480 * UM_PER_PX**2 / 1e6, rel=0.02)
