import io

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from benchmarks.spoiling import INKS, as_jpeg, stamped, through_eyepiece
from edge.imaging.field_pictures import FieldCompressor
from edge.imaging.lit_part import find_lit_part
from edge.imaging.synthetic import UM_PER_PX, draw_smear
from edge.imaging.views import Views

SIZE = (1200, 900)


@pytest.fixture(scope="module")
def smear():
    return draw_smear(*SIZE, seed=40, abnormal_share=0.5).pixels


def places(cells):
    return np.array([complex(cell.x, cell.y) for cell in cells])


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("spoil", [through_eyepiece, stamped])
def test_a_marked_frame_is_screened_where_the_smear_shows(screener, smear, spoil, seed):
    spoilt, shows = spoil(smear, np.random.default_rng(seed))
    frame, views = screener.screen(spoilt, UM_PER_PX), Views(spoilt, UM_PER_PX)
    assert not frame.fault
    assert not screener.locate(views).oddities
    near = cv2.dilate(shows.view(np.uint8), np.ones((25, 25))) if spoil is not stamped else shows
    assert all(near[cell.y, cell.x] for cell in frame.cells)
    whole_mm2 = Views(smear, UM_PER_PX).area_mm2
    assert views.area_mm2 == pytest.approx(shows.mean() * whole_mm2, rel=0.08)
    flagged = places(cell for cell in frame.cells if cell.flagged)
    before = [c for c in screener.screen(smear, UM_PER_PX).cells if c.flagged and shows[c.y, c.x]]
    assert np.mean([abs(flagged - place).min() < 16 for place in places(before)]) >= 0.8


@pytest.mark.parametrize("ink", INKS)
def test_writing_and_bars_of_any_colour_are_left_out(smear, ink):
    marks = np.zeros(smear.shape[:2], np.uint8)
    marks[820:830, 900:1100] = marks[300:500, 40:48] = 255
    cv2.putText(marks, "2031-04-17 09:26", (400, 60), cv2.FONT_HERSHEY_SIMPLEX, 1, 255, 2)
    part = find_lit_part(as_jpeg(np.where(marks[..., None], ink, smear * 0.8)))
    assert part.mask(marks.shape)[marks > 0].mean() < 0.05
    assert part.share > 0.97


@pytest.mark.parametrize("box", [(0, 0, 330, 44), (700, 800, 1030, 844), (0, 856, 1200, 900)])
def test_writing_is_left_out_with_its_black_box(smear, box):
    boxed = cv2.rectangle(smear.copy(), box[:2], box[2:], (0, 0, 0), cv2.FILLED)
    at = box[0] + 10, box[1] + 32
    cv2.putText(boxed, "2031-04-17 09:26", at, cv2.FONT_HERSHEY_SIMPLEX, 0.9, (255,) * 3, 2)
    assert not find_lit_part(boxed).mask(boxed.shape)[box[1] : box[3], box[0] : box[2]].any()


@pytest.mark.parametrize(
    "blacken",
    [
        lambda picture: picture.rotate(7),
        lambda picture: picture.crop((-150, 0, 1350, 900)),
        lambda picture: ImageDraw.Draw(picture).polygon((0, 0, 400, 0, 0, 300), 0) or picture,
    ],
)
def test_black_corners_and_edges_are_left_out(smear, blacken):
    pixels = np.asarray(blacken(Image.fromarray(smear)))
    inside, black = find_lit_part(pixels).mask(pixels.shape), ~pixels.any(axis=2)
    assert inside[black].mean() < 0.01
    assert inside[~black].mean() > 0.96


@pytest.mark.parametrize("centre", [(0, 0), (60, 850), (600, 450), (1200, 450)])
@pytest.mark.parametrize("radius", [25, 120, 300])
def test_dark_nuclei_ink_and_clots_are_not_left_out(smear, centre, radius):
    assert find_lit_part(cv2.circle(smear.copy(), centre, radius, (8, 6, 14), cv2.FILLED)) is None


def test_a_clot_at_the_rim_stays_within_the_circle(smear):
    lit = cv2.circle(np.zeros(smear.shape[:2], np.uint8), (600, 450), 420, 1, cv2.FILLED)
    clotted = cv2.circle(smear.copy(), (220, 450), 150, (8, 6, 14), cv2.FILLED) * lit[..., None]
    assert find_lit_part(clotted).holds(np.array([[200, 450], [160, 450]])).tolist() == [
        True,
        False,
    ]


@pytest.mark.parametrize("spoil", [through_eyepiece, stamped])
def test_the_same_marks_do_not_make_two_fields_look_alike(spoil):
    def texture(left):
        pixels = np.full((*SIZE[::-1], 3), 247, np.uint8)
        pixels[350:550, left : left + 200] = draw_smear(200, 200, left).pixels
        return Views(spoil(pixels, np.random.default_rng(0))[0], UM_PER_PX).texture

    here, there = texture(380), texture(620)
    assert abs(np.corrcoef(here.ravel(), there.ravel())[0, 1]) < 0.1


def test_the_kept_picture_shows_what_was_there(smear):
    views = Views(through_eyepiece(smear, np.random.default_rng(0))[0], UM_PER_PX)
    kept = np.asarray(Image.open(io.BytesIO(FieldCompressor().compress(views).jpeg)))
    assert kept[:20, :20].mean() < 70 < views.cleaned[:20, :20].mean()


@given(
    st.integers(1, 450), st.integers(1, 450), st.floats(0.1, 0.8), st.sampled_from([0.02, 0.25, 2])
)
def test_a_circle_in_a_frame_of_any_shape_leaves_some_area(smear, width, height, radius, um_per_px):
    y, x = np.ogrid[:height, :width]
    lit = np.hypot(x - width / 2, y - height / 2) < radius * max(width, height)
    views = Views(smear[:height, :width] * lit[..., None], um_per_px)
    assert views.cleaned.shape == views.pixels.shape
    assert 0 < views.area_mm2 <= width * height * (um_per_px / 1000) ** 2
