from dataclasses import replace

import numpy as np
import pytest

from convert.data.layouts import read_datasets
from convert.training.debris import mine_unlabelled
from edge.imaging.synthetic import UM_PER_PX, draw_smear
from edge.screening.ensemble import Ensemble
from tests.support.labelled_data import COARSE_UM_PER_PX, write_fields


@pytest.fixture(scope="module")
def fields(tmp_path_factory):
    seeds = {UM_PER_PX: (110, 111), COARSE_UM_PER_PX: (100, 101)}
    folders = [
        write_fields(
            tmp_path_factory.mktemp("lab"), [draw_smear(720, 560, n, 0.5) for n in of], scale
        )
        for scale, of in seeds.items()
    ]
    return read_datasets(folders, list(seeds)).fields


@pytest.mark.parametrize("label", ["HSIL", "NILM"])
def test_a_nucleus_that_nobody_labelled_is_seldom_taken_for_debris(fields, screener, bundle, label):
    """Only one nucleus of each field keeps a label, and the crops of the others are telling."""
    sparse = [replace(f, nuclei=(replace(f.nuclei[0], label=label),)) for f in fields]
    scale = screener.finder_spec.um_per_px
    mined = mine_unlabelled(screener.finder, sparse, ("HSIL",), screener.crop_um, scale)
    judged = Ensemble(bundle).judge(mined.small + mined.large)
    assert len(judged) > 10
    assert np.mean([verdict.abnormality > 0.8 for verdict in judged]) < 0.05
    assert bool(mined.normal) == (label == "NILM")
