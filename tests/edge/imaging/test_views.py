import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from edge.base.records import Cell
from edge.imaging import crops
from edge.imaging.review_crops import REVIEW_CROP_PX, REVIEW_CROP_UM, review_crop
from edge.imaging.scaling import reduced, rescale
from edge.imaging.views import Views

NOISE = np.random.default_rng(0).integers(0, 256, (600, 90, 3), np.uint8)
pictures = st.builds(lambda h, w: NOISE[:h, :w], st.integers(1, 600), st.integers(1, 90))


@given(pictures, st.sampled_from([1, 2, 2, 3, 4]))
def test_reducing_in_bands_gives_what_pillow_does(pixels, by):
    assert np.array_equal(reduced(pixels, by), Image.fromarray(pixels).reduce(by))


@given(pictures, st.floats(0.05, 1))
def test_a_scan_shows_the_finder_what_training_and_evaluation_do(pixels, um_per_px):
    assert np.array_equal(Views(pixels, um_per_px).at(0.456), rescale(pixels, um_per_px / 0.456))


@pytest.mark.parametrize("factor", [0.13, 0.25, 0.39, 0.5, 0.548, 0.7])
def test_rescaling_keeps_a_far_spot_in_its_place(factor):
    pixels = np.zeros((40, 1001, 3), np.uint8)
    pixels[:, 900:940] = 255
    row = rescale(pixels, factor)[0, :, 0]
    centre = np.average(np.arange(len(row)) + 0.5, weights=row)
    assert centre / len(row) == pytest.approx(920 / 1001, abs=2e-4)


@pytest.mark.parametrize("factor", [0.3, 0.7, 1.3])
def test_bands_leave_no_seams(monkeypatch, factor):
    whole = rescale(NOISE, factor).astype(int)
    monkeypatch.setattr(crops, "_BAND_PX", 1000)
    assert abs(rescale(NOISE, factor) - whole).max() <= 1


@pytest.mark.parametrize("um_per_px", [0.05, 0.177, 0.228, 0.25, 0.47])
def test_a_review_crop_has_full_detail_and_knows_its_scale(smears, um_per_px):
    crop = review_crop(smears[0].pixels, Cell(400, 300, None), um_per_px)
    side = Image.open(io.BytesIO(crop.jpeg)).width
    assert side >= REVIEW_CROP_PX
    assert side * crop.um_per_px == pytest.approx(REVIEW_CROP_UM, abs=um_per_px)
