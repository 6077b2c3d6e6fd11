from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageEnhance

from edge.base.records import Cell, FmmnOpinion, Verdict
from edge.capture.setup import Setup
from edge.imaging.registration.footprint import FrameLandmarks
from edge.imaging.registration.index import LandmarkIndex
from edge.imaging.registration.landmarks import KEY_BITS, LANDMARK, PROBE_TURNS
from edge.imaging.registration.move import Move
from edge.imaging.registration.positions import FieldPosition
from edge.imaging.synthetic import UM_PER_PX, draw_smear
from edge.imaging.views import Views
from edge.scanning.slide_map import SlideMap
from tests.support.stores import open_store, scan_of

WIDTH, HEIGHT = 800, 600


@pytest.fixture(scope="module")
def smear():
    return draw_smear(2000, 1500, seed=3, abnormal_share=0.3)


@pytest.fixture(scope="module")
def view(smear):
    whole = Image.fromarray(smear.pixels)
    return lambda x, y: whole.crop((x, y, x + WIDTH, y + HEIGHT))


def place(slide_map, picture, um_per_px=UM_PER_PX):
    return slide_map.place(FrameLandmarks(Views(np.asarray(picture), um_per_px).texture))


def map_of(pictures, um_per_px=UM_PER_PX, nuclei=()):
    footprints, placements = [], []
    slide_map = SlideMap(um_per_px, footprints.__getitem__)
    for picture in pictures:
        placements.append(place(slide_map, picture, um_per_px))
        _, sightings = slide_map.recognise(placements[-1], np.reshape(nuclei, (-1, 2)))
        footprints.append(placements[-1].landmarks.footprint(sightings))
        slide_map.add(footprints[-1], FieldPosition(placements[-1].overlaps_found))
    return slide_map, placements


@settings(max_examples=25)
@given(st.integers(-480, 480), st.integers(-360, 360))
def test_an_overlap_is_found_to_a_micrometre_at_its_middle(view, across, down):
    _, (_, placed) = map_of([view(600, 450), view(600 + across, 450 + down)])
    move, middle = placed.moves[0], complex(WIDTH - across, HEIGHT - down) / 2 * UM_PER_PX
    moved = move.turn * middle + move.shift - middle
    assert moved == pytest.approx(complex(across, down) * UM_PER_PX, abs=1)
    shared = (1 - abs(across) / WIDTH) * (1 - abs(down) / HEIGHT)
    assert placed.new_share == pytest.approx(1 - shared, abs=0.015)


def test_an_overlap_as_thin_as_two_nuclei_is_found(real_data):
    found = 0
    for path in sorted(real_data.glob("cric/images/*"))[:8]:
        field = Image.open(path)
        halves = [field.crop((0, 0, 721, 1020)), field.crop((655, 0, 1376, 1020))]
        found += bool(map_of(halves, 0.228)[1][1].overlaps_found)
    assert found >= 5


@pytest.mark.parametrize("degrees", [0, 0.5, -1.5, 2.5])
def test_a_slide_put_back_askew_under_another_lamp_is_known_again(smear, view, degrees):
    turned = Image.fromarray(smear.pixels).rotate(degrees, Image.Resampling.BICUBIC)
    again = ImageEnhance.Brightness(turned.crop((600, 450, 1400, 1050))).enhance(0.7)
    slide_map, _ = map_of([view(600, 450), view(0, 0)], nuclei=[(750, 550)])
    moved = (350 + 250j) * np.exp(-1j * np.radians(degrees)) + 400 + 300j
    placed = place(slide_map, again)
    assert placed.is_duplicate
    assert slide_map.recognise(placed, np.array([(moved.real, moved.imag)]))[0].all()


@given(st.complex_numbers(max_magnitude=500), st.floats(-0.1, 0.1))
def test_a_move_and_its_way_back_cancel(shift, angle):
    move = Move(shift, np.exp(1j * angle))
    there_and_back = move.then(move.back())
    assert (there_and_back.shift, there_and_back.turn) == pytest.approx((0, 1), abs=1e-9)


@pytest.mark.parametrize("quarter_turns", [1, 2, 3])
def test_a_field_on_its_side_or_end_for_end_is_known_again(view, quarter_turns):
    slide_map, _ = map_of([view(600, 450)], nuclei=[(700, 100)])
    marked = np.zeros((HEIGHT, WIDTH))
    marked[100, 300] = 1
    nucleus = np.argwhere(np.rot90(marked, quarter_turns))[:, ::-1]
    placed = place(slide_map, view(1000, 450).rotate(90 * quarter_turns, expand=True))
    assert placed.new_share == pytest.approx(0.5, abs=0.01)
    assert slide_map.recognise(placed, nucleus)[0].all()


def test_dust_on_the_sensor_does_not_make_sparse_fields_one():
    def sparse_field(seed):
        picture = Image.new("RGB", (WIDTH, HEIGHT), (247, 247, 247))
        picture.paste(Image.fromarray(draw_smear(200, 200, seed).pixels), (100 + 300 * seed, 200))
        for x, y in np.random.default_rng(0).uniform(40, 560, (10, 2)):
            ImageDraw.Draw(picture).ellipse((x, y, x + 14, y + 14), (90, 90, 90))
        return picture

    assert map_of([sparse_field(0), sparse_field(1)])[1][1].new_share == 1


def test_unrelated_real_fields_of_any_size_do_not_overlap(real_data):
    paths = [min(slide.iterdir()) for slide in sorted(real_data.glob("lbc/*/*"))]
    paths += sorted(real_data.glob("cric/images/*"))[:8]
    _, placements = map_of([Image.open(path) for path in paths], 0.47)
    assert [placement.new_share for placement in placements] == [1] * len(paths)


def test_the_index_finds_each_holder_of_a_key_among_many_fields(monkeypatch):
    # Few chains, so that most entries met belong to other keys, and little room at first.
    monkeypatch.setattr("edge.imaging.registration.index.CHAIN_BITS", 16)
    monkeypatch.setattr("edge.imaging.registration.index.FIRST_CAPACITY", 8)
    rng, index, fields = np.random.default_rng(0), LandmarkIndex(), {}
    keys = rng.choice(1 << KEY_BITS, 5000, replace=False)
    for field in range(100, 700):
        landmarks = fields[field] = np.empty(field % 50, LANDMARK)
        landmarks["key"], landmarks["at"] = rng.choice(keys, len(landmarks)), rng.uniform(9, 300)
        index.add(field, landmarks)
    for asked in (held[-1:] for held in fields.values() if len(held) > 40):
        probes = np.full((1, len(PROBE_TURNS)), np.setdiff1d(np.arange(99), keys)[0])
        probes[0, 0] = asked["key"][0]
        holders = {field for field, held in fields.items() if asked["key"][0] in held["key"]}
        assert {lead.field for lead in index.candidates(asked, probes)} == holders


def test_only_a_nucleus_that_was_found_before_is_a_repeat(view):
    slide_map, _ = map_of([view(0, 0)], nuclei=[(500, 300)])
    nuclei = np.array([(302, 301), (312, 300), (400, 100), (700, 300)])
    repeats, _ = slide_map.recognise(place(slide_map, view(200, 0)), nuclei)
    assert repeats.tolist() == [True, False, False, False]


class EdgeBlindScreener:
    """Finds one nucleus, at a given place, and sees that it is abnormal only when it is whole."""

    crop_um = 20

    def __init__(self, bundle):
        self.bundle, self.x = bundle, 0

    def locate(self, views):
        return SimpleNamespace(nuclei=np.array([(self.x, 300)]), oddities=(), traits={}, fault=None)

    def judge(self, views, detections, wanted, site):
        belief = float(self.x < WIDTH - 40)
        votes = {"only": dict.fromkeys(self.bundle.manifest.classes, 0.0) | {"HSIL": belief}}
        verdict = Verdict("HSIL", belief, bool(belief), votes, FmmnOpinion("HSIL", 1))
        return tuple(Cell(**vars(verdict), x=x, y=y) for x, y in detections.nuclei[wanted].tolist())


def test_a_cell_cut_by_an_edge_gets_one_second_look_and_counts_once(view, bundle, data_folder):
    screener, frames = EdgeBlindScreener(bundle), []
    with open_store(data_folder) as db, scan_of(db, screener, "S1", Setup(UM_PER_PX)) as scan:
        for left in (0, 300, 500):
            screener.x = WIDTH - 5 - left
            frames.append(scan.add(str(left), np.asarray(view(left, 0)), screener))
        assert list(db.frames.of_slide(db.slides.id_of("S1"))) == frames
    assert [[cell.second_look for cell in frame.cells] for frame in frames] == [[False], [True], []]
    assert (scan.slide.cell_count, scan.slide.flagged_count) == (1, 1)
