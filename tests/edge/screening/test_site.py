"""What a site may do to a cell, and what it may not."""

import io
from dataclasses import asdict, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.bundle.files import load_bundle
from edge.imaging.synthetic import UM_PER_PX, draw_smear
from edge.rules.fmmn import Fmmn
from edge.rules.outcome import HIGH_GRADE_SIGN
from edge.screening.screener import Screener
from edge.screening.site import Site, least_score, parse_site, shifted
from tests.support.stores import KEPT


def uniform(shift, **settings):
    """It moves every cell alike."""
    return Site(np.zeros(1), shift, abs(shift), **settings)


@pytest.fixture(scope="module")
def bundle():
    """A tiny one, which judges by darkness alone and will never be retrained."""
    return load_bundle(KEPT / "bundle")


FIELD = draw_smear(1100, 900, 0, abnormal_share=0.6).pixels


def judged(screener, site=None):
    return [cell for cell in screener.screen(FIELD, UM_PER_PX, site).cells if cell.members]


@given(st.floats(0, 1), st.floats(0, 1), st.floats(-5, 5))
def test_a_shift_keeps_scores_in_range_and_in_order(one, other, shift):
    low, high = shifted(np.array(sorted([one, other])), np.full(2, shift))
    assert 0 <= low <= high + 1e-12 <= 1 + 1e-9
    assert shifted(one, np.zeros(1)) == one


def test_a_site_moves_abnormality_and_flags_and_no_vote(bundle):
    screener = Screener(bundle, all_models=True)
    plain, lowered = judged(screener), judged(screener, uniform(-4))
    assert sum(cell.flagged for cell in lowered) < sum(cell.flagged for cell in plain)
    for was, now in zip(plain, lowered, strict=True):
        assert now.abnormality <= was.abnormality
        assert now.flagged == (now.abnormality >= bundle.manifest.flag_threshold)
        assert replace(now, abnormality=was.abnormality, flagged=was.flagged) == was


def test_a_strongly_high_grade_cell_keeps_its_flag(bundle):
    rule = bundle.manifest.slide_rule
    sign = replace(rule.signs[0], name=HIGH_GRADE_SIGN, classes=("HSIL",), at_least=0.2)
    manifest = replace(bundle.manifest, slide_rule=replace(rule, signs=(sign, *rule.signs)))
    screener = Screener(replace(bundle, manifest=manifest))
    strong = [cell for cell in judged(screener, uniform(-4)) if sign.shown_by(cell)]
    assert min(cell.abnormality for cell in strong) == manifest.flag_threshold
    assert all(cell.flagged for cell in strong)


@pytest.mark.parametrize(("belief", "kept"), [(0.95, True), (0.8, False)])
def test_where_a_bundle_knows_no_grades_a_sure_cell_keeps_its_flag(bundle, belief, kept):
    manifest = bundle.manifest
    votes = np.array([[belief * (name == "LSIL") for name in manifest.classes]])
    assert least_score(votes, manifest) == manifest.flag_threshold * kept


def test_a_cell_unlike_all_that_were_taught_is_raised_but_not_lowered():
    features, memberships = np.ones((2, 1)), np.array([0.7, 0.9])
    assert uniform(-2, familiar_above=0.8).shifts(features, memberships).tolist() == [0, -2]
    assert uniform(2, familiar_above=0.8).shifts(features, memberships).tolist() == [2, 2]


def test_the_last_member_is_not_skipped_where_a_shift_puts_the_flag_in_doubt(bundle):
    screener = Screener(bundle)
    threshold = bundle.manifest.flag_threshold
    skipped = [cell for cell in judged(screener) if len(cell.members) == 2]
    odds = [score / (1 - score) for score in (threshold, skipped[0].abnormality)]
    moved = judged(screener, uniform(float(np.log(odds[0] / odds[1]))))
    (same,) = (cell for cell in moved if (cell.x, cell.y) == (skipped[0].x, skipped[0].y))
    assert len(same.members) == 3


def test_a_version_of_release_0_2_0_moves_cells_as_it_did():
    corners = np.array([[0.0], [1.0], [0.4], [0.6]], np.float32)
    boxes = Fmmn(np.zeros(1), np.ones(1), corners, corners, np.arange(4), 4, 1.0)
    settings = {"axes": np.eye(1), "margins": (0.1, 0.5), "distrusts_triage": False}
    np.savez(file := io.BytesIO(), **settings, **asdict(boxes))
    shifts = parse_site(file.getvalue()).shifts(np.array([[0], [0.15], [0.5], [1]]), np.ones(4))
    assert shifts == pytest.approx([-1.4, -0.9, 0, 3], abs=1e-4)
