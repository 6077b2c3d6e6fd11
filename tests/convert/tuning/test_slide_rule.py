import numpy as np
import pytest

from convert.data.datasets import CellImage, Dataset, Field
from convert.data.label_table import Nucleus
from convert.data.partly_labelled import PartlyLabelledField, Use
from convert.evaluation.evaluate import judge_cells
from convert.tuning.slide_rule import SignSpec, derive_slide_rule, fit_sign
from edge.imaging.synthetic import UM_PER_PX
from edge.screening.ensemble import Ensemble
from tests.support.labelled_data import blurred


def test_a_sign_parts_healthy_slides_from_diseased_ones_at_every_size():
    rng = np.random.default_rng(0)

    def healthy(*shape):
        return rng.beta(1, 9, shape)

    def diseased(*shape):
        return rng.beta(9, 3, shape)

    sign = fit_sign(
        SignSpec("s", 0.01), ("HSIL",), healthy(200, 25).tolist(), diseased(100).tolist()
    )
    for size in (500, 5000, 12000):
        alarms = (healthy(200, size) >= sign.at_least).sum(axis=1)
        true = (diseased(200, size // 100) >= sign.at_least).sum(axis=1)
        assert np.mean(alarms > sign.allowed(size)) <= 0.1
        assert np.mean(alarms + true > sign.allowed(size)) >= 0.95


def test_false_alarms_that_come_in_clumps_allow_a_small_slide_more():
    scores = np.full((40, 25), 0.1)
    scores[0, :8] = 0.9
    clumped = fit_sign(SignSpec("s", 0.01), ("HSIL",), scores.tolist(), [0.9])
    spread_out = fit_sign(SignSpec("s", 0.01), ("HSIL",), scores.reshape(25, 40).T.tolist(), [0.9])
    assert clumped.healthy_share == pytest.approx(spread_out.healthy_share)
    assert clumped.allowed(500) > spread_out.allowed(500)


@pytest.mark.parametrize(("kind", "label"), [("fields", "HSIL"), ("cells", "LSIL")])
def test_a_rule_is_derived_from_scant_fields_or_from_none(
    screener, bundle, smears, frames, kind, label
):
    def nuclei(smear):
        return tuple(Nucleus(c.x, c.y, label if c.abnormal else "NILM") for c in smear.cells)

    fields = (
        Field(frames / f"{n}.png", n, nuclei(s), UM_PER_PX)
        for n, s in zip("ab", smears, strict=False)
    )
    data = Dataset(fields=tuple(fields))
    verdicts = Ensemble(bundle).judge(list(data.crops(bundle.manifest.crop_um)))
    if kind == "cells":
        data = Dataset(
            tuple(CellImage(frames, *pair) for pair in zip(data.groups, data.labels, strict=True))
        )
    rule = derive_slide_rule(screener, data, verdicts)
    names = ["high-grade", "abnormal"] if label == "HSIL" else ["abnormal"]
    assert [sign.name for sign in rule.signs] == [*names, "widespread"]
    assert all(0 < sign.allowed(500) < 100 for sign in rule.signs)


def test_where_every_field_is_rejected_the_labelled_cells_set_the_rule(
    screener, bundle, two_scales, tmp_path
):
    sharp = Dataset(fields=two_scales.fields[:3])
    verdicts = judge_cells(bundle, sharp)
    rejected = Dataset(fields=tuple(blurred(field, tmp_path) for field in sharp.fields))
    pairs = zip(sharp.groups, sharp.labels, strict=True)
    cells = Dataset(tuple(CellImage(tmp_path, *pair) for pair in pairs))
    rule = derive_slide_rule(screener, rejected, verdicts)
    assert rule == derive_slide_rule(screener, cells, verdicts)


def test_false_alarms_on_held_out_normal_slides_move_the_rule(screener, bundle, two_scales):
    data = Dataset(fields=two_scales.fields[:3])
    verdicts, alarming = judge_cells(bundle, data), two_scales.fields[3:6]

    def healthy_shares(use, diagnosis="NILM"):
        slides = [
            PartlyLabelledField(f.path, f.path, f.um_per_px, use, diagnosis) for f in alarming
        ]
        rule = derive_slide_rule(screener, data, verdicts, slides=slides)
        return np.array([sign.healthy_share for sign in rule.signs])

    plain = healthy_shares(Use.TEST)
    assert healthy_shares(Use.VALIDATION)[2] > 2 * plain[2]
    assert (healthy_shares(Use.VALIDATION, "HSIL") == plain).all()
