from collections import Counter
from dataclasses import replace

import numpy as np

from convert.tuning.reference_cells import chosen_cells
from edge.upkeep.learning.reference_cells import (
    REFERENCE_FILE,
    Reference,
    ReferenceCells,
    reference_of,
)


def test_a_rare_grade_is_not_crowded_out():
    labels = ["NILM"] * 500 + ["LSIL"] * 300 + ["HSIL"] * 100 + ["SCC"] * 4
    chosen = chosen_cells(labels, ("LSIL", "HSIL", "SCC"), (30, 44))
    assert Counter(labels[at] for at in chosen) == {"NILM": 30, "LSIL": 20, "HSIL": 20, "SCC": 4}


def test_features_read_back_to_within_a_level_in_a_byte_each(bundle):
    rng = np.random.default_rng(0)
    features = (rng.normal(0, 1, (300, 200)) * rng.uniform(0, 9, 200)).astype(np.float32)
    features[:, 0] = 3
    cells = ReferenceCells(features, rng.random(300), rng.random(300) < 0.5)
    content = Reference(cells[np.arange(200)], cells[np.arange(200, 300)]).encode()
    tested = reference_of(replace(bundle, files={REFERENCE_FILE: content})).tested
    assert (np.abs(tested.features - features[200:]) <= np.ptp(features, axis=0) / 500).all()
    assert np.array_equal(tested.scores, cells.scores[200:])
    assert len(content) < 1.2 * features.size
