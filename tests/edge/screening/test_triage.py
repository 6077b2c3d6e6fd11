from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from edge.bundle.files import seal
from edge.imaging.synthetic import UM_PER_PX
from edge.rules import triage
from edge.rules.fusion import abnormality, needs_no_last_member, softmax, winners
from edge.screening.screener import Screener
from edge.screening.site import Site

IS_ABNORMAL = (False, True, True, True)


def cells_of(screener, smears, site=None):
    return [
        cell for smear in smears for cell in screener.screen(smear.pixels, UM_PER_PX, site).cells
    ]


@given(arrays(float, (3, 50, 4), elements=st.floats(-6, 6)), st.floats(0.05, 0.6))
def test_the_early_exit_never_changes_a_label_and_never_invents_a_flag(logits, threshold):
    two, third = np.split(softmax(logits), [2])
    done = needs_no_last_member(two, IS_ABNORMAL, threshold)
    flagged = done & (abnormality(two, IS_ABNORMAL) >= threshold)
    for last in (third[0], *np.broadcast_to(np.eye(4)[:, None], (4, 50, 4))):
        three = np.array([*two, last])
        assert np.array_equal(winners(three)[done], winners(two)[done])
        assert (abnormality(three, IS_ABNORMAL)[flagged] >= threshold - 1e-12).all()


def test_a_cell_near_the_flag_meets_the_last_member():
    votes = np.array([[[0.98, 0.02, 0, 0], [0.82, 0.18, 0, 0], [0.02, 0.98, 0, 0]]] * 2)
    assert needs_no_last_member(votes, IS_ABNORMAL, 0.2).tolist() == [True, False, True]


def test_a_cleared_cell_is_normal_unflagged_and_unseen_by_the_members(screener, bundle, smears):
    cleared = [cell for cell in cells_of(screener, smears) if not cell.members]
    assert {(v.label, v.flagged, v.fmmn) for v in cleared} == {("NILM", False, None)}
    assert all(0 <= v.abnormality < bundle.manifest.triage.clear_below for v in cleared)


def test_an_audited_cell_meets_the_members(screener, smears, monkeypatch):
    plain = [cell.audited or not cell.members for cell in cells_of(screener, smears)]
    monkeypatch.setattr(triage, "AUDIT_ONE_IN", 1)
    cells = cells_of(screener, smears)
    assert [cell.audited for cell in cells] == plain
    assert all(cell.members for cell in cells)


def test_a_site_that_distrusts_triage_audits_all_that_it_would_clear(screener, smears):
    plain = [cell.audited or not cell.members for cell in cells_of(screener, smears)]
    site = Site(np.zeros(1), 0.0, 0.0, distrusts_triage=True)
    cells = cells_of(screener, smears, site)
    assert [cell.audited for cell in cells] == plain
    assert all(cell.members for cell in cells)


def test_about_one_crop_in_32_is_audited_and_always_the_same():
    crops = np.random.default_rng(0).integers(0, 256, (3200, 4, 4, 3), np.uint8)
    chosen = [triage.is_audited(crop) for crop in crops]
    assert 70 < sum(chosen) < 130
    assert chosen == [triage.is_audited(np.asfortranarray(crop)) for crop in crops]


def test_debris_is_dropped_alike_with_and_without_shortcuts(bundle, smears):
    def places(debris_above, all_models):
        changed = seal(replace(bundle.manifest, debris_above=debris_above), bundle.files)
        cells = cells_of(Screener(changed, all_models=all_models), smears)
        return {(cell.x, cell.y): cell.flagged for cell in cells}

    everything, sifted = places(None, True), places(0.0, True)
    assert sifted.keys() == places(0.0, False).keys()
    assert sum(sifted.values()) == sum(everything.values())


def test_triage_may_not_clear_what_would_be_flagged(bundle):
    with pytest.raises(ValueError, match="clears flagged"):
        replace(bundle.manifest, triage=replace(bundle.manifest.triage, clear_below=0.99))
