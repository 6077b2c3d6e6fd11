"""What is kept of a field is small, and as sharp as ever where a reviewer looks."""

from collections import defaultdict
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.base.records import Cell
from edge.imaging.crops import crop_nucleus
from edge.imaging.field_pictures import FieldCompressor
from edge.imaging.jpeg import jpeg_of, picture_in
from edge.imaging.review_crops import NO_CROP, WHOLE_CELL_UM
from edge.imaging.shown_crops import shown_crop
from edge.imaging.views import Views
from edge.rules.gallery import SCREEN_LENGTH
from edge.scanning.kept_detail import TOP_TILES, FrameCells, KeptDetail, kept_pictures

SCALE, WIDTH, HEIGHT = 0.25, 1201, 901
CLEARED = Cell("NILM", 0.001, False, {}, None, 1000, 700)
DOUBTFUL = Cell("NILM", 0.1, False, {"a": defaultdict(float, NILM=1)}, None, 1000, 150)
FLAGGED = replace(DOUBTFUL, label="HSIL", abnormality=0.9, flagged=True, x=150, y=150)
CROWD = [replace(FLAGGED, x=x, y=y) for x in (150, 400, 650) for y in (150, 450)]


@pytest.fixture(scope="module")
def chromatin():
    """Grains too fine for the reduced picture, all over."""
    grains = np.random.default_rng(0).normal(150, 25, (HEIGHT, WIDTH))
    return np.dstack([cv2.GaussianBlur(grains, (0, 0), 0.7).astype(np.uint8)] * 3)


def kept(pixels, cells, compressor=None, um_per_px=SCALE, gap=False):
    whole = [at for at, cell in enumerate(cells) if cell.flagged]
    views = Views(pixels, um_per_px)
    return kept_pictures(views, cells, whole, 22, compressor or FieldCompressor(), gap)


def psnr(pixels, picture, crop, cell, side_um):
    source, at = crop_nucleus(pixels, cell.x, cell.y, side_um, SCALE), (cell.x, cell.y)
    shown = shown_crop((WIDTH, HEIGHT), picture, [(*at, crop)], at, len(source), 1, SCALE)
    return cv2.PSNR(np.asarray(shown), np.ascontiguousarray(source))


@pytest.mark.parametrize("budget_mb", [1000, 20])
@pytest.mark.parametrize("flagged", [[FLAGGED], CROWD])
def test_suspicious_cells_are_as_sharp_as_quality_85_however_they_are_kept(
    chromatin, flagged, budget_mb
):
    cells = [*flagged, DOUBTFUL]
    picture, crops = kept(chromatin, cells, FieldCompressor(budget_mb=budget_mb))
    usual = cv2.PSNR(np.asarray(picture_in(jpeg_of(chromatin, 85))), chromatin)
    for cell, crop in zip(cells, crops, strict=True):
        side_um = WHOLE_CELL_UM if cell.flagged else 22
        assert psnr(chromatin, picture, crop, cell, side_um) >= usual


def test_a_few_suspicious_cells_get_crops_and_cleared_ones_none(chromatin):
    picture, crops = kept(chromatin, [FLAGGED, replace(FLAGGED, x=170), DOUBTFUL, CLEARED])
    assert picture.width == 601
    assert [crop.side_um for crop in crops] == [72, 40, 24, 0]


def test_a_crowd_is_kept_once_and_the_rest_of_its_field_is_no_worse(chromatin):
    picture, crops = kept(chromatin, [*CROWD, CLEARED])
    assert (picture.width, picture.height, picture.um_per_px) == (WIDTH, HEIGHT, SCALE)
    assert set(crops) == {NO_CROP}
    assert NO_CROP.jpeg, "an empty picture is a lost one"
    reduced = FieldCompressor().compress(Views(chromatin, SCALE), gap=True)
    now, before = (psnr(chromatin, each, NO_CROP, CLEARED, 40) for each in (picture, reduced))
    assert now > before - 0.5


@pytest.mark.parametrize(("um_per_px", "kept_at"), [(0.1, 0.2), (0.13, 0.2), (0.16, 0.16)])
def test_a_fine_frame_is_inlaid_with_each_cell_in_its_place(chromatin, um_per_px, kept_at):
    pixels = cv2.circle(chromatin.copy(), (FLAGGED.x, FLAGGED.y), 9, (0, 0, 0), -1)
    picture, _crops = kept(pixels, CROWD, um_per_px=um_per_px)
    rows, columns = np.nonzero(np.asarray(picture_in(picture.jpeg))[..., 1] < 30)
    assert picture.um_per_px == pytest.approx(kept_at, rel=0.01)
    at = np.array([columns.mean(), rows.mean()]) * picture.um_per_px / um_per_px
    assert at == pytest.approx([FLAGGED.x, FLAGGED.y], abs=1.5)


def test_every_nucleus_keeps_a_crop_where_the_budget_has_made_the_field_coarse(chromatin):
    picture, crops = kept(chromatin, [CLEARED], FieldCompressor(budget_mb=5))
    assert picture.um_per_px > 0.6
    assert crops[0].side_um == 24


def test_a_slide_that_runs_large_is_thriftier_and_a_resumed_one_does_the_same(chromatin):
    compressor = FieldCompressor()
    first, second = (kept(chromatin, CROWD, compressor)[0] for _field in range(2))
    assert len(second.jpeg) < 0.95 * len(first.jpeg)
    assert kept(chromatin, CROWD, FieldCompressor(1, len(first.jpeg)))[0] == second


def test_a_gap_keeps_the_usual_quality(chromatin):
    picture, _crops = kept(chromatin, CROWD, gap=True)
    assert picture.jpeg == jpeg_of(Views(chromatin, SCALE).picture, 88)


@given(st.lists(st.lists(st.sampled_from(range(50)), max_size=9), max_size=25))
def test_the_cells_that_end_on_the_first_screen_were_kept_whole(bundle, scores):
    detail, cells = KeptDetail(bundle.manifest.abnormal, bundle.manifest.slide_rule), []
    for in_frame in scores:
        apart = [
            replace(CLEARED, abnormality=score / 1000, x=100 + 200 * at)
            for at, score in enumerate(in_frame)
        ]
        whole = detail.whole(frame := FrameCells(apart, 2000, HEIGHT, SCALE))
        cells += [(cell.abnormality, at in whole) for at, cell in enumerate(apart)]
        detail.add(frame)
    cells.sort(key=lambda cell: -cell[0])
    assert all(whole for _score, whole in cells[:SCREEN_LENGTH])


def test_once_the_gallery_is_full_only_flagged_and_better_cells_are_kept_whole(bundle):
    detail = KeptDetail(bundle.manifest.abnormal, bundle.manifest.slide_rule)
    for _frame in range(TOP_TILES):
        detail.add(FrameCells([DOUBTFUL], WIDTH, HEIGHT, SCALE))
    cells = [CLEARED, DOUBTFUL, replace(DOUBTFUL, abnormality=0.2, x=600), FLAGGED]
    assert detail.whole(FrameCells(cells, WIDTH, HEIGHT, SCALE)) == [3, 2]
