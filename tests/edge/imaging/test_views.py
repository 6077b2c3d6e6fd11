import io
from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from edge.base.records import Cell
from edge.bundle.selftest import response
from edge.imaging.review_crops import REVIEW_CROP_UM, review_crop
from edge.imaging.scaling import reduced, rescale, resize
from edge.imaging.views import Views

NOISE = np.random.default_rng(0).integers(0, 256, (600, 90, 3), np.uint8)
CELL = Cell("NILM", 0.0, False, {}, None, x=400, y=300)
pictures = st.builds(lambda h, w: NOISE[:h, :w], st.integers(1, 600), st.integers(1, 90))


@given(pictures, st.sampled_from([1, 2, 2, 3, 4]))
def test_reducing_gives_the_mean_of_each_square_and_covers_the_picture(pixels, by):
    small, expected = reduced(pixels, by), np.asarray(Image.fromarray(pixels).reduce(by), int)
    assert small.shape == expected.shape
    whole = np.s_[: len(pixels) // by, : pixels.shape[1] // by]
    assert (abs(small - expected)[whole] <= 1).all()


@given(pictures, st.floats(0.05, 1))
def test_a_scan_shows_the_finder_what_training_and_evaluation_do(pixels, um_per_px):
    assert np.array_equal(Views(pixels, um_per_px).at(0.456), rescale(pixels, um_per_px / 0.456))


@pytest.mark.parametrize("factor", [0.13, 0.25, 0.39, 0.5, 0.548, 0.7])
def test_rescaling_keeps_a_far_spot_in_its_place(factor):
    pixels = np.zeros((40, 1001, 3), np.uint8)
    pixels[:, 900:940] = 255
    row = rescale(pixels, factor)[0, :, 0]
    centre = np.average(np.arange(len(row)) + 0.5, weights=row)
    # Reducing by a whole number leaves out an odd last column, and stretches nothing.
    width = 1001 * factor if (1 / factor).is_integer() else len(row)
    assert centre / width == pytest.approx(920 / 1001, abs=2e-4)


@given(st.integers(16, 400))
def test_a_model_of_any_size_gets_the_pixels_that_its_self_test_was_recorded_with(side):
    picture, file = Image.fromarray(NOISE[:90]), io.BytesIO()
    picture.save(file, "PNG")
    model = Mock(input_shape=(side, side, 3), return_value={"logits": np.zeros(2)})
    response(model, "logits", file.getvalue())
    expected = picture.resize((side, side), Image.Resampling.BILINEAR)
    assert np.array_equal(model.call_args.args[0], expected)


def assert_near(pixels, expected):
    errors = pixels - np.asarray(expected, int)
    assert abs(errors).mean() < 0.7
    assert abs(errors.mean()) < 0.3


@pytest.mark.parametrize(("factor", "by"), [(0.39, 2), (0.5, 2), (0.548, 2), (0.7, 1), (1.3, 1)])
def test_a_frame_is_rescaled_as_antialiased_bilinear_does(smears, factor, by):
    pixels, size = smears[0].pixels[:600, :500], (round(500 * factor), round(600 * factor))
    expected = Image.fromarray(pixels).reduce(by).resize(size, Image.Resampling.BILINEAR)
    assert_near(rescale(pixels, factor), expected)


@given(st.integers(16, 400), st.integers(16, 400))
def test_a_crop_is_resized_as_antialiased_bilinear_does(smears, width, height):
    crop = smears[0].pixels[100:300, 100:300]
    expected = Image.fromarray(crop).resize((width, height), Image.Resampling.BILINEAR)
    assert_near(resize(crop, width, height), expected)


@pytest.mark.parametrize("by", [2, 3, 5])
def test_even_noise_is_reduced_by_a_whole_number_as_pillow_does(by):
    expected = Image.fromarray(NOISE).resize((90 // by, 600 // by), Image.Resampling.BILINEAR)
    assert (
        abs(resize(NOISE, 90 // by, 600 // by) - np.asarray(expected, int))[1:-1, 1:-1].max() <= 1
    )


@pytest.mark.parametrize("um_per_px", [0.05, 0.177, 0.228, 0.25, 0.47])
def test_a_review_crop_has_full_detail_and_knows_its_scale(smears, um_per_px):
    crop = review_crop(smears[0].pixels, CELL, um_per_px)
    side = Image.open(io.BytesIO(crop.jpeg)).width
    assert crop.um_per_px <= 1.01 * max(um_per_px, 0.2)
    assert side * crop.um_per_px == pytest.approx(REVIEW_CROP_UM, abs=um_per_px)
