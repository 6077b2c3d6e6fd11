import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from edge.base.errors import ImageError
from edge.base.faults import FrameFault
from edge.bundle.interpreter import TfliteModel
from edge.imaging.crops import window
from edge.imaging.decoding import read_image
from edge.imaging.registration import landmarks, nearest, texture
from edge.imaging.rescaled import Rescaled
from edge.imaging.scaling import rescale
from edge.imaging.synthetic import UM_PER_PX
from edge.imaging.views import Views
from edge.screening import ensemble, tiling
from edge.screening import screener as screening

NOISE = np.random.default_rng(0).integers(0, 256, (40, 50, 3), np.uint8)


def assert_tile_is_as_in_the_whole(factor, left, top, side):
    tile, expected = (
        window(scaled, left, top, side, side)
        for scaled in (Rescaled(NOISE, factor), rescale(NOISE, factor))
    )
    np.testing.assert_allclose(tile, expected.astype(int), atol=2)


@given(st.floats(1.01, 4.4), st.integers(-20, 39), st.integers(-20, 39), st.integers(1, 120))
def test_a_tile_is_enlarged_as_the_whole_frame_would_be(factor, left, top, side):
    assert_tile_is_as_in_the_whole(factor, left, top, side)


@given(st.floats(0.6, 0.99), st.integers(-20, 23), st.integers(-20, 23), st.integers(1, 120))
def test_a_tile_is_reduced_as_the_whole_frame_would_be(factor, left, top, side):
    assert_tile_is_as_in_the_whole(factor, left, top, side)


def test_a_coarse_frame_is_never_held_at_the_finder_s_scale(screener, smears):
    views = Views(np.tile(rescale(smears[0].pixels, UM_PER_PX / 2), (12, 12, 1))[:800, :800], 2)
    tracemalloc.start()
    try:
        screener.locate(views)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < views.pixels.size * (2 / screener.finder_spec.um_per_px) ** 2 * 0.7


def test_batches_give_the_same_cells(screener, smears, monkeypatch):
    whole = screener.screen(smears[0].pixels, UM_PER_PX)
    monkeypatch.setattr(screening, "BATCH", 2)
    assert screener.screen(smears[0].pixels, UM_PER_PX) == whole
    assert len(whole.cells) > 2


@pytest.mark.parametrize("most_mb", [0, 1000])
def test_more_threads_give_the_same_cells(screener, smears, monkeypatch, most_mb):
    monkeypatch.setattr(ensemble, "MAX_COPIES_MB", most_mb)
    judged = [
        screening.Screener(screener.bundle, threads, all_models=True).screen(
            smears[0].pixels, UM_PER_PX
        )
        for threads in (1, 3)
    ]
    assert judged[0] == judged[1]
    assert len(judged[0].cells) > 3


@given(st.integers(1, 140), st.integers(1, 60))
def test_a_frame_in_bands_has_the_same_texture_and_landmarks(height, rows):
    grey = np.random.default_rng(height).integers(0, 256, (height, 90), np.uint8)

    def worked_out():
        found = landmarks.find_landmarks(whole := texture.texture_of(grey, 1))[0]
        return whole, sorted(found["at"].round(2).tolist(), key=str), sorted(found["key"].tolist())

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(landmarks, "PX_PER_LANDMARK", 1)  # Or each band would keep its own darkest.
        at_once = worked_out()
        patch.setattr(texture, "PIXELS_AT_ONCE", 90 * rows)
        in_bands = worked_out()
    np.testing.assert_equal(in_bands, at_once)


def test_too_much_slide_is_refused_from_the_header(screener, tmp_path):
    path = tmp_path / "overview.png"
    Image.new("RGB", (4000, 3000)).save(path)
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(ImageError, match=r"shows 48\.0 mm² of slide at 2 µm per pixel"):
        read_image(path, 2)
    for image in (path, np.zeros((3000, 4000, 3), np.uint8)):
        frame = screener.screen(image, 2)
        assert frame.fault is FrameFault.UNREADABLE
        assert "one frame may show 12" in frame.reason


@pytest.mark.parametrize("corner", [(0, 0), (1100, 1700), (1500, 300)])
def test_the_finder_is_spared_bare_glass_and_finds_the_same(screener, smears, corner, monkeypatch):
    patch, pixels = smears[0].pixels[:400, :400], np.empty((2000, 2400, 3), np.uint8)
    pixels[:] = np.quantile(patch, 0.9, axis=(0, 1))
    pixels[corner[0] :, corner[1] :][:400, :400] = patch
    views, tiles, network = Views(pixels, UM_PER_PX), [], TfliteModel.__call__
    monkeypatch.setattr(TfliteModel, "__call__", lambda *given: tiles.append(1) or network(*given))
    spared, spared_tiles = screener.locate(views), len(tiles)
    monkeypatch.setattr(tiling, "BARE_DEPTH", -1)
    whole = screener.locate(views)
    assert spared.nuclei.tolist() == whole.nuclei.tolist() != []
    assert (spared.oddities, abs(spared.traits["zoom"]) < 0.15) == (whole.oddities, True)
    assert spared_tiles < len(tiles) - spared_tiles


@given(st.integers(0, 30), st.integers(0, 30), st.integers(1, 100))
def test_places_are_paired_in_parts_as_all_at_once(count, other_count, at_once):
    rng = np.random.default_rng(count)
    places, others = (rng.random((n, 2)) @ (1, 1j) for n in (count, other_count))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(nearest, "PAIRS_AT_ONCE", at_once)
        partners, apart = nearest.nearest(places, others)
    assert apart.tolist() == [min(abs(others - at), default=np.inf) for at in places]
    if other_count:
        np.testing.assert_array_equal(abs(others[partners] - places), apart)
