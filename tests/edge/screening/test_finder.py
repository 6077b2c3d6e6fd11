import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.imaging.crops import crop_nucleus, window
from edge.imaging.scaling import rescale
from edge.imaging.synthetic import UM_PER_PX
from edge.imaging.views import Views
from edge.screening.finder import CELL_PX, heat_of, nuclei_in, peaks, spots_in, values_at
from edge.screening.tiling import maps_of


def brightness(tile):
    return {"logits": tile[::CELL_PX, ::CELL_PX, :2] / 64.0 - 2}


@given(st.integers(1, 500), st.integers(1, 500))
def test_tiles_cover_any_frame_exactly(height, width):
    pixels = np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)
    whole = brightness(pixels)["logits"]
    np.testing.assert_allclose(maps_of(brightness, (96, 128, 3), pixels)[..., :2], whole)


@given(st.integers(1, 60), st.integers(5, 12), st.sampled_from([0.5, 1, 2]))
def test_maps_in_bands_give_the_nuclei_of_the_whole(rows, half_band, factor):
    maps = np.random.default_rng(rows).normal(-1, 2, (rows, 20, 5)).astype(np.float32)
    given = 0.5, 0.4, factor, (round(rows * CELL_PX / factor), round(20 * CELL_PX / factor))
    bands = np.split(maps, range(2 * half_band, rows, 2 * half_band))
    spots, whole = spots_in(bands, *given), nuclei_in(heat_of(maps), *given)
    assert sorted(spots.nuclei.tolist()) == sorted(whole.tolist())
    np.testing.assert_array_equal(spots.suspicions, values_at(maps, spots.nuclei, factor)[:, 2])
    np.testing.assert_array_equal(spots.zooms, maps[::2, ::2, 3:])


def test_a_plateau_is_one_peak_at_its_middle():
    score = np.zeros((6, 8))
    score[2:4, 4:6] = 0.9
    score[0, 0] = 0.3
    assert peaks(score, 0.5).tolist() == [[5, 3]]


def test_a_bump_with_a_dimple_is_one_peak():
    score = np.zeros((6, 8))
    score[2, 3:6] = 0.9, 0.85, 0.9
    assert len(peaks(score, 0.5)) == 1


@given(st.integers(-9, 9), st.integers(-9, 9), st.integers(1, 10), st.integers(1, 10))
def test_a_window_past_the_edge_is_mirrored(left, top, width, height):
    pixels = np.arange(60, dtype=np.uint8).reshape(4, 5, 3)
    padded = np.pad(pixels, ((20, 20), (20, 20), (0, 0)), "symmetric")[20 + top :, 20 + left :]
    assert np.array_equal(window(pixels, left, top, width, height), padded[:height, :width])


def test_a_crop_covers_the_same_micrometres_at_any_scale(smears):
    assert crop_nucleus(smears[0].pixels, 3, 3, 20, 0.25).shape == (80, 80, 3)
    assert crop_nucleus(smears[0].pixels, 3, 3, 20, 0.5).shape == (40, 40, 3)


@pytest.mark.parametrize("factor", [0.6, 1, 1.07, 2])
def test_drawn_nuclei_are_found_where_they_are_at_any_scale(screener, smears, factor):
    distances, count = [], 0
    for smear in smears:
        views = Views(rescale(smear.pixels, factor), UM_PER_PX / factor)
        found = screener.locate(views).nuclei / factor
        distances += [np.hypot(*(found - (c.x, c.y)).T).min() for c in smear.cells]
        count += len(found)
    assert np.mean(np.array(distances) < 12) >= 0.85
    assert count <= 1.4 * len(distances)


def test_a_blank_frame_has_no_nuclei(screener):
    blank = Views(np.full((600, 800, 3), 245, np.uint8), UM_PER_PX)
    assert len(screener.locate(blank).nuclei) == 0
