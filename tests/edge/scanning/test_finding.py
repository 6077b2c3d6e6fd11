"""Finding a cell on a slide that has been put back."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.whole_smear.reviewer import Reviewer
from edge.base.errors import CallError, OutOfReachError, StageError
from edge.capture.put_back import CLEAR_PX, PutBack
from edge.capture.simulator import FRAME_SIZE
from edge.capture.stages.stage import Limits
from edge.imaging.decoding import read_image
from edge.imaging.registration.move import Move
from edge.imaging.synthetic import UM_PER_PX
from edge.imaging.views import Views
from edge.rules.marks import Spot
from edge.scanning.finding.following import Following
from edge.scanning.finding.guidance import Step
from edge.scanning.finding.locating import Locator
from edge.scanning.finding.matching import Textures, match
from edge.scanning.finding.stored_map import StoredMap
from edge.station.correcting import Grounds
from tests.support.glass import SLIDE, cells_from_left, smear, swept_station
from tests.support.stores import sql

VIEW_UM = complex(*FRAME_SIZE) * UM_PER_PX


@pytest.fixture
def station(data_folder, tmp_path_factory):
    with swept_station(data_folder, tmp_path_factory) as station:
        yield station


def map_of(station, read=True):
    stored = StoredMap(station._store, station.review.stored(SLIDE), UM_PER_PX)
    while read and stored.read_next():
        pass
    return stored


def put_back(degrees=0, zoom=1, seed=0):
    return PutBack(smear(seed), complex(*smear().shape[1::-1]) / 2, degrees, zoom)


def reviewer_at(stored, glass, **more):
    return Reviewer(stored, glass, UM_PER_PX / abs(glass.move.turn), 120, size=FRAME_SIZE, **more)


class Bench:
    """A hand that puts the view where the test says, looking for the smear's rightmost cell."""

    def __init__(self, station, degrees=0, read=True):
        self.map, self.glass = map_of(station, read), put_back(degrees)
        self.cell, self.truly = cells_from_left(station)[-1]
        self.target = self.map.target(self.cell)
        self.reviewer = reviewer_at(self.map, self.glass)
        self.following = Following(Locator(self.map), self.reviewer.calibration)

    def look(self, middle_px, frames=1, **how):
        corner = self.glass.move.apply(middle_px) * UM_PER_PX - VIEW_UM / 2
        shots = (self.reviewer.shot(corner, **how) for _ in range(frames))
        return [self.following.look(shot, self.target) for shot in shots][-1]


LEFT = 600 + 600j


@pytest.mark.parametrize(("degrees", "zoom", "scale_error"), [(182, 1, 1), (-2, 0.5, 1.02)])
def test_a_hand_that_follows_the_arrows_reaches_the_cell(station, degrees, zoom, scale_error):
    stored, cells = map_of(station), cells_from_left(station)
    reviewer = reviewer_at(stored, put_back(degrees, zoom), scale_error=scale_error)
    cell, truly = cells[0 if zoom == 1 else -1]
    assert reviewer.by_hand(stored.target(cell), truly)
    assert max(reviewer.ring_errors_um) < 3


@pytest.mark.parametrize("degrees", [1, 180])
def test_the_arrow_is_in_terms_of_the_picture(station, degrees):
    shown = (bench := Bench(station, degrees)).look(LEFT)
    assert shown.step is Step.LEADING
    assert abs(shown.away_um - bench.glass.move.turn * (bench.truly - LEFT) * UM_PER_PX) < 4
    assert abs(shown.degrees) == pytest.approx(degrees, abs=0.5)


def test_bare_glass_blur_and_a_jump_onto_another_slide_leave_no_arrow(station):
    bench = Bench(station)
    for middle, how, step in [(-3000, {}, Step.BARE), (LEFT, {"blur_um": 5}, Step.BLURRED)]:
        assert bench.look(LEFT).step is Step.LEADING
        shown = bench.look(middle, frames=4, **how)
        assert (shown.step, shown.away_um) == (step, None)
    assert bench.look(bench.truly).step is Step.HERE
    bench.reviewer.camera.swap_slide(put_back(seed=1))
    shown = bench.look(bench.truly)
    assert (shown.step, shown.away_um) == (Step.LOST, None)


def test_dust_on_the_camera_identifies_no_slide():
    pixels = np.full((720, 960, 3), 247, np.uint8)
    for x, y in np.random.default_rng(0).integers(20, (940, 700), (20, 2)).tolist():
        cv2.circle(pixels, (x, y), 12, (20, 20, 20), cv2.FILLED)
    dust = Textures.of(Views(pixels, UM_PER_PX))
    found = match(dust, dust, Move(0))
    assert found.blocks >= 48
    assert not found.identifies


def test_another_slide_is_said_to_be_unknown_once_the_whole_map_is_read(station):
    bench = Bench(station, read=False)
    bench.reviewer.camera.swap_slide(put_back(seed=1))
    assert bench.look(LEFT).step is Step.READING
    while bench.map.read_next():
        pass
    assert bench.look(LEFT).step is Step.UNRECOGNISED
    other = reviewer_at(bench.map, put_back(seed=1))
    assert {other.glance(bench.target) for _ in range(5)} == {(False, False)}


def test_the_cell_is_found_when_only_the_first_field_has_been_read(station):
    bench = Bench(station, read=False)
    bench.map.favour(bench.target.part, bench.target.on_map)
    bench.map.read_next()
    assert 0 < bench.map.read_share < 0.2
    assert bench.look(bench.truly - 300).step is Step.HERE


def test_a_cell_whose_own_picture_is_damaged_is_never_confirmed(station):
    cell, _ = cells_from_left(station)[-1]
    sql(station._store, "UPDATE fields SET jpeg = x'00' WHERE frame_id = ?", (cell.field_id,))
    bench = Bench(station)
    way = np.linspace(bench.truly - 1000, bench.truly - 300, 8)
    steps = [bench.look(at).step for at in [*way, *[way[-1]] * 3]]
    assert Step.HERE not in steps
    assert steps[-1] is Step.UNCONFIRMED


def test_a_cell_that_is_gone_from_the_glass_is_not_confirmed(station):
    bench = Bench(station)
    scraped, at = smear().copy(), (int(bench.truly.real), int(bench.truly.imag))
    cv2.circle(scraped, at, 50, (247, 247, 247), cv2.FILLED)
    bench.reviewer.camera.swap_slide(PutBack(scraped, bench.glass.move.back().apply(CLEAR_PX), 0))
    assert bench.look(bench.truly - 350, frames=3).step is Step.UNCONFIRMED


def test_withdrawn_fields_are_neither_recognised_nor_looked_for(station):
    cell, _ = cells_from_left(station)[0]
    bench, frames = Bench(station), station.review.stored_frames(SLIDE)
    kept = bench.cell.field_id
    others = [at for at, each in enumerate(frames) if each.has_picture and each.id != kept]
    station.correcting.withdraw(SLIDE, others, Grounds("Another slide's"))
    stored = map_of(station)
    with pytest.raises(CallError, match="withdrawn"):
        stored.target(cell)
    bench.following = Following(Locator(stored), bench.reviewer.calibration)
    assert bench.look(LEFT).step is Step.UNRECOGNISED


def test_a_missed_cell_among_files_that_do_not_overlap_has_no_arrow_from_elsewhere(
    station, tmp_path
):
    for name, left in (("a", 0), ("b", 1340)):
        cv2.imwrite(str(tmp_path / f"{name}.png"), smear()[:720, left : left + 960, ::-1])
    station.scanning.scan("files", [tmp_path / "a.png", tmp_path / "b.png"], um_per_px=UM_PER_PX)
    bench = Bench(station, read=False)
    stored = StoredMap(station._store, station.review.stored("files"), UM_PER_PX)
    while stored.read_next():
        pass
    spot = Spot(station.review.field_ids("files")[1], 500, 300)
    bench.target = stored.target(*station.review.cells([spot]))
    bench.following = Following(Locator(stored), bench.reviewer.calibration)
    shown = bench.look(LEFT)
    assert (shown.step, shown.away_um) == (Step.APART, None)
    shown = bench.look(1800 + 400j)
    assert shown.step is Step.HERE
    assert abs(shown.away_um - (40 - 100j) * UM_PER_PX) < 2


def test_the_motor_arrives_and_then_refuses_its_limits_a_jam_and_another_slide(station):
    stored, cells = map_of(station), cells_from_left(station)
    reviewer = reviewer_at(stored, put_back(178))
    (left, _), (right, truly) = cells[0], cells[-1]
    assert reviewer.by_motor(stored.target(right), truly).off_middle_um < 12
    stage, target = reviewer.stage, stored.target(left)

    def fails(words, kind=StageError, target=target):
        with pytest.raises(kind, match=words):
            reviewer._driving.drive(stage, target)

    before = stage.true_position
    fails("past the stage's limits", OutOfReachError, replace(target, on_map=5000))
    assert abs(stage.true_position.x - before.x) < 70
    stage.jammed = True
    fails("does not move")
    stage.jammed, stage.limits = False, Limits(700, 700, 200)
    reviewer.camera.swap_slide(put_back(178, seed=1))
    fails("did not recognise")


def test_the_stage_is_measured_at_the_edge_of_the_smear(station):
    stored, (cell, truly) = map_of(station), cells_from_left(station)[0]
    reviewer = reviewer_at(stored, glass := put_back())
    reviewer._mounting.middle = glass.move.apply(1300 + 200j) * UM_PER_PX
    assert reviewer.by_motor(stored.target(cell), truly)


@settings(max_examples=10)
@given(
    st.floats(-2.5, 2.5),
    st.sampled_from([0, 180]),
    st.floats(0.98, 1.02),
    st.sampled_from([1, 3, 5]),
)
def test_a_match_recovers_the_turn_and_scale_from_a_rough_guess(askew, turned, zoom, coarser):
    stored = Views(smear()[240:960, 672:1632], UM_PER_PX).grey
    stored = cv2.resize(stored, None, None, 1 / coarser, 1 / coarser, cv2.INTER_AREA)
    glass, corner = PutBack(smear(), 1152 + 600j, askew + turned, zoom), CLEAR_PX - 400 - 300j
    x, y = int(corner.real), int(corner.imag)
    view = Textures.of(Views(glass[y : y + 720, x : x + 960], UM_PER_PX))
    true = Move(corner).then(glass.move.back()).then(Move(-672 - 240j))
    true, turn = Move(true.shift * UM_PER_PX, true.turn), -1 if turned else 1
    rough = Move(true.apply(VIEW_UM / 2) - turn * VIEW_UM / 2, turn)
    found = match(view, Textures(stored, coarser / 2), rough)
    assert found.identifies
    assert max(abs(found.move.apply(at) - true.apply(at)) for at in (0, VIEW_UM)) < 2


def test_real_fields_are_found_end_for_end_and_not_on_each_other(station, real_data):
    paths = sorted(real_data.glob("cric/images/*"))[:4]
    station.scanning.scan("real", paths[:2], um_per_px=0.228)
    stored = StoredMap(station._store, station.review.stored("real"), 0.228)
    while stored.read_next():
        pass
    (cell,) = station.review.cells([Spot(station.review.field_ids("real")[0], 700, 500)])
    reviewers = [
        Reviewer(stored, PutBack(read_image(path), 688 + 510j, 181.5), 0.228, 40) for path in paths
    ]
    assert reviewers[0].by_hand(stored.target(cell), 700 + 500j)
    assert max(reviewers[0].ring_errors_um) < 2
    assert {each.glance(stored.target(cell)) for each in reviewers[2:]} == {(False, False)}
