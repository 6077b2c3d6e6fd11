from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from convert.data.datasets import Dataset
from convert.data.layouts import read_datasets
from convert.training.augment import degrade, detail
from convert.training.debris import mine_unlabelled
from convert.tuning import triage as triage_fit
from edge.imaging.synthetic import UM_PER_PX
from edge.screening.ensemble import Ensemble


@pytest.fixture(scope="module")
def fields(labelled):
    return read_datasets([labelled / "fields"]).fields


@pytest.mark.parametrize("label", ["HSIL", "NILM"])
def test_a_nucleus_that_nobody_labelled_is_never_debris(fields, screener, bundle, label):
    """Only one nucleus of each field keeps a label, and the crops of the others are telling."""
    sparse = [replace(f, nuclei=(replace(f.nuclei[0], label=label),)) for f in fields[:4]]
    scales = UM_PER_PX, screener.finder_um_per_px
    mined = mine_unlabelled(screener.finder, sparse, ("HSIL",), screener.crop_um, *scales)
    judged = Ensemble(bundle).judge(mined.small + mined.large)
    assert len(judged) > 10
    assert np.mean([verdict.abnormality > 0.8 for verdict in judged]) < 0.05
    assert bool(mined.normal) == (label == "NILM")


def test_triage_clears_normal_cells_and_no_high_grade_one(fields, screener, monkeypatch):
    data = Dataset(fields=fields[:6])
    assert triage_fit.fit_triage(screener, data, UM_PER_PX) is None
    monkeypatch.setattr(triage_fit, "LEAST_CELLS", 5)
    triage = triage_fit.fit_triage(screener, data, UM_PER_PX)
    cleared = triage.scores(triage_fit._suspicions(screener, data, UM_PER_PX)) < triage.clear_below
    assert set(np.array(data.labels)[cleared]) == {"NILM"}


@given(st.integers(0, 1000), st.sampled_from([32, 48, 50, 64]))
def test_washing_a_crop_out_lessens_its_detail(seed, side):
    rng = np.random.default_rng(seed)
    crop = rng.integers(0, 256, (side, side, 3), np.uint8)
    assert detail(crop // 2) < 0.6 * detail(crop)
    assert detail(degrade(crop, rng)) < 1.2 * detail(crop)
